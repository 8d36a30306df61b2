"""Deleting the workflow's own working files, known by their names, and no others."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from depbayes.files.atomic import DRAFT, remove
from depbayes.jobs.plan import WORK

LOGS = "logs/workflow"

_RUN = r"results/[^/]+/[\w.-]+-[0-9a-f]{12}/"
_RESULT = re.compile(_RUN + r"(run\.json|[\w-]+\.npz|\d+-\d+/\w+-scores\.npz)")


def clean(folder: Path) -> list[Path]:
    """Delete the results, logs and Snakemake's records. Returns version 0.1's runs, which stay."""
    kept = [path.parent for path in folder.glob("results/*/*/run.json") if _is_first_format(path)]
    results = [
        path
        for path in folder.glob("results/*/*/**/*")
        if _RESULT.fullmatch(path.relative_to(folder).as_posix())
        and not set(kept) & set(path.parents)
    ]
    logs = folder.glob(f"{LOGS}/**/*.log")
    for path in [*_drafts(folder), *results, *logs, folder / WORK, folder / ".snakemake"]:
        remove(path)
        with suppress(OSError):
            for parent in path.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()
    return kept


def sweep_drafts(folder: Path = Path()) -> None:
    """Remove the half-written files that killed jobs leave."""
    for draft in list(_drafts(folder)):
        remove(draft)


def _drafts(folder: Path) -> Iterator[Path]:
    for pattern in ("results/*/**/", "reports/**/"):
        found = folder.glob(f"{pattern}.depbayes-draft-*")
        yield from (path for path in found if DRAFT.match(path.name))


def _is_first_format(specification: Path) -> bool:
    return b'\n "home": ' in specification.read_bytes()
