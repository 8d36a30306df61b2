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
    by_scenario,
    caption,
    has_findings,
    measure_figures,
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
_SHARED_LATEX = [f"reports/paper/{name}" for name in ("numbers.tex", "keys.txt", "claims.tex")]


def study_jobs(config: Config, studies: Mapping[str, Sequence[Run]], plan: Plan) -> list[Job]:
    paper, names, is_alone = config.paper, config.paper.labels.names(studies), len(studies) == 1
    tables = [_aggregate(study, runs, plan, is_alone) for study, runs in studies.items()]
    specs = {
        x: [*load_study(x).figures(runs), *measure_figures(runs)] for x, runs in studies.items()
    }
    figures, latex = list[Job](), list[Job]()
    for (study, runs), job in zip(studies.items(), tables, strict=True):
        own_names, texts = {study: names[study]}, load_study(study).texts
        captioned = [(spec, caption(texts, spec, runs)) for spec in specs[study]]
        figures += _figure_jobs(study, captioned, own_names, paper, [job])
        latex.append(_latex_job(job.name, runs, own_names, paper, job))
    tables += [] if is_alone else [_joining(tables)]
    taken = [file for job in (*tables, *figures, *latex) for file in job.outputs] + _SHARED_LATEX
    check_names(paper, [*taken, *(f"reports/tables/{name}.csv" for name in _SHARED_TABLES)])

    plots, views = (own_views(kind, paper, studies, names) for kind in ("figures", "tables"))
    captioned = [
        (FigureSpec(name, x), x.caption or f"The figure {name}.") for name, x in plots.items()
    ]
    figures += _figure_jobs("paper", captioned, names, paper, tables)
    if len(figures) == 1:
        figures = [figures[0].model_copy(update={"name": ALL})]
    # With one study, its job also makes what is not any one study's.
    its = latex.pop() if is_alone else Job(rule="latex", name=ALL, outputs=[])
    quoted = [x for name, runs in studies.items() for x in quoted_views(load_study(name), runs[0])]
    shared = {"names": names, "width": paper.inches, "quoted": quoted}
    task = LatexTask(**its.task | shared | {"tables": its.task.get("tables", {}) | views})
    files = [file for name in views for file in own_files("table", name, paper)]
    latex.append(_job("latex", ALL, task, [*its.outputs, *_SHARED_LATEX, *files], tables))
    latex[-1].captions.update(
        {f"reports/tables/{x}.csv": views[x].caption or f"The table {x}." for x in views}
    )
    own = list(own_jobs(paper, latex[-1].inputs))

    notebooks = list(notebook_jobs(config, list(studies), plan))
    links = compiled_files(paper.manuscript)
    links |= {job.outputs[0]: "A tutorial, with its output." for job in notebooks}
    links |= {
        x: text
        for job in (*tables, latex[-1], *own)
        for x, text in job.captions.items()
        if x.endswith(".csv")
    }
    given = config.model_dump(mode="json", exclude={"cases"}, exclude_unset=True)
    report = ReportTask(
        title=paper.title,
        entries=fingerprint([job.task for job in tables]),
        figures=specs,
        own_figures=list(paper.figures),
        tables=views,
        names=names,
        config={"seed": config.seed} | given,
        versions=plan.versions,
        links=links,
    )
    page = _job("report", ALL, report, ["reports/report.html"], [*tables, *figures, *own])
    return [*tables, *figures, *latex, *own, page, *notebooks]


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
    unpublished = [
        *load_study(study).plot_tables,
        *[SAMPLED_AVERAGES] * any(map(mixes_losses, runs)),
    ]
    plotted = [f"results/{study}/tables/{name}.csv" for name in unpublished]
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


def _figure_jobs(
    study: str,
    captioned: Sequence[tuple[FigureSpec, str]],
    names: dict[str, Names],
    paper: Paper,
    tables: Sequence[Job],
) -> Iterator[Job]:
    count = -(-len(captioned) // _FIGURES_IN_A_JOB)
    look = {"names": names, "width": paper.inches, "style": paper.style, "formats": paper.formats}
    for number in range(count):
        share = captioned[number::count]
        task = FiguresTask(study=study, figures=[spec for spec, _ in share], **look)
        files = {
            x: text
            for spec, text in share
            for x in figure_files(study, spec.name, paper.formats).values()
        }
        job = _job(
            "figures", f"{study}_{number + 1}" if count > 1 else study, task, list(files), tables
        )
        job.captions.update({x: text for x, text in files.items() if x.startswith("reports/")})
        yield job


def _latex_job(
    name: str, runs: Sequence[Run], names: dict[str, Names], paper: Paper, tables: Job
) -> Job:
    """One study's tables. A long one goes on in further files, which the plan does not name."""
    key, study = runs[0].study, load_study(runs[0].study)
    views = dict(
        x for members in by_scenario(runs).values() for x in typeset_tables(study, members)
    )
    judged = list(by_scenario([run for run in runs if has_findings(study, run)]))
    task = LatexTask(names=names, width=paper.inches, tables=views, findings={key: judged})
    stems = [*views, *(f"findings.{key}.{scenario}" for scenario in judged)]
    return _job("latex", name, task, [f"reports/paper/{stem}.tex" for stem in stems], [tables])


def _job(rule: str, name: str, task: Model, outputs: list[str], earlier: Sequence[Job]) -> Job:
    inputs = [file for job in earlier for file in job.outputs]
    return Job(
        rule=rule, name=name, task=task.model_dump(mode="json"), inputs=inputs, outputs=outputs
    )
