"""Listing a finished study's figures, and making one of them again, without the workflow.

An own table and the manuscript count as figures here, under the names of their files.
"""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from depbayes.errors import InputError
from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.publishing import REPORTS, ledger_of, ledgers
from depbayes.jobs.state import State
from depbayes.jobs.tasks import FiguresTask
from depbayes.options import unknown

_RULES = ("figures", "figure", "table", "manuscript")


def list_figures(folder: Path) -> dict[str, str]:
    """The first sentence of each figure's caption, by the figure's name."""
    jobs = _figure_jobs(State.recalled(folder))
    captions = {_name(file): text for job in jobs for file, text in job.captions.items()}
    return {name: text.partition(". ")[0].rstrip(".") + "." for name, text in captions.items()}


def redraw(folder: Path, name: str) -> list[Path]:
    """Publish one figure as the config's `paper` now asks, and return its files."""
    state = State.recalled(folder)
    jobs = {_name(file): job for job in _figure_jobs(state) for file in job.captions}
    if name not in jobs:
        raise InputError(unknown("figure", name, list(jobs)))
    job = jobs[name]
    earlier = (each for each in state.plan.jobs.values() if {*each.outputs} & {*job.inputs})
    if reason := next(filter(None, (state.reasons[each.id] for each in earlier)), ""):
        raise InputError(
            f"The results in {folder} are not current: {reason}. Run `depbayes reproduce` first."
        )
    with TemporaryDirectory() as staging:
        with chdir(folder):
            _write(state.plan, job, name, Path(staging))
        files = filter(Path.is_file, Path(staging, REPORTS).rglob("*"))
        new = {file.relative_to(staging / REPORTS).as_posix(): file for file in files}
        state.check_free(job)
        for ledger in ledgers(folder):  # This figure's former formats go.
            ledger.remove(each for each in ledger.entries() if _name(each) == name)
        ours = ledger_of(job, folder)
        others = ours.owned() if job.rule == "figures" else set()
        ours.publish({each: ours.folder / each for each in others} | new)
    return [folder / REPORTS / each for each in sorted(new)]


def _write(plan: Plan, job: Job, name: str, staging: Path) -> None:
    """From the results in the current folder. The imports are slow, and a listing needs none."""
    from depbayes.montecarlo.own import running
    from depbayes.publish.figures import write_figures
    from depbayes.publish.manuscript import write_pdfs
    from depbayes.publish.own import OwnStep
    from depbayes.publish.reading import Tables

    home, folder = Path(plan.home), Path.cwd()
    if job.rule == "figures":
        task = FiguresTask(**job.task)
        task = task.model_copy(update={"figures": [x for x in task.figures if x.name == name]})
        write_figures(task, Tables(job.inputs), home, staging)
    elif job.rule == "manuscript":
        write_pdfs(job, home, folder, staging)
    else:
        with running(search_path=plan.search_path):
            OwnStep(job, home, staging).write(plan, folder)


def _name(file: str) -> str:
    path = Path(file)
    return path.stem if path.parent.name == "figures" else path.name


def _figure_jobs(state: State) -> list[Job]:
    if not (jobs := [job for job in state.plan.jobs.values() if job.rule in _RULES]):
        raise InputError(f"The config of {state.folder} has no study, and so no figures to draw.")
    return jobs
