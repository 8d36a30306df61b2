"""Fitting a panel's text into the room that it has. Lengths are in inches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from depbayes.plotting.names import wrapped

_TURNED_ROOM = 1.1  # for a category's name, when it is turned upright
_OVERHANG = 0.1  # Further left of its panel, a label could touch those of the vertical axis.


@dataclass
class Ruler:
    """Measures text with a figure's renderer."""

    renderer: Any
    _widths: dict[tuple[str, int], float] = field(default_factory=dict)

    def width(self, text: str, font: FontProperties) -> float:
        key = text, hash(font)
        if key not in self._widths:
            pixels = self.renderer.get_text_width_height_descent(text, font, False)[0]
            self._widths[key] = 1.02 * pixels / self.renderer.dpi  # A PDF's text is not hinted.
        return self._widths[key]

    def height(self, artist: Any) -> float:
        return float(artist.get_window_extent(self.renderer).height / self.renderer.dpi)

    def lines(self, text: str, font: FontProperties, room: float) -> list[str]:
        if self.width(text, font) <= room:
            return [text]
        head, comma, tail = text.rpartition(", ")
        if comma and max(self.width(f"{head},", font), self.width(tail, font)) <= room:
            return [f"{head},", tail]
        return wrapped(text, room, lambda line: self.width(line, font))

    def wrap(self, text: Text, room: float) -> None:
        text.set_text("\n".join(self.lines(text.get_text(), text.get_fontproperties(), room)))

    def fit_y_ticks(self, axes: Any, room: float) -> None:
        """Fix the ticks, with names wrapped to ``room`` and no label touching the next."""
        places, labels = _ticks(axes.yaxis)
        font = axes.yaxis.majorTicks[0].label1.get_fontproperties()
        blocks = [self.lines(label, font, room) for label in labels]
        heights = [1.15 * len(block) * font.get_size() / 72 for block in blocks]
        _freeze(axes.yaxis, places, blocks, _apart(self._along(axes, places, 1), heights))

    def fit_x_ticks(self, axes: Any, *, named: bool) -> None:
        """Fix the ticks. Names are wrapped, or turned; a number that has no room is left out."""
        places, labels = _ticks(axes.xaxis)
        font = axes.xaxis.majorTicks[0].label1.get_fontproperties()
        em, room = font.get_size() / 72, axes.bbox.width / self.renderer.dpi
        centres, blocks = self._along(axes, places, 0), [[label] for label in labels]
        slot = room / max(len(places), 1) - 0.51 * em
        words = [word for label in labels for word in label.split(" ")]
        if named and any(self.width(word, font) > slot for word in words):
            blocks = [self.lines(label, font, _TURNED_ROOM) for label in labels]
            if 1.2 * em * max(map(len, blocks)) > slot + em / 2:
                blocks = [[label] for label in labels]
            axes.tick_params(axis="x", labelrotation=90)
            widths = [1.1 * em * len(block) for block in blocks]
        else:
            blocks = [self.lines(label, font, slot) for label in labels] if named else blocks
            widths = [max(self.width(line, font) for line in block) + em / 2 for block in blocks]
        kept = [i for i in _apart(centres, widths) if widths[i] / 2 - centres[i] <= _OVERHANG]
        _freeze(axes.xaxis, places, blocks, kept)

    def _along(self, axes: Any, places: Sequence[float], side: int) -> list[float]:
        """How far each place is from the panel's lower left corner."""
        transform = axes.get_yaxis_transform() if side else axes.get_xaxis_transform()
        start = axes.bbox.min[side]
        pixels = [transform.transform((place, place))[side] for place in places]
        return [(pixel - start) / self.renderer.dpi for pixel in pixels]


def _ticks(axis: Any) -> tuple[list[float], list[str]]:
    """The places in view and their labels, written out so that they need no common factor."""
    low, high = sorted(axis.get_view_interval())
    slack, formatter = 1e-9 * (high - low), axis.get_major_formatter()
    places = [place for place in axis.get_majorticklocs() if low - slack <= place <= high + slack]
    labels = list(map(str, formatter.format_ticks(places)))
    if formatter.get_offset():
        labels = [f"{place:.6g}".replace("-", "−") for place in places]
    return places, labels


def _apart(centres: Sequence[float], sizes: Sequence[float]) -> list[int]:
    """The labels to keep: each that is clear of the last one kept."""
    kept: list[int] = []
    for index, (centre, size) in enumerate(zip(centres, sizes, strict=True)):
        if not kept or abs(centre - centres[kept[-1]]) >= (size + sizes[kept[-1]]) / 2:
            kept.append(index)
    return kept


def _freeze(axis: Any, places: list[float], blocks: list[list[str]], kept: list[int]) -> None:
    """Put ticks at ``places`` whatever the panel's size, and label those that are ``kept``."""
    labels = {places[index]: "\n".join(blocks[index]) for index in kept}
    axis.set_major_locator(FixedLocator(places))
    axis.set_major_formatter(FuncFormatter(lambda place, _: labels.get(place, "")))
    if axis.get_scale() == "log":  # Its minor ticks would be labelled, in small type.
        axis.set_minor_locator(NullLocator())
