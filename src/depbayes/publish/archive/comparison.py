"""The differences between two sets of published tables, for `verify` and `diff`."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from itertools import zip_longest
from pathlib import Path

from depbayes.publish.archive.container import INPUTS, Members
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
_FIELD = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
_FIELDS = ("estimate", "se", "lower", "upper", "verdict")
# Processor time is never the same twice. These find its keys, and the names of its LaTeX tables.
_KEY_OF_SECONDS = r"\\set\{[^}]*(/seconds(/n=\d+)?\}| on seconds\b).*\n?"
_TABLE_OF_SECONDS = r"\.seconds(\.average)?(\.\d+)?\.tex"

Row = dict[str, str]
Rows = dict[int, Row]  # by their numbers in a spreadsheet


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
    def distance(self) -> str:
        return f" ({self.errors:,.2f} standard errors)" * (0 < self.errors < math.inf)

    @property
    def is_verdict(self) -> bool:
        return self.column == "verdict" and self.change == Change.VERDICT


def compare_all(old: Members, new: Members) -> dict[str, list[Difference]]:
    """The differences in each table that either side has, by the table's name.

    The measure `seconds` is left out, with every LaTeX table that may show it.
    """
    found, moved = dict[str, list[Difference]](), False
    skipped = [f"^{INPUTS}/", _TABLE_OF_SECONDS]
    for name in (x for end in TABLES for x in sorted({*old, *new}) if x.endswith(end)):
        before, now = old.get(name, b""), new.get(name, b"")
        if re.search("|".join(skipped), name):
            continue
        if re.search(rb"(?m)(^|,)seconds,", before + now):
            skipped.append(rf"/{re.escape(Path(name).stem)}\.(.*\.)?tex")
        if name not in old or name not in new:
            found[name] = [_on_one_side(name in old, "the table")]
        elif before == now:
            found[name] = []
        elif name.endswith(".csv"):
            rounding = RELATIVE_IN_CASES if name.startswith("reports/cases/") else RELATIVE
            found[name] = [*compare_csv(before, now, rounding)]
            moved |= bool(found[name])
        else:
            found[name] = [*_compare_latex(before, now, numbers_moved=moved)]
    return found


def share_an_estimate(old: Members, new: Members) -> bool:
    """Whether `compare_all` finds any number with a decimal point that both sides report."""
    tables = (_Tables(old[name], new[name]) for name in old if name in new and ".csv" in name)
    cells = (
        x.old[i][key] for x in tables for i in x.pairs for key in x.columns if key not in x.keys
    )
    return any(map(_DECIMAL.search, cells))


def compare_csv(old: bytes, new: bytes, rounding: float = RELATIVE) -> Iterator[Difference]:
    both = _Tables(old, new)
    pairs, is_old = both.pairs, True
    for header, rows, matched in zip(
        both.headers, (both.old, both.new), (pairs, pairs.values()), strict=True
    ):
        if others := [column for column in header if column not in both.columns]:
            yield _on_one_side(is_old, f"column{'s' * (len(others) > 1)} {', '.join(others)}")
        for i in sorted(rows.keys() - matched):
            yield _on_one_side(is_old, both.label(i, rows[i]))
        is_old = False
    in_order = both.columns == [column for column in both.headers[1] if column in both.columns]
    if not in_order or [*pairs.values()] != sorted(pairs.values()):
        yield Difference(Change.LAYOUT, row="the rows or columns", old="in order", new="reordered")
    for i, j in pairs.items():
        before, now = both.old[i], both.new[j]
        changed = [key for key in both.columns if not _same_text(before[key], now[key])]
        for column in changed:
            # `replicates_needed` follows from the estimate, and magnifies its rounding.
            if column != "replicates_needed" or "estimate" not in changed:
                judged = _compare_cell(before, now, column, rounding)
                yield Difference(
                    *judged, both.label(i, before), column, before[column], now[column]
                )


class _Tables:
    """Two CSV files, with the ``columns`` that they share, and their ``pairs`` of rows.

    The ``keys`` are the columns that we know, and as many first ones as tell the rows apart. Rows
    are matched by all their keys. A reworded statement is then recognised by its estimate. What
    remains is matched in order, among rows that agree in `_KEYS`.
    """

    def __init__(self, old: bytes, new: bytes) -> None:
        (header, self.old), (new_header, self.new) = _read(old), _read(new)
        self.headers, sides = (header, new_header), (self.old, self.new)
        self.columns = columns = [x for x in header if x in new_header]
        self.keys = keys = [column for column in columns if column in _KEYS + _WEAK_KEYS]
        for column in (column for column in columns if column not in keys):
            distinct = {tuple(map(row.get, keys)) for row in self.old.values()}
            if _error_column(column) in columns or len(distinct) == len(self.old):
                break
            keys.append(column)
        pairs, firm = dict[int, int](), [key for key in keys if key in _KEYS]
        for columns in (keys, [*firm, "estimate"], firm):
            groups = defaultdict[tuple[str, ...], list[list[int]]](lambda: [[], []])
            for side, taken in enumerate([pairs, pairs.values()]):
                for i in sorted(sides[side].keys() - taken):
                    groups[tuple(_shortened(sides[side][i], x) for x in columns)][side].append(i)
            for before, now in groups.values():
                pairs.update(zip(before, now, strict=True) if len(before) == len(now) else ())
        self.pairs = dict(sorted(pairs.items()))

    def label(self, number: int, row: Row) -> str:
        cells = ", ".join(f"{key} {_shortened(row, key)}" for key in self.keys if row[key])
        return f"row {number} ({cells})".removesuffix(" ()")


def _read(content: bytes) -> tuple[list[str], Rows]:
    """Cells beyond the header, and columns that repeat a name, are named by their position."""
    text = io.StringIO(content.decode("utf-8-sig", errors="replace"), newline="")
    names, *rows = list(csv.reader(text)) or [[]]
    names += [""] * (max(map(len, rows), default=0) - len(names))
    header = [
        name if name and name not in names[:i] else f"#{i + 1}" for i, name in enumerate(names)
    ]
    named = (dict(zip_longest(header, row, fillvalue="")) for row in rows)
    return header, {i: row for i, row in enumerate(named, 2) if row.get("measure") != "seconds"}


def _shortened(row: Row, column: str) -> str:
    """A cell, without the digits that rounding may change."""
    cell = row.get(column, "")
    return cell if column in _KEYS or (value := _number(cell)) is None else f"{value:z.8g}"


def _compare_cell(old: Row, new: Row, column: str, rounding: float) -> tuple[Change, float, float]:
    """The first three fields of its `Difference`. Of two standard errors, the larger counts."""
    a, b = _number(old[column]), _number(new[column])
    # Whatever stands beside a verdict belongs to the way in which it was judged.
    moved = Change.VERDICT if "verdict" in old else Change.NUMBER
    if a is None:
        return Change.VERDICT if column == "verdict" else Change.WORDING, 0, 0
    if b is None:
        return moved, math.inf, 0
    se = max(abs(_number(row.get(_error_column(column), "")) or 0) for row in (old, new))
    errors, relative = abs(a - b) / se if se else math.inf, abs(a - b) / (max(abs(a), abs(b)) or 1)
    largest = max(0 if _COUNT.fullmatch(x) else abs(_number(x) or 0) for x in old.values())
    counts = _COUNT.fullmatch(old[column]) and _COUNT.fullmatch(new[column])
    if not counts and math.isclose(a, b, rel_tol=rounding, abs_tol=NEAR_ZERO * min(1, largest)):
        return Change.ROUNDING, 0, relative
    return Change.NEGLIGIBLE if errors <= NEGLIGIBLE else moved, errors, relative


def _error_column(column: str) -> str:
    """The column that would hold this one's standard error. A standard error is its own scale."""
    if column in ("estimate", "se", "lower", "upper"):
        return "se"
    return f"{column.removesuffix('_se')}_se"


