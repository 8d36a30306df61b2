"""`simulate`: a whole study in one call."""

import json
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
from tqdm.auto import tqdm

from depbayes.errors import InputError, describe
from depbayes.jobs.config import config_model
from depbayes.jobs.ending import failure_lines
from depbayes.jobs.packing import check_total_size
from depbayes.montecarlo import calls, memory
from depbayes.montecarlo.loading import is_estimator
from depbayes.montecarlo.own import running
from depbayes.montecarlo.preparation import runs_of
from depbayes.montecarlo.summaries import failure_rows
from depbayes.options import unknown
from depbayes.publish.results import StudyResults
from depbayes.publish.tables import tables_in_memory
from depbayes.studies.registry import load_study, registered


def simulate(
    process: Any,
    methods: Mapping[str, Any] | Sequence[str],
    *,
    study: str = "estimation",
    scenario: str = "main",
    seed: int = 1,
    n_jobs: int = 1,
    **keys: Any,
) -> StudyResults:
    """Run one scenario of a simulation study, with the numbers that the workflow would give.

    Parameters
    ----------
    process : function
        Draws one replicate. In `estimation` it takes ``rng`` and ``n``, and returns the data and
        the truth. None stands for the built-in process of another study.
    methods : mapping of str to function, or list of str
        Your methods, by name. A list names built-in ones, and ``own_methods`` then adds yours.
        Any function may be given as in the config, such as ``{"call": f, "vectorised": True}``.
    study : str
        "estimation", "regression" or "sgts".
    scenario, seed
        With the names of the methods, they fix every draw.
    n_jobs : int
        How many processes run your code. -1 uses every core.
    **keys
        Any other keys of a scenario, such as ``sizes``, ``replicates`` and ``sweep``.

    Returns
    -------
    StudyResults

    Raises
    ------
    InputError
        If a key is wrong, or your code does not pass its trial.
    """
    if study not in registered():
        raise InputError(unknown("study", study, list(registered())))
    if type(n_jobs) is not int or not (n_jobs >= 1 or n_jobs == -1):
        raise InputError("n_jobs must be a positive whole number, or -1 for every core")
    kind, functions = load_study(study), dict[str, Any]()
    chosen = (
        {"methods": [], "own_methods": methods}
        if isinstance(methods, Mapping)
        else {"methods": methods}
    )
    if isinstance(methods, Mapping) and "own_methods" in keys:
        raise InputError("own_methods: `methods` has your methods already; give them all there")
    given = _as_config(keys | chosen | {"process": process}, functions)
    whole = {"seed": seed, study: {"scenarios": {scenario: given}}}
    config = config_model(frozenset([study])).checked(whole)
    check_total_size(runs := runs_of(kind, study, config.studies[study], config.seed, Path.cwd()))
    try:
        pickled = cloudpickle.dumps(functions)
    except Exception as error:
        raise InputError(
            "Your functions run in another process, and they use something that cannot be sent"
            f" there ({describe(error)}). Create it within the function."
        ) from None
    with running(
        preparations=[partial(calls.give, pickled)], is_trial=True, shows_output=True
    ) as session:
        runs, session.is_trial = memory.tried(kind, runs), False
        with tqdm(total=0, unit=" replicates", leave=False, disable=None) as bar:

            def progress(more: int, done: int) -> None:
                bar.total = (bar.total or 0) + more
                bar.update(done)

            threads = n_jobs if n_jobs > 0 else os.cpu_count() or 1
            results = memory.scored(kind, runs, threads, progress)
    if lines := failure_lines(list(failure_rows(results)), "`results.failures`"):
        warnings.warn("\n".join(lines), stacklevel=2)
    return StudyResults(tables_in_memory(results), lambda: results)


def _as_config(keys: dict[str, Any], functions: dict[str, Any]) -> dict[str, Any]:
    """Plain values, in which a name stands for each function. ``functions`` gets those names."""

    def named(own: Any) -> Any:
        if isinstance(own, Mapping):
            return {key: named(each) if key == "call" else each for key, each in own.items()}
        if not (callable(own) or is_estimator(own)):
            return own
        name = getattr(getattr(own, "func", own), "__name__", type(own).__name__)
        call = f"given_{len(functions) + 1}:" + re.sub(r"\W", "", name)
        functions[call] = own
        return call

    def plain(value: Any) -> Any:
        if isinstance(value, range) or hasattr(value, "tolist"):
            return value.tolist() if hasattr(value, "tolist") else list(value)
        raise TypeError

    keys = keys | {"process": named(keys["process"])}
    for key in keys.keys() & {"own_methods", "own_measures"}:
        if isinstance(keys[key], Mapping):
            keys[key] = {name: named(own) for name, own in keys[key].items()}
    for key, value in keys.items():
        is_own = key in ("process", "own_methods", "own_measures")
        try:
            # An array among a function's options must not turn into a list unseen.
            text = json.dumps(value, default=None if is_own else plain)
        except TypeError:
            raise InputError(
                f"{key}: it may hold numbers, text, lists and dicts. To give your function anything"
                " else, use `functools.partial`."
            ) from None
        keys[key] = value if is_own else json.loads(text)
    return keys
