"""A figure of exactly a journal's width, as tall as its panels, legend and notes need.

Matplotlib's constrained layout places the panels. It neither chooses the figure's height nor wraps
text, so that is done here, once for all formats. Lengths are in inches.
"""

import re
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text

from depbayes.plotting.names import Names, wrapped
from depbayes.plotting.style import SMALLEST_TEXT, round_positions

MOST_ROWS = 6

_TALLEST = 7.0  # A page of the class `article` holds this, with a caption.
_NARROWEST = 0.85  # for a panel in a grid
_USUAL_TEXT = 8.5  # points
_AMPLE = 4  # for the text above and below a panel, until it has been measured


class Sheet:
    """A plot asks for `panels`, draws in them, and lists its `keys` and `notes`."""

    def __init__(self, width: float, names: Names) -> None:
        self.width, self.names, self.figure = width, names, Figure((width, 1))
        self.most_columns = int(width / _NARROWEST - 0.5)
        self.keys: dict[str, Any] = {}
        self.notes: list[str] = []
        self.colours: dict[str, int] = {}
        self._renderer = FigureCanvasAgg(self.figure).get_renderer()  # type: ignore[no-untyped-call]
        self._categories: dict[Any, Sequence[str]] = {}
        self._margins: list[Any] = []

    def panels(
        self,
        count: int = 1,
        *,
        columns: int = 3,
        narrowest: float = 1.65,
        height: float = 0,
        aspect: float = 0,
    ) -> list[Any]:
        """Axes in rows of at most ``columns``, each with at least the ``narrowest`` width.

        Rows are longer if there would be more than `MOST_ROWS`. Maps have an ``aspect``, which is
        their height over their width.
        """
        fitting = self.width / narrowest / max(1, matplotlib.rcParams["font.size"] / _USUAL_TEXT)
        rows = min(-(-count // max(1, min(columns, int(fitting)))), MOST_ROWS)
        self._rows, self._columns, self._aspect = rows, -(-count // rows), aspect
        usual = np.clip(0.75 * self.width / self._columns, 1.15, 2.6 if rows == 1 else 2)
        self._height = min(height or usual, (_TALLEST - 1.8) / rows)
        self._grid = [self.figure.add_subplot(rows, self._columns, i + 1) for i in range(count)]
        return self._grid

    def key(self, label: str, **style: Any) -> None:
        """Add a line or a marker to the legend, unless its label is there already."""
        self.keys.setdefault(label, Line2D([], [], **style))

    def categories(self, axes: Any, names: Sequence[str]) -> None:
        """Name the places 0, 1, … of the horizontal axis, once their room is known."""
        axes.set(xticks=[], xlim=(-0.5, len(names) - 0.5))
        self._categories[axes] = names

    def label_row(self, axes: Any, label: str) -> None:
        """In the margin to the right of these axes."""
        place = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "center"}
        self._margins.append(axes.annotate(label, (1, 0.5), (3, 0), rotation=-90, **place))

    def finish(self) -> Figure:
        """Lay everything out: the panels, then the legend, then the notes."""
        grid, figure = self._grid, self.figure
        self._label_once()
        for text in (*self._margins, *(axes.yaxis.label for axes in grid)):
            self._wrap(text, self._height + 0.1)
        size = max(matplotlib.rcParams["legend.fontsize"] - 1, SMALLEST_TEXT)
        notes = " ".join(dict.fromkeys(self.notes))
        note, legend = figure.text(0, 0, notes, size=size, ha="center", va="top"), self._legend()
        self._wrap(note, self.width - 0.2)
        note_top, legend_top = np.cumsum([self._box(x).height + 0.05 for x in (note, legend)])

        # Text is fitted to the panels' width, which is known only once they have been placed.
        total = self._rows * (self._height + _AMPLE) + legend_top
        self._place_panels(total, legend_top)
        for axes in grid:
            self._fit_text(axes)
        self._place_panels(total, legend_top)
        width, height = self._box(grid[0].patch).size
        total += self._rows * ((min(self._aspect * width, 4) or self._height) - height)
        self._place_panels(total := min(round(total, 4), _TALLEST), legend_top)
        for axes in grid:
            axes.set_aspect("equal" if self._aspect else "auto")
            axes.apply_aspect()
            self._thin_out(axes)
        legend.set_bbox_to_anchor((0.5, legend_top / total))
        note.set_position((0.5, note_top / total))
        return figure

    def _place_panels(self, height: float, below: float) -> None:
        """They fill a figure of this height, but for the lowest ``below`` inches."""
        self.figure.set_figheight(height)
        rect = (0, below / height, 1, 1 - below / height)
        ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.05, rect=rect).execute(self.figure)
        round_positions(self.figure)

    def _label_once(self) -> None:
        """An axis is not labelled where the one under it, or on its left, says the same."""
        for axes, under in zip(self._grid, self._grid[self._columns :], strict=False):
            if axes.get_xlabel() == under.get_xlabel():
                axes.tick_params(labelbottom=axes.get_xlim() != under.get_xlim())
                axes.set_xlabel("")
        for index in reversed(range(len(self._grid))):
            axes, left = self._grid[index], self._grid[index - 1]
            if index % self._columns and axes.get_ylabel() == left.get_ylabel() != "":
                axes.tick_params(labelleft=axes.get_ylim() != left.get_ylim())
                axes.set_ylabel("")

    def _fit_text(self, axes: Any) -> None:
        """Wrap what is above and below a panel. Names that have no room are turned upright."""
        room = self._box(axes.patch).width
        # A style may put the title on the left or the right, where matplotlib keeps another text.
        for text in (axes.title, axes._left_title, axes._right_title, axes.xaxis.label):
            self._wrap(text, room + 0.05)
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_major_formatter().get_offset():  # It would stand on the title.
                axis.set_major_formatter("{x:g}")
        if names := self._categories.get(axes):
            text, slot = Text(size=matplotlib.rcParams["xtick.labelsize"]), room / len(names) - 0.06
            is_turned = any(self._width(word, text) > slot for word in " ".join(names).split())
            lines = (self._wrapped(name, text, 1.3 if is_turned else slot) for name in names)
            axes.set_xticks(range(len(names)), [*lines], rotation=90 * is_turned)

    def _thin_out(self, axes: Any) -> None:
        """Hide each tick's label that would touch one that is shown."""
        boxes: list[Any] = []
        for side, axis in enumerate((axes.xaxis, axes.yaxis)):
            low, high = sorted(axis.get_view_interval())
            for label in (
                x for x in axis.get_ticklabels() if low <= x.get_position()[side] <= high
            ):
                box = self._box(label)
                label.set_visible(not box.padded(0.03, 0).count_overlaps(boxes))
                boxes += [box] * label.get_visible()

    def _legend(self) -> Any:
        """In as many columns as fit the width."""
        text, room = Text(size=matplotlib.rcParams["legend.fontsize"]), self.width - 0.1
        handle = 4.6 * text.get_fontproperties().get_size() / 72
        labels = [self._wrapped(label, text, room - handle) for label in self.keys]
        widest = max(self._width(line, text) for line in "\n".join(labels).split("\n"))
        rows = -(-len(labels) // max(int(room / (widest + handle)), 1))
        spacing: Any = {"handlelength": 2.6, "handletextpad": 0.6, "columnspacing": 1.3}
        spacing |= {"labelspacing": 0.35, "borderpad": 0.3, "borderaxespad": 0}
        columns = -(-len(labels) // rows) if rows else 1
        handles = [*self.keys.values()]
        return self.figure.legend(handles, labels, loc="upper center", ncols=columns, **spacing)

    def _box(self, artist: Any) -> Any:
        return artist.get_window_extent(self._renderer).transformed(
            self.figure.dpi_scale_trans.inverted()
        )

    def _width(self, line: str, text: Text) -> Any:
        """In the font of ``text``, and a little generously, since a PDF's text is not hinted."""
        size = self._renderer.get_text_width_height_descent(line, text.get_fontproperties(), False)
        return 1.02 * size[0] / self.figure.dpi

    def _wrapped(self, words: str, text: Text, room: float) -> str:
        bound = re.sub(r" = (?=[^ ]{1,8}( |$))", "\xa0=\xa0", words)  # `n = 20` stays on one line.
        return "\n".join(wrapped(bound, room, lambda x: self._width(x, text))).replace("\xa0", " ")

    def _wrap(self, text: Text, room: float) -> None:
        text.set_text(self._wrapped(text.get_text(), text, room))
