"""The jobs that publish: each names, before anything runs, the files that it will make.

With several studies, each has jobs of its own, and further jobs make the files that they share.
With one study, the same jobs make both.
"""

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from depbayes.cases.config import file_options
from depbayes.errors import InputError
from depbayes.jobs.config import Config
from depbayes.jobs.latex_names import latex_tables
from depbayes.jobs.manuscripts import compiled_files
from depbayes.jobs.paper import Paper
from depbayes.jobs.paper_jobs import own_jobs
from depbayes.jobs.plan import ALL, Entry, Job, Piece, Plan, fingerprint
from depbayes.jobs.tasks import (
    CaseTask,
    FiguresTask,
    LatexTask,
    ReportTask,
    TablesTask,
    figure_files,
)
from depbayes.montecarlo.contents import caption, measure_figures
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import FigureSpec
from depbayes.options import Model
from depbayes.plotting.names import Names
from depbayes.studies.registry import load_study

_FIGURES_IN_A_JOB = 6  # Loading the libraries costs as much as one or two figures.
_SHARED_TABLES = {
    "claims": "The verdict on each claim of the papers that the config can test.",
    "findings": "The verdict on each statement about a single scenario.",
    "measures": "Each loss and measure by method and training size, with its standard error.",
    "failures": "The methods and measures that failed or warned, with the first message.",
    "measure_averages": "Each further measure, averaged over the sizes or locations.",
    "precision": "The replicates that each pilot called for, and the standard error reached.",
}
_SHARED_LATEX = [f"reports/paper/{name}" for name in ("numbers.tex", "keys.txt", "claims.tex")]


def study_jobs(config: Config, studies: Mapping[str, Sequence[Run]], plan: Plan) -> list[Job]:
    names, is_alone = config.paper.names(studies), len(studies) == 1
    specs = {name: _figures(runs) for name, runs in studies.items()}
    tables, figures, latex = list[Job](), list[Job](), list[Job]()
    for study, runs in studies.items():
        tables.append(_aggregate(study, runs, plan, is_alone))
        figures += _figure_jobs(runs, specs[study], names[study], config.paper, tables[-1])
        files = [f"reports/paper/{name}.tex" for name in latex_tables(load_study(study), runs)]
        task = LatexTask(names={study: names[study]}, width=config.paper.inches)
        files += _SHARED_LATEX if is_alone else []
        latex.append(_job("latex", tables[-1].name, task, files, tables[-1:]))
    if not is_alone:
        tables.append(_joining(tables))
        task = LatexTask(names=names, width=config.paper.inches)
        latex.append(_job("latex", ALL, task, _SHARED_LATEX, tables))
    taken = [file for job in (*tables, *figures, *latex) for file in job.outputs]
    taken += [f"reports/tables/{name}.csv" for name in _SHARED_TABLES]
    own = own_jobs(config.paper, tables, taken)
    given = config.model_dump(mode="json", exclude={"cases"}, exclude_unset=True)
    report = ReportTask(
        entries=fingerprint([job.task for job in tables]),
        figures=specs,
        names=names,
        config={"seed": config.seed} | given,
        versions=plan.versions,
        links=compiled_files(config.paper.manuscript),
    )
    page = _job("report", ALL, report, ["reports/report.html"], [*tables, *figures, *own])
    return [*tables, *figures, *latex, *own, page]


def case_jobs(config: Config, home: Path) -> Iterator[Job]:
    for name, (kind, case) in config.cases.by_name.items():
        options = case.model_dump(mode="json", exclude_unset=True)
        files = file_options(type(case), options)
        if missing := [key for key, file in files.items() if not (home / file).is_file()]:
            path = home / files[missing[0]]
            raise InputError(f"cases.{kind}.{name}.{missing[0]}: there is no file {path}")
        task = CaseTask(kind=kind, options=options, files=files)
        job = _job("case", name, task, [f"reports/cases/{name}/report.html"], [])
        yield job.model_copy(update={"megabytes": 2000, "seconds": 900})


