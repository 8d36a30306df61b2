"""Error rates against the parameters, from the table `sgts_curves`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from depbayes.plotting.methods import MODE_LINES
from depbayes.plotting.names import mode_label
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import BLACK, GREY, SMALLEST_TEXT
from depbayes.studies.sgts.labels import AER_MARGIN, CURVES, RATES

_SHADES = ("#BFDFF2", "#F0B98D")  # near and far; they differ in grey too
_CELL_WIDTH, _CELL_HEIGHT = 0.42, 0.16  # inches, for "−0.000" in the smallest type


def curves(sheet: Sheet, table: pd.DataFrame) -> None:
    for axes, curve in zip(sheet.panels(4, columns=2), CURVES, strict=False):
        _draw_rates(sheet, axes, table, curve)


def autocorrelation(sheet: Sheet, table: pd.DataFrame) -> None:
    errors, separation = sheet.panels(2)
    _draw_rates(sheet, errors, table, "ar")
    known = table.query("curve == 'ar' and sigma_mode == 'known'")
    separation.plot("ar", "delta", "o-", data=known, color=GREY)
    separation.set(xlabel=CURVES["ar"], ylabel=CURVES["delta"], ylim=(0, None))


def validity(sheet: Sheet, table: pd.DataFrame) -> None:
    """AER − EER over n and T, a panel for each Δ. Where no cell can estimate Σ, it is known."""
    rows = table.query("curve == 'validity'")
    mode = "estimated" if (rows["sigma_mode"] == "estimated").any() else "known"
    rows = rows[rows["sigma_mode"] == mode].assign(gap=rows["aer"] - rows["eer"])
    sizes, times = sorted(rows["n"].unique()), sorted(rows["times"].unique())
    separations = rows.groupby(rows["delta"].round(9))
    needed, height = 0.3 + _CELL_WIDTH * len(sizes), _CELL_HEIGHT * max(len(times), 4)
    grid = sheet.panels(separations.ngroups, narrowest=needed + 0.1, height=height)
    for axes, (delta, cells) in zip(grid, separations, strict=True):
        gaps: Any = cells.pivot(index="times", columns="n", values="gap").reindex(
            times, columns=sizes
        )
        far = (gaps.abs() > AER_MARGIN).astype(float).where(gaps.notna())
        axes.imshow(
            far, cmap=ListedColormap(_SHADES), vmin=0, vmax=1, aspect="auto", origin="lower"
        )
        # If the numbers have no room, the shades must do.
        for y, x in np.argwhere(gaps.notna()) if needed + 0.3 <= sheet.width else ():
            text = (f"{gap:z.3f}" if abs(gap := gaps.iat[y, x]) < 10 else f"{gap:.3g}").replace(
                "-", "−"
            )
            axes.text(x, y, text, size=SMALLEST_TEXT, ha="center", va="center_baseline")
        axes.set_xticks(range(len(sizes)), sizes)
        axes.set_yticks(range(len(times)), times)
        axes.grid(False)
        title = f"Δ = {delta:g}, {mode_label(mode)}"
        axes.set(title=title, xlabel=CURVES["n"], ylabel=CURVES["times"])
    sheet.key(f"AER − EER within ±{AER_MARGIN}", color=_SHADES[0], linewidth=6)
    sheet.key("Further apart", color=_SHADES[1], linewidth=6)


def _draw_rates(sheet: Sheet, axes: Any, table: pd.DataFrame, x: str) -> None:
    """The EER's own error is smaller than a line is wide."""
    for mode, curve in table[table["curve"] == x].groupby("sigma_mode", sort=False):
        for rate, look in (("aer", "C1^"), ("eer", "C0o")):
            (line,) = axes.plot(x, rate, look, data=curve, linestyle=MODE_LINES[str(mode)])
            sheet.keys[f"{RATES[rate]}, {mode_label(mode)}"] = line
        if mode == "known":
            (sheet.keys[RATES["bayes"]],) = axes.plot(x, "bayes", ":.", data=curve, color=BLACK)
    axes.set(xlabel=CURVES[x], ylabel=sheet.names.measures["error"])
