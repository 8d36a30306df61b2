"""From a study's config to runs that are ready to be scored."""

from collections.abc import Mapping
from pathlib import Path

from depbayes.errors import InputError
from depbayes.montecarlo.checks import check_comparisons, check_memory, check_names
from depbayes.montecarlo.config import StudyConfig
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import Study
from depbayes.montecarlo.sweeps import naming_the_key, setting_label, settings
from depbayes.montecarlo.trials import Trial
from depbayes.options import config_key


def runs_of(study: Study, name: str, section: StudyConfig, seed: int, home: Path) -> list[Run]:
    """One for each scenario, setting and design."""
    if len({scenario.lower() for scenario in section.scenarios}) < len(section.scenarios):
        raise InputError(f"{name}.scenarios: two names differ only in case; rename one")
    runs = list[Run]()
    for title, scenario in section.scenarios.items():
        key = f"{name}.scenarios.{title}"
        with config_key(key, "."):
            variants = list(settings(section, scenario))
        for setting, varied in variants:
            common = {"study": name, "seed": seed, "name": title, "scenario": varied}
            common["setting"] = setting
            with config_key(key, ".", f" (at {setting_label(setting)})" if setting else ""):
                for run in study.expand(common, home) if study.expand else [study.run(**common)]:
                    check_names(run, home)
                    check_memory(run)
                    runs.append(run)
    study.check_together(runs)
    return runs


def with_trials(study: Study, run: Run, trials: Mapping[str, Trial]) -> Run:
    """With what the trials of its methods showed, which allows the last checks."""
    known = {name: x.inapplicable for name, x in trials.items() if x.inapplicable is not None}
    run = run.updated(**trials[min(trials)].fields, inapplicable=known)
    with naming_the_key(run):
        study.check(run.updated())  # A copy, so that nothing large is kept.
        check_comparisons(run)
    return run
