"""Trying users' code on a few replicates before a study starts.

A trial measures how long the code takes, and learns what only a call can tell. A thorough one also
refuses code whose answer to a replicate depends on anything but that replicate. It compares two
runs of the same replicates: one that follows another replicate, and one after importing the code
again and starting it at another size.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from depbayes.errors import InputError
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import CHUNK, Arrays, Block, Chunk
from depbayes.montecarlo.checks import check_signatures
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.contents import by_scenario
from depbayes.montecarlo.loading import forget_users_modules, load_callable, named_arguments
from depbayes.montecarlo.own import PROCESS, calls_made, seconds_spent, start_afresh
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.scores import Scores
from depbayes.montecarlo.sweeps import naming_the_key
from depbayes.options import Model, config_key

MOST_TRIED = 20  # replicates, if the first ones fail
SLOW_SECONDS = 0.5  # A replicate that takes longer is tried alone.
# Of one function's 100 calls, so many check stored results, and the trials have the rest.
CALLS_TO_CHECK = 30

MEASURES_RNG = "rng of a measure"

_CALLS_BEFORE_THOROUGH, _CALLS_BEFORE_BRIEF = 35, 68
_FEW, _FEW_IF_VECTORISED = 3, 7
_ROUNDING = 1e-6
_STATE = (
    "The likely cause is state that one call leaves for the next, such as a generator made at the"
    " top of the module, a counter or a cache of results."
)
_UNSEEDED = (
    "The likely cause is a generator without a seed, such as `np.random.default_rng()`, or an input"
    " that changes, such as the clock."
)

Sizes = tuple[int | None, ...]
Compute = Callable[[Sizes, Chunk], Arrays]  # Its keys start with the config key of some own code.


class Trial(Model):
    """What a trial showed of one method and its process. Times are for a replicate at one size."""

    process_seconds: float = 0.0
    fields: dict[str, Any] = {}
    """Of the run, as `Run.learn_from_process` gives them."""
    seconds: float = 0.0
    inapplicable: list[str] | None = None
    """The measures that do not apply, at all or as in `bias for ESTIMAND`; None if not known."""
    takes: list[str] = []
    """The keys of the scenario that the method takes by name, and perhaps `MEASURES_RNG`."""
    written: list[str] = []
    """The files that changed during the trial, and so are no inputs."""


def try_runs(runs: Sequence[Run], check: Callable[[Run], None]) -> list[dict[str, Trial]]:
    """For each run of one study, by method. ``check`` is the study's.

    Each scenario's first and last runs are tried thoroughly, and the others with one call, for as
    long as a function has calls left. Then they are taken to be like those that were tried.
    """
    ends = {
        id(each) for members in by_scenario(runs).values() for each in (members[0], members[-1])
    }
    found: dict[int, dict[str, Trial]] = {}
    earlier: dict[tuple[str, ...], list[Trial]] = {}
    for run in sorted(runs, key=lambda run: id(run) not in ends):
        with naming_the_key(run):
            check_signatures(run)
            found[id(run)] = dict(_RunTrial(run, id(run) in ends, earlier).methods(check))
    start_afresh()
    return [found[id(run)] for run in runs]


@dataclass
class _RunTrial:
    """``calls_of_process`` counts those that were made before this run's trial."""

    run: Run
    is_an_end: bool
    earlier: dict[tuple[str, ...], list[Trial]]
    calls_of_process: int = 0
    _draws: dict[tuple[Sizes, Chunk], chain.Draw] = field(default_factory=dict)

    def methods(self, check: Callable[[Run], None]) -> Iterator[tuple[str, Trial]]:
        process = Trial()
        if own := self.run.scenario.process:
            self.calls_of_process = calls_made[own.call]
            process = self._once([own.call], lambda thorough: self._process(check, thorough))
        self.run = self.run.updated(**process.fields)
        check(self.run)
        for name in self.run.methods:
            part, trial = self.run.with_methods(name), Trial()
            if calls := [own.call for key, own in part.own_calls.items() if key != "process"]:
                trial = self._once([name, *calls], lambda thorough: self._method(part, thorough))  # noqa: B023
            yield name, process.model_copy(update=trial.model_dump(exclude_unset=True))

    def _once(self, names: list[str], tried: Callable[[bool], Trial]) -> Trial:
        """A new trial of the functions among ``names``; or the slowest of the earlier ones."""
        earlier = self.earlier.setdefault((self.run.name, *names), [])
        spent = max(self.calls_of_process, *(calls_made[name] for name in names))
        agree = (
            len({repr((each.fields | {"examples": []}, each.inapplicable)) for each in earlier})
            == 1
        )
        if spent > _CALLS_BEFORE_BRIEF and agree:
            return max(earlier, key=lambda each: each.seconds + each.process_seconds)
        earlier.append(tried(self.is_an_end and spent <= _CALLS_BEFORE_THOROUGH))
        return earlier[-1]

    def _sizes(self, thorough: bool) -> Sizes:
        """The smallest, if the trial is thorough, and the largest."""
        points = self.run.points
        return (
            tuple(sorted({max(points), *points[:thorough]})) if self.run.SPLITS_BY_SIZE else (None,)
        )

    def _draw(self, sizes: Sizes, chunk: Chunk) -> chain.Draw:
        """The methods share the process's calls."""
        if (sizes, chunk) not in self._draws:
            self._draws[sizes, chunk] = chain.simulate(self.run.at_sizes(*sizes), chunk)
        return self._draws[sizes, chunk]

    def _process(self, check: Callable[[Run], None], thorough: bool) -> Trial:
        """Also refuses a process that never succeeds, or whose replicates are all the same."""
        sizes = self._sizes(thorough)
        seconds_spent.clear()
        with config_key("process"):
            fields = self.run.at_sizes(*sizes).learn_from_process()
        self.run = self.run.updated(**fields)
        check(self.run)

        def checksums(sizes: Sizes, chunk: Chunk) -> Arrays:
            self._draws.pop((sizes, chunk), None)
            return {"process": self._draw(sizes, chunk).checksums}

        seconds = _tried(self.run, checksums, sizes, _FEW, thorough)
        for count in (_FEW, MOST_TRIED, CHUNK) if thorough else ():
            draw = self._draw(sizes, Chunk(0, count))
            sound = draw.checksums[np.isfinite(draw.checksums)]
            if not _agree(sound, sound[:1]):
                break
            if not len(sound) and count == MOST_TRIED:
                error = draw.log.error.removeprefix(f"{PROCESS}: ")
                raise InputError(
                    f"process: it failed on each of its first {count} replicates: {error}"
                )
            if len(sound) > 1 and count == CHUNK:
                raise InputError(
                    "process: all its replicates are the same, so every standard error would be 0."
                    " The likely cause is a fixed seed in it, such as `np.random.seed(1)`. Draw"
                    " from the rng that it is given. If it draws a rare event, make that less rare"
                    " or n larger."
                )
        return Trial(process_seconds=seconds, fields=fields)

    def _method(self, run: Run, thorough: bool) -> Trial:
        """For a run with one method, which is the user's or has the user's measures."""
        (name,), mode, inapplicable = run.methods, run.modes[-1], None
        own = run.scenario.own_methods.get(name)

        def scores(sizes: Sizes, chunk: Chunk) -> Arrays:
            nonlocal inapplicable
            tried, draw = run.at_sizes(*sizes), self._draw(sizes, chunk)
            found = chain.score(tried, mode, draw, {})[name]
            arrays = chain.with_measures(tried, found, chunk).arrays
            seconds_spent.pop(PROCESS, None)
            if np.isfinite(arrays[run.success_key]).any():
                inapplicable = _inapplicable(tried, arrays)
            owners = {key: key.replace("measure.", "own_measures.", 1) for key in _numbers(arrays)}
            owners |= {k: f"own_methods.{name}" for k in owners if owners[k] not in run.own_calls}
            return {f"{owners[k]} {k}": arrays[k] for k in owners if owners[k] in run.own_calls}

        few = _FEW_IF_VECTORISED if own and own.vectorised else _FEW
        seconds = _tried(run, scores, self._sizes(thorough), few, thorough)
        takes = [key for key in _taken(own, run.METHOD_ARGUMENTS[1:], 1) if key != "rng"]
        for measure in run.scenario.own_measures.values():
            takes += [MEASURES_RNG] * ("rng" in _taken(measure, [*run.MEASURE_ARGUMENTS, "rng"], 2))
        return Trial(seconds=seconds, inapplicable=inapplicable, takes=takes)


