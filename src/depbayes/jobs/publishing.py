"""Keeping `reports/` to what is current, and never touching a file that we did not write.

A job leaves what it publishes in its scratch folder, under the names that it will have in
`reports/`. Only `publish` and `withdraw` write there, through a ledger for each part.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from depbayes.files.ledger import Ledger, checksum

if TYPE_CHECKING:
    from depbayes.jobs.provenance.receipts import Context

REPORTS = Path("reports")
PARTS = ("studies", "cases")
_FIRST_FORMAT = Path("results", "reports-0.1")


def ledger(part: str, folder: Path = Path()) -> Ledger:
    return Ledger(folder / REPORTS, f"reproduce-{part}")


def publish(context: "Context", part: str, inputs: list[str]) -> None:
    sources: dict[str, Path] = {}
    for receipt in context.job.after:
        scratch = context.plan.job(receipt).scratch
        files = (path for path in sorted(scratch.rglob("*")) if path.is_file())
        sources |= {path.relative_to(scratch).as_posix(): path for path in files}
    ledger(part).publish(sources, keep=[Path(context.plan.home, name) for name in inputs])
    context.made += [REPORTS / name for name in sources]


def withdraw(outdated: dict[str, list[str]], inputs: list[str]) -> None:
    """Take down what is no longer current, so that a failed run leaves nothing stale on show."""
    for name in first_format_files(Path()).difference(inputs):
        (_FIRST_FORMAT / name).parent.mkdir(parents=True, exist_ok=True)
        (REPORTS / name).replace(_FIRST_FORMAT / name)
    for part in PARTS:
        (REPORTS / f".{part}.json").unlink(missing_ok=True)
        ledger(part).remove(outdated[part])


def first_format_files(folder: Path) -> set[str]:
    """What version 0.1 published. It kept no checksums, so these are moved aside, not deleted."""
    found, reports = set(), folder / REPORTS
    names: list[str] = []
    for part in PARTS:
        with suppress(OSError, ValueError):  # Without its list, an old file counts as the user's.
            names += json.loads((reports / f".{part}.json").read_bytes())
    for name in names:
        path = folder / name
        # Of a case's folder, only the copies of its results; the rest is the user's.
        copies = (
            path / original.name
            for original in folder.glob(f"results/cases/{path.name}-*/*")
            if (path / original.name).is_file()
            and checksum(path / original.name) == checksum(original)
        )
        found |= set(copies) if path.is_dir() else {path}
    inside = (
        path for path in found if path.is_file() and reports.resolve() in path.resolve().parents
    )
    return {path.relative_to(reports).as_posix() for path in inside}
