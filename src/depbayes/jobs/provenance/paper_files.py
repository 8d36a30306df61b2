"""The files of a study's folder that belong to its manuscript, or to an own figure or table.

An edit to one of them must simulate nothing. Receipts cannot say which they are, since a file may
be new, and a job that fails has no receipt.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from depbayes.files.atomic import write_text
from depbayes.jobs.manuscript_sources import named_files
from depbayes.jobs.paths import WORK
from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.provenance import source
from depbayes.jobs.provenance.dependencies import SearchRoots
from depbayes.jobs.provenance.folder import files_below, name_in_study
from depbayes.jobs.provenance.usage import Tracker
from depbayes.montecarlo.config import OwnCall

_MEMORY = f"{WORK}/read-by-the-paper"


@dataclass(frozen=True)
class PaperFiles:
    """``names`` have been read or listed. ``code`` is that of the figures and tables."""

    names: set[str]
    code: str

    @classmethod
    def of(cls, plan: Plan, roots: SearchRoots) -> "PaperFiles":
        home, folder = roots.folders["config"], roots.folders["folder"]
        calls = plan.paper_calls
        listed = (home / name for own in calls for name in own.inputs or ())
        paths = [path for top in listed for path in files_below(top, roots, set())]
        if manuscript := plan.source.get("manuscript"):
            paths += named_files(home / manuscript, folder / "reports").values()
        names = {name_in_study(path, roots) for path in paths}
        names.update(*map(_remembered, (folder / _MEMORY).glob("*.json")))
        return cls(names, "\n".join(_code(own, roots) for own in calls))

    def __contains__(self, name: str) -> bool:
        as_text = rf"""["'/]{re.escape(Path(name).name)}["']"""
        return name in self.names or bool(re.search(as_text, self.code))


@contextmanager
def remembering_reads(job: Job, tracker: Tracker) -> Iterator[None]:
    """Add to the files that this job has ever read, even if it fails."""
    file = Path(_MEMORY, f"{job.rule}-{job.name}.json").absolute()
    try:
        yield
    finally:
        names = tracker.names(tracker.recorder.finish().files)
        write_text(file, json.dumps(sorted(_remembered(file).union(names))))


def _remembered(file: Path) -> set[str]:
    with suppress(OSError, ValueError, TypeError):
        return set(json.loads(file.read_bytes()))
    return set()


def _code(own: OwnCall, roots: SearchRoots) -> str:
    """What the function can reach in its module."""
    module, function = own.call.split(":")
    file = roots.source_file(module)
    return source.reached(file.read_bytes(), (function,)).decode(errors="replace") if file else ""
