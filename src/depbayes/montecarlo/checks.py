"""Refusing a run that would fail in a job, with the config key at fault."""

from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from depbayes.errors import InputError, describe
from depbayes.montecarlo.blocks import CHUNK, fitting
from depbayes.montecarlo.config import OwnCall, OwnMeasure, OwnMethod
from depbayes.montecarlo.contracts import NO_MODE
from depbayes.montecarlo.estimators import new_estimator
from depbayes.montecarlo.loading import load_callable, named_arguments
from depbayes.montecarlo.own import sessions
from depbayes.montecarlo.run import Run
from depbayes.options import config_key, unknown

_USUAL_MB, _MOST_MB = 100, 500  # for the replicates that are held at once


def check_names(run: Run, home: Path) -> None:
    """Of methods, measures, modes and files. ``home`` holds the config. It loads no user's code."""
    scenario = run.scenario
    for kind, known in (("method", run.METHODS), ("measure", run.MEASURES)):
        if strangers := [name for name in getattr(scenario, f"{kind}s") if name not in known]:
            raise InputError(f"{kind}s: " + unknown(kind, strangers[0], list(known)))
    for name in scenario.own_measures:
        if name in (*run.MEASURES, *run.LOSSES, *run.OUTPUTS):
            raise InputError(
                f"own_measures.{name}: a built-in measure has this name; choose another"
            )
    for name, own in scenario.own_methods.items():
        with config_key(f"own_methods.{name}"):
            if name in run.METHODS:
                raise InputError("a built-in method has this name; choose another")
            if not {NO_MODE, *own.sigma_modes} & set(run.sigma_modes):
                raise InputError(f"set its sigma_modes to some of {run.sigma_modes}")
            if strangers := sorted(set(own.needs) - set(run.ORACLE_INPUTS)):
                raise InputError("needs: " + unknown("need", strangers[0], run.ORACLE_INPUTS))
            if own.keep and not run.STORES_RESULTS:
                raise InputError("keep: this study stores no results of its methods; remove it")
            for key in {*own.keep} & {*run.OUTPUTS, *run.scenario.measures, "df", "further"}:
                raise InputError(f"keep: an output or a measure is named {key}; choose another key")
    if not run.methods:
        raise InputError("methods: there are none; list one here or under own_methods")
    for mode in run.sigma_modes:
        if not run.methods_in(mode):
            raise InputError(f"sigma_modes: no method runs in '{mode}'; remove it")
    for key, own in run.own_calls.items():
        if missing := [home / name for name in own.inputs or () if not (home / name).exists()]:
            raise InputError(f"{key}.inputs: there is no file or folder {missing[0]}")
    for name, method in run.methods.items():
        if advice := next(filter(None, map(run.missing_input, sorted(method.needs))), ""):
            key = "methods" if name in run.METHODS else "own_methods"
            raise InputError(f"{key}: '{name}' {advice}")
    with config_key("compare"):
        _ = run.statements
    known_measures = [*run.LOSSES, *run.measure_labels]
    if strangers := [name for name in run.target_errors if name not in known_measures]:
        raise InputError("target_se: " + unknown("measure", strangers[0], known_measures))


def check_comparisons(run: Run) -> None:
    """Refuse a statement or a target about what the trials showed that the run does not have."""
    for aimed_at in run.target_errors.keys() - {*run.LOSSES, *run.applying_measures}:
        raise InputError(f"target_se: no method has the measure {aimed_at}; name another")
    for text, statement in run.statements.items():
        if statement.estimand and statement.estimand not in run.estimands:
            known = list(dict.fromkeys(run.estimands))
            advice = unknown("estimand", statement.estimand, known)
            nameless = f"no estimand has a name here; remove 'for {statement.estimand}'"
            raise InputError(f"compare: {advice if any(known) else nameless}")
        for method, _ in (statement.left, statement.right):
            measure, estimand = statement.measure, statement.estimand
            if measure and not run.has_measure(method, measure, estimand):
                lacking = f"{measure} for {estimand}" if estimand else measure
                raise InputError(
                    f"compare: '{text}' cannot be judged, because {method} {run.WHY_NO_MEASURE}"
                    f" and so has no {lacking}; compare another measure"
                )


