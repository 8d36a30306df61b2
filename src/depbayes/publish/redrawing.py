"""Listing a finished study's figures, and drawing one of them again, without the workflow."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from depbayes.errors import InputError
from depbayes.jobs.plan import WORK, Job, load_study
from depbayes.jobs.publishing import REPORTS, ledger
from depbayes.jobs.state import State
from depbayes.montecarlo.contracts import FigureSpec
from depbayes.options import unknown


def list_figures(folder: Path) -> dict[str, str]:
    """The first sentence of each figure's caption, by the figure's name."""
    state = State.recalled(folder)
    figures = {}
    for _, study, fields in _planned(state):
        spec = FigureSpec(**fields)
        caption = load_study(state.plan.studies[study]).TEXTS["captions"][spec.kind]
        figures[spec.name] = caption.partition(". ")[0].rstrip(".") + "."
    return figures


def redraw(folder: Path, name: str) -> list[Path]:
    """Publish one figure as the config's `paper` now asks, and return its files."""
    from depbayes.publish.figures import write_figures
    from depbayes.publish.reading import TABLES, Tables

    state = State.recalled(folder)
    planned = {FigureSpec(**each[2]).name: each for each in _planned(state)}
    if name not in planned:
        raise InputError(unknown("figure", name, list(planned)))
    job, study, fields = planned[name]
    if reason := next(filter(None, map(state.inspector.reason, job.after)), ""):
        raise InputError(
            f"The tables in {folder} are not current: {reason}. Run `depbayes reproduce` first."
        )
    formats = state.plan.job(f"{WORK}/report/studies.json").task["formats"]
    task: dict[str, Any] = job.task | {"figures": [(study, fields)], "formats": formats}
    published = ledger("studies", folder)
    with TemporaryDirectory() as staging:
        write_figures(Tables(folder / TABLES), Path(state.plan.home), Path(staging), **task)
        new = {f"figures/{file.name}": file for file in sorted(Path(staging).iterdir())}
        if not new:
            raise InputError(f"{name} has nothing to show: its measure applies to no method.")
        # The other files are published as they are; this figure's former formats go.
        others = (
            each for each in published.owned() if each.rpartition(".")[0] != f"figures/{name}"
        )
        published.publish({each: published.folder / each for each in others} | new)
    return [folder / REPORTS / each for each in new]


def _planned(state: State) -> Iterator[tuple[Job, str, dict[str, Any]]]:
    """Each figure's job, study and `FigureSpec`."""
    jobs = [job for job in state.plan.jobs.values() if job.rule == "figures"]
    if not jobs:
        raise InputError(f"The config of {state.folder} has no study, and so no figures to draw.")
    return ((job, study, fields) for job in jobs for study, fields in job.task["figures"])
