"""Trying an archive before it is written: its config is planned, and its own code is run briefly.

Only running can tell how code finds its data. The trial is a process of its own, in an unpacked
copy: `python -m depbayes.publish.archive.rehearsal ORDERS`.
"""

import json
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import numpy as np

from depbayes.errors import InputError
from depbayes.jobs.paper_jobs import MANUSCRIPT
from depbayes.jobs.paths import project_folder
from depbayes.jobs.plan import Batch, Location, Plan, StoredRun, key_prefix
from depbayes.jobs.provenance.dependencies import SearchRoots
from depbayes.jobs.provenance.recorder import Recorder, normal
from depbayes.jobs.publishing import REPORTS
from depbayes.jobs.state import State
from depbayes.jobs.tasks import ManuscriptTask
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import CHUNK, Arrays, Block
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.scores import Stored
from depbayes.publish.archive.container import Members
from depbayes.publish.archive.workspace import Workspace
from depbayes.publish.manuscript import write_pdf
from depbayes.publish.own import OWN_WRITERS, OwnStep
from depbayes.publish.results import planned_results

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
        stored = [(str(state.folder / file), key) for *_, (file, key) in _trials(state.plan)]
        given = {"config": str(workspace.config), "originals": list(map(str, originals))}
        orders.write_text(json.dumps(given | {"stored": stored, "folder": str(state.folder)}))
        with log.open("wb") as file:
            if workspace.run(__name__, orders, log=file):
                return Outcome(**json.loads(orders.read_bytes()))
        lines = log.read_text(errors="replace").splitlines()
        return Outcome(failure=lines[-1] if lines else "Python crashed")


def _perform(
    config: str, originals: list[str], stored: list[tuple[str, str]], folder: str
) -> Outcome:
    """``folder`` is where the study ran."""
    try:
        plan = State.planned(project_folder(), [Path(config)]).plan
    except InputError as error:
        return Outcome(failure=str(error))
    sys.path[:] = plan.search_path
    recorder = Recorder(SearchRoots.of(plan, Path()), own_packages=["any"])
    trials = [(batch, run.load(), mode) for batch, run, mode, _ in _trials(plan)]
    scores = [(b.scenario, chain.score_block(run, mode, _tried(b, run))) for b, run, mode in trials]
    try:
        unsteady = _try_paper(plan, Path(folder), recorder)
    except InputError as error:
        return Outcome(failure=str(error))
    if outside := sorted(set(map(str, recorder.finish().files)).intersection(originals)):
        return Outcome(failure=f"it still reads {outside[0]}")
    for (scenario, now), (file, prefix) in zip(scores, stored, strict=True):
        before = Stored(Path(file), prefix).load()
        if failure := _new_error(now, before):
            return Outcome(failure=failure)
        if not _agree(now, before):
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
            step = OwnStep(job, home, staging, recorder.paused)
            resolve_name(OWN_WRITERS[job.rule])(step, planned_results(results, folder))
            tables = (file for file in job.outputs if file.endswith(".csv"))
            if any((staging / t).read_bytes() != (folder / t).read_bytes() for t in tables):
                unsteady = f"paper.tables.{job.name}"
        for job in plan.jobs_of("manuscript"):
            source = normal(home / ManuscriptTask(**job.task).file)
            with recorder.paused():
                write_pdf(source, [home, Path.cwd()], folder / REPORTS, staging / MANUSCRIPT)
    return unsteady


def _trials(plan: Plan) -> Iterator[tuple[Batch, StoredRun, str, Location]]:
    """The batch, run and mode of all that runs own code, with where its first scores are."""
    for entry in plan.entries:
        for name, position in dict.fromkeys(entry.scores.values()):
            batch = plan.scores[name]
            for mode in batch.modes if batch.own or plan.samples[batch.samples].own else ():
                (file,) = plan.block_job("evaluate", name, batch.blocks()[0], mode).outputs
                run = batch.runs[position]
                yield batch, run, mode, (file, key_prefix(position, len(batch.runs)))


def _tried(batch: Batch, run: Run) -> Block:
    """A vectorised method's draws can depend on the size of its chunk."""
    is_vectorised = any(own.vectorised for own in run.scenario.own_methods.values())
    return Block(0, min(CHUNK, batch.replicates) if is_vectorised else _FEW)


def _new_error(now: Arrays, before: Arrays) -> str:
    """The message of a failure in a replicate that did not fail in the study."""
    for key in _scores(now):
        if (np.isnan(now[key]) & ~np.isnan(before[key][: len(now[key])])).any():
            errors = now[f"{key}.errors" if key.startswith("measure.") else "errors"]
            return str(max(errors, key=len)) or "its scores are not finite"
    return ""


def _agree(now: Arrays, before: Arrays) -> bool:
    return all(
        np.allclose(now[key], before[key][: len(now[key])], rtol=1e-8, atol=0, equal_nan=True)
        for key in _scores(now)
    )


def _scores(arrays: Arrays) -> list[str]:
    return [key for key, values in arrays.items() if values.ndim == 3]


if __name__ == "__main__":
    orders = Path(sys.argv[1])
    orders.write_text(json.dumps(vars(_perform(**json.loads(orders.read_bytes())))))
