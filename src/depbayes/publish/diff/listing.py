"""The changes between two revisions, as lines of text, with what matters to the paper first."""

import json
import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from depbayes.jobs.manuscripts import latex_inputs, without_comments
from depbayes.publish.archive.comparison import (
    ONLY_NEW,
    ONLY_OLD,
    Change,
    Difference,
    compare_all,
    quotations,
)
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
    names = sorted(found, key=lambda name: name != _MEASURES)
    tables = {name: found[name] for name in names if name.endswith(".csv")}
    has_real_data = b",value_df," in new.tables.get(_MEASURES, b"")
    error = "standard error" if has_real_data else "Monte Carlo error"
    sections = {
        "Config": _config_changes(old, new),
        "Files": _file_changes(old, new),
        "Verdicts": _verdict_changes(tables),
        "Quoted in the manuscript": _quoted_changes(old, new, found),
        f"Estimates that moved by more than their {error}": _moves(tables, most),
        "Other differences in the tables": _other_changes(tables),
    }
    lines = [line for title, items in sections.items() for line in _section(title, [*items])]
    if not lines:  # Otherwise the LaTeX differs as a matter of course.
        lines = _section("LaTeX", [f"{_short(name)}: changed" for name in found if found[name]])
    shared = (name for name in old.versions if name in new.versions)
    pairs = ((name, old.versions[name], new.versions[name]) for name in shared)
    versions = [f"{name}: {before} → {now}" for name, before, now in pairs if before != now]
    return lines and lines + _section("Versions", versions)


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []


def _config_changes(old: Revision, new: Revision) -> Iterator[str]:
    # Cases that never ran are not archived, and a report does not show them.
    unknown = {"cases"} - (old.config.keys() & new.config.keys())
    before, now = (
        dict(_flat({key: config[key] for key in config if key not in unknown}))
        for config in (old.config, new.config)
    )
    for key in before | now:
        a, b = before.get(key, _UNSET), now.get(key, _UNSET)
        if isinstance(a, str) and isinstance(b, str):
            last = posixpath.basename(a)  # An archive gives a file a new folder.
            is_path = (last in old.files and last in new.files) or HIDDEN_FOLDER in a + b
            if is_path and last == posixpath.basename(b):
                continue
        if a != b:
            yield f"{key}: {_shown(a)} → {_shown(b)}"


