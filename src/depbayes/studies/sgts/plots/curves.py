"""Error rates against the parameters, from the table `sgts_curves`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from depbayes.plotting.methods import MODE_LINES, Z95, band
from depbayes.plotting.names import mode_label
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import BLACK, GREY, SMALLEST_TEXT
from depbayes.studies.sgts.labels import CURVES

_SHADES = ("#BFDFF2", "#F0B98D")  # near and far; they differ in grey too
_CELL_WIDTH, _CELL_HEIGHT = 0.36, 0.14  # inches, for "−.000" in the smallest type


def rate_curves(sheet: Sheet, table: pd.DataFrame) -> None:
    curves = ("n", "times", "delta", "range")
    for axes, curve in zip(sheet.panels(4, columns=2), curves, strict=True):
        _draw_rates(sheet, axes, table, curve)


def autocorrelation_effect(sheet: Sheet, table: pd.DataFrame) -> None:
    errors, separation = sheet.panels(2, narrowest=1.65)
    _draw_rates(sheet, errors, table, "ar")
    known = table[(table["curve"] == "ar") & (table["sigma_mode"] == "known")]
    separation.plot(known["ar"], known["delta"], color=GREY, marker="o")
    separation.set(xlabel=CURVES["ar"], ylabel=CURVES["delta"], ylim=(0, None))


def validity(sheet: Sheet, table: pd.DataFrame, margin: float) -> None:
    """AER − EER over n and T, a panel for each Δ. Where no cell can estimate Σ, it is known."""
    rows = table[table["curve"] == "validity"]
    mode = "estimated" if (rows["sigma_mode"] == "estimated").any() else "known"
    rows = rows[rows["sigma_mode"] == mode].assign(gap=rows["aer"] - rows["eer"])
    sizes, times = sorted(rows["n"].unique()), sorted(rows["times"].unique())
    separations = rows.groupby(rows["delta"].round(9))
    needed, height = 0.3 + _CELL_WIDTH * len(sizes), _CELL_HEIGHT * max(len(times), 4)
    grid = sheet.panels(separations.ngroups, narrowest=needed + 0.1, height=height)
    for axes, (delta, cells) in zip(grid, separations, strict=True):
        gaps = cells.pivot(index="times", columns="n", values="gap").reindex(times, columns=sizes)
        far = (gaps.abs() > margin).astype(float).where(gaps.notna())
        style = {"cmap": ListedColormap(_SHADES), "edgecolors": "white", "linewidth": 0.5}
        edges = (np.arange(len(each) + 1) - 0.5 for each in (sizes, times))
        axes.pcolormesh(*edges, far, vmin=0, vmax=1, **style)
        if needed + 0.3 <= sheet.width:  # Otherwise the shades must do.
            _write_cells(axes, gaps.to_numpy())
        axes.set_xticks(range(len(sizes)), sizes)
        axes.set_yticks(range(len(times)), times)
        axes.grid(False)
        title = f"Δ = {delta:g}, {mode_label(mode)}"
        axes.set(title=title, xlabel=CURVES["n"], ylabel=CURVES["times"])
    labels = f"AER − EER within ±{margin}", "Further apart"
    sheet.keys += [
        (label, Patch(color=shade)) for label, shade in zip(labels, _SHADES, strict=True)
    ]


def _write_cells(axes: Any, gaps: Any) -> None:
    for y, x in np.argwhere(np.isfinite(gaps)):
        gap = gaps[y, x]
        text = f"{gap:z.3f}".replace("0.", ".") if abs(gap) < 0.9995 else f"{gap:.3g}"
        style = {"ha": "center", "va": "center_baseline", "color": BLACK}
        axes.text(x, y, text.replace("-", "−"), size=SMALLEST_TEXT, **style)


def _draw_rates(sheet: Sheet, axes: Any, table: pd.DataFrame, x: str) -> None:
    rows = table[table["curve"] == x]
    known = rows[rows["sigma_mode"] == "known"]
    bayes = {"color": BLACK, "linestyle": ":", "marker": "_" if len(known) == 1 else ""}
    axes.plot(known[x].to_numpy(), known["bayes"].to_numpy(), **bayes)
    for mode, curve in rows.groupby("sigma_mode", sort=False):
        line = MODE_LINES[str(mode)]
        aer = {"color": "C1", "linestyle": line, "marker": "^"}
        eer = {"color": "C0", "linestyle": line, "marker": "o"}
        axes.plot(curve[x].to_numpy(), curve["aer"].to_numpy(), **aer)
        band(axes, curve[x], curve["eer"], Z95 * curve["eer_se"], eer)
        sheet.key(f"AER, {mode_label(mode)}", **aer)
        sheet.key(f"EER, {mode_label(mode)}", **eer)
    sheet.key("Bayes error", color=BLACK, linestyle=":")
    axes.set(xlabel=CURVES[x], ylabel=sheet.names.measures["error"])
