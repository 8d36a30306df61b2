"""A figure of exactly a journal's width, as tall as its panels, legend and notes need.

Matplotlib's layouts keep the height and squeeze the panels, and neither wrap a label nor fit a
legend to the width. Here all text is measured, once for all formats. Lengths are in inches.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D

from depbayes.plotting.fitting import Ruler
from depbayes.plotting.names import Names
from depbayes.plotting.style import SMALLEST_TEXT

_EDGE, _GAP = 0.04, 0.1
_USUAL_TEXT = 8.5  # points
_BAR_HEIGHT = 0.09
# In units of the legend's text size.
_HANDLE, _HANDLE_PAD, _COLUMN_GAP = 2.6, 0.6, 1.4

Box = tuple[float, float, float, float]


class Sheet:
    """A plot asks for `panels`, draws in them, and lists its `keys` and `notes`."""

    def __init__(self, width: float, names: Names) -> None:
        self.width, self.names = width, names
        self.figure = Figure((width, 1))
        self.keys: list[tuple[str, Artist]] = []
        self.notes: list[str] = []
        self._ruler = Ruler(FigureCanvasAgg(self.figure).get_renderer())  # type: ignore[no-untyped-call]
        self._rows: list[list[Any]] = []
        self._named: list[Any] = []
        self._bar: Any = None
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

        A shorter row is stretched to the full width. Maps, which have an ``aspect`` of height over
        width, keep their size and are centred.
        """
        narrowest = narrowest or (2.2 if count <= 3 else 1.65)
        narrowest *= max(1, matplotlib.rcParams["font.size"] / _USUAL_TEXT)
        columns = max(1, min(columns, count, int(self.width / narrowest)))
        grid = [self.figure.add_axes((0, 0, 1, 1)) for _ in range(count)]
        rows = np.array_split(np.arange(count), -(-count // columns))
        self._rows = [[grid[index] for index in row] for row in rows]
        across = self.width / len(rows[0])
        tallest = (2.3 if len(rows) == 1 else 1.7) * (self.width / 3.5) ** 0.25
        self._height = height or float(np.clip(0.75 * across, 1.15, tallest))
        self._aspect = aspect
        return grid

    def key(self, label: str, **style: Any) -> None:
        """Add a line or a marker to the legend, unless its label is there already."""
        if label not in dict(self.keys):
            self.keys.append((label, Line2D([], [], **style)))

    def categories(self, axes: Any, names: Sequence[str]) -> None:
        """Name the places 0, 1, … of the horizontal axis."""
        axes.set_xticks(range(len(names)), names)
        axes.set_xlim(-0.5, len(names) - 0.5)
        self._named.append(axes)

    def colour_bar(self, mesh: Any, label: str) -> None:
        self._bar = self.figure.add_axes((0, 0, 1, 1))
        self.figure.colorbar(mesh, cax=self._bar, orientation="horizontal", label=label)
        self._bar.set_axes_locator(None)
        self._bar.grid(False)

    def finish(self) -> Figure:
        """Lay everything out, from the top down."""
        self._label_columns_once()
        boxes: dict[Any, Box] = {}
        depth = _EDGE
        for row in [*self._arranged(), *self._arranged_bar()]:
            neighbours = pairwise([None, *row])
            reaches = [self._fit(axes, row[axes], before) for before, axes in neighbours]
            above, below = np.max(reaches, axis=0)
            for axes, (left, _, width, height) in row.items():
                boxes[axes] = left, depth + above + height, width, height
            depth += above + height + below + _GAP
        legend, note = self._legend(), self._note()
        tops = []
        for part in (legend, note):
            tops.append(depth)
            if part:
                depth += part.get_window_extent(self._ruler.renderer).height / self.figure.dpi
                depth += _GAP / 2
        self.figure.set_size_inches(self.width, depth)
        for axes, (left, bottom, width, height) in boxes.items():
            self._place(axes, (left, depth - bottom, width, height))
        if legend:
            legend.set_bbox_to_anchor((0.5, 1 - tops[0] / depth))
        if note:
            note.set_position((0.5, 1 - tops[1] / depth))
        return self.figure

    def _label_columns_once(self) -> None:
        """A horizontal axis is not labelled where the one under it says the same."""
        for row, under in pairwise(self._rows):
            if len({axes.get_xlabel() for axes in (*row, *under)}) > 1:
                continue
            limits = {axes.get_xlim() for axes in (*row, *under)}
            repeats = len(row) == len(under) and len(limits) == 1 and not self._named
            for axes in row:
                axes.set_xlabel("")
                if repeats:
                    axes.tick_params(labelbottom=False)

    def _arranged(self) -> list[dict[Any, Box]]:
        """Each row's panels, side by side, with room for their vertical axes."""
        columns = len(self._rows[0])
        if self._aspect:
            self._height = min(self._aspect * (self.width - 0.5) / columns, 4)
        labels = [axes.yaxis.label for row in self._rows for axes in row]
        longest = max(self._ruler.width(x.get_text(), x.get_fontproperties()) for x in labels)
        self._height = max(self._height, longest / 2.5)  # More lines would crowd the panels out.
        margins = [self._left_margins(row) for row in self._rows]
        first = _EDGE + max(row[0] for row in margins)
        between = _GAP + max(max(row[1:], default=0) for row in margins)
        room = self.width - first - _GAP
        arranged = []
        for row in self._rows:
            sharing = columns if self._aspect else len(row)
            width = (room - (sharing - 1) * between) / sharing
            height = min(self._aspect * width, self._height) if self._aspect else self._height
            start = first + (sharing - len(row)) * (width + between) / 2
            lefts = start + (width + between) * np.arange(len(row))
            arranged.append({a: (x, 0.0, width, height) for a, x in zip(row, lefts, strict=True)})
        return arranged

    def _left_margins(self, row: list[Any]) -> list[float]:
        """What a panel's vertical axis would only repeat of its neighbour's is left out."""
        for before, axes in reversed(list(pairwise(row))):
            if axes.get_ylabel() == before.get_ylabel():
                if axes.get_ylabel() and axes.get_ylim() == before.get_ylim():
                    axes.tick_params(labelleft=False)
                axes.set_ylabel("")
        margins = []
        for axes in row:
            across = self.width / len(row)
            self._place(axes, (0, 0, across, self._height))
            self._ruler.fit_y_ticks(axes, 0.4 * across)
            self._ruler.wrap(axes.yaxis.label, self._height)
            extent = axes.yaxis.get_tightbbox(self._ruler.renderer)
            margins.append(max(axes.bbox.x0 - extent.x0, 0) / self.figure.dpi if extent else 0)
        return margins

    def _arranged_bar(self) -> list[dict[Any, Box]]:
        width = min(0.8 * self.width, 3.5)
        return [{self._bar: ((self.width - width) / 2, 0, width, _BAR_HEIGHT)}] if self._bar else []

    def _fit(self, axes: Any, box: Box, before: Any) -> tuple[float, float]:
        """Fit the text above and below a panel to its width, and return how far each reaches."""
        self._place(axes, box)
        renderer, dpi = self._ruler.renderer, self.figure.dpi
        taken = before and before.xaxis.get_tightbbox(renderer)  # by the panel on the left
        free = min(_GAP, box[0] - taken.x1 / dpi) if taken else _GAP
        self._ruler.fit_x_ticks(axes, free, _GAP, named=axes in self._named)
        titles = [text for text in _titles(axes) if text.get_text()]
        for text in (*titles, axes.xaxis.label):
            self._ruler.wrap(text, box[2] + _GAP / 2)
        # The highest label of the vertical axis may stand half a line above the panel.
        half_line = matplotlib.rcParams["ytick.labelsize"] / 144
        tops = [(title.get_window_extent(renderer).y1 - axes.bbox.y1) / dpi for title in titles]
        extent = axes.xaxis.get_tightbbox(renderer)
        below = (axes.bbox.y0 - extent.y0) / dpi if extent else 0
        return max([half_line, *tops]), max(half_line, below)

    def _place(self, axes: Any, box: Box) -> None:
        axes.set_position(np.divide(box, np.tile(self.figure.get_size_inches(), 2)))
        axes.apply_aspect()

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


def _titles(axes: Any) -> list[Any]:
    """A style may put the title on the left or the right, where matplotlib keeps another text."""
    return [axes.title, axes._left_title, axes._right_title]
