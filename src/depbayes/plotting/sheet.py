"""A figure of exactly a journal's width, as tall as its panels, legend and notes need.

Matplotlib's constrained layout places the panels. It neither chooses the figure's height nor wraps
text, so that is done here, once for all formats. Lengths are in inches.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from depbayes.plotting.fitting import Ruler
from depbayes.plotting.names import Names
from depbayes.plotting.style import SMALLEST_TEXT, round_positions

_GAP = 0.1
_USUAL_TEXT = 8.5  # points
_TALLEST_MAP = 4
_TALLEST = 7.0  # A page of the class `article` holds this, and a caption of a line or two.
MOST_ROWS = 6
_NARROWEST = 0.85  # for a panel in a grid
_AMPLE = 4  # for the text above and below a panel, until it has been measured
# In units of the legend's text size.
_HANDLE, _HANDLE_PAD, _COLUMN_GAP = 2.6, 0.6, 1.4


class Sheet:
    """A plot asks for `panels`, draws in them, and lists its `keys` and `notes`."""

    def __init__(self, width: float, names: Names) -> None:
        self.width, self.names = width, names
        self.most_columns = int(width / _NARROWEST - 0.5)
        self.figure = Figure((width, 1))
        self.keys: list[tuple[str, Artist]] = []
        self.notes: list[str] = []
        self._ruler = Ruler(FigureCanvasAgg(self.figure).get_renderer())  # type: ignore[no-untyped-call]
        self._rows: list[list[Any]] = []
        self._named: list[Any] = []
        self._margins: list[Any] = []
        self._colours: dict[str, int] = {}
        self._height = 0.0
        self._aspect: float | None = None

    def panels(
        self,
        count: int = 1,
        *,
        columns: int = 3,
        narrowest: float | None = None,
        height: float | None = None,
        aspect: float | None = None,
    ) -> list[Any]:
        """Axes in rows of at most ``columns``, each with at least the ``narrowest`` width.

        Rows are longer if there would be more than `MOST_ROWS`. A shorter row is stretched to the
        full width. Maps, which have an ``aspect`` of height over width, all keep the same size.
        """
        narrowest = narrowest or (2.2 if count <= 3 else 1.65)
        narrowest *= max(1, matplotlib.rcParams["font.size"] / _USUAL_TEXT)
        columns = max(-(-count // MOST_ROWS), min(columns, count, int(self.width / narrowest)))
        rows = [len(row) for row in np.array_split(range(count), -(-count // columns))]
        cells = rows[0] if aspect else math.lcm(*rows)
        grid = self.figure.add_gridspec(len(rows), cells, bottom=0, top=1, hspace=0, wspace=0)
        for number, length in enumerate(rows):
            span = 1 if aspect else cells // length
            places = (grid[number, index * span : (index + 1) * span] for index in range(length))
            self._rows.append(list(map(self.figure.add_subplot, places)))
        across = self.width / rows[0]
        tallest = (2.3 if len(rows) == 1 else 1.7) * (self.width / 3.5) ** 0.25
        self._height = height or float(np.clip(0.75 * across, 1.15, tallest))
        if aspect:
            self._height, self._aspect = min(aspect * across, _TALLEST_MAP), aspect
        return self.figure.axes

    def key(self, label: str, **style: Any) -> None:
        """Add a line or a marker to the legend, unless its label is there already."""
        if label not in dict(self.keys):
            self.keys.append((label, Line2D([], [], **style)))

    def colour(self, name: str, place: int) -> str:
        """The colour at this place in the style's cycle, or the next free one if it is taken."""
        count = len(matplotlib.rcParams["axes.prop_cycle"])
        places = [(place + step) % count for step in range(count)]
        free = [each for each in places if each not in self._colours.values()]
        return to_hex(f"C{self._colours.setdefault(name, (free or places)[0])}")

    def categories(self, axes: Any, names: Sequence[str]) -> None:
        """Name the places 0, 1, … of the horizontal axis."""
        axes.set_xticks(range(len(names)), names)
        axes.set_xlim(-0.5, len(names) - 0.5)
        axes.xaxis.set_visible(False)  # until the names are wrapped
        self._named.append(axes)

    def label_row(self, axes: Any, label: str) -> None:
        """In the margin to the right of these axes."""
        place: Any = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "center"}
        size = matplotlib.rcParams["axes.titlesize"]
        self._margins.append(
            axes.annotate(label, (1, 0.5), (3, 0), rotation=-90, size=size, **place)
        )

    def colour_bar(self, mesh: Any, label: str) -> None:
        shape: Any = {"shrink": min(0.8, 3.5 / self.width), "aspect": 35, "pad": 0.02}
        self.figure.colorbar(
            mesh, ax=self.figure.axes, location="bottom", label=label, use_gridspec=False, **shape
        ).ax.grid(False)

    def finish(self) -> Figure:
        """Lay everything out: the panels, then the legend, then the notes."""
        grid = [axes for row in self._rows for axes in row]
        labels = (axes.yaxis.label for axes in grid)
        longest = max(self._ruler.width(x.get_text(), x.get_fontproperties()) for x in labels)
        self._height = max(self._height, longest / 2.5)  # More lines would crowd the panels out.
        self._height = min(self._height, (_TALLEST - 1.2) / len(self._rows) - 0.15)
        self.figure.set_figheight(len(self._rows) * self._height)
        self._label_columns_once()
        for row in self._rows:
            self._fit_vertical_axes(row)
        legend, note = self._legend(), self._note()
        note_top = self._ruler.height(note) + _GAP / 2 if note else 0
        legend_top = note_top + (self._ruler.height(legend) + _GAP / 2 if legend else 0)

        # Text is fitted to the panels' width, which is known only once they have been placed.
        for axes in grid:
            _prepare(axes)
        for text in self._margins:
            self._ruler.wrap(text, self._height)
            text.set_in_layout(True)
        self.figure.set_figheight(len(self._rows) * (self._height + _AMPLE) + legend_top)
        self._place_panels(legend_top)
        if sum(self._fit_horizontal_axis(axes) for axes in grid):
            self._place_panels(legend_top)
        width, height = grid[0].bbox.size / self.figure.dpi
        wanted = min(self._aspect * width, _TALLEST_MAP) if self._aspect else self._height
        total = self.figure.get_figheight() + len(self._rows) * (wanted - height)
        total = min(round(total, 4), _TALLEST)
        self.figure.set_figheight(total)
        self._place_panels(legend_top)
        for axes in grid if self._aspect else ():  # A map may be smaller than its place.
            axes.set_aspect("equal")
            axes.apply_aspect()
            self._ruler.fit_x_ticks(axes, named=False)
            self._ruler.fit_y_ticks(axes, self.width)
        if legend:
            legend.set_bbox_to_anchor((0.5, legend_top / total))
        if note:
            note.set_position((0.5, note_top / total))
        return self.figure

    def _place_panels(self, below: float) -> None:
        """They fill the figure, but for the lowest ``below`` inches."""
        bottom = below / self.figure.get_figheight()
        engine = ConstrainedLayoutEngine(
            h_pad=0.07, w_pad=_GAP / 2, rect=(0, bottom, 1, 1 - bottom)
        )
        engine.execute(self.figure)
        round_positions(self.figure)

    def _label_columns_once(self) -> None:
        """A horizontal axis is not labelled where the one under it says the same."""
        for row, under in pairwise(self._rows):
            if len({axes.get_xlabel() for axes in (*row, *under)}) > 1:
                continue
            limits = {axes.get_xlim() for axes in (*row, *under)}
            repeats = len(row) == len(under) and len(limits) == 1
            for axes in row:
                axes.set_xlabel("")
                if repeats:
                    axes.tick_params(labelbottom=False)

    def _fit_vertical_axes(self, row: list[Any]) -> None:
        """A vertical axis is not labelled where the one on its left says the same."""
        for before, axes in reversed(list(pairwise(row))):
            if axes.get_ylabel() == before.get_ylabel():
                if axes.get_ylabel() and axes.get_ylim() == before.get_ylim():
                    axes.tick_params(labelleft=False)
                axes.set_ylabel("")
        for axes in row:
            self._ruler.fit_y_ticks(axes, 0.4 * self.width / len(row))
            self._ruler.wrap(axes.yaxis.label, self._height)

    def _fit_horizontal_axis(self, axes: Any) -> bool:
        """Fit the text above and below a panel to its width. Returns whether it may be taller."""
        named = axes in self._named
        axes.xaxis.set_visible(True)
        self._ruler.fit_x_ticks(axes, named=named)
        # A style may put the title on the left or the right, where matplotlib keeps another text.
        texts = [axes.title, axes._left_title, axes._right_title, axes.xaxis.label]
        for text in texts:
            self._ruler.wrap(text, axes.bbox.width / self.figure.dpi + _GAP / 2)
        return named or any("\n" in text.get_text() for text in texts)

    def _legend(self) -> Any:
        """In as many columns as fit the width."""
        if not self.keys:
            return None
        font = FontProperties(size=matplotlib.rcParams["legend.fontsize"])
        em, room = font.get_size() / 72, self.width - 2 * _GAP
        handle = (_HANDLE + _HANDLE_PAD) * em
        blocks = [self._ruler.lines(label, font, room - handle) for label, _ in self.keys]
        widths = [handle + max(self._ruler.width(line, font) for line in each) for each in blocks]

        def total(columns: int) -> float:
            parts = np.array_split(widths, columns)
            return float(sum(part.max() for part in parts) + (columns - 1) * _COLUMN_GAP * em)

        fitting = [count for count in range(2, len(widths) + 1) if total(count) <= room]
        return self.figure.legend(
            [artist for _, artist in self.keys],
            ["\n".join(block) for block in blocks],
            loc="upper center",
            ncols=min([1, *fitting], key=lambda count: -(-len(widths) // count)),
            handlelength=_HANDLE,
            handletextpad=_HANDLE_PAD,
            columnspacing=_COLUMN_GAP,
            labelspacing=0.35,
            borderpad=0.3,
            borderaxespad=0,
        )

    def _note(self) -> Any:
        if not self.notes:
            return None
        size = max(matplotlib.rcParams["legend.fontsize"] - 1, SMALLEST_TEXT)
        text = " ".join(dict.fromkeys(self.notes))
        note = self.figure.text(0, 0, text, size=size, ha="center", va="top")
        self._ruler.wrap(note, self.width - 2 * _GAP)
        return note


def _prepare(axes: Any) -> None:
    """Let a panel fill its place, and spare the layout from measuring what needs no room."""
    axes.set_aspect("auto")
    for artist in (*axes.spines.values(), *axes.texts):
        artist.set_in_layout(False)
    for axis in (axes.xaxis, axes.yaxis):
        if not axis.get_label_text():
            axis.set_label_coords(0.5, 0.5)
