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
_CLASSES: dict[int, dict[str, Any]] = {
    1: {"marker": "o", "markerfacecolor": "white", "markeredgecolor": BLACK},
    2: {"marker": "^", "markerfacecolor": BLACK, "markeredgecolor": "white"},
}


def maps_by_design(sheet: Sheet, rates: pd.DataFrame, stations: pd.DataFrame) -> None:
    """The EER of one Σ mode, a panel for each design."""
    designs = rates.groupby("design", sort=False)
    grid = _map_panels(sheet, designs.ngroups, rates)
    scale = Normalize(rates["eer"].min(), rates["eer"].max())
    for axes, (design, rows) in zip(grid, designs, strict=True):
        image = _draw_map(sheet, axes, rows, "eer", stations[stations["design"] == design], scale)
        axes.set_title(design)
    _colour_bar(sheet, image, f"EER, {mode_label(rates['sigma_mode'].iloc[0])}")


def three_rates(sheet: Sheet, rates: pd.DataFrame, stations: pd.DataFrame) -> None:
    """Bayes error, AER and EER of one design, a row for each Σ mode. At Δ = 0 there is no AER."""
    shown = [rate for rate in RATES if rates[rate].notna().any()]
    modes = rates.groupby("sigma_mode", sort=False)
    grid = _map_panels(sheet, len(shown) * modes.ngroups, rates, columns=len(shown))
    scale = Normalize(0, np.nanmax(rates[shown].to_numpy()))
    cells = ((mode, rows, rate) for mode, rows in modes for rate in shown)
    for axes, (mode, rows, rate) in zip(grid, cells, strict=True):
        image = _draw_map(sheet, axes, rows, rate, stations, scale)
        axes.set_title(with_mode(RATES[rate], mode, () if rate == "bayes" else modes.groups))
    _colour_bar(sheet, image, sheet.names.measures["error"])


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


def _colour_bar(sheet: Sheet, image: Any, label: str) -> None:
    shape: Any = {"shrink": min(0.8, 3.5 / sheet.width), "aspect": 35, "pad": 0.02}
    figure = sheet.figure
    figure.colorbar(image, ax=figure.axes, location="bottom", label=label, **shape).ax.grid(False)


def _map_panels(sheet: Sheet, count: int, rates: pd.DataFrame, columns: int = 3) -> list[Any]:
    across, up = np.ptp(rates[["x", "y"]].to_numpy(), axis=0)
    aspect = float(np.clip(up / across, 0.3, 2)) if across else 1
    return sheet.panels(count, columns=columns, narrowest=1, aspect=aspect)


def _draw_map(
    sheet: Sheet, axes: Any, rows: pd.DataFrame, rate: str, stations: pd.DataFrame, scale: Normalize
) -> Any:
    """As an image of one pixel for each location, which a PDF holds as it is."""
    surface = rows.pivot(index="y", columns="x", values=rate)
    extent = *_edges(surface.columns.to_numpy()), *_edges(surface.index.to_numpy())
    placing = {"extent": extent, "origin": "lower", "aspect": "auto", "interpolation": "none"}
    image = axes.imshow(surface.to_numpy(), norm=scale, **placing)
    size = float(np.clip(4 * sheet.width / np.sqrt(len(stations)), 1.4, 4.7))
    for label, look in _CLASSES.items():
        x, y = stations.loc[stations["label"] == label, ["x", "y"]].to_numpy().T
        look = look | {"linestyle": "none", "markeredgewidth": 0.4}
        axes.plot(x, y, markersize=size * (1.2 if label == 2 else 1), **look)
        sheet.key(f"Class {label}", markersize=5, **look)
    axes.set(xlabel="x", ylabel="y")
    axes.grid(False)
    return image


def _edges(centres: Any) -> tuple[float, float]:
    half = (centres[1] - centres[0]) / 2 if len(centres) > 1 else 0.5
    return centres[0] - half, centres[-1] + half