def check_process_keys(run: Run, required: Sequence[str], refused: Sequence[str]) -> None:
    """The study's process needs the ``required`` keys; a user's would ignore the ``refused``."""
    scenario = run.scenario
    if scenario.process is None:
        if missing := [key for key in required if getattr(scenario, key) is None]:
            raise InputError(f"{missing[0]}: is missing; add it")
        return
    defaults = type(scenario).model_fields
    if given := [key for key in refused if getattr(scenario, key) != defaults[key].default]:
        raise InputError(
            f"{given[0]}: belongs to the study's process, and yours would not use it; remove"
            " it, or pass it under process.options"
        )


def replicates_at_once(run: Run) -> int:
    """Fewer than a chunk, if their data are large and all code takes one replicate at a time."""
    is_vectorised = any(getattr(own, "vectorised", False) for own in run.own_calls.values())
    fewest = 1 if run.STORES_RESULTS and not is_vectorised else CHUNK
    return min(CHUNK, fitting(_USUAL_MB / megabytes(run, 1), fewest))


def megabytes(run: Run, replicates: int) -> float:
    return 8e-6 * replicates * (run.cost.working + 2 * run.cost.stored)


def check_memory(run: Run) -> None:
    if (needed := int(megabytes(run, count := replicates_at_once(run)))) > _MOST_MB:
        raise InputError(
            f"{run.SIZE_KEYS}: {count} replicate{'s' * (count > 1)} would take {needed:,} MB, past"
            f" the limit of {_MOST_MB}; make these smaller"
        )


def check_signatures(run: Run) -> None:
    """Import the user's functions, and refuse one that does not take what it will be given."""
    for key, own in run.own_calls.items():
        with config_key(key):
            function = sessions[-1].describe(own.call)
            if isinstance(own, OwnMeasure):
                _check_arguments(own, run.SCORED_PAIR, (*run.MEASURE_ARGUMENTS, "rng"))
            elif not isinstance(own, OwnMethod):
                chunk = {"replicates": CHUNK} if run.scenario.process.vectorised else {}
                _check_call(own, run.PROCESS_ARGUMENTS, chunk)
            elif not function.is_estimator:
                _check_arguments(own, run.METHOD_ARGUMENTS[:1], run.METHOD_ARGUMENTS[1:])
            elif own.vectorised:
                raise InputError("an estimator fits one replicate at a time; remove vectorised")
            else:
                sessions[-1].ask(_check_estimator, own.call, own.options)


def _check_estimator(call: str, options: dict[str, Any]) -> None:
    try:
        new_estimator(load_callable(call), options, np.random.default_rng(0))
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"cannot be called with its options ({describe(error)})") from None


def _check_arguments(own: OwnCall, first: Sequence[str], offered: Sequence[str]) -> None:
    """It is called with the ``first``, and by name with those of the ``offered`` that it takes."""
    function = sessions[-1].describe(own.call)
    asked = named_arguments(function, [*offered, *own.options], len(first)) if offered else []
    if asked is None:
        raise InputError(
            f"must take {' and '.join(first)}, then its options and any of {', '.join(offered)}"
        )
    _check_call(own, first, dict.fromkeys(asked))


def _check_call(own: OwnCall, first: Sequence[str], named: dict[str, Any]) -> None:
    found = signature(sessions[-1].describe(own.call))
    try:
        found.bind(*first, **named | own.options)
    except TypeError as error:
        wanted = ", ".join([*first, *(f"{key}=…" for key in named | own.options)])
        name = own.call.partition(":")[2]
        raise InputError(
            f"`{name}{found}` cannot be called as `{name}({wanted})`: {error}"
        ) from None
