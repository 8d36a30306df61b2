"""Deleting the workflow's own working files, known by their names, and no others."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from depbayes.files.atomic import DRAFT, remove
from depbayes.jobs.paths import LOGS, PLAN, WORK
from depbayes.jobs.provenance.checksums import MEMORY
from depbayes.jobs.provenance.receipts import Receipt

_RULES = "plan|simulate|fit|evaluate|formulas|allocate|aggregate|join|figures|latex|report"
_BATCH = r"results/[^/]+/[\w.-]+-[0-9a-f]{12}/"
_OURS = re.compile(
    rf"{_BATCH}(run\.json|[\w-]+\.npz|\d+-\d+/(\w+-scores\.npz|(samples|\w+-fits)\.\d+\.pickle))"
    rf"|{LOGS}/(({_RULES}|figure|table|manuscript|notebook|case|publish)/.+|plan)\.(log|tsv)"
)


def is_ours(folder: Path) -> bool:
    """Whether version 0.2 or later has run there."""
    return (folder / PLAN).is_file()


def first_format_runs(folder: Path) -> list[Path]:
    """The folders of version 0.1's scores, which are never deleted."""
    files = folder.glob("results/*/*/run.json")
    return [path.parent for path in files if b'\n "home": ' in path.read_bytes()]


def clean(folder: Path) -> None:
    """Delete the scores, receipts and logs. Snakemake's own folder may serve other workflows."""
    kept = set(first_format_runs(folder))
    named = [
        path
        for path in (*folder.glob("results/*/*/**/*"), *folder.glob(f"{LOGS}/**/*"))
        if _OURS.fullmatch(path.relative_to(folder).as_posix()) and not kept & set(path.parents)
    ]
    for path in [*_drafts(folder), *named, *_made(folder), folder / WORK, folder / MEMORY]:
        remove(path)
        with suppress(OSError):
            for parent in path.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()


def sweep_drafts(folder: Path = Path()) -> None:
    """Remove the half-written files that killed jobs leave."""
    for draft in list(_drafts(folder)):
        remove(draft)


def _made(folder: Path) -> Iterator[Path]:
    """The files in `results/` that any receipt lists."""
    for receipt in filter(None, map(Receipt.read, (folder / WORK).glob("*/**/*.json"))):
        names = (Path(name) for name in receipt.made if name.startswith("results/"))
        yield from (folder / name for name in names if ".." not in name.parts)


def _drafts(folder: Path) -> Iterator[Path]:
    for pattern in ("results/*/**/", "reports/**/"):
        found = folder.glob(f"{pattern}.depbayes-draft-*")
        yield from (path for path in found if DRAFT.match(path.name))
