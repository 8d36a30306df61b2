"""What all maps of stations share. In their tables, the first two columns are the coordinates."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from depbayes.arrays import Floats
from depbayes.plotting.style import BLACK, MARKERS, PAGE_WIDTH
from depbayes.stations.globe import central_longitude, unwrapped, wrap_longitudes

_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_FEWEST_PIXELS, _MOST_PIXELS = 20, 700**2  # in a grid, and across the whole map


class Canvas:
    """Panels with one extent and true shapes, unbroken by the date line.

    ``mosaic`` lays them out as Matplotlib's ``subplot_mosaic`` does, with a letter for each.
    """

    def __init__(self, tables: list[pd.DataFrame], lonlat: bool, mosaic: str = "a") -> None:
        places = np.vstack([table.iloc[:, :2] for table in tables], dtype=float)
        self._centre = central_longitude(places[:, 0]) if lonlat else None
        places = self._places = self._unwrapped(places)
        middle = np.quantile(places[:, 1], [0, 1]).mean()
        aspect = 1 / max(np.cos(np.radians(middle)), 0.2) if lonlat else 1.0
        width, height = np.ptp(places, axis=0)
        tallness = max(aspect * height / width, 0.35) if width else 1.0
        shape = min(tallness, 1.15)
        # A tick's label has the digits of the largest coordinate, and decimals on a small map.
        digits = len(f"{np.abs(places[:, 0]).max():.0f}") + max(2 - np.log10(width or 1), 0)
        rows = mosaic.split(";")
        row_height = 0.45 + shape * (PAGE_WIDTH - 1.5) / len(rows[0])
        self.figure = Figure((PAGE_WIDTH, len(rows) * row_height + 0.6))
        # The compressed layout is made for panels of fixed aspect, but only for equal ones.
        equal = len(set(mosaic)) == len(mosaic)
        self.figure.set_layout_engine("compressed" if equal else "constrained")
        panels = self.figure.subplot_mosaic(mosaic, sharex=True, sharey=True)
        self.axes: list[Any] = list(panels.values())
        for axes in self.axes:
            axes.set_aspect(aspect, adjustable="box" if width and height else "datalim")
            axes.yaxis.set_major_formatter(lambda value, _: _in_full(value))
            share = _share_of_width(axes) * shape / tallness
            axes.locator_params("x", nbins=int(np.clip(55 * share / (digits + 2), 1, 8)))
            axes.xaxis.set_major_formatter(lambda value, _: _in_full(value, wrap=lonlat))
            axes.set(xlabel=tables[0].columns[0], ylabel=tables[0].columns[1])
            axes.label_outer()

    def xy(self, table: pd.DataFrame) -> Floats:
        return self._unwrapped(table.iloc[:, :2].to_numpy(dtype=float)).T

    def surface(
        self, axes: Any, table: pd.DataFrame, column: str, scale: Normalize, grid: bool
    ) -> Any:
        """Our own ``grid``, and the user's pixels, are drawn as cells, and other points as dots."""
        values = table[column].to_numpy()
        if (corners := self._cells(table) if grid else self.pixels(table)) is not None:
            return self.fill(axes, corners, array=values, norm=scale)
        size = np.clip(20_000 / len(table), 1, 60)
        return axes.scatter(
            *self.xy(table), size, values, marker="s", norm=scale, lw=0, rasterized=True
        )

    def fill(self, axes: Any, corners: Floats, **style: Any) -> Any:
        cells = PolyCollection(list(corners), antialiased=False, rasterized=True, lw=0, **style)
        axes.add_collection(cells)
        axes.autoscale_view()
        return cells

    def pixels(self, table: pd.DataFrame) -> Floats | None:
        """``(L, 4, 2)`` corners, if the points are on a grid whose cells are large enough to see.

        The grid may be tilted, as that of a projection is in longitude and latitude.
        """
        centres = self.xy(table).T
        if len(centres) < _FEWEST_PIXELS:
            return None
        offsets = centres[KDTree(centres).query(centres, 9)[1][:, 1:]] - centres[:, None]
        sides = np.empty((2, 2))
        for axis in (0, 1):  # The step to the nearest neighbour that lies mainly along this axis.
            along = np.abs(offsets[..., axis]) > np.abs(offsets[..., 1 - axis])
            steps = offsets[np.arange(len(centres)), along.argmax(axis=1)]
            steps *= np.sign(steps[:, [axis]])
            sides[axis] = np.median(steps, axis=0)
            if np.mean(np.abs(steps - sides[axis]).max(axis=1) < sides[axis, axis] / 10) < 0.7:
                return None
        area = abs(np.linalg.det(sides))
        visible = area > np.ptp(self._places, axis=0).prod() / _MOST_PIXELS
        return centres[:, None] + _SQUARE @ sides if visible else None

    def outline(self, axes: Any, rings: Sequence[Floats]) -> None:
        """Each ring is moved round the globe whole, so that the date line cannot cut it."""
        lines = []
        for ring in rings:
            middle = ring.mean(axis=0, keepdims=True)
            lines.append(ring + self._unwrapped(middle) - middle)
        axes.add_collection(LineCollection(lines, colors=BLACK, linewidths=0.5))
        if lines:  # The region may be a small part of the network.
            corners = np.vstack([*lines, self._places])
            ends = np.quantile(corners, [0, 1], axis=0)
            xlim, ylim = (ends + (ends - ends[::-1]) / 25).T
            axes.set(xlim=xlim, ylim=ylim)

    def stations(self, axes: Any, stations: pd.DataFrame) -> None:
        """In white, black and grey, which show on any colour."""
        faces, edges = ("white", BLACK, "0.7"), (BLACK, "white", BLACK)
        size = 2 * _share_of_width(axes) * np.clip(900 / len(stations), 3, 16)
        for (name, members), marker, face, edge in zip(
            stations.groupby("class"), cycle(MARKERS), cycle(faces), cycle(edges)
        ):
            axes.scatter(
                *self.xy(members),
                size * (1.4 if marker == "^" else 1),
                face,
                marker=marker,
                edgecolors=edge,
                linewidths=0.35,
                label=entry(name),
            )

    def legend(self, axes: Any) -> None:
        entries = axes.get_legend_handles_labels()
        legend = self.figure.legend(*entries, loc="outside lower center", ncols=5)
        for handle in legend.legend_handles:
            handle.set_sizes([30])  # type: ignore[union-attr]

    def _cells(self, grid: pd.DataFrame) -> Floats:
        """``(L, 4, 2)`` corners. A cell is square, and so spans more degrees towards a pole."""
        centres = self.xy(grid).T
        rows = np.unique(centres[:, 1])
        sizes = np.full(centres.shape, np.diff(rows if len(rows) > 1 else centres[:, 0]).min())
        if self._centre is not None:
            sizes[:, 0] /= np.cos(np.radians(centres[:, 1]))
        return np.asarray(centres[:, None] + sizes[:, None] * _SQUARE)

    def _unwrapped(self, places: Floats) -> Floats:
        return places if self._centre is None else unwrapped(places, self._centre)


def entry(name: object) -> str:
    """A class in a legend: short, and with no leading underscore, which would hide it."""
    text = str(name)
    return " " + (text if len(text) <= 24 else text[:23] + "…")


def _share_of_width(axes: Any) -> float:
    cells = axes.get_subplotspec()
    return len(cells.colspan) / int(cells.get_gridspec().ncols)


def _in_full(coordinate: float, *, wrap: bool = False) -> str:
    """A tick's label, with no offset and no power of ten."""
    value = float(wrap_longitudes(np.asarray(coordinate))) if wrap else coordinate
    return f"{round(value, 8):z.12g}".replace("-", "−")
