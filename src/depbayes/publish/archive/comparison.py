"""The differences between two sets of published tables, for `verify` and `diff`."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import IntEnum
from itertools import zip_longest

from depbayes.publish.archive.container import Members
from depbayes.publish.archive.privacy import REMOVED

TABLES = (".csv", ".tex")
ONLY_OLD, ONLY_NEW = ("present", "absent"), ("absent", "present")
# A case's numbers come from optimisers, which find a maximum to half of a number's digits at best.
RELATIVE, RELATIVE_IN_CASES = 1e-8, 1e-5
# A number that is zero but for rounding, such as the standard error of a constant, has no correct
# digits. So it may also differ by this share of the largest number in its row, taken as at most 1.
NEAR_ZERO = 1e-11
# In Monte Carlo standard errors. A printed estimate then changes by one in its last digit at most.
NEGLIGIBLE = 0.05

# Columns that say what a row is about. The second kind can be reworded, or be a result elsewhere.
_KEYS = (
    *("claim", "study", "scenario", "setting", "design", "sigma_mode", "method", "measure"),
    *("curve", "prior", "n", "estimand"),
)
_WEAK_KEYS = ("statement", "times", "range", "ar", "delta", "x", "y")
_COUNT = re.compile(r"[+-]?\d+")
_DECIMAL = re.compile(r"\d+\.\d+")
_PRINTED = r"(-?[\d.]+(?:e-?\d+)?)?"
_QUOTATION = re.compile(rf"\\set{{(.*?)}}{{{{{_PRINTED}.*?}}{{{_PRINTED}.*{{(.*)}}}}")

Row = dict[str, str]


class Change(IntEnum):
    """From the least serious to the most."""

    NONE, ROUNDING, NEGLIGIBLE, LAYOUT, WORDING, VERDICT, NUMBER = range(7)


@dataclass(frozen=True, order=True)
class Difference:
    """One cell that differs, or with `Change.LAYOUT` a row, column or table that one side lacks.

    Differences sort by how serious they are.
    """

    change: Change = Change.NONE
    errors: float = 0.0
    """The distance in Monte Carlo standard errors; infinite for a number that has none."""
    relative: float = 0.0
    row: str = ""
    column: str = ""
    old: str = ""
    new: str = ""

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [self.row, self.column and f"column {self.column}"]))

    @property
    def is_verdict(self) -> bool:
        return self.column == "verdict" and self.change == Change.VERDICT


def compare_all(old: Members, new: Members) -> dict[str, list[Difference]]:
    """The differences in each table that either side has, by the table's name."""
    names = sorted(name for name in old.keys() | new.keys() if name.endswith(TABLES))
    found: dict[str, list[Difference]] = {name: [] for name in names}
    for name in sorted(names, key=lambda name: name.endswith(".tex")):
        if name not in old or name not in new:
            found[name] += [_on_one_side(name in old, "the table")]
        elif old[name] != new[name] and name.endswith(".csv"):
            rounding = RELATIVE_IN_CASES if name.startswith("reports/cases/") else RELATIVE
            found[name] += compare_csv(old[name], new[name], rounding)
        elif old[name] != new[name]:
            moved = any(found[each] for each in names if each.endswith(".csv"))
            found[name] += _compare_latex(old[name], new[name], numbers_moved=moved)
            found[name] += _compare_quotations(old[name], new[name])
    return found


def share_an_estimate(old: Members, new: Members) -> bool:
    """Whether `compare_all` finds any number with a decimal point that both sides report."""
    for name in (name for name in old if name in new and name.endswith(".csv")):
        (old_header, old_rows), (new_header, new_rows) = _read(old[name]), _read(new[name])
        columns = [column for column in old_header if column in new_header]
        keys = _key_columns(columns, old_rows)
        rows = (old_rows[index] for index in _matched_rows(old_rows, new_rows, keys))
        if any(_DECIMAL.search(row[key]) for row in rows for key in set(columns) - set(keys)):
            return True
    return False


