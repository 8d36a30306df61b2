"""From a scenario to the scenarios that its sweep stands for."""

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from itertools import product
from math import prod
from typing import Any

from depbayes.errors import InputError
from depbayes.montecarlo.config import Scenario, StudyConfig
from depbayes.montecarlo.run import Run
from depbayes.options import config_key

MOST_SETTINGS = 200
# The tables have these columns already, so an option of such a name keeps its full name there.
_COLUMNS = {
    *("study", "scenario", "setting", "design", "sigma_mode", "method", "n", "estimand", "measure"),
    *("value", "value_se", "failures", "drawn", "replicate", "point", "time", "handed", "errors"),
}


def settings(study: StudyConfig, scenario: Scenario) -> Iterator[tuple[dict[str, Any], Scenario]]:
    """Each setting of the sweep, with the scenario at it; the study's keys fill those not set."""
    base = _with_lists(scenario.model_dump()) | study.inherited_by(scenario)
    seen = []
    for listed in _listed(scenario):
        given = deepcopy(base)
        typed = {_in_full(base, x) if x in _COLUMNS else x: value for x, value in listed.items()}
        for key, value in typed.items():
            if key.split(".")[0] in scenario.UNSWEPT:
                raise InputError(f"sweep: '{key}' cannot be swept; remove it")
            holder, last = _place(given, key)
            holder[last] = deepcopy(value)
        with config_key("sweep"):
            varied = type(scenario).checked(given)
        places = {key: _place(varied.model_dump(mode="json"), key) for key in typed}
        setting = {key: holder[last] for key, (holder, last) in places.items()}
        if setting in seen:
            raise InputError(f"sweep: {setting_label(setting)} is listed twice; remove one")
        seen.append(setting)
        yield setting, varied


def keys_that_matter(
    settings: Sequence[Mapping[str, Any]], outcomes: Sequence[Hashable]
) -> list[str]:
    """The swept keys, without those that change no outcome. Each setting has one outcome."""
    keys = list(settings[0])
    if len(settings) > 1 and len(set(outcomes)) == 1:
        return []

    def labels(kept: Sequence[str]) -> list[str]:
        return [setting_label({key: setting[key] for key in kept}) for setting in settings]

    for key in settings[0]:
        others = [each for each in keys if each != key]
        fewer = labels(others)
        if len(set(zip(fewer, outcomes, strict=True))) == len(set(fewer)) < len(set(labels(keys))):
            keys = others
    return keys


def naming_the_key(run: Run) -> AbstractContextManager[None]:
    """Put a run's scenario in front of an InputError, and its setting after it."""
    note = f" (at {setting_label(run.setting)})" if run.setting else ""
    return config_key(f"{run.study}.scenarios.{run.name}", ".", note)


def scenario_notes(runs: Sequence[tuple[dict[str, Any], Sequence[str]]]) -> list[str]:
    """From each run's setting and notes. A note that only some settings have says which."""
    places: dict[str, list[str]] = {}
    for setting, notes in runs:
        for note in dict.fromkeys(notes):
            places.setdefault(note, []).append(setting_label(setting))
    return [
        note if len(labels) == len(runs) else f"At {'; '.join(labels)}: {note}"
        for note, labels in sorted(places.items(), key=lambda item: len(item[1]) < len(runs))
    ]


def setting_label(setting: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value_label(value)}" for key, value in setting.items())


def value_label(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return value if isinstance(value, str) else json.dumps(value)


def _listed(scenario: Scenario) -> list[dict[str, Any]]:
    """The settings as typed, all with their keys in one order."""
    sweep = scenario.sweep or {}
    count = len(sweep) if isinstance(sweep, list) else prod(map(len, sweep.values()))
    if count > MOST_SETTINGS:
        raise InputError(f"sweep: has {count:,} settings; the limit is {MOST_SETTINGS}")
    if isinstance(sweep, dict):
        return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]
    keys = dict.fromkeys(key for setting in sweep for key in setting)
    for number, setting in enumerate(sweep, start=1):
        if missing := [key for key in keys if key not in setting]:
            raise InputError(f"sweep: setting {number} has no '{missing[0]}'; give each every key")
    return [{key: setting[key] for key in keys} for setting in sweep]


def _in_full(scenario: dict[str, Any], key: str) -> str:
    """A name that is no key of the scenario is an option of its process."""
    is_option = scenario["process"] and key.split(".")[0] not in scenario
    return f"process.options.{key}" if is_option else key


def _place(scenario: dict[str, Any], key: str) -> tuple[Any, Any]:
    """The mapping or list that holds a dotted key, and the key's last name or index in it."""
    holder: Any = scenario
    parts = _in_full(scenario, key).split(".")
    for depth, part in enumerate(parts):
        above = ".".join(parts[:depth])
        if isinstance(holder, list):
            if not (part.isdecimal() and int(part) < len(holder)):
                raise InputError(
                    f"sweep: '{key}' names no element; '{above}' has {len(holder)}, counted from 0"
                )
        elif not isinstance(holder, dict):
            raise InputError(
                f"sweep: '{key}' names no key of a scenario; write '{above}' out in full first"
            )
        last: Any = int(part) if isinstance(holder, list) else part
        if depth < len(parts) - 1:
            holder = holder[last] if isinstance(holder, list) else holder.get(last)
    return holder, last


def _with_lists(value: Any) -> Any:
    """Tuples become lists, so that an element can be replaced."""
    if isinstance(value, dict):
        return {key: _with_lists(each) for key, each in value.items()}
    return [_with_lists(each) for each in value] if isinstance(value, list | tuple) else value
