"""Maps of classes, error rates and designs. A table's first two columns are its coordinates."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure

from depbayes.arrays import Floats
from depbayes.plotting.style import BLACK, MARKERS, PALETTE, VERMILION, styled
from depbayes.stations.figures.canvas import Canvas, entry

_MOST_ANNOTATIONS = 30
_ERROR = {"error": "The error to expect"}
_LOWER, _UPPER = {"error_lower": "90% interval, from"}, {"error_upper": "90% interval, to"}
_RATES = {
    "eer": "Expected error rate (EER)",
    "bayes": "Bayes error",
    "aer": "Approximation (AER)",
}
_INTERVAL = {"eer_lower": "EER: 90% interval, from", "eer_upper": "EER: 90% interval, to"}


@styled
def class_map(stations: pd.DataFrame, marked: pd.DataFrame, title: str, *, lonlat: bool) -> Figure:
    """Map the stations by class, and mark some. Pixels on a grid are drawn as cells.

    Parameters
    ----------
    stations : DataFrame
        The two coordinates, and ``class``.
    marked : DataFrame
        The stations to mark: the two coordinates, ``class`` and ``probability``.
    title : str
    lonlat : bool
        Whether the coordinates are longitude and latitude.

    Returns
    -------
    Figure
    """
    canvas = Canvas([stations, marked], lonlat)
    (axes,) = canvas.axes
    size = np.clip(2500 / len(stations), 3, 22)
    station_cells, marked_cells = canvas.pixels(stations), canvas.pixels(marked)
    if len(marked.iloc[:, :2].merge(stations.iloc[:, :2])) >= len(marked):
        marked_cells = None  # They are labelled stations, which would hide their pale cells.
    for name, colour, marker in zip(
        np.unique(stations["class"]), cycle(PALETTE[:7]), cycle(MARKERS)
    ):
        known, given = stations["class"] == name, marked["class"] == name
        draw = partial(axes.scatter, c=colour, marker=marker, edgecolors=BLACK, zorder=3)
        draw([], [], label=entry(name), lw=0)
        if station_cells is None:
            draw(*canvas.xy(stations[known]), size, lw=0 if marked_cells is None else 0.3)
        else:
            canvas.fill(axes, station_cells[known], color=colour, zorder=2)
        if marked_cells is None:
            draw(*canvas.xy(marked[given]), 3.5 * size, lw=size / 22, zorder=4)
        else:
            canvas.fill(axes, marked_cells[given], color=np.add(to_rgb(colour), 1) / 2)
    title += " (outlined)" if marked_cells is None else " (pale cells)"
    if len(marked) <= _MOST_ANNOTATIONS:
        title += ", and its probability"
        for point, probability in zip(canvas.xy(marked).T, marked["probability"], strict=True):
            text = f"{probability:.2f}" if probability < 0.995 else ">0.99"
            axes.annotate(text, point, (5, 4), textcoords="offset points", fontsize=7)
    axes.set_title(title)
    canvas.legend(axes)
    return canvas.figure


@styled
def error_maps(
    rates: pd.DataFrame,
    stations: pd.DataFrame,
    *,
    lonlat: bool,
    grid: bool,
    outline: Sequence[Floats] = (),
) -> Figure:
    """Map ``error`` and its interval or, in a table without them, the paper's three rates.

    Parameters
    ----------
    rates : DataFrame
        The table of an `ErrorMap`.
    stations : DataFrame
        The two coordinates, and ``class``.
    lonlat : bool
        Whether the coordinates are longitude and latitude.
    grid : bool
        Whether the points are a model's grid, which is drawn as cells.
    outline : sequence of ndarray, optional
        The boundary of the region, as lines of ``(n, 2)``. The map then shows that region alone.

    Returns
    -------
    Figure
    """
    if "error" in rates:
        groups, mosaic = [_ERROR, _LOWER, _UPPER], "aab;aac"
    elif np.allclose(rates["eer_lower"], rates["eer_upper"]):
        groups, mosaic = [_RATES], "abc"
    else:
        groups, mosaic = [_RATES, _INTERVAL], "abc;de."
    canvas = Canvas([rates] if outline else [rates, stations], lonlat, mosaic)
    remaining = iter(canvas.axes)
    for titles in groups:  # An interval has a scale of its own, or its top would set the map's.
        panels = [next(remaining) for _ in titles]
        top = max(rates[name].max() for name in titles if name != "aer")
        # The AER can pass 1, so it does not set the scale.
        scale = Normalize(0, max(top, 1e-4))
        for axes, (column, title) in zip(panels, titles.items(), strict=True):
            colours = canvas.surface(axes, rates, column, scale, grid)
            canvas.outline(axes, outline)
            canvas.stations(axes, stations)
            undefined = rates[column].isna().all()
            axes.set_title("AER: undefined at Δ = 0" if undefined else title, fontsize=8)
        extend = "max" if (rates[list(titles)] > top).any(axis=None) else "neither"
        canvas.figure.colorbar(colours, ax=panels, label="Error rate", shrink=0.8, extend=extend)
    if "error" not in rates:
        canvas.figure.suptitle("The paper's plug-in rule")
    canvas.legend(canvas.axes[0])
    return canvas.figure


@styled
def design_maps(
    rates: pd.DataFrame,
    stations: pd.DataFrame,
    sites: pd.DataFrame,
    *,
    adding: bool,
    lonlat: bool,
    grid: bool,
    outline: Sequence[Floats] = (),
) -> Figure:
    """Map the error before and after a design, with the sites that it adds or removes.

    Parameters
    ----------
    rates, sites : DataFrame
        The ``table`` and the ``sites`` of a `Design`.
    stations : DataFrame
        The two coordinates, and ``class``.
    adding : bool
        Whether the sites are added, and not removed.
    lonlat, grid, outline
        As in `error_maps`.

    Returns
    -------
    Figure
    """
    own_rule = "error_before" in rates
    name = "error" if own_rule else "EER"
    canvas = Canvas([rates, sites] if outline else [rates, sites, stations], lonlat, "ab")
    scale = Normalize(*np.quantile(rates.iloc[:, 2:4], [0, 1]))
    kept = stations if adding else stations.drop(index=sites.index)
    for axes, when, shown in zip(canvas.axes, ("before", "after"), (stations, kept), strict=True):
        column = f"{name.lower()}_{when}"
        colours = canvas.surface(axes, rates, column, scale, grid)
        canvas.outline(axes, outline)
        canvas.stations(axes, shown)
        axes.set_title(f"{when.capitalize()}: mean {name} {rates[column].mean():.4f}")
    marker, label = ("P", "added") if adding else ("X", "removed")
    axes.scatter(
        *canvas.xy(sites),
        45,
        VERMILION,
        marker=marker,
        edgecolors="white",
        linewidths=0.6,
        label=label,
        zorder=3,
    )
    label = "Error rate" if own_rule else "EER of the plug-in rule"
    canvas.figure.colorbar(colours, ax=canvas.axes, label=label, shrink=0.9)
    canvas.legend(axes)
    return canvas.figure