def _compare_latex(old: bytes, new: bytes, *, numbers_moved: bool) -> Iterator[Difference]:
    """It shows the CSV tables' numbers, rounded, so the least move of one can turn a last digit."""
    lines = zip_longest(_latex(old).splitlines(), _latex(new).splitlines(), fillvalue="")
    for before, now in (pair for pair in lines if not _same_text(*pair)):
        same_words = _DECIMAL.split(before) == _DECIMAL.split(now)
        close = same_words and all(map(_is_close, _DECIMAL.findall(before), _DECIMAL.findall(now)))
        change = Change.ROUNDING if close and numbers_moved else Change.LAYOUT
        yield Difference(change, row="a line", old=before, new=now)
        if change == Change.LAYOUT:
            break  # The later lines may only have shifted.
    yield from (each for each in compare_quotations(old, new) if each.change > Change.LAYOUT)


def compare_quotations(old: bytes, new: bytes) -> Iterator[Difference]:
    """Each field of `numbers.tex` that prints differently. Its `Difference.row` is the key."""
    now = quotations(new)
    for key, before in quotations(old).items():
        if key not in now:
            yield _on_one_side(True, key)
            continue
        for field, a, b in zip(_FIELDS, before, now[key], strict=False):
            change, errors = Change.VERDICT if field == "verdict" else Change.LAYOUT, 0.0
            x, y = a.removesuffix("‡"), b.removesuffix("‡")
            if field == "estimate" and None not in (_number(x), _number(y)):
                se = max(_number(each[1]) or 0 for each in (before, now[key]))
                errors = abs(float(x) - float(y)) / se if se else math.inf
                if not _is_close(x, y):
                    change = Change.VERDICT if before[-1] else Change.NUMBER
            if a != b:
                yield Difference(change, errors, 0, key, field, a, b)


def quotations(latex: bytes) -> dict[str, list[str]]:
    """What each key of `numbers.tex` prints for each of its fields; "" for nothing."""
    text = _latex(latex).replace(r"\ensuremath{-}", "-").replace(r"\depbayes@none", "")
    text = re.sub(r"\\ensuremath\{([\d.-]+)\{\\times\}10\^\{(-?\d+)\}\}", r"\1e\2", text)
    text = text.replace(r"\ensuremath{^{\ddagger}}", "‡")
    found = re.findall(r"\\set\{(.*?)\}\{(.*)\}", text)
    return {key: re.findall(_FIELD, fields) for key, fields in found}


def _latex(content: bytes) -> str:
    return re.sub(_KEY_OF_SECONDS, "", content.decode(errors="replace"))


def _is_close(*printed: str) -> bool:
    """Whether two numbers differ by one in their last digit at most."""
    a, b = numbers = [*map(Decimal, printed)]
    return abs(a - b) <= Decimal(10) ** max(int(x.as_tuple().exponent) for x in numbers)


def _on_one_side(is_old: bool, what: str) -> Difference:
    return Difference(Change.LAYOUT, 0, 0, what, "", *(ONLY_OLD if is_old else ONLY_NEW))


def _same_text(old: str, new: str) -> bool:
    """Where an archive has a path removed, only what comes before it can be compared."""
    return old == new or any(
        REMOVED in a and b and b.startswith(a.partition(REMOVED)[0])
        for a, b in ((old, new), (new, old))
    )


def _number(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) else None