def _taken(own: OwnCall | None, offered: Sequence[str], after: int) -> list[str]:
    if not (own and offered):
        return []
    asked = named_arguments(load_callable(own.call), [*offered, *own.options], after)
    return [key for key in asked or () if key not in own.options]


def _tried(run: Run, compute: Compute, sizes: Sizes, few: int, thorough: bool) -> float:
    """The seconds for a replicate at one size."""

    def timed(sizes: Sizes, chunk: Chunk) -> tuple[float, Arrays]:
        seconds_spent.clear()
        found = compute(sizes, chunk)
        return sum(seconds_spent.values()) / len(sizes), found

    def afresh() -> Arrays:
        start_afresh()
        forget_users_modules()
        if len(sizes) > 1:
            compute(sizes[-1:], Chunk(2, 1))
        return compute(sizes, chunk)

    seconds, _ = timed(sizes, Chunk(1, 1))
    if not thorough:  # A vectorised call takes about as long for a few replicates as for one.
        return seconds / (few if few == _FEW_IF_VECTORISED else 1)
    chunk = Chunk(0, 1 if seconds > SLOW_SECONDS else few)
    seconds, later = timed(sizes, chunk)
    first = afresh()
    for key in (key for key in first if key in later):
        own = run.own_calls[name := key.split()[0]]
        if not _agree(first[key], later[key], may_fail=bool(own.time_limit)):
            cause = _STATE if _agree(first[key], afresh().get(key, np.nan)) else _UNSEEDED
            raise InputError(
                f"{name}: {own.call} gives another answer to the same replicate, so the study could"
                f" not be repeated. {cause} Draw from the rng that it is given, and keep nothing"
                " between calls that changes a result."
            )
    return seconds / chunk.size


