"""What a run prints when it ends: notes, failures, warnings and the precision reached."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from depbayes.jobs.manuscripts import not_compiled
from depbayes.jobs.plan import Plan
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.montecarlo.statements import pair_name
from depbayes.montecarlo.sweeps import scenario_notes

_MOST_LINES, _MOST_FAILURES = 15, 4


def closing_lines(folder: Path = Path()) -> list[str]:
    lines = failure_lines([*_rows(folder, "failures")], f"{REPORTS}/tables/failures.csv")
    lines += map(_precision, _rows(folder, "precision"))
    return _notes(folder) + lines + not_compiled(Plan.read(folder))


def failure_lines(rows: Sequence[Mapping[str, Any]], table: str) -> list[str]:
    """The worst few."""
    rows = sorted(rows, key=lambda row: -int(row["failures"]))
    return _at_most(_MOST_FAILURES, [*map(_failure, rows)], table)


def _at_most(count: int, lines: list[str], place: str) -> list[str]:
    if len(lines) <= count:
        return lines
    return [*lines[: count - 1], f"… and {len(lines) - count + 1} more in {place}."]


def _notes(folder: Path) -> list[str]:
    if "tables/measures.csv" not in published_files(folder):
        return []
    scenarios: dict[str, list[Any]] = {}
    for entry in Plan.read(folder).entries:
        run = entry.run.fields
        scenarios.setdefault(entry.scenario, []).append((run["setting"], run.get("notes", ())))
    return [
        f"{name.partition('/')[2]}: {note}"
        for name, runs in scenarios.items()
        for note in scenario_notes(runs)[:_MOST_LINES]
    ]


def _rows(folder: Path, table: str) -> Iterator[dict[str, str]]:
    path = folder / REPORTS / "tables" / f"{table}.csv"
    if f"tables/{table}.csv" in published_files(folder):
        with path.open(encoding="utf-8", newline="") as file:
            yield from csv.DictReader(file)


def _failure(row: Mapping[str, Any]) -> str:
    where = ", ".join(filter(None, (row["scenario"], row["setting"], row["design"])))
    who = pair_name(row["method"], row["sigma_mode"])
    line = (
        f"{where}: the measure {row['measure']} of {who}" if row["measure"] else f"{where}: {who}"
    )
    line += f" failed on {int(row['failures']):,} and warned on {int(row['warnings']):,}"
    line += f" of {int(row['attempts']):,} replicates"
    line += ", so it gets no verdict." if str(row["unreliable"]) == "True" else "."
    if row["first_error"] or row["first_warning"]:
        line += f" First {'error' if row['first_error'] else 'warning'}: "
    return line + " ".join((row["first_error"] or row["first_warning"]).split())


def _precision(row: dict[str, str]) -> str:
    target, reached = float(row["target_se"]), float(row["reached_se"] or "nan")
    line = f"{row['scenario']}: {int(row['replicates']):,} replicates give a standard error of"
    line += f" {reached:.2g}" + (f" in {row['measure']}" if row.get("measure") else "")
    line += f", for a target of {target:g}."
    if reached > target and int(row["replicates"]) >= int(row["max_replicates"]):
        line += " Raise max_replicates to reach it."
    return line
