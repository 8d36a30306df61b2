"""Formulas against brute-force simulation, from the table `sgts_methods`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from depbayes.plotting.methods import (
    Z95,
    bars,
    cross_out,
    half_widths,
    marked,
    mode_look,
    say_if_empty,
    short_names,
)
from depbayes.plotting.names import with_mode
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import GREY


def brute_force_check(sheet: Sheet, table: pd.DataFrame) -> None:
    table = table[table["eer"].notna()]
    agreement, scores = sheet.panels(2)
    for mode, rows in table.groupby("sigma_mode", sort=False):
        _draw_mode(sheet, agreement, table, rows, rows["eer"], rows["error"])
        # Far in the tail both rates are exactly 0, and so is their standard error.
        se = pd.Series(np.hypot(rows["error_se"], rows["eer_se"])).replace(0, np.inf)
        z = (rows["error"] - rows["eer"]) / se
        scores.plot(rows["eer"], z, **mode_look(mode))
        cross_out(scores, rows["eer"], z, rows["unreliable"])
    start = table["eer"].min()
    agreement.axline((start, start), slope=1, color=GREY, linewidth=0.7, zorder=0)
    agreement.set(xlabel="EER", ylabel="Brute-force error rate")
    _shade(sheet, scores, Z95, "95% of points belong here")
    scores.set(xlabel="EER", ylabel="Difference, in standard errors")
    for axes in (agreement, scores):
        say_if_empty(axes, table["error"])


def approximation_check(sheet: Sheet, table: pd.DataFrame, margin: float) -> None:
    """The AER of each Σ mode minus the simulated error, at each check location of each run."""
    table = table[table["eer"].notna()]
    settings = [sheet.names.values(setting) for setting in table["setting"]]
    along = [sheet.names.swept[key] for key in settings[0]]
    runs = pd.Series([[*each.values()] for each in settings], table.index)
    if table["design"].nunique() > 1 or not along:
        along, runs = [*along, "Design"], runs + table["design"].map(lambda design: [design])
    places, names = pd.factorize(runs.map(", ".join))
    (axes,) = sheet.panels()
    modes = table.assign(place=places).groupby("sigma_mode", sort=False)
    for index, (_, rows) in enumerate(modes):
        within = rows.groupby("place").cumcount() / rows.groupby("place")["x"].transform("size")
        at = rows["place"] + 0.8 * ((index + 0.15 + 0.7 * within) / modes.ngroups - 0.5)
        _draw_mode(sheet, axes, table, rows, at, rows["aer"] - rows["error"])
    _shade(sheet, axes, margin, f"Within {margin}")
    say_if_empty(axes, table["aer"], "There is no AER at Δ = 0")
    sheet.categories(axes, short_names(list(names)))
    axes.set(xlabel=", ".join(along), ylabel="AER minus simulated error rate")


def _draw_mode(
    sheet: Sheet, axes: Any, table: pd.DataFrame, rows: pd.DataFrame, x: Any, y: Any
) -> None:
    """The ``rows`` of the ``table`` that have one Σ mode."""
    method, mode = rows[["method", "sigma_mode"]].iloc[0]
    bars(axes, x, y, half_widths(rows["error_se"], rows["replicates"]), mode_look(mode))
    cross_out(axes, x, y, rows["unreliable"])
    label = with_mode(sheet.names.method(method), mode, table["sigma_mode"])
    sheet.key(marked(sheet, label, rows), **mode_look(mode))


def _shade(sheet: Sheet, axes: Any, reach: float, label: str) -> None:
    shade: dict[str, Any] = {"color": GREY, "alpha": 0.15, "linewidth": 0}
    axes.axhspan(-reach, reach, **shade)
    axes.axhline(0, color=GREY, linewidth=0.7)
    sheet.keys.append((label, Patch(**shade)))
