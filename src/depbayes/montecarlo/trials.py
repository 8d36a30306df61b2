"""Trying users' code on a few replicates before a study starts.

A trial measures how long the code takes, and learns what only a call can tell. A thorough one also
refuses code whose answer to a replicate depends on anything but that replicate. It compares two
runs of the same replicates: one that follows another replicate, and one after importing the code
again and starting it at another size. A slow function gets three calls.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from depbayes.errors import InputError
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import CHUNK, Arrays, Chunk
from depbayes.montecarlo.checks import check_signatures
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.own import MOST_TRIED, PROCESS, SLOW_SECONDS, sessions
from depbayes.montecarlo.probes import agree
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.sweeps import naming_the_key
from depbayes.options import Model, unknown

# Of one function's 100 calls, so many check stored results, and the trials have the rest.
CALLS_TO_CHECK = 30

_CALLS_BEFORE_THOROUGH, _CALLS_BEFORE_BRIEF = 35, 68
_FEW = 3
_RESULT_KEYS = ("estimate", "se", "df", "lower", "upper", "p_value")
_USUAL_MB = 300  # A child that has held more is ended, or all later code would seem to need that.
_STATE = (
    "The likely cause is state that one call leaves for the next, such as a generator made at the"
    " top of the module, a counter or a cache of results."
)
_UNSEEDED = (
    "The likely cause is a generator without a seed, such as `np.random.default_rng()`, or an input"
    " that changes, such as the clock."
)

Size = int | None  # None for all the points of a run that is not split by size
# From a size and a chunk to arrays, whose keys start with the config key of some own code.
Compute = Callable[[Size, Chunk], Arrays]


class Trial(Model):
    """What a trial showed of one method and its process. Times are for a replicate at one size."""

    process_seconds: float = 0.0
    process_megabytes: int = 0
    fields: dict[str, Any] = {}
    """Of the run, as `Run.learn_from_process` gives them."""
    seconds: float = 0.0
    megabytes: int = 0
    inapplicable: list[str] | None = None
    """The measures that do not apply, at all or as in `bias for ESTIMAND`; None if not known."""
    takes: list[str] = []
    """The keys of the scenario that the method depends on, and perhaps `chain.MEASURES_RNG`."""
    errors: dict[str, str] = {}
    """By the config key of each function that was called: its first error, or "" if it ever ran."""
    written: list[str] = []
    """The files that changed during the trial, and so are no inputs."""


class _NeverRan(InputError):
    """A process failed at one setting. That is counted if it runs at another."""


def try_runs(
    runs: Sequence[Run], check: Callable[[Run], None], known: Mapping[str, Trial] = {}
) -> list[dict[str, Trial]]:
    """For each run of one study, by method. ``check`` is the study's.

    Each scenario's first and last runs are tried thoroughly, and the others with one call, for as
    long as a function has calls left. Then they are taken to be like those that were tried.
    ``known`` has an earlier trial of some scenarios, by their names.
    """
    ends = {*{x.name: id(x) for x in runs}.values(), *{x.name: id(x) for x in runs[::-1]}.values()}
    found, history, known = {}, _History(), dict(known)
    order = sorted(runs, key=lambda run: id(run) not in ends)
    for position, run in enumerate(order):
        with naming_the_key(run):
            try:
                found[id(run)] = dict(_RunTrial(run, id(run) in ends, history).methods(check))
                known[run.name] = found[id(run)][min(run.methods)]
            except _NeverRan as error:
                if run.name in known:
                    blank = Trial(fields=known[run.name].fields, takes=_any_setting(run))
                    found[id(run)] = dict.fromkeys(run.methods, blank)
                elif position < len(runs):
                    order.append(run)
                else:
                    cause = failure(run.scenario.process, str(error))
                    raise InputError(
                        f"process: it failed on every call of the trial: {cause}"
                    ) from None
    return [found[id(run)] for run in runs]


def check_errors(runs: Sequence[Run], trials: Sequence[Mapping[str, Trial]]) -> None:
    """Refuse a method or a measure that has failed on every call, in all its scenarios."""
    errors = [
        (run, key, (run.study, key, run.own_calls[key].call), error)
        for run, by_method in zip(runs, trials, strict=True)
        for trial in by_method.values()
        for key, error in trial.errors.items()
        if key in run.own_calls
    ]
    sound = {function for *_, function, error in errors if not error}
    for run, key, _, error in (each for each in errors if each[2] not in sound):
        with naming_the_key(run):
            raise InputError(f"{key}: it failed on every call of the trial: {error}")


def check_keys(run: Run, method: str) -> None:
    """Refuse a key that the method was seen to return, and that nothing was seen to read."""
    noted, own = sessions[-1].noted, run.scenario.own_methods.get(method)
    returned = {key for kind, key in noted if kind == "returned" and ("read", key) not in noted}
    if own and (unread := sorted(returned - {*own.keep})):
        known = [*filter(None, dict.fromkeys(run.estimands)), *_RESULT_KEYS]
        guess = unknown("key", unread[0], known).partition("; ")[2]
        raise InputError(
            f"own_methods.{method}: nothing reads its {', '.join(map(repr, unread))}. The known"
            f" keys are {', '.join(known)}{'; ' + guess if '?' in guess else '.'} To store others,"
            f" add `keep: [{', '.join(unread)}]` to the method."
        )


def failure(own: OwnCall, error: str) -> str:
    """With the line that raised it, or else that of the function."""
    session = sessions[-1]
    return f"{session.places.get(own.call) or session.describe(own.call).place}: {error}"


def _any_setting(run: Run) -> list[str]:
    """What code that was not tried might depend on."""
    keys = [key for key in run.METHOD_ARGUMENTS[1:] if key != "rng"]
    return keys + [chain.MEASURES_RNG] * bool(run.scenario.own_measures)


@dataclass
class _History:
    """Earlier trials by scenario and function, and those of the functions that are slow."""

    trials: dict[tuple[str, ...], list[Trial]] = field(default_factory=dict)
    slow: dict[str, Trial] = field(default_factory=dict)


@dataclass
class _RunTrial:
    """``calls_of_process`` counts those that were made before this run's trial."""

    run: Run
    is_an_end: bool
    history: _History
    calls_of_process: int = 0
    _draws: dict[tuple[Size, Chunk], chain.Draw] = field(default_factory=dict)

    def methods(self, check: Callable[[Run], None]) -> Iterator[tuple[str, Trial]]:
        own_methods, process = self.run.scenario.own_methods, Trial()
        here = [x for x in self.run.methods if not (x in own_methods and own_methods[x].resources)]
        check_signatures(self.run.with_methods(*here))
        if own := self.run.scenario.process:
            self.calls_of_process = sessions[-1].calls[own.call]
            process = self._once([own.call], partial(self._process, check))
        self.run = self.run.updated(**process.fields)
        check(self.run)
        for name in self.run.methods:
            part, trial = self.run.with_methods(name), Trial()
            names = [own.call for key, own in part.own_calls.items() if key != "process"] + [name]
            if name not in here:
                own = own_methods[name]
                seconds = own.resources.get("seconds", 1) / (CHUNK if own.vectorised else 1)
                trial = Trial(seconds=seconds, megabytes=_USUAL_MB, takes=_any_setting(part))
            elif names[0] in self.history.slow and (part.name, *names) not in self.history.trials:
                slow = self.history.slow[names[0]]
                trial = Trial(
                    seconds=slow.seconds, megabytes=slow.megabytes, takes=_any_setting(part)
                )
            elif len(names) > 1:
                trial = self._once(names, partial(self._method, part))
            yield name, process.model_copy(update=trial.model_dump(exclude_unset=True))

    def _once(self, names: list[str], tried: Callable[[bool], Trial]) -> Trial:
        """A new trial of the functions among ``names``; or the slowest of the earlier ones."""
        session = sessions[-1]
        earlier = self.history.trials.setdefault((self.run.name, *names), [])
        spent = max(self.calls_of_process, *(session.calls[name] for name in names))
        alike = {repr((each.fields | {"examples": []}, each.inapplicable)) for each in earlier}
        is_slow = self._has_slow_process or names[0] in self.history.slow
        if earlier and (is_slow or (len(alike) == 1 and spent > _CALLS_BEFORE_BRIEF)):
            return max(earlier, key=lambda each: each.seconds + each.process_seconds)
        session.noted.clear()
        is_thorough = self.is_an_end and spent <= _CALLS_BEFORE_THOROUGH
        earlier.append(trial := tried(is_thorough and names[0] not in self.history.slow))
        if trial.seconds + trial.process_seconds > SLOW_SECONDS:
            self.history.slow[names[0]] = trial
        if session.megabytes > _USUAL_MB:
            session.end_child()
        return trial

    @property
    def _has_slow_process(self) -> bool:
        return getattr(self.run.scenario.process, "call", "") in self.history.slow

    @property
    def _sizes(self) -> list[Size]:
        """The smallest, the middle and the largest."""
        sizes = sorted({*self.run.points})
        return [sizes[0], sizes[len(sizes) // 2], sizes[-1]] if self.run.SPLITS_BY_SIZE else [None]

    def _chunk(self, size: int | None, number: int = 0) -> Chunk:
        """Vectorised code gets a number of replicates that is no size, so a wrong axis shows."""
        taken = {*self.run.points, getattr(self.run.scenario, "test_points", 0)}
        other = next(n for n in count(7, 2) if n not in taken)
        return Chunk(number, size or other, drawn=other)

    def _draw(self, size: Size, chunk: Chunk) -> chain.Draw:
        """The methods share the process's calls."""
        if (size, chunk) not in self._draws:
            self._draws[size, chunk] = chain.simulate(self.run.at_sizes(size), chunk)
        return self._draws[size, chunk]

    def _process(self, check: Callable[[Run], None], thorough: bool) -> Trial:
        """Also refuses a process that never succeeds, or whose replicates are all the same."""
        own, session, sizes = self.run.scenario.process, sessions[-1], self._sizes

        def learn(*sizes: Size) -> dict[str, Any]:
            try:
                return self.run.at_sizes(*sizes).learn_from_process()
            except InputError as error:
                if not str(error).startswith("it failed"):
                    raise InputError(f"process: {error}") from None
                if len({*sizes}) < len({*self._sizes}):
                    return learn(*self._sizes)
                raise _NeverRan(str(error).partition(": ")[2]) from None

        def checksums(size: Size, chunk: Chunk) -> Arrays:
            self._draws.pop((size, chunk), None)
            return {"process": self._draw(size, chunk).checksums[:, None]}

        before = session.seconds[own.call]
        fields = learn(sizes[-1])
        seconds = session.seconds[own.call] - before
        if thorough and seconds < SLOW_SECONDS and sizes[0] != sizes[-1]:
            fields = learn(sizes[0], sizes[-1])
        self.run = self.run.updated(**fields)
        check(self.run)
        if thorough or seconds > SLOW_SECONDS:
            seconds, _ = self._repeated([own], checksums, thorough, (seconds, {}))
        else:
            seconds /= CHUNK if own.vectorised else 1
        for size in (_FEW, MOST_TRIED, CHUNK) if thorough and seconds < SLOW_SECONDS else ():
            draws = [self._draw(n, self._chunk(size)) for n in {sizes[0], sizes[-1]}]
            sound = [each.checksums[np.isfinite(each.checksums)] for each in draws]
            if not all(np.allclose(each, each[:1], rtol=1e-6, atol=0) for each in sound):
                break
            if size == MOST_TRIED and not any(map(len, sound)):
                raise _NeverRan(draws[0].log.error.removeprefix(f"{PROCESS}: "))
            if size == CHUNK and max(map(len, sound)) > 1:
                raise InputError(
                    "process: all its replicates are the same, so every standard error would be 0."
                    " The likely cause is a fixed seed in it, such as `np.random.seed(1)`. Draw"
                    " from the rng that it is given. If it draws a rare event, make that less rare"
                    " or n larger."
                )
        return Trial(process_seconds=seconds, process_megabytes=session.megabytes, fields=fields)

    def _method(self, run: Run, thorough: bool) -> Trial:
        """For a run with one method, which is the user's or has the user's measures."""
        (name,), session, modes = run.methods, sessions[-1], run.modes
        keys = {"": f"own_methods.{name}"} if run.scenario.own_methods else {}
        keys |= {f"measure.{each}": f"own_measures.{each}" for each in run.scenario.own_measures}
        lacking, errors = list[set[str]](), dict[str, str]()

        def scores(size: Size, chunk: Chunk) -> Arrays:
            tried, draw = run.at_sizes(size), self._draw(size, chunk)
            found = chain.with_measures(tried, chain.score(tried, modes[-1], draw, {})[name], chunk)
            if succeeded := np.isfinite(found.arrays[run.success_key]).any():
                lacking.append(_inapplicable(tried, found.arrays))
            for array, key in keys.items() if np.isfinite(draw.checksums).any() else ():
                if array and not (succeeded and array in found.arrays):
                    continue
                has_run = np.isfinite(found.arrays[array or run.success_key]).any()
                error = found.messages.get(f"{array}.error".lstrip("."), "")
                errors[key] = "" if has_run else errors.get(key, failure(run.own_calls[key], error))
            owners = {key: keys.get(key) or keys.get("") for key in found.numbers}
            return {f"{owner} {key}": found.arrays[key] for key, owner in owners.items() if owner}

        calls = [run.own_calls[key] for key in keys.values()]
        seconds, is_slow = self._repeated(calls, scores, thorough)
        if thorough and any(errors.values()) and not is_slow:  # It may fail only at times.
            modes = modes[::-1]
            for size in dict.fromkeys(self._sizes):
                scores(size, self._chunk(None, 2))
        check_keys(run, name)
        return Trial(
            seconds=seconds,
            megabytes=session.megabytes,
            inapplicable=sorted(set.intersection(*lacking)) if lacking else None,
            takes=sorted(key for kind, key in session.noted if kind == "takes"),
            errors=errors,
        )

    def _repeated(
        self,
        calls: Sequence[OwnCall],
        compute: Compute,
        thorough: bool,
        first: tuple[float, Arrays] | None = None,
    ) -> tuple[float, bool]:
        """The seconds for a replicate at one size, and whether that is too slow for many calls.

        ``first`` is the time and the result of a call that was made already.
        """
        session, is_vectorised = sessions[-1], getattr(calls[0], "vectorised", False)
        sizes, chunk = self._sizes[-1:], self._chunk(None if is_vectorised else 1)

        def timed(chunk: Chunk) -> tuple[float, Arrays]:
            before = sum(session.seconds[own.call] for own in calls)
            found = [compute(size, chunk) for size in sizes]
            seconds = sum(session.seconds[own.call] for own in calls) - before
            shared = (key for key in found[0] if all(key in each for each in found))
            return seconds / len(sizes), {key: np.hstack([x[key] for x in found]) for key in shared}

        if self._has_slow_process:
            chunk = self._chunk(1)
        seconds, other = first or timed(
            chunk if self._has_slow_process else replace(chunk, number=1)
        )
        later = other
        if seconds > SLOW_SECONDS:  # Perhaps it only had to compile.
            seconds, later = timed(chunk)
        is_slow = seconds > SLOW_SECONDS or self._has_slow_process
        if thorough and not is_slow:
            sizes = [*dict.fromkeys([self._sizes[0], self._sizes[-1]])]
            chunk, other = chunk if is_vectorised else self._chunk(_FEW), {}
            seconds, later = timed(chunk)
        if thorough:
            session.import_again()
            if key := _differing(again := timed(chunk)[1], later, other, self.run):
                session.import_again()
                is_state = not is_slow and not _differing(again, timed(chunk)[1], other, self.run)
                raise InputError(
                    f"{key}: {self.run.own_calls[key].call} gives another answer to the same"
                    f" replicate, so the study could not be repeated."
                    f" {_STATE if is_state else _UNSEEDED}"
                    " Draw from the rng that it is given, and keep nothing between calls that"
                    " changes a result."
                )
        if (
            thorough
            and is_vectorised
            and not (first or is_slow or ("draws", calls[0].call) in session.noted)
        ):
            fewer = {key: values[:_FEW] for key, values in later.items()}
            if key := _differing(timed(self._chunk(_FEW))[1], fewer, {}, self.run, may_fail=True):
                raise InputError(
                    f"{key}: its answer to a replicate depends on the others in the call. The"
                    " replicates are the first axis; is an `axis=` wrong or missing, or is `len(x)`"
                    " taken for n?"
                )
        return seconds / chunk.size, is_slow


def _differing(
    first: Arrays, second: Arrays, other: Arrays, run: Run, *, may_fail: bool = False
) -> str:
    """The config key of the code whose answers differ, if any. ``other`` has further replicates."""
    for key in (key for key in first if key in second):
        own = run.own_calls[name := key.split()[0]]
        spread = np.vstack([second[key], *([other[key]] if key in other else [])])
        if not agree(first[key], second[key], spread, may_fail=may_fail or bool(own.time_limit)):
            return name
    return ""


def _inapplicable(run: Run, arrays: Arrays) -> set[str]:
    found, estimands = set[str](), np.array(run.estimands)
    for name in run.measure_labels:
        applies = arrays.get(f"measure.{name}.applies", np.zeros((1, len(estimands)), bool))
        lacking = {*estimands} - {*estimands[applies.any(axis=0)]}
        found |= {f"{name} for {each}" for each in lacking if each}
        found |= set() if applies.any() else {name}
    return found
