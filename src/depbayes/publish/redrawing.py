"""Listing a finished study's figures, and drawing one of them again, without the workflow."""

from pathlib import Path
from tempfile import TemporaryDirectory

from depbayes.errors import InputError
from depbayes.jobs.plan import Job
from depbayes.jobs.publishing import REPORTS, ledger_of, ledgers
from depbayes.jobs.state import State
from depbayes.jobs.tasks import FiguresTask
from depbayes.options import unknown


def list_figures(folder: Path) -> dict[str, str]:
    """The first sentence of each figure's caption, by the figure's name."""
    jobs = _figure_jobs(State.recalled(folder))
    captions = {Path(file).stem: text for job in jobs for file, text in job.captions.items()}
    return {name: text.partition(". ")[0].rstrip(".") + "." for name, text in captions.items()}


def redraw(folder: Path, name: str) -> list[Path]:
    """Publish one figure as the config's `paper` now asks, and return its files."""
    from depbayes.publish.figures import write_figures
    from depbayes.publish.reading import Tables

    state = State.recalled(folder)
    jobs = {Path(file).stem: job for job in _figure_jobs(state) for file in job.outputs}
    if name not in jobs:
        raise InputError(unknown("figure", name, list(jobs)))
    job = jobs[name]
    if reason := next(filter(None, map(state.inspector.reason, job.after)), ""):
        raise InputError(
            f"The tables in {folder} are not current: {reason}. Run `depbayes reproduce` first."
        )
    task = FiguresTask(**job.task)
    task = task.model_copy(update={"figures": [each for each in task.figures if each.name == name]})
    tables = Tables(folder / file for file in state.plan.inputs(job))
    with TemporaryDirectory() as staging:
        write_figures(task, tables, Path(state.plan.home), Path(staging))
        new = {f"figures/{file.name}": file for file in Path(staging, REPORTS).glob("figures/*")}
        state.check_free(job)
        for ledger in ledgers(folder):  # This figure's former formats go.
            ledger.remove(
                each
                for each in ledger.entries()
                if Path(each).stem == name and each.startswith("figures/")
            )
        ours = ledger_of(job, folder)
        ours.publish({each: ours.folder / each for each in ours.owned()} | new)
    return [folder / REPORTS / each for each in sorted(new)]


def _figure_jobs(state: State) -> list[Job]:
    if not (jobs := state.plan.jobs_of("figures")):
        raise InputError(f"The config of {state.folder} has no study, and so no figures to draw.")
    return jobs