def compare_csv(old: bytes, new: bytes, rounding: float = RELATIVE) -> Iterator[Difference]:
    (old_header, old_rows), (new_header, new_rows) = _read(old), _read(new)
    columns = [column for column in old_header if column in new_header]
    for is_old, header in (True, old_header), (False, new_header):
        if others := [column for column in header if column not in columns]:
            yield _on_one_side(is_old, f"column{'s' * (len(others) > 1)} {', '.join(others)}")
    keys = _key_columns(columns, old_rows)
    pairs = _matched_rows(old_rows, new_rows, keys)
    for is_old, rows, matched in (True, old_rows, pairs), (False, new_rows, set(pairs.values())):
        alone = (index for index in range(len(rows)) if index not in matched)
        yield from (_on_one_side(is_old, _label(i, rows[i], keys)) for i in alone)
    in_order = columns == [column for column in new_header if column in old_header]
    if not in_order or list(pairs.values()) != sorted(pairs.values()):
        yield Difference(Change.LAYOUT, row="the rows or columns", old="in order", new="reordered")
    for i, j in pairs.items():
        before, now = old_rows[i], new_rows[j]
        if changed := [key for key in columns if not _same_text(before[key], now[key])]:
            yield from _compare_row(_label(i, before, keys), before, now, changed, rounding)


def _read(content: bytes) -> tuple[list[str], list[Row]]:
    """Cells beyond the header, and columns that repeat a name, are named by their position."""
    text = io.StringIO(content.decode("utf-8-sig", errors="replace"), newline="")
    names, *rows = list(csv.reader(text)) or [[]]
    names += [""] * (max(map(len, rows), default=0) - len(names))
    header = [
        name if name and name not in names[:i] else f"#{i + 1}" for i, name in enumerate(names)
    ]
    return header, [dict(zip_longest(header, row, fillvalue="")) for row in rows]


def _key_columns(columns: list[str], rows: list[Row]) -> list[str]:
    """Those that we know, and as many of a table's first columns as tell its rows apart."""
    keys = [column for column in columns if column in _KEYS + _WEAK_KEYS]
    for column in (column for column in columns if column not in keys):
        is_estimate = _error_column(column) in columns
        if is_estimate or len({tuple(map(row.get, keys)) for row in rows}) == len(rows):
            break
        keys.append(column)
    return keys


