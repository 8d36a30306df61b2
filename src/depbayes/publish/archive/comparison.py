"""Comparing a study's archived tables with those of a new run."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum

from depbayes.publish.archive.container import Members
from depbayes.publish.archive.privacy import REMOVED

TABLES = (".csv", ".tex")
RELATIVE = 1e-8
# A number that is zero but for rounding, such as the standard error of a constant, has no correct
# digits. So it may also differ by this share of the largest number in its row, taken as at most 1.
NEAR_ZERO = 1e-11

_KEYS = ("claim", "scenario", "setting", "design", "sigma_mode", "method", "n", "measure")
_COUNT = re.compile(r"[+-]?\d+")
_DECIMAL = re.compile(r"\d+\.\d+")


class Agreement(IntEnum):
    IDENTICAL = 0
    EQUAL_TO_ROUNDING = 1
    DIFFERENT = 2

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, order=True)
class Finding:
    """How well two tables agree. ``gap`` is the relative difference at ``where``, their worst."""

    agreement: Agreement = Agreement.IDENTICAL
    gap: float = 0.0
    where: str = ""


def compare_all(archived: Members, rerun: Members) -> dict[str, Finding]:
    """A finding for each table that either has."""
    old, new = ({name for name in side if name.endswith(TABLES)} for side in (archived, rerun))
    sheets = {name for name in old & new if name.endswith(".csv")}
    found = {name: compare_csv(archived[name], rerun[name]) for name in sheets}
    moved = any(finding.agreement != Agreement.IDENTICAL for finding in found.values())
    for name in (old & new) - sheets:
        found[name] = _compare_latex(archived[name], rerun[name], numbers_moved=moved)
    found |= dict.fromkeys(old - new, Finding(Agreement.DIFFERENT, 0, "only in the archive"))
    found |= dict.fromkeys(new - old, Finding(Agreement.DIFFERENT, 0, "only in the rerun"))
    return dict(sorted(found.items()))


def compare_csv(archived: bytes, rerun: bytes) -> Finding:
    (header, *old), (new_header, *new) = _rows(archived), _rows(rerun)
    if header != new_header:
        changed = ", ".join(sorted(set(header) ^ set(new_header))) or "their order"
        return Finding(Agreement.DIFFERENT, math.inf, f"the columns differ: {changed}")
    if len(old) != len(new):
        where = f"{len(old):,} rows in the archive, {len(new):,} in the rerun"
        return Finding(Agreement.DIFFERENT, math.inf, where)
    findings = (
        finding
        for number, (before, now) in enumerate(zip(old, new, strict=True), 2)
        if before != now
        for finding in _compare_row(number, header, before, now)
    )
    return max(findings, key=lambda each: (each.agreement, each.gap), default=Finding())


def _compare_row(
    number: int, header: list[str], old: list[str], new: list[str]
) -> Iterator[Finding]:
    """``number`` is the row's in a spreadsheet."""
    if not len(header) == len(old) == len(new):
        yield Finding(Agreement.DIFFERENT, math.inf, f"row {number} has another length")
        return
    keys = [f"{key} {cell}" for key, cell in zip(header, old, strict=True) if key in _KEYS and cell]
    row = f"row {number} ({', '.join(keys)})" if keys else f"row {number}"
    sizes = [abs(value) for cell in old if not _COUNT.fullmatch(cell) and (value := _number(cell))]
    floor = NEAR_ZERO * min(1.0, max(sizes, default=0.0))
    for column, before, now in zip(header, old, new, strict=True):
        if not _same_text(before, now):
            where = f"{row}, column {column}: {before!r} in the archive, {now!r} in the rerun"
            yield Finding(*_compare_cell(before, now, floor), where)


def _compare_cell(before: str, now: str, floor: float) -> tuple[Agreement, float]:
    a, b = _number(before), _number(now)
    if a is None or b is None:
        return Agreement.DIFFERENT, math.inf
    counts = _COUNT.fullmatch(before) and _COUNT.fullmatch(now)
    close = not counts and math.isclose(a, b, rel_tol=RELATIVE, abs_tol=floor)
    gap = abs(a - b) / max(abs(a), abs(b)) if a != b else 0.0
    return Agreement.EQUAL_TO_ROUNDING if close else Agreement.DIFFERENT, gap


def _compare_latex(archived: bytes, rerun: bytes, *, numbers_moved: bool) -> Finding:
    """It shows the CSV tables' numbers, rounded, so the least move of one can turn a last digit."""
    old, new = (text.decode(errors="replace").splitlines() for text in (archived, rerun))
    if len(old) != len(new):
        where = f"{len(old):,} lines in the archive, {len(new):,} in the rerun"
        return Finding(Agreement.DIFFERENT, 0, where)
    findings = []
    for number, (before, now) in enumerate(zip(old, new, strict=True), 1):
        if not _same_text(before, now):
            close = numbers_moved and _within_a_last_digit(before, now)
            agreement = Agreement.EQUAL_TO_ROUNDING if close else Agreement.DIFFERENT
            where = f"line {number}: '{before}' in the archive, '{now}' in the rerun"
            findings.append(Finding(agreement, 0, where))
    return max(findings, key=lambda each: each.agreement, default=Finding())


def _within_a_last_digit(before: str, now: str) -> bool:
    if _DECIMAL.split(before) != _DECIMAL.split(now):
        return False
    pairs = zip(_DECIMAL.findall(before), _DECIMAL.findall(now), strict=True)
    return all(
        abs(Decimal(a) - Decimal(b)) <= Decimal(10) ** -min(len(x.split(".")[1]) for x in (a, b))
        for a, b in pairs
    )


def _same_text(archived: str, rerun: str) -> bool:
    """Where the archive has a path removed, only what comes before it can be compared."""
    start, removed, _ = archived.partition(REMOVED)
    return rerun.startswith(start) if removed else archived == rerun


def _number(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _rows(content: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(content.decode(errors="replace"), newline=""))) or [[]]
