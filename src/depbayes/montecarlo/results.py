"""A run's results, read a page of replicates at a time, from files or from memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.blocks import Arrays, Block
from depbayes.montecarlo.contracts import EXACT as EXACT
from depbayes.montecarlo.contracts import SAMPLED as SAMPLED
from depbayes.montecarlo.contracts import SUCCEEDED, Derived, Summary
from depbayes.montecarlo.delta import Linearised
from depbayes.montecarlo.moments import Moments, SerialMoments
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.scores import DRAWS, Scores
from depbayes.montecarlo.statements import Pair
from depbayes.montecarlo.sweeps import setting_label
from depbayes.montecarlo.verdicts import MOST_FAILURES

R = TypeVar("R", bound=Run)

_REMEMBERED_VALUES = 16_000_000  # of the scores that were last read
# Two ways to compute one rule differ by rounding, which must not earn a verdict.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class FailureCounts:
    """What went wrong for one method and measure, counted in replicates."""

    attempts: int
    failures: int
    warnings: int
    first_error: str
    first_warning: str

    @property
    def is_unreliable(self) -> bool:
        return self.failures > MOST_FAILURES * self.attempts


@dataclass(frozen=True, eq=False)
class Results(Generic[R]):
    """A run, with its scores and formulas. A ``key`` is that of an array of `Scores`.

    ``read`` gives the scores of a method and mode on one of the ``pages`` of replicates.
    ``settings`` has the results at each setting of its sweep, once they are `linked`.
    """

    run: R
    pages: Sequence[Block]
    read: Callable[[Pair, Block], Scores]
    formulas: Mapping[str, Callable[[], Arrays]] = field(default_factory=dict)
    settings: list["Results[R]"] = field(default_factory=list, repr=False)
    _applies: dict[tuple[str, str, str], Any] = field(default_factory=dict)
    _failure_counts: dict[tuple[str, str, str], FailureCounts | None] = field(default_factory=dict)
    _linearised: dict[tuple[Any, ...], Linearised] = field(default_factory=dict)

    @property
    def identity(self) -> dict[str, str]:
        """The leading columns of its rows in a study's table."""
        design = {"design": self.run.design} if self.run.design else {}
        return {"scenario": self.run.name, "setting": setting_label(self.run.setting), **design}

    @property
    def keys(self) -> dict[str, str]:
        """The key of each loss and measure, by its name."""
        return self.run.score_keys

    @property
    def pairs(self) -> list[Pair]:
        """Each method, with each mode that it runs in."""
        return [(name, mode) for mode in self.run.modes for name in self.run.methods_in(mode)]

    def formula(self, name: str) -> Arrays:
        return self.formulas[name]()

    def stream(
        self, method: str, mode: str, key: str = EXACT, paired_with: Sequence[Pair] = ()
    ) -> Iterator[Floats]:
        """``(replicates, points)`` for each page.

        A `Summary` gives pseudo-values, whose mean is its value on the successes that the method
        shares with those that it is ``paired_with``.
        """
        if isinstance(summary := self._summary(key), Derived):
            values = summary.function(self, (method, mode), paired_with)
            return iter(np.split(values, np.cumsum([*map(len, self.pages[:-1])], dtype=int)))
        if summary:
            linear = self._linear(summary, (method, mode), paired_with)
            return map(linear.pseudo_values, self._terms(summary, (method, mode)))
        return self._stored(method, mode, key)

    def whole(self, pair: Pair, key: str, paired_with: Sequence[Pair] = ()) -> Floats:
        """A stored array on all the replicates; NaN where one that it is ``paired_with`` is NaN."""
        arrays = [np.vstack([*self._stored(*each, key)]) for each in (pair, *paired_with)]
        return np.where(np.isnan(arrays).any(axis=0), np.nan, arrays[0])

    def applies(self, method: str, mode: str, key: str) -> Any:
        """At each point, whether the method has a loss or a measure, or ever gave an output."""
        if key.startswith("output."):
            return np.any([~np.isnan(x).all(axis=0) for x in self.stream(method, mode, key)], 0)
        found = self._marked(method, mode, key)
        if (summary := self._summary(key)) and found.any():
            first, *others = self.run.methods_in(mode)
            if summary.of_first:
                found &= self._marked(first, mode, key) & bool(others)
            if isinstance(summary, Derived):
                successes = np.isfinite(self.whole((method, mode), self.run.success_key)).sum(
                    axis=0
                )
                values = summary.function(self, (method, mode), ())
                return found & (np.isfinite(values).any(axis=0) | (successes == 0))
            linear = self._linear(summary, (method, mode))
            found &= np.isfinite(linear.value) | (linear.count < 2)  # A ratio to 0 is no failure.
        return found

    def _marked(self, method: str, mode: str, key: str) -> Any:
        """What applies to an estimand at one size applies to it at all."""
        if (method, mode, key) not in self._applies:
            estimands = np.array(self.run.estimands)
            name = key.removeprefix("measure.")
            found = np.full(len(estimands), name == key or self.run.applies_to_all(name))
            for page in () if found.all() else self._scores(method, mode):
                if (marks := page.arrays.get(f"{key}.applies")) is not None:
                    found |= np.isin(estimands, estimands[marks.any(axis=0)])
                if found.all():
                    break
            if not (found.any() or self.run.LOSSES):
                # With no loss to show it, a method that never succeeded would vanish from tables.
                found |= all(np.isnan(part).all() for part in self._stored(method, mode, SUCCEEDED))
            self._applies[method, mode, key] = found
        return self._applies[method, mode, key].copy()

    def _summary(self, key: str) -> Summary | None:
        return self.run.summary(key.removeprefix("measure."))

    def _terms(self, summary: Summary, pair: Pair) -> Iterator[Floats]:
        """``(replicates, terms, points)``."""
        first = self.run.methods_in(pair[1])[0], pair[1]
        streams = [self._stored(*pair, f"output.{name}") for name in summary.outputs]
        streams += [self._stored(*first, f"output.{name}") for name in summary.of_first]
        return (np.stack(parts, axis=1) for parts in zip(*streams, strict=True))

    def _linear(self, summary: Summary, pair: Pair, others: Sequence[Pair] = ()) -> Linearised:
        pairs = tuple(dict.fromkeys([pair, *others]))
        if (summary, pairs) not in self._linearised:
            shared = (
                np.where(np.isnan(blocks).any(axis=0), np.nan, blocks[0])
                for blocks in zip(*(self._terms(summary, each) for each in pairs), strict=True)
            )
            self._linearised[summary, pairs] = Linearised.of(summary.function, shared)
        return self._linearised[summary, pairs]

    def _scores(self, method: str, mode: str) -> Iterator[Scores]:
        for page in self.pages:
            known = _pages_read(self)
            if (method, mode, page) not in known:
                sizes = (x.size for each in known.values() for x in each.arrays.values())
                if sum(sizes) > _REMEMBERED_VALUES:
                    known.clear()
                known[method, mode, page] = self.read((method, mode), page)
            yield known[method, mode, page]

    def _stored(self, method: str, mode: str, key: str) -> Iterator[Floats]:
        for page in self._scores(method, mode):
            yield page.arrays[key] if key in page.arrays else np.full(page.shape, np.nan)

    def moments(self, blocks: Iterable[Floats]) -> Moments | SerialMoments:
        """Of values for each replicate, in order, with the standard errors that suit the run."""
        if self.run.IS_SERIAL:
            return SerialMoments(np.concatenate([*blocks]), self.run.scenario.horizon)
        return Moments.gather(blocks)

    def saw_the_same_draws(self) -> bool:
        """Whether methods that different jobs scored had the same data, but for tiny noise."""
        streams = (self._stored(*pair, DRAWS) for pair in self.pairs if self.run.scenario.process)
        for first, *others in zip(*streams, strict=True):
            size, spread = (
                np.nanmax(np.abs(x), initial=0) for x in (first, np.diff(first, axis=0))
            )
            if any((np.abs(other - first) > 1e-7 * size + 1e-4 * spread).any() for other in others):
                return False
        return True

    def common_key(self, methods: Sequence[str]) -> str:
        """The loss that these methods are scored alike on: exact only if it is for them all."""
        return EXACT if all(self.run.methods[name].has_exact_loss for name in methods) else SAMPLED

    def failure_counts(self, method: str, mode: str, key: str = EXACT) -> FailureCounts | None:
        """None if the measure does not apply to the method."""
        prefix = "" if key in (EXACT, SAMPLED) else f"{key}."
        if not self._failure_counts.get((method, mode, prefix)):  # It may apply once `linked`.
            key = key if prefix else self.run.success_key
            self._failure_counts[method, mode, prefix] = self._count(method, mode, key, prefix)
        return self._failure_counts[method, mode, prefix]

    def _count(self, method: str, mode: str, key: str, prefix: str) -> FailureCounts | None:
        if not (applies := self.applies(method, mode, key)).any():
            return None
        warned, messages = 0, dict[str, str]()
        for page in self._scores(method, mode):
            messages = page.messages | messages
            if f"{prefix}warned" in page.arrays:
                warned += int(page.arrays[f"{prefix}warned"].any(axis=1).sum())
        parts = self.stream(method, mode, key)
        failed = np.hstack([np.isnan(part[:, applies]).any(axis=1) for part in parts])
        # A message may be of a stored replicate that is no longer wanted.
        error = messages.get(f"{prefix}error", "") if failed.any() else ""
        warning = messages.get(f"{prefix}warning", "") if warned else ""
        return FailureCounts(len(failed), int(failed.sum()), warned, error, warning)


def linked(everything: Sequence[Results[Any]]) -> Sequence[Results[Any]]:
    """The same, each with its `Results.settings`, since power is adjusted by another setting."""
    sweeps: dict[tuple[str, str], list[Results[Any]]] = {}
    for results in everything:
        sweeps.setdefault((results.run.study, results.run.name), []).append(results)
    for results in everything:
        if len(sweep := sweeps[results.run.study, results.run.name]) > len(results.settings):
            results.settings[:] = sweep
    return everything


@lru_cache(maxsize=1)
def _pages_read(results: Results[Any]) -> dict[tuple[str, str, Block], Scores]:
    """Only of the run that was last read, since tables are made one run after another."""
    return {}


def weighted_sum(terms: Sequence[Floats]) -> Floats:
    """The sum of signed losses, which is 0 where they cancel to within rounding."""
    total = np.sum(terms, axis=0)
    return np.where(np.abs(total) <= _ROUNDING * np.abs(terms).max(axis=0), 0.0, total)