def _matched_rows(old: list[Row], new: list[Row], keys: list[str]) -> dict[int, int]:
    """The index in ``new`` of each row of ``old`` that has a counterpart.

    Rows are matched by all their keys. A reworded statement is then recognised by its estimate.
    What remains is matched in order, among rows that agree in `_KEYS`.
    """
    pairs: dict[int, int] = {}
    firm = [key for key in keys if key in _KEYS]
    for columns in (keys, [*firm, "estimate"], firm):
        groups: dict[tuple[str, ...], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (rows, taken) in enumerate([(old, pairs), (new, set(pairs.values()))]):
            for index, row in enumerate(rows):
                if index not in taken:
                    groups[tuple(_shortened(row, column) for column in columns)][side].append(index)
        for before, now in groups.values():
            if len(before) == len(now):
                pairs.update(zip(before, now, strict=True))
    return dict(sorted(pairs.items()))


def _shortened(row: Row, column: str) -> str:
    """A cell, without the digits that rounding may change."""
    cell = row.get(column, "")
    return cell if column in _KEYS or (value := _number(cell)) is None else f"{value:z.8g}"


def _label(index: int, row: Row, keys: Sequence[str]) -> str:
    """The row's number in a spreadsheet, and its keys."""
    cells = ", ".join(f"{key} {_shortened(row, key)}" for key in keys if row[key])
    return f"row {index + 2} ({cells})" if cells else f"row {index + 2}"


def _compare_row(
    label: str, old: Row, new: Row, changed: list[str], rounding: float
) -> Iterator[Difference]:
    sizes = (abs(_number(cell) or 0) for cell in old.values() if not _COUNT.fullmatch(cell))
    floor = NEAR_ZERO * min(1.0, max(sizes, default=0.0))
    for column in changed:
        if column == "replicates_needed" and "estimate" in changed:
            continue  # It follows from the estimate, and magnifies its rounding.
        se = max(abs(_number(row.get(_error_column(column), "")) or 0) for row in (old, new))
        found = _compare_cell(old[column], new[column], se, rounding, floor)
        # Whatever stands beside a verdict belongs to the way in which it was judged.
        if column == "verdict" or ("verdict" in old and found.change == Change.NUMBER):
            found = replace(found, change=Change.VERDICT)
        yield replace(found, row=label, column=column, old=old[column], new=new[column])


def _compare_cell(old: str, new: str, se: float, rounding: float, floor: float) -> Difference:
    a, b = _number(old), _number(new)
    if a is None or b is None:
        return Difference(Change.WORDING) if a is None else Difference(Change.NUMBER, math.inf)
    errors = abs(a - b) / se if se else math.inf
    relative = abs(a - b) / max(abs(a), abs(b)) if a != b else 0.0
    counts = _COUNT.fullmatch(old) and _COUNT.fullmatch(new)
    if not counts and math.isclose(a, b, rel_tol=rounding, abs_tol=floor):
        return Difference(Change.ROUNDING, 0, relative)
    return Difference(
        Change.NEGLIGIBLE if errors <= NEGLIGIBLE else Change.NUMBER, errors, relative
    )


def _error_column(column: str) -> str:
    """The column that would hold this one's standard error. A standard error is its own scale."""
    if column in ("estimate", "se", "lower", "upper"):
        return "se"
    return f"{column.removesuffix('_se')}_se"


def _compare_latex(old: bytes, new: bytes, *, numbers_moved: bool) -> Iterator[Difference]:
    """It shows the CSV tables' numbers, rounded, so the least move of one can turn a last digit."""
    lines = (text.decode(errors="replace").splitlines() for text in (old, new))
    for number, (before, now) in enumerate(zip_longest(*lines, fillvalue=""), 1):
        if _same_text(before, now):
            continue
        pairs = zip(*(map(Decimal, _DECIMAL.findall(line)) for line in (before, now)), strict=False)
        same_words = _DECIMAL.split(before) == _DECIMAL.split(now)
        close = numbers_moved and same_words and all(_within_a_last_digit(*two) for two in pairs)
        change = Change.ROUNDING if close else Change.LAYOUT
        yield Difference(change, row=f"line {number}", old=before, new=now)
        if not close:
            return  # The later lines may only have shifted.


def _compare_quotations(old: bytes, new: bytes) -> Iterator[Difference]:
    """The numbers that a manuscript can quote, by key. Each `Difference.row` is a key."""
    before, now = quotations(old), quotations(new)
    for key in (key for key in before if key in now):
        (a, a_se, a_verdict), (b, b_se, b_verdict) = before[key], now[key]
        if a_verdict != b_verdict:
            yield Difference(Change.VERDICT, 0, 0, key, "verdict", a_verdict, b_verdict)
        if a and b and not _within_a_last_digit(Decimal(a), Decimal(b)):
            se = max(float(a_se or 0), float(b_se or 0))
            errors = float(abs(Decimal(a) - Decimal(b))) / se if se else math.inf
            change = Change.VERDICT if a_verdict else Change.NUMBER
            yield Difference(change, errors, 0, key, "", a, b)


def quotations(latex: bytes) -> dict[str, tuple[str, str, str]]:
    """The estimate, standard error and verdict under each key of `numbers.tex`; "" for none."""
    text = latex.decode(errors="replace").replace(r"\ensuremath{-}", "-")
    text = re.sub(r"\\ensuremath\{([\d.-]+)\{\\times\}10\^\{(-?\d+)\}\}", r"\1e\2", text)
    found = _QUOTATION.findall(text.replace(r"\depbayes@none", ""))
    return {key: (value, se, verdict) for key, value, se, verdict in found}


def _within_a_last_digit(a: Decimal, b: Decimal) -> bool:
    return abs(a - b) <= Decimal(10) ** max(int(x.as_tuple().exponent) for x in (a, b))


def _on_one_side(is_old: bool, what: str) -> Difference:
    old, new = ONLY_OLD if is_old else ONLY_NEW
    return Difference(Change.LAYOUT, row=what, old=old, new=new)


def _same_text(old: str, new: str) -> bool:
    """Where an archive has a path removed, only what comes before it can be compared."""
    if old == new:
        return True
    cut = (text.partition(REMOVED) for text in (old, new))
    return any(
        removed and other and other.startswith(start)
        for (start, removed, _), other in zip(cut, (new, old), strict=True)
    )


def _number(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) else None
