"""From a config to its plan: the engine's jobs, and those that make what is published."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from platform import python_version
from typing import Any

from depbayes.cases.config import Cases, file_options
from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.jobs.config import Config, Source
from depbayes.jobs.paper import Paper
from depbayes.jobs.plan import Job, Plan, fingerprint, load_study
from depbayes.jobs.planning import Planner, checked_runs
from depbayes.jobs.provenance.receipts import VERSIONED
from depbayes.montecarlo.contents import measure_figures
from depbayes.montecarlo.contracts import FigureSpec
from depbayes.montecarlo.run import Run
from depbayes.studies.registry import registered

_FIGURES_IN_A_JOB = 12
_HERE = "depbayes.publish"


def make_plan(source: Source, project: Path, folder: Path) -> Plan:
    """``project`` holds the Snakefile, and the workflow runs in ``folder``."""
    config, planner = source.read(), Planner()
    search_path = [*map(str, source.module_folders()), *(str(Path(p).absolute()) for p in sys.path)]
    studies: dict[str, list[Run]] = {}
    with _importing_from(search_path):
        for name, section in config.studies.items():
            module = registered()[name]
            scenarios = checked_runs(name, module, section, config.seed, source.home)
            studies[name] = [run for runs in scenarios for run in runs]
            for runs in scenarios:
                planner.add_scenario(module, runs)
    planner.check_limits()
    config.paper.check_style(source.home)
    libraries = ("depbayes", *VERSIONED.values(), "snakemake")
    versions = {"python": python_version()} | {name: version(name) for name in libraries}
    jobs = [
        *_study_jobs(config, studies, planner, versions, project),
        *_case_jobs(config, source.home, versions, project),
    ]
    return Plan(
        entries=planner.entries,
        batches=planner.batches,
        jobs=planner.jobs | {job.receipt: job for job in jobs},
        versions=versions,
        home=str(source.home),
        project=str(project),
        search_path=list(dict.fromkeys(search_path)),
        source={
            "folder": str(folder.resolve()),
            "files": {str(file.resolve()): checksum(file) for file in source.files},
            "overrides": list(source.overrides),
            "skips_notebooks": config.notebooks and not _has_notebook_extra(),
        },
    )


def _study_jobs(
    config: Config,
    studies: dict[str, list[Run]],
    planner: Planner,
    versions: dict[str, str],
    project: Path,
) -> list[Job]:
    if not studies:
        return []
    tables = ["claims", "findings", "measures", "failures"]
    specs: dict[str, list[FigureSpec]] = {}
    for name, runs in studies.items():
        study = load_study(registered()[name])
        tables += study.table_names(runs)
        specs[name] = [*study.figures(runs), *measure_figures(runs)]
    if any(run.measure_labels for runs in studies.values() for run in runs):
        tables.append("measure_averages")
    if planner.most_replicates:
        tables.append("precision")
    # Tables and pages follow the config's order, which the stored results do not.
    entries = fingerprint([entry.model_dump_json() for entry in planner.entries])
    aggregate = Job(
        rule="aggregate",
        name="studies",
        step=f"{_HERE}.tables:write_tables",
        task={"entries": entries, "names": tables},
        after=list(planner.jobs),
        publishes=[f"tables/{name}.csv" for name in tables],
    )
    paper = config.paper
    names = {study: asdict(labels) for study, labels in paper.names(studies).items()}
    figures = list(_figure_jobs(specs, names, paper, aggregate))
    certain = [spec.name for each in specs.values() for spec in each if not spec.optional]
    given = config.model_dump(mode="json", exclude={"cases"}, exclude_unset=True)
    report = Job(
        rule="report",
        name="studies",
        step=f"{_HERE}.page:write_report",
        task={
            "entries": entries,
            "figures": {name: list(map(_as_json, planned)) for name, planned in specs.items()},
            "names": names,
            "width": paper.inches,
            "formats": paper.formats,
            "config": {"seed": config.seed} | given,
            "versions": versions,
        },
        after=[job.receipt for job in (aggregate, *figures)],
        publishes=[
            *(f"figures/{name}.{suffix}" for name in certain for suffix in paper.formats),
            *("report.html", "paper/numbers.tex", "paper/keys.txt"),
        ],
    )
    pages = [report, *_notebook_jobs(config, list(studies), versions, project)]
    return [aggregate, *figures, *pages, _publishing("studies", [aggregate, *pages], [])]


def _figure_jobs(
    specs: dict[str, list[FigureSpec]], names: dict[str, Any], paper: Paper, aggregate: Job
) -> Iterator[Job]:
    """Loading the libraries costs as much as four figures, so each job draws many.

    The report needs a PNG whatever the formats, so it is the report that publishes those asked for.
    """
    planned = [[study, _as_json(spec)] for study, each in specs.items() for spec in each]
    look = {"names": names, "width": paper.inches, "style": paper.style}
    look["formats"] = sorted({*paper.formats, "png"})
    count = -(-len(planned) // _FIGURES_IN_A_JOB)
    for number in range(count):
        yield Job(
            rule="figures",
            name=str(number + 1),
            step=f"{_HERE}.figures:draw_figures",
            task={"figures": planned[number::count], **look},
            after=[aggregate.receipt],
        )


def _case_jobs(config: Config, home: Path, versions: dict[str, str], project: Path) -> list[Job]:
    cases: Cases = config.cases
    jobs: list[Job] = []
    inputs: list[str] = []
    for name, (kind, case) in cases.by_name.items():
        options = case.model_dump(mode="json", exclude_unset=True)
        files = file_options(type(case), options)
        if missing := [key for key, file in files.items() if not (home / file).is_file()]:
            path = home / files[missing[0]]
            raise InputError(f"cases.{kind}.{name}.{missing[0]}: there is no file {path}")
        inputs += files.values()
        jobs.append(
            Job(
                rule="case",
                name=name,
                step="depbayes.cases.running:run_case",
                task={"name": name, "kind": kind, "options": options, "files": files},
                publishes=[f"cases/{name}/report.html"],
                megabytes=2000,
                minutes=60,
            )
        )
    jobs += _notebook_jobs(config, cases.tutorials, versions, project)
    return [*jobs, _publishing("cases", jobs, inputs)] if jobs else []


def _notebook_jobs(
    config: Config, names: Sequence[str], versions: dict[str, str], project: Path
) -> list[Job]:
    if not (config.notebooks and _has_notebook_extra()):
        return []
    return [
        Job(
            rule="notebook",
            name=name,
            step=f"{_HERE}.tutorials:write_tutorial",
            task={"name": name, "versions": versions},
            publishes=[f"notebooks/{name}.html"],
            megabytes=2000,
        )
        for name in names
        if (project / "notebooks" / f"{name}.ipynb").exists()
    ]


def _publishing(part: str, jobs: Sequence[Job], inputs: list[str]) -> Job:
    return Job(
        rule="publish",
        name=part,
        step="depbayes.jobs.publishing:publish",
        task={"part": part, "inputs": inputs},
        after=[job.receipt for job in jobs],
        publishes=[name for job in jobs for name in job.publishes],
    )


def _has_notebook_extra() -> bool:
    return all(map(find_spec, ("nbconvert", "ipykernel")))


def _as_json(spec: FigureSpec) -> dict[str, Any]:
    return asdict(spec) | {"tables": list(spec.tables)}


@contextmanager
def _importing_from(search_path: list[str]) -> Iterator[None]:
    usual, sys.path[:] = list(sys.path), search_path
    try:
        yield
    finally:
        sys.path[:] = usual
