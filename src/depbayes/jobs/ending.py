"""What a run prints when it ends: verdicts, notes, failures and the path of the report."""

import atexit
import csv
import sys
from collections.abc import Iterator, Mapping, Sequence
from logging import LogRecord
from pathlib import Path
from typing import Any

from depbayes.jobs.manuscripts import not_compiled
from depbayes.jobs.paths import VERDICTS
from depbayes.jobs.plan import Plan
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.montecarlo.statements import pair_name
from depbayes.montecarlo.sweeps import scenario_notes

_MOST_LINES, _MOST_FAILURES, _MOST_PAGES = 15, 4, 3


def print_at_exit() -> None:
    """So that Snakemake's own last lines come first."""
    atexit.register(print, *closing_lines(), sep="\n", file=sys.stderr)


def print_if_idle(record: LogRecord) -> bool:
    """A filter for Snakemake's log, since it calls no handler if there is nothing to do."""
    if str(record.msg).startswith("Nothing to be done"):
        print_at_exit()
    return True


def closing_lines(folder: Path = Path()) -> list[str]:
    plan, published = Plan.read(folder), published_files(folder)

    def rows(table: str) -> Iterator[dict[str, str]]:
        if (name := f"tables/{table}.csv") in published:
            with (folder / REPORTS / name).open(encoding="utf-8", newline="") as file:
                yield from csv.DictReader(file)

    pages = sorted((x for x in sorted(published) if Path(x).name == "report.html"), key=len)
    paths = [f"Report: {(folder / REPORTS / name).absolute()}" for name in pages]
    last = failure_lines([*rows("failures")], f"{REPORTS}/tables/failures.csv")
    last += _at_most(_MOST_PAGES, paths, f"{REPORTS}/cases")
    remarks = [*not_compiled(plan), *map(_precision, rows("precision"))]
    remarks += _notes(plan) if "tables/measures.csv" in published else ()
    verdicts = []
    if "report.html" in published and (folder / VERDICTS).exists():
        verdicts = (folder / VERDICTS).read_text(encoding="utf-8").splitlines()
    room = _MOST_LINES - len(last)
    remarks = _at_most(max(room - len(verdicts), room // 2), remarks, "the report")
    return _at_most(room - len(remarks), verdicts, "the report") + remarks + last


def failure_lines(rows: Sequence[Mapping[str, Any]], table: str) -> list[str]:
    """The worst few."""
    rows = sorted(rows, key=lambda row: -int(row["failures"]))
    return _at_most(_MOST_FAILURES, [*map(_failure, rows)], table)


def _at_most(count: int, lines: list[str], place: str) -> list[str]:
    if len(lines) <= count:
        return lines
    return [*lines[: count - 1], f"… and {len(lines) - count + 1} more in {place}."]


def _notes(plan: Plan) -> list[str]:
    scenarios: dict[str, list[Any]] = {}
    for entry in plan.entries:
        run = entry.run.fields
        scenarios.setdefault(entry.scenario, []).append((run["setting"], run.get("notes", ())))
    return [
        f"{name.partition('/')[2]}: {note}"
        for name, runs in scenarios.items()
        for note in scenario_notes(runs)
    ]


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
