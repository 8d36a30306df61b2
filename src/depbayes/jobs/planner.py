"""The planner: from a config to its runs, through trials of the user's code, to the plan."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from platform import python_version

from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.jobs import publications
from depbayes.jobs.batches import PlannedRun, Simulations, check_total_size
from depbayes.jobs.config import Config, Source
from depbayes.jobs.paper_jobs import check_calls, manuscript_jobs
from depbayes.jobs.paths import WORK
from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.provenance.dependencies import VERSIONED, SearchRoots
from depbayes.jobs.provenance.receipts import Inspector
from depbayes.jobs.storing import fingerprint_of
from depbayes.jobs.trying import subjects, try_in_subprocess
from depbayes.montecarlo.checks import check_comparisons, check_memory, check_names
from depbayes.montecarlo.config import StudyConfig
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.sweeps import naming_the_key, setting_label, settings
from depbayes.montecarlo.trials import Trial
from depbayes.options import config_key
from depbayes.studies.registry import load_study


def make_plan(source: Source, project: Path, folder: Path) -> Plan:
    """``project`` holds the Snakefile, and the workflow runs in ``folder``.

    Users' code is tried only if it is about to run. Otherwise its last trial stands, which keeps
    its blocks as they are.
    """
    config = source.read()
    config.paper.check(source.home, has_studies=bool(config.studies))
    runs = [
        run
        for name, section in config.studies.items()
        for run in _runs(name, section, config.seed, source.home)
    ]
    for name in config.studies:
        load_study(name).check_together([run for run in runs if run.study == name])
    check_total_size(runs)
    plan = _empty_plan(config, source, project, folder)
    check_calls(config.paper, SearchRoots.of(plan, folder))
    own_code = {key: subject for run in runs for key, subject in subjects(run)}
    trials = {key: Trial(**fields) for key, fields in plan.trials.items()}
    untried = set(own_code)
    if own_code.keys() & trials.keys():
        untried -= _current_code(plan, runs, trials, folder)
    if untried:
        wanted = {key: subject for key, subject in own_code.items() if key in untried}
        trials = try_in_subprocess(wanted, trials, plan.search_path)
    return _filled(plan, config, runs, trials)


def _runs(name: str, section: StudyConfig, seed: int, home: Path) -> Iterator[Run]:
    """One for each scenario, setting and design."""
    study = load_study(name)
    if len({scenario.lower() for scenario in section.scenarios}) < len(section.scenarios):
        raise InputError(f"{name}.scenarios: two names differ only in case; rename one")
    for title, scenario in section.scenarios.items():
        key = f"{name}.scenarios.{title}"
        with config_key(key, "."):
            variants = list(settings(section, scenario))
        for setting, varied in variants:
            common = {"study": name, "seed": seed, "name": title, "scenario": varied}
            common["setting"] = setting
            with config_key(key, ".", f" (at {setting_label(setting)})" if setting else ""):
                runs = study.expand(common, home) if study.expand else [study.run(**common)]
                for run in runs:
                    check_names(run, home)
                    check_memory(run)
            yield from runs


def _empty_plan(config: Config, source: Source, project: Path, folder: Path) -> Plan:
    """With no jobs yet, and what the folder's last plan hands on."""
    number, trials = 1, {}
    with suppress(InputError):
        last = Plan.read(folder)
        number, trials = last.number + 1, last.trials
    # A killed run leaves its copy of the plan, which Snakemake would take for this run's.
    while (folder / WORK / f"plan.{number}.json").exists():
        number += 1
    libraries = ("depbayes", *VERSIONED.values(), "snakemake")
    module_folders = source.module_folders()
    search_path = [*map(str, module_folders), *(str(Path(each).absolute()) for each in sys.path)]
    return Plan(
        number=number,
        entries=[],
        scores={},
        jobs={},
        trials=trials,
        versions={"python": python_version()} | {name: version(name) for name in libraries},
        home=str(source.home),
        project=str(project),
        search_path=list(dict.fromkeys(search_path)),
        source={
            "folder": str(folder.resolve()),
            "files": {str(file.resolve()): checksum(file) for file in source.files},
            "overrides": list(source.overrides),
            "given": source.given,
            "named": source.named_files(),
            "module_folders": [os.path.relpath(each, source.home) for each in module_folders],
            "manuscript": config.paper.manuscript,
            "skips_notebooks": config.notebooks and not publications.has_notebook_extra(),
        },
    )