class Probe(NamedTuple):
    """One ``replicate`` of a ``block`` within a chunk, with the block's ``stored`` scores.

    If those are own measures that were computed afterwards, ``results`` has what they measured.
    """

    run: Run
    mode: str
    block: Block
    replicate: int
    stored: Scores
    results: Scores | None = None

    def agrees(self) -> bool:
        """A vectorised method's random numbers may depend on how many replicates it is given."""
        is_vectorised = any(own.vectorised for own in self.run.scenario.own_methods.values())
        alone = Block(self.replicate, self.replicate + 1)
        return self._agrees(alone) or (is_vectorised and self._agrees(self.block))

    def _agrees(self, block: Block) -> bool:
        rows = slice(block.start - self.block.start, block.stop - self.block.start)
        stored, (chunk,), (method,) = self.stored[rows].arrays, block.chunks, self.run.methods
        if self.results:
            now = chain.measure_stored(self.run, self.results[rows], block)
        else:
            draw = chain.simulate(self.run, chunk)
            now = chain.score(self.run, self.mode, draw, {})[method][chunk.unwanted :]
        may_fail = any(own.time_limit for own in self.run.own_calls.values())
        return all(
            _agree(now.arrays.get(key, np.nan), stored[key], may_fail=may_fail)
            for key in _numbers(stored)
        )


def first_that_agrees(versions: Sequence[Sequence[Probe]]) -> int | None:
    """The index of the first of these whose stored scores users' code still gives, if any."""
    return next((i for i, probes in enumerate(versions) if all(map(Probe.agrees, probes))), None)


def _numbers(arrays: Arrays) -> list[str]:
    return [key for key, values in arrays.items() if values.dtype.kind == "f"]


def _agree(first: Any, second: Any, *, may_fail: bool = False) -> bool:
    """To within rounding. With ``may_fail``, a failure on one side alone is no difference."""
    close = np.isclose(first, second, rtol=_ROUNDING, atol=0, equal_nan=True)
    close |= np.maximum(np.abs(first), np.abs(second)) < 1e-12  # Rounding about a true zero.
    return bool((close | (may_fail & (np.isnan(first) | np.isnan(second)))).all())


def _inapplicable(run: Run, arrays: Arrays) -> list[str]:
    found, estimands = [], np.array(run.estimands)
    for name in run.measure_labels:
        if (applies := arrays.get(f"measure.{name}.applies")) is None:
            found.append(name)
        else:
            lacking = sorted({*estimands} - {*estimands[applies.any(axis=0)]})
            found += [f"{name} for {estimand}" for estimand in lacking]
    return found
