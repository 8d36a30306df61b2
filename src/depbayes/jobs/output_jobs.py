"""The jobs that publish: each names, before anything runs, the files that it will make.

Each study has its own jobs for tables and figures. If there are several, a further job joins the
tables that they share.
"""

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from depbayes.cases.config import file_options
from depbayes.errors import InputError
from depbayes.jobs.config import Config
from depbayes.jobs.manuscripts import compiled_files
from depbayes.jobs.own_output_jobs import check_names, own_files, own_jobs, own_views
from depbayes.jobs.paper_config import Paper
from depbayes.jobs.plan import ALL, Entry, Job, Piece, Plan, fingerprint
from depbayes.jobs.tasks import (
    CaseTask,
    FiguresTask,
    LatexTask,
    ReportTask,
    TablesTask,
    figure_files,
)
from depbayes.montecarlo.contents import (
    SAMPLED_AVERAGES,
    figures_of,
    mixes_losses,
    quoted_views,
    typeset_tables,
)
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


def study_jobs(config: Config, studies: Mapping[str, Sequence[Run]], plan: Plan) -> list[Job]:
    paper, names = config.paper, config.paper.labels.names(studies)
    tables = [_aggregate(study, runs, plan, len(studies) == 1) for study, runs in studies.items()]
    figures = list[Job]()
    for (study, runs), job in zip(studies.items(), tables, strict=True):
        figures += _figure_jobs(
            study, figures_of(load_study(study), runs), {study: names[study]}, paper, [job]
        )
    tables += [_joining(tables)] if tables[1:] else []
    views = dict(
        x for name, runs in studies.items() for x in typeset_tables(load_study(name), runs)
    )
    latex = [f"reports/paper/{name}.tex" for name in (*views, "claims", "numbers")]
    shared = (f"reports/tables/{name}.csv" for name in _SHARED_TABLES)
    check_names(paper, [*_outputs([*tables, *figures]), *latex, *shared])

    plots, own_tables = (own_views(kind, paper, studies, names) for kind in ("figures", "tables"))
    specs = [FigureSpec(name, view, caption=view.caption) for name, view in plots.items()]
    figures += _figure_jobs("paper", specs, names, paper, tables)
    if len(figures) == 1:
        figures = [figures[0].model_copy(update={"name": ALL})]
    quoted = [x for name, runs in studies.items() for x in quoted_views(load_study(name), runs[0])]
    task = LatexTask(names=names, width=paper.inches, tables=views | own_tables, quoted=quoted)
    latex += [file for name in own_tables for file in own_files("table", name, paper)]
    jobs = [*tables, *figures, _job("latex", ALL, task, [*latex, "reports/paper/keys.txt"], tables)]
    jobs += own_jobs(paper, _outputs(tables))

    notebooks = list(notebook_jobs(config, list(studies), plan))
    report = ReportTask(
        entries=fingerprint([job.task for job in tables]),
        config={"seed": config.seed}
        | config.model_dump(mode="json", exclude={"cases"}, exclude_unset=True),
        versions=plan.versions,
        links=compiled_files(paper.manuscript) | dict.fromkeys(_outputs(notebooks), "A tutorial."),
    )
    return [*jobs, _job("report", ALL, report, ["reports/report.html"], jobs), *notebooks]


def case_jobs(config: Config, home: Path) -> Iterator[Job]:
    for name, (kind, case) in config.cases.by_name.items():
        options = case.model_dump(mode="json", exclude_unset=True)
        files = file_options(type(case), options)
        if missing := [key for key, file in files.items() if not (home / file).is_file()]:
            path = home / files[missing[0]]
            raise InputError(f"cases.{kind}.{name}.{missing[0]}: there is no file {path}")
        task = CaseTask(kind=kind, options=options, files=files)
        job = _job("case", name, task, [f"reports/cases/{name}/report.html"], [])
        yield job.model_copy(update={"resources": {"mem_mb": 2000, "runtime": 60}})


def notebook_jobs(config: Config, names: Sequence[str], plan: Plan) -> Iterator[Job]:
    for name in names if config.notebooks and has_notebook_extra() else ():
        if Path(plan.project, "notebooks", f"{name}.ipynb").exists():
            page = f"reports/notebooks/{name}.html"
            yield Job(
                rule="notebook",
                name=name,
                task=plan.versions,
                outputs=[page],
                resources={"mem_mb": 2000, "runtime": 15},
            )


def has_notebook_extra() -> bool:
    return all(map(find_spec, ("nbconvert", "ipykernel")))


def shared_tables(runs: Sequence[Run]) -> list[str]:
    """Of the tables that any study may have, those of these runs."""
    names = [*_SHARED_TABLES][:4]
    names += ["measure_averages"] * any(run.measure_labels and run.LOSSES for run in runs)
    return names + ["precision"] * any(run.scenario.target_se for run in runs)


def _aggregate(name: str, runs: Sequence[Run], plan: Plan, is_alone: bool) -> Job:
    study, private = load_study(name), f"results/{name}"
    captions = _SHARED_TABLES | study.texts.get("tables", {})
    plotted = [*study.plot_tables, *[SAMPLED_AVERAGES] * any(map(mixes_losses, runs))]
    folders = dict.fromkeys(study.table_names(runs), "reports")
    folders |= dict.fromkeys(
        shared_tables(runs), "reports" if is_alone else private
    ) | dict.fromkeys(plotted, private)
    files = {
        f"{folder}/tables/{x}.csv": captions.get(x, f"The table {x}.")
        for x, folder in folders.items()
    }
    entries = [entry for entry in plan.entries if entry.run.fields["study"] == name]
    earlier = [
        job for job in plan.jobs_of("formulas", "allocate") if job.name.startswith(f"{name}/")
    ]
    task = TablesTask(study=name, entries=entries_key(entries))
    job = _job("aggregate", ALL if is_alone else name, task, files, earlier)
    job.inputs.extend(
        sorted({x.file for each in pieces_of(entries, plan.pieces).values() for x in each})
    )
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
    inputs = _outputs(tables)
    made = {Path(file).stem for file in inputs}
    captions = {f"reports/tables/{n}.csv": text for n, text in _SHARED_TABLES.items() if n in made}
    return Job(rule="join", name=ALL, inputs=inputs, outputs=list(captions), captions=captions)


def _figure_jobs(
    study: str, specs: list[FigureSpec], names: dict[str, Names], paper: Paper, tables: list[Job]
) -> Iterator[Job]:
    count = -(-len(specs) // _FIGURES_IN_A_JOB)
    look = {"names": names, "width": paper.inches, "style": paper.style, "formats": paper.formats}
    for number in range(count):
        task = FiguresTask(study=study, figures=specs[number::count], **look)
        files = {
            file: spec.caption or f"The figure {spec.name}."
            for spec in task.figures
            for file in figure_files(study, spec.name, paper.formats).values()
        }
        yield _job("figures", study + f"_{number + 1}" * (count > 1), task, files, tables)


def _job(rule: str, name: str, task: Model, files: Any, earlier: Sequence[Job]) -> Job:
    """``files`` are its outputs, or their captions by name."""
    shown = {x: files[x] for x in files if isinstance(files, dict) and x.startswith("reports/")}
    given: Any = {"task": task.model_dump(mode="json"), "inputs": _outputs(earlier)}
    return Job(rule=rule, name=name, outputs=list(files), captions=shown, **given)


def _outputs(jobs: Sequence[Job]) -> list[str]:
    return [file for job in jobs for file in job.outputs]