def _filled(plan: Plan, config: Config, runs: Sequence[Run], trials: Mapping[str, Trial]) -> Plan:
    planned = [_with_trials(run, trials) for run in runs]
    for run, _, _ in planned:
        with naming_the_key(run):
            load_study(run.study).check(run.updated())  # A copy, so that nothing large is kept.
            check_comparisons(run)
    simulations = _simulations(planned)
    plan = plan.model_copy(update={"samples": simulations.samples, "scores": simulations.scores})
    studies = {name: [p.run for p in planned if p.run.study == name] for name in config.studies}
    simulations.jobs += _pilots(plan, [each.run for each in planned])
    shared, targets = (plan.versions, Path(plan.project)), {}
    if studies:
        targets["studies"] = publications.study_jobs(config, studies, simulations, plan.versions)
        targets["studies"] += publications.notebook_jobs(config, list(studies), *shared)
    if cases := list(publications.case_jobs(config, Path(plan.home))):
        tutorials = publications.notebook_jobs(config, config.cases.tutorials, *shared)
        targets["cases"] = [*cases, *tutorials]
    main_part = next(iter(targets.values()))
    main_part += list(manuscript_jobs(config.paper, main_part))
    jobs = [*simulations.jobs, *(job for each in targets.values() for job in each)]
    return plan.model_copy(
        update={
            "entries": simulations.entries,
            "jobs": {job.receipt: job for job in jobs},
            "targets": {part: [job.receipt for job in each] for part, each in targets.items()},
            "trials": {key: trial.model_dump() for key, trial in trials.items()},
        }
    )


def _with_trials(run: Run, trials: Mapping[str, Trial]) -> PlannedRun:
    """Code that has not been tried yet is taken to need no time."""
    process, seconds, inapplicable = Trial(seconds=0), {}, dict[str, list[str]]()
    for key, subject in subjects(run):
        trial = trials.get(key, Trial(seconds=0))
        if subject.is_process:
            process = trial
        else:
            seconds["".join(subject.run.scenario.own_methods)] = trial.seconds
            inapplicable |= trial.inapplicable
    run = run.updated(**process.fields, inapplicable=inapplicable)
    return PlannedRun(run, process.seconds, seconds)


def _simulations(planned: Sequence[PlannedRun]) -> Simulations:
    simulations = Simulations()
    for (study, _), members in groupby(planned, key=lambda each: (each.run.study, each.run.name)):
        simulations.add_scenario(load_study(study), list(members))
    return simulations


def _pilots(plan: Plan, runs: Sequence[Run]) -> Iterator[Job]:
    for run in {(run.study, run.name): run for run in runs if run.scenario.target_se}.values():
        scenario = f"{run.study}/{run.name}"
        batches = [name for name, batch in plan.scores.items() if batch.scenario == scenario]
        yield Job(
            rule="allocate",
            name=scenario,
            task={"scenario": scenario, "goal": run.scenario.precision_goal},
            outputs=[f"results/{scenario}.replicates.json"],
            after=[job.receipt for name in batches for job in plan.evaluations(name, {})],
        )


def _current_code(
    plan: Plan, runs: Sequence[Run], trials: Mapping[str, Trial], folder: Path
) -> set[str]:
    """The keys of the trials whose code has current scores, and so is as it was when tried."""
    simulations = _simulations([_with_trials(run, trials) for run in runs])
    jobs = {job.receipt: job for job in simulations.jobs}
    plan = plan.model_copy(update={"scores": simulations.scores, "jobs": jobs})
    inspector, current = Inspector(plan, folder), set()
    for run, entry in zip(runs, simulations.entries, strict=True):
        own_code = dict(subjects(run))
        for part in run.parts().values() if own_code else ():
            batch, _ = entry.scores[next(iter(part.methods))]
            if not inspector.reason(plan.evaluations(batch, {})[0].receipt):
                current |= {fingerprint_of(part), fingerprint_of(run.without_methods())}
    return current & trials.keys()