def notebook_jobs(config: Config, names: Sequence[str], plan: Plan) -> Iterator[Job]:
    for name in names if config.notebooks and has_notebook_extra() else ():
        if Path(plan.project, "notebooks", f"{name}.ipynb").exists():
            page = f"reports/notebooks/{name}.html"
            yield Job(
                rule="notebook", name=name, task=plan.versions, outputs=[page], megabytes=2000
            )


def has_notebook_extra() -> bool:
    return all(map(find_spec, ("nbconvert", "ipykernel")))


def _aggregate(study: str, runs: Sequence[Run], plan: Plan, is_alone: bool) -> Job:
    described = load_study(study).texts.get("tables", {})
    captions = {
        f"reports/tables/{name}.csv": described.get(name, f"The table {name}.")
        for name in load_study(study).table_names(runs)
    }
    averaged = any(run.measure_labels and run.LOSSES for run in runs)
    unused = set() if averaged else {"measure_averages"}
    unused |= set() if any(run.scenario.target_se for run in runs) else {"precision"}
    folder = "reports" if is_alone else f"results/{study}"
    shared = {
        f"{folder}/tables/{name}.csv": caption
        for name, caption in _SHARED_TABLES.items()
        if name not in unused
    }
    entries = [entry for entry in plan.entries if entry.run.fields["study"] == study]
    task = TablesTask(study=study, entries=entries_key(entries))
    earlier = [
        job for job in plan.jobs_of("formulas", "allocate") if job.name.startswith(f"{study}/")
    ]
    plotted = [f"results/{study}/tables/{name}.csv" for name in load_study(study).plot_tables]
    job = _job(
        "aggregate", ALL if is_alone else study, task, [*captions, *shared, *plotted], earlier
    )
    job.inputs.extend(
        sorted({x.file for each in pieces_of(entries, plan.pieces).values() for x in each})
    )
    job.captions.update(captions | (shared if is_alone else {}))
    return job


def pieces_of(
    entries: Sequence[Entry], pieces: Mapping[str, list[Piece]]
) -> dict[str, list[Piece]]:
    keys = (key for entry in entries for cell in entry.cells for key in (cell.key, cell.measures))
    return {key: pieces[key] for key in keys if key}


def entries_key(entries: Sequence[Entry]) -> str:
    """Tables follow the config's order, which scores do not. They show nothing that was timed."""
    return fingerprint([repr(entry.run.fields | {"values_per_row": 0}) for entry in entries])


def _joining(tables: Sequence[Job]) -> Job:
    """Each study's rows of the shared tables, one study after another."""
    made = {Path(file).stem for job in tables for file in job.outputs}
    captions = {f"reports/tables/{n}.csv": text for n, text in _SHARED_TABLES.items() if n in made}
    inputs = [file for job in tables for file in job.outputs]
    return Job(rule="join", name=ALL, inputs=inputs, outputs=list(captions), captions=captions)


def _figures(runs: Sequence[Run]) -> list[FigureSpec]:
    return [*load_study(runs[0].study).figures(runs), *measure_figures(runs)]


def _figure_jobs(
    runs: Sequence[Run], specs: list[FigureSpec], names: Names, paper: Paper, tables: Job
) -> Iterator[Job]:
    study = runs[0].study
    count, texts = -(-len(specs) // _FIGURES_IN_A_JOB), load_study(study).texts
    look = {"names": names, "width": paper.inches, "style": paper.style, "formats": paper.formats}
    for number in range(count):
        task = FiguresTask(study=study, figures=specs[number::count], **look)
        files = {
            file: caption(texts, spec, runs)
            for spec in task.figures
            for file in figure_files(study, spec.name, paper.formats).values()
        }
        name = f"{study}_{number + 1}" if count > 1 else tables.name
        job = _job("figures", name, task, list(files), [tables])
        captions = {file: text for file, text in files.items() if file.startswith("reports/")}
        yield job.model_copy(update={"captions": captions})


def _job(rule: str, name: str, task: Model, outputs: list[str], earlier: Sequence[Job]) -> Job:
    inputs = [file for job in earlier for file in job.outputs]
    return Job(
        rule=rule, name=name, task=task.model_dump(mode="json"), inputs=inputs, outputs=outputs
    )