def _flat(config: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from _flat(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _file_changes(old: Revision, new: Revision) -> Iterator[str]:
    names = old.files.keys() | new.files.keys()
    if old.file(new.manuscript) and new.file(new.manuscript):
        names.add(new.manuscript)
    for name in sorted(names):
        before, now = old.file(name), new.file(name)
        if not (before and now):
            yield f"{name}: {'added' if now else 'removed'}"
            continue
        # An archive holds a file empty if the study only saw its name.
        is_unread = b"" in (before.place, now.place) and (name in old.files) != (name in new.files)
        if not (is_unread or before.matches(now)):
            yield f"{name}: changed"


def _verdict_changes(tables: Differences) -> Iterator[str]:
    for name, differences in tables.items():
        reworded = {each.row: each.new for each in differences if each.column == "statement"}
        for each in (each for each in differences if each.is_verdict):
            now = f", now of '{reworded[each.row]}'" if each.row in reworded else ""
            yield f"{_short(name)}, {each.row}: {each.old} → {each.new}{now}"


def _quoted_changes(old: Revision, new: Revision, found: Differences) -> Iterator[str]:
    """In the manuscript's order. A key may hold the argument of a macro, such as `n=#1`."""
    author = new if new.file(new.manuscript) else old
    text = _latex(author, author.manuscript, set())
    quoted = re.findall(r"\\depbayes\s*(?:\[\w+\])?\s*\{([^{}]*)\}", text)
    patterns = [re.sub(r"\\#\d", ".*", re.escape(" ".join(key.split()))) for key in quoted]
    before, now = (quotations(each.tables.get(_NUMBERS, b"")) for each in (old, new))
    changes = {key: [f"{key}: no longer exists"] for key in before if key not in now}
    for each in found.get(_NUMBERS, ()):
        if each.is_verdict or each.errors > 1:
            changes.setdefault(each.row, []).append(f"{each.row}: {_move(each)}")
    keys = (key for pattern in patterns for key in changes if re.fullmatch(pattern, key))
    yield from (line for key in dict.fromkeys(keys) for line in changes[key])
    for name in sorted(found.keys() - {_NUMBERS}):
        table = re.escape(posixpath.basename(name).removesuffix(".tex"))
        if found[name] and re.search(rf"paper/{table}(\.tex)?\}}", text):
            yield f"{_short(name)}: the table {'changed' if name in new.tables else 'is gone'}"


def _latex(revision: Revision, name: str, seen: set[str]) -> str:
    """A file's text without its comments, and then that of the user's files that it inputs."""
    if name in seen or not (file := revision.file(name)):
        return ""
    seen.add(name)
    text = without_comments(file.read().decode(errors="replace"))
    inputs = (each for each in latex_inputs(text) if "reports/" not in each)
    folder = posixpath.dirname(revision.manuscript)
    paths = (posixpath.normpath(posixpath.join(folder, each)) for each in inputs)
    return text + "".join(_latex(revision, path, seen) for path in paths)


def _moves(tables: Differences, most: int | None) -> Iterator[str]:
    """The largest first, and then the formulas, which have no error. None is listed twice."""
    listed: set[tuple[str, str]] = set()
    for name, differences in tables.items():
        moved = [each for each in differences if _is_estimate(each) and each.errors > 1]
        moved = [each for each in moved if (each.old, each.new) not in listed]
        moved.sort(key=lambda each: (each.errors < math.inf, each), reverse=True)
        listed |= {(each.old, each.new) for each in moved}
        lines = [f"{each.place}: {_move(each)}" for each in moved[:most]]
        if len(lines) < len(moved):
            lines.append(f"and {len(moved) - len(lines):,} more, which --all lists")
        yield from _section(_short(name), lines)


def _other_changes(tables: Differences) -> Iterator[str]:
    """A line for each table, with all that the other sections leave out."""
    for name, differences in tables.items():
        parts, rows, small, columns = [], Counter[str](), 0, []
        for each in (each for each in differences if not each.is_verdict):
            event = {ONLY_OLD: "removed", ONLY_NEW: "added"}.get((each.old, each.new), each.new)
            if each.change == Change.LAYOUT and each.row.startswith("row "):
                rows[event] += 1
            elif each.change == Change.LAYOUT:
                parts.append(f"{each.row} {event}")
            elif _is_estimate(each):
                small += each.errors <= 1
            else:
                columns.append(each.column)
        parts += [f"{_counted(count, 'row')} {event}" for event, count in rows.items()]
        parts += [f"{_counted(small, 'estimate')} moved within the error"] if small else []
        parts += [f"changes in {', '.join(dict.fromkeys(columns))}"] if columns else []
        if parts:
            yield f"{_short(name)}: {'; '.join(parts)}"


def _is_estimate(difference: Difference) -> bool:
    """As opposed to a count, a text, or the error or interval of an estimate."""
    is_error = re.fullmatch(r"se|lower|upper|.+_(se|df)", difference.column)
    is_count = re.fullmatch(r"\d*", difference.old + difference.new)
    return difference.errors > 0 and not (is_error or is_count)


def _move(difference: Difference) -> str:
    old, new = (_rounded(text) or "no value" for text in (difference.old, difference.new))
    if old == new:
        old, new = difference.old, difference.new
    has_error = 0 < difference.errors < math.inf
    return f"{old} → {new}" + (f" ({difference.errors:,.1f} standard errors)" if has_error else "")


def _rounded(text: str) -> str:
    return f"{float(text):.5g}" if re.fullmatch(r"-?\d+\.\d{8,}(e.\d+)?", text) else text


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _short(name: str) -> str:
    return re.sub(r"^reports/(tables/|paper/)?", "", name)
