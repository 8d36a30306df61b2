"""Any data frame as a LaTeX table that needs only `booktabs`. Lengths are in ems of `\\small` type.

That package cannot scale or break a table, so one that is too wide is set in parts, one under the
other, and one that is too long goes on in further files.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from depbayes.plotting.names import wrapped
from depbayes.plotting.slices import heading
from depbayes.publish.estimates import Estimate
from depbayes.publish.latex import ems, escaped, plain, superscript

_WIDEST, _EMS_IN_AN_INCH = 35.0, 7.8  # The first is the text's width in the class `article`.
_MOST_LINES, _MOST_KEYS = 34, 8
_GAP, _NARROW_TEXT = 0.9, 6.0

Part = tuple[str, float]  # LaTeX, and its height in lines


@dataclass(frozen=True)
class _Column:
    """``headings`` go from the top down. Cells of numbers are LaTeX; others are plain text."""

    headings: tuple[str, ...]
    cells: list[str]
    numbers_width: float = 0
    is_key: bool = False

    @cached_property
    def _widths(self) -> tuple[float, float]:
        """Those of its longest word, and of its longest text."""
        texts = {self.headings[-1], *([] if self.numbers_width else self.cells)}
        words = " ".join([*texts, *self.headings]).split()
        return max(map(ems, words), default=0), max(map(ems, texts))

    def width(self, cap: float) -> float:
        """If text wraps at ``cap``. Only a very long word is cut."""
        word, text = self._widths
        return max(self.numbers_width, min(text, cap), min(word, 1.5 * cap))


def typeset(
    blocks: Sequence[pd.DataFrame], name: str, width: float, most_rows: int = 1000
) -> dict[str, str]:
    """The text of each file, by its name, for a journal's column of ``width`` inches.

    A cell is an `Estimate`, a number or text. An index is shown unless it is a plain range. A
    frame's `attrs` may have a `title`, and `notes`.
    """
    room, pages, height = min(_WIDEST, _EMS_IN_AN_INCH * width), list[list[str]](), math.inf
    notes = dict.fromkeys(note for frame in blocks for note in frame.attrs.get("notes", ()))
    for frame in (frame for frame in blocks if len(frame.columns)):
        if len(frame) > most_rows:
            notes[f"These are the first {most_rows:,} of {len(frame):,} rows."] = None
        levels = 0 if isinstance(frame.index, pd.RangeIndex) else frame.index.nlevels
        for columns in _groups(list(_columns(frame.head(most_rows), levels)), room):
            for latex, lines in _tabulars(columns, levels, frame.attrs.get("title", ""), room):
                if (height := height + lines) > _MOST_LINES:
                    pages, height = [*pages, []], lines
                pages[-1].append(latex)
    files = {f"{name}.tex": "% This table has no rows.\n"}
    for number, page in enumerate(pages, start=1):
        note = escaped(
            " ".join([*notes, f"Part {number} of {len(pages)}." * (len(pages) > 1)]), room
        )
        files[f"{name}.tex" if number == 1 else f"{name}.{number}.tex"] = "\n".join(
            [
                "% Written by depbayes. It needs the package booktabs.",
                rf"\begingroup\small\centering\setlength{{\tabcolsep}}{{{_GAP / 2}em}}",
                "\n\\par\\medskip\n".join(page),
                rf"\par\smallskip\parbox{{{room:.1f}em}}{{\centering\footnotesize {note}}}\par",
                "\\endgroup\n",
            ]
        )
    return files


def _columns(frame: Any, levels: int) -> Iterator[_Column]:
    """The index, and the columns before the first estimate, say what a row is about."""
    above, is_key = ("",) * (frame.columns.nlevels - 1), True
    for level, name in enumerate(frame.index.names[:levels]):
        cells = [heading("", label) for label in frame.index.get_level_values(level)]
        yield _Column((*above, str(name or "")), cells, is_key=True)
    for label, series in frame.items():
        headings = tuple(map(heading, frame.columns.names, label if above else [label]))
        values = series.astype(object).where(series.notna(), None).tolist()
        if series.dtype.kind not in "iuf" and not any(isinstance(x, Estimate) for x in values):
            cells = ["–" if value is None else " ".join(str(value).split()) for value in values]
            yield _Column(headings, cells, is_key=is_key)
        else:
            is_exact = all(map(_is_short, values))
            is_key &= is_exact and not above
            yield _Column(headings, *_aligned([_number(x, is_exact) for x in values]), is_key)


def _is_short(value: Any) -> bool:
    """Whether a number, such as a count or a setting, is best printed as it is."""
    return value is None or bool(re.fullmatch(r"-?(\d+|\d{1,9}\.0|[\d.]{1,5}|inf)", str(value)))


def _number(value: Any, is_exact: bool) -> tuple[str, str]:
    """Its LaTeX and its mark."""
    if is_exact and value is not None and math.isfinite(value):
        return f"{Decimal(str(value)).normalize():zf}".replace("-", r"\ensuremath{-}"), ""
    if not isinstance(value, Estimate):
        value = Estimate(math.nan if value is None else value, None)
    return value.latex, value.marks


def _aligned(numbers: Sequence[tuple[str, str]]) -> tuple[list[str], float]:
    """Cells with space after them, which lines up their decimal points; and their width."""
    texts = [plain(latex) for latex, _ in numbers]
    tails = [ems(re.sub(r"^−?\d+|^[^\d−].*", "", text)) for text in texts]
    pads = [max(tails) - tail for tail in tails]
    cells = [
        latex
        + (mark and rf"\rlap{{{superscript(mark)}}}")
        + rf"\hspace*{{{pad:.2f}em}}" * (pad > 0.01)
        for (latex, mark), pad in zip(numbers, pads, strict=True)
    ]
    return cells, max((ems(text) + pad for text, pad in zip(texts, pads, strict=True)), default=1)


def _total(columns: Sequence[_Column], cap: float) -> float:
    return sum(column.width(cap) + _GAP for column in columns) - _GAP


def _groups(columns: list[_Column], room: float) -> Iterator[list[_Column]]:
    """As many columns side by side as fit. Each further group starts with the keys again."""
    keys = [column for column in columns if column.is_key]
    if len(keys) == len(columns) or len(keys) > _MOST_KEYS:
        keys = keys[:1]
    group = list(keys)
    for column in columns[len(keys) :]:
        # Those under one heading stay together, if they can.
        same = [x for x in columns if x.headings[0] == column.headings[0]]
        added = same if same[0] is column else [column]
        if len(group) > len(keys) and _total(group + added, _NARROW_TEXT) > room:
            yield group
            group = list(keys)
        group.append(column)
    yield group


def _tabulars(columns: list[_Column], levels: int, title: str, room: float) -> Iterator[Part]:
    """As many rows as a page holds. In the first ``levels`` columns, a label is not repeated."""
    cap = room
    while cap > 1 and _total(columns, cap) > room:
        cap -= 0.1
    align = "".join("r" if column.numbers_width else "l" for column in columns)
    head: list[Part] = [(rf"\begin{{tabular}}{{@{{}}{align}@{{}}}}" + "\n\\toprule", 0.5)]
    if title:
        text = rf"\parbox{{{room:.1f}em}}{{\centering {escaped(title, room)}}}\par\smallskip"
        head.insert(0, (text, len(wrapped(title, room, ems))))
    head += [*_headings(columns, cap), (r"\midrule", 0.5)]
    part, last = list(head), list[str]()
    for texts in map(list, zip(*(column.cells for column in columns), strict=True)):
        cells = [
            (text, 1) if column.numbers_width else _text(text, column.width(cap), "t")
            for text, column in zip(texts, columns, strict=True)
        ]
        if last and sum(lines for _, lines in part) + _line(cells)[1] > _MOST_LINES:
            yield _closed(part)
            part, last = list(head), []
        same = sum(texts[:end] == last[:end] for end in range(1, levels))
        if last and levels > 1 and not same:
            part.append((r"\addlinespace", 0.5))
        part.append(_line([("", 1)] * same + cells[same:]))
        last = texts
    yield _closed(part)


def _headings(columns: list[_Column], cap: float) -> Iterator[Part]:
    """A line for each level. Above the last, a heading has a rule under the columns it spans."""
    for depth in range(1, (levels := len(columns[0].headings)) + 1):
        cells, rules, start = [], "", 1
        keys = [(x.headings[:depth], depth == levels and id(x)) for x in columns]
        for (above, _), group in groupby(zip(keys, columns, strict=True), itemgetter(0)):
            span = [column for _, column in group]
            side = "c" if span[0].numbers_width or depth < levels else "l"
            latex, lines = _text(above[-1], _total(span, cap), "b", side)
            end = start + len(span) - 1
            edges = "@{}" * (start == 1) + side + "@{}" * (end == len(columns))
            cells.append((rf"\multicolumn{{{len(span)}}}{{{edges}}}{{{latex}}}", lines))
            rules += rf"\cmidrule(lr){{{start}-{end}}}" * bool(latex and depth < levels)
            start = end + 1
        latex, lines = _line(cells)
        yield latex + rules, lines


def _text(text: str, room: float, anchor: str, side: str = "l") -> Part:
    """Text that is too wide goes in a box that wraps it."""
    if ems(text) <= room + 1e-9:
        return escaped(text), 1
    body = (
        r"\centering" if side == "c" else r"\raggedright"
    ) + rf"\strut {escaped(text, room)}\strut"
    return rf"\parbox[{anchor}]{{{room:.1f}em}}{{{body}}}", len(wrapped(text, room, ems))


def _line(cells: Sequence[Part]) -> Part:
    line = " & ".join(latex for latex, _ in cells) + r" \\"
    # `\midrule` would read `(` as its own.
    return "{}" * line.startswith("(") + line, max(lines for _, lines in cells)


def _closed(lines: list[Part]) -> Part:
    texts, heights = zip(*lines, strict=True)
    return "\n".join([*texts, r"\bottomrule", r"\end{tabular}"]), sum(heights)
