"""Formulas against brute-force simulation, from the table `sgts_methods`."""

from typing import Any

import numpy as np
import pandas as pd

from depbayes.plotting.methods import (
    Z95,
    half_widths,
    marked,
    mode_look,
    points,
    say_if_empty,
    short_names,
)
from depbayes.plotting.names import with_mode
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import GREY
from depbayes.studies.sgts.labels import AER_MARGIN


def brute_force_check(sheet: Sheet, table: Any) -> None:
    table = table.dropna(subset="eer")
    agreement, scores = sheet.panels(2, narrowest=2.2)
    half = half_widths(table["error_se"], table["replicates"])
    _draw(sheet, agreement, table.assign(x=table["eer"], y=table["error"], half=half))
    # Far in the tail both rates are exactly 0, and so is their standard error.
    z = (table["error"] - table["eer"]) / np.hypot(table["error_se"], table["eer_se"]).replace(
        0, np.inf
    )
    _draw(sheet, scores, table.assign(x=table["eer"], y=z, half=np.nan))
    agreement.axline([table["eer"].min()] * 2, slope=1, color=GREY, linewidth=0.7, zorder=0)
    agreement.set(xlabel="EER", ylabel="Brute-force error rate")
    _shade(sheet, scores, Z95, "95% of points belong here")
    scores.set(xlabel="EER", ylabel="Difference, in standard errors")


def approximation_check(sheet: Sheet, table: pd.DataFrame) -> None:
    """The AER of each Σ mode minus the simulated error, at each check location of each run."""
    table = table.dropna(subset="eer").sort_values("sigma_mode", kind="stable")
    runs = (table["setting"].map(sheet.names.setting) + ", " + table["design"]).str.lstrip(", ")
    places, names = pd.factorize(runs)
    beside = table.groupby(places)["x"]
    at = places + 0.8 * ((beside.cumcount() + 0.5) / beside.transform("size") - 0.5)
    half = half_widths(table["error_se"], table["replicates"])
    (axes,) = sheet.panels()
    _draw(sheet, axes, table.assign(x=at, y=table["aer"] - table["error"], half=half))
    _shade(sheet, axes, AER_MARGIN, f"Within {AER_MARGIN}")
    sheet.categories(axes, short_names(list(names)))
    axes.set(ylabel="AER minus simulated error rate")


def _draw(sheet: Sheet, axes: Any, table: Any) -> None:
    for (method, mode), rows in table.groupby(["method", "sigma_mode"], sort=False):
        points(axes, rows["x"], rows["y"], rows["half"], rows["unreliable"], mode_look(mode))
        label = with_mode(sheet.names.method(method), mode, table["sigma_mode"])
        sheet.key(marked(sheet, label, rows), **mode_look(mode))
    say_if_empty(axes, table["y"])


def _shade(sheet: Sheet, axes: Any, reach: float, label: str) -> None:
    sheet.keys[label] = axes.axhspan(-reach, reach, color=GREY, alpha=0.15, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.7)
