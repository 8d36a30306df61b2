"""Deleting the workflow's own working files, known by their names, and no others."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from depbayes.errors import InputError
from depbayes.files.atomic import DRAFT, remove
from depbayes.jobs.older import first_format_runs
from depbayes.jobs.paths import LOGS, PLAN, WORK, is_locked
from depbayes.jobs.store.checksums import MEMORY

_RULES = "plan|simulate|fit|evaluate|measure|formulas|allocate|aggregate|join|figures|latex|report"
_BATCH = r"results/[^/]+/[\w.-]+-[0-9a-f]{12}/"
_OURS = re.compile(
    rf"{_BATCH}(run\.json|[\w-]+\.npz|\d+-\d+/(\w+-(scores|measures)\.npz|(samples|\w+-fits)[.\d]+pickle))"
    rf"|{LOGS}/(({_RULES}|figure|table|manuscript|notebook|case|publish)/.+|plan)\.(log|tsv)"
)


def is_ours(folder: Path) -> bool:
    """Whether version 0.2 or later has run there."""
    return (folder / PLAN).is_file()


def clean(folder: Path) -> None:
    """Delete the scores, records and logs. Snakemake's own folder may serve other workflows."""
    if is_locked(folder):
        raise InputError(
            f"A run is using {folder}, so nothing was deleted. If it was killed, first unlock the"
            " folder with `depbayes reproduce --unlock`, or finish it with `--resume`."
        )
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
    """The files in `results/` that any job's record lists."""
    for record in (folder / WORK).glob("*/**/*.json"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            made = json.loads(record.read_bytes())["made"]
            yield from (folder / x for x in made if x.startswith("results/") and ".." not in x)


def _drafts(folder: Path) -> Iterator[Path]:
    for pattern in ("results/*/**/", "reports/**/"):
        found = folder.glob(f"{pattern}.depbayes-draft-*")
        yield from (path for path in found if DRAFT.match(path.name))
