"""Typesetting any data frame, in the manner of the built-in tables. Lengths are in ems."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import pandas as pd

from depbayes.publish import typesetting
from depbayes.publish.latex import ems, escaped, rounded
from depbayes.publish.typesetting import COLUMN_GAP, MOST_LINES, Part

MOST_ROWS = 1000

_NARROWEST_TEXT = 8.0
_MISSING = "--"


@dataclass(frozen=True)
class _Column:
    """The cells of numbers are LaTeX already. Others are plain text, which can be wrapped."""

    heading: str
    cells: list[str]
    has_numbers: bool
    is_key: bool

    @cached_property
    def _widest_cell(self) -> float:
        texts = map(typesetting.plain, self.cells) if self.has_numbers else self.cells
        return max(map(ems, texts), default=0)

    def width(self, cap: float) -> float:
        """If text wraps at ``cap``."""
        cells = self._widest_cell if self.has_numbers else min(self._widest_cell, cap)
        return max(cells, min(ems(self.heading), cap))

    def cell(self, row: int, cap: float) -> tuple[str, int]:
        if self.has_numbers:
            return self.cells[row], 1
        return typesetting.text_cell(self.cells[row], self.width(cap), "t")


def typeset_frame(frame: pd.DataFrame, name: str, width: float) -> dict[str, str]:
    """The text of each file, by its name. A column `NAME_se` is typeset with `NAME`."""
    room, columns = typesetting.room_in(width), list(_columns(frame.head(MOST_ROWS)))
    parts = [part for group in _groups(columns, room) for part in _tabulars(group, room)]
    notes = ["Standard errors are in parentheses."] * (len(columns) < len(frame.columns))
    if len(frame) > MOST_ROWS:
        notes.append(escaped(f"The first {MOST_ROWS:,} rows of {name}.csv."))
    return typesetting.table_files(name, parts, room, notes)


def _columns(frame: pd.DataFrame) -> Iterator[_Column]:
    numeric = [name for name in frame.columns if frame[name].dtype.kind in "iuf"]
    errors = {name: f"{name}_se" for name in numeric if f"{name}_se" in numeric}
    errors = {name: error for name, error in errors.items() if name not in errors.values()}
    is_key = True  # The columns before the first estimate say what a row is about.
    for name in (name for name in frame.columns if name not in errors.values()):
        values = frame[name].astype(object).where(frame[name].notna(), None).tolist()
        if name in errors:
            cells, is_key = list(map(_with_error, values, frame[errors[name]])), False
        elif name in numeric:
            is_exact = all(map(_is_short, values))
            cells = [_number(value, is_exact=is_exact) for value in values]
            is_key &= is_exact
        else:
            cells = ["–" if value is None else " ".join(str(value).split()) for value in values]
        yield _Column(str(name), cells, name in numeric, is_key)


def _is_short(value: Any) -> bool:
    """Whether a number, such as a count or a setting, is best printed as it is."""
    if value is None or not math.isfinite(value):
        return True
    return isinstance(value, int) or bool(re.fullmatch(r"-?(\d{1,9}\.0|[\d.]{1,5})", str(value)))


def _number(value: Any, *, is_exact: bool) -> str:
    if value is None:
        return _MISSING
    if is_exact and math.isfinite(value):
        return f"{Decimal(str(value)).normalize():zf}".replace("-", r"\ensuremath{-}")
    return rounded(value, None)[0]


def _with_error(value: Any, se: Any) -> str:
    if value is None or pd.isna(se) or not math.isfinite(value):
        return _number(value, is_exact=False)
    return "{} ({})".format(*rounded(value, se))


def _total(columns: list[_Column], cap: float) -> float:
    return sum(column.width(cap) + COLUMN_GAP for column in columns) - COLUMN_GAP


def _groups(columns: list[_Column], room: float) -> Iterator[list[_Column]]:
    """As many columns side by side as fit. Each further group starts with the keys again."""
    keys = [column for column in columns if column.is_key]
    while _total(keys, _NARROWEST_TEXT) > room / 2:
        keys.pop()
    group = list(keys)
    for column in columns[len(keys) :]:
        if len(group) > len(keys) and _total([*group, column], _NARROWEST_TEXT) > room:
            yield group
            group = list(keys)
        group.append(column)
    yield group


def _tabulars(columns: list[_Column], room: float) -> Iterator[Part]:
    """As many rows as a page holds."""
    cap = room
    while cap > _NARROWEST_TEXT and _total(columns, cap) > room:
        cap = max(cap - 0.1, _NARROWEST_TEXT)
    align = "".join("r" if column.has_numbers else "l" for column in columns)
    head = [
        typesetting.text_cell(column.heading, column.width(cap), "b", right=column.has_numbers)
        for column in columns
    ]
    opening = [rf"\begin{{tabular}}{{@{{}}{align}@{{}}}}", r"\toprule"]
    opening += [typesetting.row_line(head), r"\midrule"]
    body, top = list[str](), 2 + max(lines for _, lines in head)
    height = top
    for row in range(len(columns[0].cells)):
        cells = [column.cell(row, cap) for column in columns]
        tall = max(lines for _, lines in cells)
        if body and height + tall > MOST_LINES:
            yield Part(typesetting.closed(opening + body), height, "")
            body, height = [], top
        body.append(typesetting.row_line(cells))
        height += tall
    yield Part(typesetting.closed(opening + body), height, "")
