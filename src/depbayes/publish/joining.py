"""The tables that all studies share, from each study's rows. Cells are copied as text."""

import csv
from pathlib import Path

from depbayes.jobs.worker import Context


def join_tables(context: Context) -> None:
    for output in map(Path, context.job.outputs):
        header: list[str] = []
        rows: list[dict[str, str]] = []
        for part in (Path(file) for file in context.job.inputs if Path(file).name == output.name):
            with part.open(encoding="utf-8", newline="") as file:
                reader = csv.DictReader(file)
                rows += reader
                header = _merged(header, list(reader.fieldnames or ()))
        (context.staging / output).parent.mkdir(parents=True, exist_ok=True)
        with (context.staging / output).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, header, lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


def _merged(known: list[str], columns: list[str]) -> list[str]:
    """A new column goes before the next one that is known already."""
    merged, place = list(known), len(known)
    for name in reversed(columns):
        if name in merged:
            place = merged.index(name)
        else:
            merged.insert(place, name)
    return merged
