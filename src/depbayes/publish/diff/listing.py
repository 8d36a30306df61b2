"""The changes between two revisions, as lines of text, with what matters to the paper first."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from depbayes.publish.archive.comparison import (
    Change,
    Difference,
    compare_all,
    compare_quotations,
)
from depbayes.publish.archive.container import digest
from depbayes.publish.diff.revision import HIDDEN_FOLDER, Revision

_MEASURES = "reports/tables/measures.csv"
_NUMBERS = "reports/paper/numbers.tex"
_UNSET = "(not set)"

Differences = Mapping[str, list[Difference]]


def list_changes(old: Revision, new: Revision, most: int | None) -> list[str]:
    """No lines if nothing differs. Of each table, at ``most`` so many estimates are listed."""
    found = {
        name: [each for each in differences if each.change > Change.NEGLIGIBLE]
        for name, differences in compare_all(old.tables, new.tables).items()
    }
    # `measures.csv` comes first, because other tables repeat its estimates.
    tables = {name: found.get(name, []) for name in (_MEASURES, *found) if name.endswith(".csv")}
    sections = {
        "Config": _config_changes(old, new),
        "Files": _file_changes(old, new),
        "Verdicts": _verdict_changes(tables),
        "Quoted in the manuscript": dict.fromkeys(_quoted_changes(old, new, found)),
        "Estimates that moved by more than their standard error": _moves(tables, most),
        "Other differences in the tables": _other_changes(tables),
    }
    lines = [line for title, items in sections.items() for line in _section(title, [*items])]
    if not lines:  # Otherwise the LaTeX differs as a matter of course.
        lines = _section("LaTeX", [f"{_short(name)}: changed" for name in found if found[name]])
    pairs = ((name, was, new.versions.get(name, was)) for name, was in old.versions.items())
    return lines and lines + _section(
        "Versions", [f"{x}: {a} → {b}" for x, a, b in pairs if a != b]
    )


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []


def _config_changes(old: Revision, new: Revision) -> Iterator[str]:
    # Cases that never ran are not archived, and a report does not show them.
    has_cases = "cases" in old.config and "cases" in new.config
    before, now = dict(_flat(old.config)), dict(_flat(new.config))
    for key in (key for key in before | now if has_cases or not key.startswith("cases")):
        a, b = before.get(key, _UNSET), now.get(key, _UNSET)
        last = Path(a).name  # An archive gives a file a new folder.
        is_path = (last in old.files and last in new.files) or HIDDEN_FOLDER in a + b
        if a != b and not (is_path and last == Path(b).name):
            yield f"{key}: {a} → {b}"


def _flat(config: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from _flat(value, f"{above}{key}.")
        else:
            shown = json.dumps(value, ensure_ascii=False, default=str)
            yield f"{above}{key}", value if isinstance(value, str) else shown


def _file_changes(old: Revision, new: Revision) -> Iterator[str]:
    """An archive holds a file empty if the study only saw its name."""
    for name in sorted({*old.files, *new.files}):
        before, now = old.files.get(name), new.files.get(name)
        if before != now and {before, now} != {None, digest(b"")}:
            yield f"{name}: {'removed' if not now else 'changed' if before else 'added'}"


def _verdict_changes(tables: Differences) -> Iterator[str]:
    for name, differences in tables.items():
        reworded = {each.row: each.new for each in differences if each.column == "statement"}
        for each in (each for each in differences if each.is_verdict):
            now = f", now of '{reworded[each.row]}'" if each.row in reworded else ""
            yield f"{_short(name)}, {each.row}: {each.old} → {each.new}{now}"


def _quoted_changes(old: Revision, new: Revision, found: Differences) -> Iterator[str]:
    """All that prints differently. A key may hold the argument of a macro, such as `n=#1`."""
    text = "".join(new.latex.values()) or "".join(old.latex.values())
    changes = [*compare_quotations(*(each.tables.get(_NUMBERS, b"") for each in (old, new)))]
    for field, key in re.findall(r"\\depbayes\s*(?:\[([#\w]+)\])?\s*\{([^{}]*)\}", text):
        pattern = re.sub(r"\\#\d", ".*", re.escape(" ".join(key.split())))
        for each in (each for each in changes if re.fullmatch(pattern, each.row)):
            if not each.column:
                yield f"{each.row}: no longer exists"
            elif each.column in (field or "estimate", "verdict") or "#" in field:
                yield f"{each.row} [{each.column}]".removesuffix(" [estimate]") + f": {_move(each)}"
    for name in found:
        table = re.escape(name.removesuffix(".tex"))
        is_quoted = name != _NUMBERS and re.search(rf"{table}(\.tex)?\}}", text)
        if is_quoted and old.tables.get(name) != new.tables.get(name):
            yield f"{_short(name)}: the table {'changed' if name in new.tables else 'is gone'}"


def _moves(tables: Differences, most: int | None) -> Iterator[str]:
    """The largest first, and then the formulas, which have no error. None is listed twice."""
    listed: set[tuple[str, str]] = set()
    for name, differences in tables.items():
        estimates = filter(_is_estimate, differences)
        moved = [
            each for each in estimates if each.errors > 1 and (each.old, each.new) not in listed
        ]
        moved.sort(key=lambda each: (each.errors < math.inf, each), reverse=True)
        listed |= {(each.old, each.new) for each in moved}
        lines = [f"{each.place}: {_move(each)}" for each in moved[:most]]
        if len(lines) < len(moved):
            lines.append(f"and {len(moved) - len(lines):,} more, which --all lists")
        yield from _section(_short(name), lines)


def _other_changes(tables: Differences) -> Iterator[str]:
    """A line for each table, with all that the other sections leave out."""
    for name, differences in tables.items():
        counts = Counter[str]()
        for each in differences:
            if each.change == Change.LAYOUT:
                event = {"absent": "removed", "present": "added"}.get(each.new, each.new)
                counts[f"{'rows' if each.row.startswith('row ') else each.row} {event}"] += 1
            elif _is_estimate(each):
                counts["estimates that moved within the error"] += each.errors <= 1
            elif not each.is_verdict:
                counts[f"changes in {each.column}"] += 1
        if parts := [f"{text} ({count:,})" for text, count in counts.items() if count]:
            yield f"{_short(name)}: {'; '.join(parts)}"


def _is_estimate(difference: Difference) -> bool:
    """As opposed to a count, a text, or the error or interval of an estimate."""
    is_error = re.fullmatch(r"se|lower|upper|.+_(se|df)", difference.column)
    is_count = re.fullmatch(r"\d*", difference.old + difference.new)
    return difference.errors > 0 and not (is_error or is_count)


def _move(difference: Difference) -> str:
    """A long decimal is cut to five digits, unless that hides the move."""
    text = f"{difference.old or 'no value'} → {difference.new or 'no value'}"
    if difference.relative > 1e-3:
        text = re.sub(r"\d+\.\d{8,}(e.\d+)?", lambda found: f"{float(found[0]):.5g}", text)
    return text + difference.distance


def _short(name: str) -> str:
    return re.sub(r"^reports/(tables/|paper/)?", "", name)
