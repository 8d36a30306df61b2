"""Reading a run's stored results, a few thousand replicates at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.blocks import Arrays
from depbayes.montecarlo.contracts import EXACT as EXACT
from depbayes.montecarlo.contracts import SAMPLED as SAMPLED
from depbayes.montecarlo.contracts import SUCCEEDED, Summary
from depbayes.montecarlo.delta import Linearised
from depbayes.montecarlo.moments import Moments
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.serial import SerialMoments
from depbayes.montecarlo.statements import Pair
from depbayes.montecarlo.sweeps import setting_label
from depbayes.montecarlo.verdicts import MOST_FAILURES

R = TypeVar("R", bound=Run)

DRAWS = "draws"
_ROWS = 10_000
# Two ways to compute one rule differ by rounding, which must not earn a verdict.
_ROUNDING = 1e-10


class Stored(NamedTuple):
    """A run's arrays in an `.npz` file. If several runs share it, their keys have a ``prefix``."""

    path: Path
    prefix: str = ""

    @contextmanager
    def opened(self) -> Iterator[Mapping[str, Any]]:
        """Each array is read when it is asked for."""
        with np.load(self.path) as file:
            yield _Arrays(file, self.prefix)

    def load(self) -> Arrays:
        with self.opened() as arrays:
            return dict(arrays)


@dataclass(frozen=True)
class _Arrays(Mapping[str, Any]):
    file: Mapping[str, Any]
    prefix: str

    def __getitem__(self, key: str) -> Any:
        return self.file[self.prefix + key]

    def __contains__(self, key: object) -> bool:
        return f"{self.prefix}{key}" in self.file

    def __iter__(self) -> Iterator[str]:
        return (key[len(self.prefix) :] for key in self.file if key.startswith(self.prefix))

    def __len__(self) -> int:
        return sum(1 for _ in self)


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


@dataclass(frozen=True)
class Results(Generic[R]):
    """A run, with its scores and formulas. A ``key`` is an array of a scores file."""

    run: R
    files: dict[tuple[str, str], list[Stored]]
    formulas: dict[str, Stored]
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

    def formula(self, name: str) -> Arrays:
        return self.formulas[name].load()

    def stream(
        self, method: str, mode: str, key: str = EXACT, paired_with: Sequence[Pair] = ()
    ) -> Iterator[Floats]:
        """``(replicates, points)`` in parts whose size does not depend on the blocks.

        A `Summary` gives pseudo-values, whose mean is its value on the successes that the method
        shares with those that it is ``paired_with``.
        """
        if summary := self._summary(key):
            linear = self._linear(summary, (method, mode), paired_with)
            return map(linear.pseudo_values, self._terms(summary, (method, mode)))
        return self._stored(method, mode, key)

    def applies(self, method: str, mode: str, key: str) -> Any:
        """At each point, whether the method has a loss or a measure, or ever gave an output."""
        if key.startswith("output."):
            return np.any([~np.isnan(x).all(axis=0) for x in self.stream(method, mode, key)], 0)
        found = self._marked(method, mode, key)
        if (summary := self._summary(key)) and found.any():
            first, *others = self.run.methods_in(mode)
            if summary.of_first:
                found &= self._marked(first, mode, key) & bool(others)
            linear = self._linear(summary, (method, mode))
            found &= np.isfinite(linear.value) | (linear.count < 2)  # A ratio to 0 is no failure.
        return found

    def _marked(self, method: str, mode: str, key: str) -> Any:
        found = np.full(len(self.run.points), not key.startswith("measure."))
        for stored in [] if found.all() else self.files[method, mode]:
            with stored.opened() as scores:
                marks = scores.get(f"{key}.points", scores.get(f"{key}.applies"))
                if marks is not None:
                    found |= marks[list(scores["methods"]).index(method)]
            if found.all():
                break
        if not (found.any() or self.run.LOSSES):
            # With no loss to show it, a method that never succeeded would vanish from the tables.
            found |= all(np.isnan(part).all() for part in self._stored(method, mode, SUCCEEDED))
        return found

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

    def _stored(self, method: str, mode: str, key: str) -> Iterator[Floats]:
        rest = np.empty((0, len(self.run.points)))
        for stored in self.files[method, mode]:
            with stored.opened() as scores:
                column = list(scores["methods"]).index(method)
                values = scores[key if key in scores else self.run.success_key][:, column]
                rest = np.vstack([rest, values if key in scores else np.nan * values])
            while len(rest) >= _ROWS:
                yield rest[:_ROWS]
                rest = rest[_ROWS:]
        if len(rest):
            yield rest

    def moments(self, blocks: Iterable[Floats]) -> Moments:
        """Of values for each replicate, in order, with the standard errors that suit the run."""
        return (SerialMoments if self.run.IS_SERIAL else Moments).gather(blocks)

    def saw_the_same_draws(self) -> bool:
        """Whether methods that were scored by different jobs had the same data, up to rounding."""
        one_for_each_job = {files[0].path: files for files in self.files.values()}
        first, *others = (
            np.hstack(list(map(_checksums, each))) for each in one_for_each_job.values()
        )
        rounding = 1e-7 * np.nanmax(np.abs(first), initial=0)
        return not any((np.abs(other - first) > rounding).any() for other in others)

    def common_key(self, methods: Sequence[str]) -> str:
        """The loss that these methods are scored alike on: exact only if it is for them all."""
        return EXACT if all(self.run.methods[name].has_exact_loss for name in methods) else SAMPLED

    def failure_counts(self, method: str, mode: str, key: str = EXACT) -> FailureCounts | None:
        """None if the measure does not apply to the method."""
        prefix = "" if key in (EXACT, SAMPLED) else f"{key}."
        if (method, mode, prefix) not in self._failure_counts:
            key = key if prefix else self.run.success_key
            self._failure_counts[method, mode, prefix] = self._count(method, mode, key, prefix)
        return self._failure_counts[method, mode, prefix]

    def _count(self, method: str, mode: str, key: str, prefix: str) -> FailureCounts | None:
        if not (applies := self.applies(method, mode, key)).any():
            return None
        warned, error, warning = 0, "", ""
        for stored in self.files[method, mode]:
            with stored.opened() as scores:
                column = list(scores["methods"]).index(method)
                if f"{prefix}applies" in scores and scores[f"{prefix}applies"][column]:
                    warned += int(scores[f"{prefix}warned"][:, column].sum())
                    error = error or str(scores[f"{prefix}errors"][column])
                    warning = warning or str(scores[f"{prefix}warnings"][column])
        parts = self.stream(method, mode, key)
        failed = np.hstack([np.isnan(part[:, applies]).any(axis=1) for part in parts])
        return FailureCounts(len(failed), int(failed.sum()), warned, error, warning)


def _checksums(stored: Stored) -> Floats:
    with stored.opened() as scores:
        return np.asarray(scores[DRAWS])


def weighted_sum(terms: Sequence[Floats]) -> Floats:
    """The sum of signed losses, which is 0 where they cancel to within rounding."""
    total = np.sum(terms, axis=0)
    return np.where(np.abs(total) <= _ROUNDING * np.abs(terms).max(axis=0), 0.0, total)
