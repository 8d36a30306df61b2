"""Trying users' code on a few replicates before a study starts.

A trial measures how long the code takes, and refuses code whose answer to a replicate depends on
anything but that replicate. It compares two runs of the same replicates: one that follows another
replicate, and one after importing the code again and starting it at another size.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from depbayes.errors import InputError
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import CHUNK, Arrays, Block, Chunk
from depbayes.montecarlo.loading import forget_users_modules
from depbayes.montecarlo.own import PROCESS, seconds_spent, start_afresh
from depbayes.montecarlo.run import Run
from depbayes.options import Model, config_key

MOST_TRIED = 20  # replicates, if the first ones fail

_FEW = 3
_SLOW_SECONDS = 0.5  # A replicate that takes longer is tried alone.
_ROUNDING = 1e-6
_STATE = (
    "The likely cause is state that one call leaves for the next, such as a generator made at the"
    " top of the module, a counter or a cache of results."
)
_UNSEEDED = (
    "The likely cause is a generator without a seed, such as `np.random.default_rng()`, or an input"
    " that changes, such as the clock."
)


class Trial(Model):
    """What a trial showed."""

    seconds: float
    """That users' code takes for one replicate, at all its points."""
    fields: dict[str, Any] = {}
    """Of the run, as `Run.learn_from_process` gives them."""
    inapplicable: dict[str, list[str]] = {}
    """By method, the measures that do not apply to it, at all or as in `bias for ESTIMAND`."""


def try_process(run: Run, check: Callable[[Run], None], *, repeat: bool) -> Trial:
    """Also refuses a process that never succeeds, or whose replicates are all the same.

    ``check`` is the study's, which can run once the process has shown its shapes.
    """
    with config_key("process"):
        fields = run.learn_from_process()
    check(run.updated(**fields))
    short = run.updated(**fields).shortened()

    def draws(tried: Run, chunk: Chunk) -> Arrays:
        return {"process": chain.simulate(tried, chunk).checksums}

    seconds, first = _tried(short, draws, is_process=True, repeat=repeat)
    sound = first["process"][np.isfinite(first["process"])]
    if _agree(sound, sound[:1]):
        draw = chain.simulate(short, Chunk(0, CHUNK if len(sound) else MOST_TRIED))
        sound = draw.checksums[np.isfinite(draw.checksums)]
        if not len(sound):
            error = draw.log.error.removeprefix(f"{PROCESS}: ")
            raise InputError(
                f"process: it failed on each of its first {MOST_TRIED} replicates: {error}"
            )
        if len(sound) > 1 and _agree(sound, sound[0]):
            raise InputError(
                "process: all its replicates are the same, so every standard error would be 0. The"
                " likely cause is a fixed seed in it, such as `np.random.seed(1)`. Draw from the"
                " rng that it is given. If it draws a rare event, make that less rare or n larger."
            )
    return Trial(seconds=seconds * len(run.points) / len(short.points), fields=fields)


def try_methods(run: Run, *, repeat: bool) -> Trial:
    """For a run with one method of the user's, or with built-in ones and the user's measures."""
    short, inapplicable = run.shortened(), {}

    def scores(tried: Run, chunk: Chunk) -> Arrays:
        found, block = {}, Block(chunk.replicates.start, chunk.replicates.stop)
        for mode in tried.modes:
            arrays = chain.score_block(tried, mode, block)
            inapplicable.update(_inapplicable(tried, arrays))
            for key, values in arrays.items():
                if values.ndim == 3 and (owner := _owner(run, key)):
                    found[f"{owner} {mode} {key}"] = values
        return found

    seconds, _ = _tried(short, scores, is_process=False, repeat=repeat)
    seconds *= len(run.points) / len(short.points) / len(run.modes)
    return Trial(seconds=seconds, inapplicable=inapplicable)


def _tried(
    run: Run, compute: Callable[[Run, Chunk], Arrays], *, is_process: bool, repeat: bool
) -> tuple[float, Arrays]:
    """The seconds for a replicate, and the results, whose keys start with the code's config key."""

    def timed(chunk: Chunk) -> tuple[float, Arrays]:
        seconds_spent.clear()
        found = compute(run, chunk)
        return sum(seconds_spent.values()) - (not is_process) * seconds_spent[PROCESS], found

    def afresh(chunk: Chunk) -> Arrays:
        start_afresh()
        forget_users_modules()
        if (largest := run.at_largest_size()) is not run:
            compute(largest, Chunk(2, 1))
        return compute(run, chunk)

    seconds, _ = timed(Chunk(1, 1))
    tried = [run.scenario.process] if is_process else run.scenario.own_methods.values()
    size = 10 * _FEW if any(own.vectorised for own in tried) else _FEW
    few = Chunk(0, 1 if seconds > _SLOW_SECONDS else size)
    seconds, later = timed(few)
    if not repeat:
        return seconds / few.size, later
    first = afresh(few)
    for key in (key for key in first if key in later):
        own = run.own_calls[name := key.split()[0]]
        if not _agree(first[key], later[key], may_fail=bool(own.time_limit)):
            cause = _STATE if _agree(first[key], afresh(few)[key]) else _UNSEEDED
            raise InputError(
                f"{name}: {own.call} gives another answer to the same replicate, so the study could"
                f" not be repeated. {cause} Draw from the rng that it is given, and keep nothing"
                " between calls that changes a result."
            )
    return seconds / few.size, first


def _owner(run: Run, key: str) -> str:
    """The config key of the user's code that an array of scores comes from, if any."""
    measure = key.replace("measure.", "own_measures.", 1)
    methods = (f"own_methods.{name}" for name in run.scenario.own_methods)
    return measure if measure in run.own_calls else next(methods, "")


def _agree(first: Any, second: Any, *, may_fail: bool = False) -> bool:
    """To within rounding. With ``may_fail``, a failure on one side alone is no difference."""
    close = np.isclose(first, second, rtol=_ROUNDING, atol=0, equal_nan=True)
    close |= np.maximum(np.abs(first), np.abs(second)) < 1e-12  # Rounding about a true zero.
    return bool((close | (may_fail & (np.isnan(first) | np.isnan(second)))).all())


def _inapplicable(run: Run, scores: Arrays) -> dict[str, list[str]]:
    """For each method that gave a result at least once."""
    found: dict[str, list[str]] = {}
    for column, method in enumerate(map(str, scores["methods"])):
        if not np.isfinite(scores[run.success_key][:, column]).any():
            continue
        found[method] = []
        for name in run.measure_labels:
            if not scores.get(f"measure.{name}.applies", np.zeros(column + 1))[column]:
                found[method].append(name)
            elif (applies := scores.get(f"measure.{name}.points")) is not None:
                lacking = {*np.array(run.estimands)[~applies[column]]}
                found[method] += [f"{name} for {estimand}" for estimand in sorted(lacking)]
    return found
