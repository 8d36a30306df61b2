"""Maps of error rates, and the ranking of designs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize

from depbayes.plotting.methods import Z95, mode_look
from depbayes.plotting.names import mode_label, with_mode
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import BLACK
from depbayes.studies.sgts.labels import RATES

_PRIORS = {"paper": "The paper's inverse-distance prior", "common": "One prior common to all"}
_STATION: dict[str, Any] = {"linestyle": "none", "markeredgewidth": 0.4}
_CLASSES = {
    1: _STATION | {"marker": "o", "markerfacecolor": "white", "markeredgecolor": BLACK},
    2: _STATION | {"marker": "^", "markerfacecolor": BLACK, "markeredgecolor": "white"},
}


def maps_by_design(sheet: Sheet, rates: pd.DataFrame, stations: pd.DataFrame) -> None:
    """The EER of one Σ mode, a panel for each design."""
    maps = [(design, rows, "eer") for design, rows in rates.groupby("design", sort=False)]
    _draw_maps(sheet, maps, stations, 3, f"EER, {mode_label(rates['sigma_mode'].iloc[0])}")


def three_rates(sheet: Sheet, rates: pd.DataFrame, stations: pd.DataFrame) -> None:
    """Bayes error, AER and EER of one design, a row for each Σ mode. At Δ = 0 there is no AER."""
    shown = [rate for rate in RATES if rates[rate].notna().any()]
    maps = [
        (with_mode(RATES[rate], mode, () if rate == "bayes" else rates["sigma_mode"]), rows, rate)
        for mode, rows in rates.groupby("sigma_mode", sort=False)
        for rate in shown
    ]
    _draw_maps(sheet, maps, stations, len(shown), sheet.names.measures["error"])


def design_ranking(sheet: Sheet, table: pd.DataFrame) -> None:
    """The designs are in their order under the last Σ mode."""
    grid = sheet.panels(2, narrowest=3, height=0.2 + 0.22 * table["design"].nunique())
    for axes, (prior, title) in zip(grid, _PRIORS.items(), strict=True):
        modes = list(table[table["prior"] == prior].groupby("sigma_mode", sort=False))
        order = list(modes[-1][1].sort_values("mean_eer")["design"])
        for mode, rows in modes:
            y, half = rows["design"].map(order.index), Z95 * rows["mean_eer_se"]
            axes.errorbar(rows["mean_eer"], y, xerr=half, markersize=4.5, **mode_look(mode))
            sheet.key(mode_label(mode), **mode_look(mode))
        axes.set_yticks(range(len(order)), order)
        axes.set(title=title, xlabel="Mean EER over the map", ylim=(len(order) - 0.5, -0.5))
        axes.grid(axis="y", linewidth=0.4)
    grid[1].sharex(grid[0])
    grid[0].autoscale(axis="x")


def _draw_maps(sheet: Sheet, maps: list[Any], stations: Any, columns: int, label: str) -> None:
    """On one colour scale. Each is a title, some rows and their column to show."""
    across, up = np.ptp(maps[0][1][["x", "y"]].to_numpy(), axis=0)
    aspect = np.clip(up / across, 0.3, 2) if across else 1
    grid, scale = sheet.panels(len(maps), columns=columns, narrowest=1, aspect=aspect), Normalize()
    scale.autoscale(pd.concat(rows[rate] for _, rows, rate in maps).dropna())
    for axes, (title, rows, rate) in zip(grid, maps, strict=True):
        # An image of one pixel for each location, which a PDF holds as it is.
        surface = rows.pivot(index="y", columns="x", values=rate)
        extent = *_edges(surface.columns), *_edges(surface.index)
        image = axes.imshow(
            surface, norm=scale, extent=extent, origin="lower", aspect="auto", interpolation="none"
        )
        own = stations[stations["design"] == rows["design"].iloc[0]]
        size = np.clip(4 * sheet.width / np.sqrt(len(own)), 1.5, 5)
        for number, look in _CLASSES.items():
            axes.plot(
                *own.loc[own["label"] == number, ["x", "y"]].to_numpy().T, markersize=size, **look
            )
            sheet.key(f"Class {number}", markersize=5, **look)
        axes.set(title=title, xlabel="x", ylabel="y")
        axes.grid(False)
    shape: Any = {"shrink": min(0.8, 3.5 / sheet.width), "aspect": 35, "pad": 0.02}
    sheet.figure.colorbar(image, ax=grid, location="bottom", label=label, **shape).ax.grid(False)


def _edges(centres: Any) -> tuple[float, float]:
    half = (centres[1] - centres[0]) / 2 if len(centres) > 1 else 0.5
    return centres[0] - half, centres[-1] + half
