"""Trying an archive before it is written: its config is planned, and its own code is run briefly.

Only running can tell how code finds its data. The trial is a process of its own, in an unpacked
copy: `python -m depbayes.publish.archive.rehearsal ORDERS`.
"""

import json
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from depbayes.errors import InputError
from depbayes.jobs.config import Source
from depbayes.jobs.paths import project_folder
from depbayes.jobs.plan import Plan
from depbayes.jobs.results import Reader
from depbayes.jobs.state import State
from depbayes.jobs.store.recorder import Recorder
from depbayes.jobs.store.usage import Tracker
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import CHUNK, Block
from depbayes.montecarlo.results import Results
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.scores import Scores
from depbayes.publish.archive.container import Members
from depbayes.publish.archive.workspace import Workspace
from depbayes.publish.manuscript import write_pdfs
from depbayes.publish.own import OWN_WRITERS, OwnStep

_FEW = 2


@dataclass(frozen=True)
class Outcome:
    """Why the archive cannot run; or else any scenario or table that came out otherwise."""

    failure: str = ""
    unsteady: str = ""


def rehearse(members: Members, state: State, originals: Collection[Path]) -> Outcome:
    """``originals`` are the inputs where the study found them, which the copy must not need."""
    with TemporaryDirectory(prefix="depbayes-") as root:
        workspace = Workspace.unpacked(members, Path(root))
        orders, log = workspace.scratch / "orders.json", workspace.scratch / "log"
        given = {"config": str(workspace.config), "originals": list(map(str, originals))}
        orders.write_text(json.dumps(given | {"folder": str(state.folder)}))
        with log.open("wb") as file:
            if workspace.run(__name__, orders, log=file):
                return Outcome(**json.loads(orders.read_bytes()))
        lines = log.read_text(errors="replace").splitlines()
        return Outcome(failure=lines[-1] if lines else "Python crashed")


def _perform(config: str, originals: list[str], folder: str) -> Outcome:
    """``folder`` is where the study ran."""
    try:
        state = State(Source([Path(config)]), project_folder())
    except InputError as error:
        return Outcome(failure=str(error))
    plan, ran = state.plan, Path(folder)
    sys.path[:] = plan.search_path
    stored = Reader(Plan.read(ran), ran, checks="nothing").results()
    tracker = Tracker(state.places, [own for job in plan.jobs.values() for own in job.own])
    runs = (each.run.model_copy(update={"searched": None}).load() for each in plan.entries)
    pairs = [each for run, its in zip(runs, stored, strict=True) for each in _scored(run, its)]
    try:
        unsteady = _try_paper(plan, ran, tracker.recorder)
    except InputError as error:
        return Outcome(failure=str(error))
    used = (str(path) for each in tracker.usage().used for path in state.places.locate(each)[:1])
    if outside := sorted({*used} & {*originals}):
        return Outcome(failure=f"it still reads {outside[0]}")
    for scenario, now, before in pairs:
        for key in (key for key, values in now.numbers.items() if values.dtype.kind == "f"):
            new, old = now.arrays[key], before.arrays.get(key, np.nan)
            if (np.isnan(new) & ~np.isnan(old)).any():
                errors = (text for name, text in now.messages.items() if name.endswith("error"))
                return Outcome(failure=next(errors, "its scores are not finite"))
            if not np.allclose(new, old, rtol=1e-8, atol=0, equal_nan=True):
                unsteady = unsteady or scenario
    return Outcome(unsteady=unsteady)


def _try_paper(plan: Plan, folder: Path, recorder: Recorder) -> str:
    """Make the own figures and tables from the study's results in ``folder``, and the manuscript.

    Returns the key of a table, if any, that came out otherwise.
    """
    home, unsteady = Path(plan.home), ""
    results = Plan.read(folder).moved_to(folder)
    with TemporaryDirectory() as scratch:
        staging = Path(scratch)
        for job in (job for rule in OWN_WRITERS for job in plan.jobs_of(rule)):
            OwnStep(job, home, staging).write(results, folder)
            tables = (file for file in job.outputs if file.endswith(".csv"))
            if any((staging / t).read_bytes() != (folder / t).read_bytes() for t in tables):
                unsteady = f"paper.tables.{job.name}"
        for job in plan.jobs_of("manuscript"):
            with recorder.paused():
                write_pdfs(job, home, folder, staging)
    return unsteady


def _scored(run: Run, stored: Results[Any]) -> Iterator[tuple[str, Scores, Scores]]:
    """For each method that involves own code: its scenario, and its first scores now and before."""
    run = stored.run.changed(**dict(run.scenario))  # It has what was searched for.
    for method, mode in stored.pairs:
        if calls := run.with_methods(method).own_calls:
            # A vectorised method's draws can depend on the size of its chunk.
            is_vectorised = getattr(calls.get(f"own_methods.{method}"), "vectorised", False)
            block = Block(0, min(CHUNK, len(stored.pages[0])) if is_vectorised else _FEW)
            now = chain.score_as_stored(run, method, mode, block)
            yield f"{run.study}/{run.name}", now, stored.read((method, mode), block)


if __name__ == "__main__":
    orders = Path(sys.argv[1])
    orders.write_text(json.dumps(vars(_perform(**json.loads(orders.read_bytes())))))
