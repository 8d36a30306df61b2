"""Keeping `reports/` to what is current, and never touching a file that we did not write.

Each job lists what it publishes in a ledger of its own, so jobs can publish at the same time.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from depbayes.files.atomic import atomic
from depbayes.files.ledger import LEDGERS, Ledger
from depbayes.jobs.older import FIRST_LISTS, first_format_files
from depbayes.jobs.plan import Job, Plan

REPORTS = Path("reports")

_WRITER = "reproduce"
_FIRST_FORMAT = Path("results", "reports-0.1")  # Those files have no checksums, and are moved here.


def ledger_of(job: Job, folder: Path = Path()) -> Ledger:
    return Ledger(folder / REPORTS, f"{_WRITER}-{job.rule}-{job.name}")


def ledgers(folder: Path = Path()) -> list[Ledger]:
    """Those of all the workflow's jobs, past and present."""
    files = sorted((folder / REPORTS / LEDGERS).glob(f"{_WRITER}-*.json"))
    return [Ledger(folder / REPORTS, file.stem) for file in files]


def published_files(folder: Path = Path()) -> set[str]:
    """The names below `reports/` that are still as the workflow wrote them."""
    return {name for ledger in ledgers(folder) for name in ledger.owned()}


def in_reports(files: Iterable[str]) -> list[str]:
    """Of these files, the names below `reports/` of those that lie there."""
    return [file.partition("/")[2] for file in files if file.startswith(f"{REPORTS}/")]


def check_free(names: Iterable[str], folder: Path = Path()) -> None:
    """Refuse if publishing these names would replace something that is not as we wrote it."""
    left = set(names) - first_format_files(folder)
    for ledger in ledgers(folder):
        if listed := left.intersection(ledger.entries()):
            ledger.check_free(sorted(listed))
            left -= listed
    Ledger(folder / REPORTS, _WRITER).check_free(sorted(left))


def publish(plan: Plan, job: Job, staging: Path) -> list[str]:
    """Move a job's files from ``staging`` to their places, and return their names."""
    files = sorted(path for path in staging.rglob("*") if path.is_file())
    sources = {path.relative_to(staging).as_posix(): path for path in files}
    if shown := {name: staging / REPORTS / name for name in in_reports(sources)}:
        ledger_of(job).publish(shown, keep=[Path(plan.home, n) for n in plan.source["named"]])
    for name in (name for name in sources if not in_reports([name])):
        with atomic(name) as draft:
            shutil.copyfile(sources[name], draft)
    return list(sources)


def withdraw(outdated: list[str], inputs: list[str]) -> None:
    """Take down what is no longer current, so that a failed run leaves nothing stale on show."""
    for name in first_format_files(Path()).difference(inputs):
        (_FIRST_FORMAT / name).parent.mkdir(parents=True, exist_ok=True)
        (REPORTS / name).replace(_FIRST_FORMAT / name)
    for name in FIRST_LISTS:
        Path(name).unlink(missing_ok=True)
    for ledger in ledgers():
        ledger.remove(outdated)
        # A file that the user has deleted is free for any job to publish.
        listed = ledger.entries()
        if left := {name: listed[name] for name in listed if (REPORTS / name).exists()}:
            ledger.record(left)
        else:
            ledger.path.unlink()
