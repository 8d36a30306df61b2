"""Reading a run's stored results, a few thousand replicates at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from depbayes.arrays import Floats
from depbayes.jobs.plan import Entry, Plan
from depbayes.montecarlo.blocks import Arrays
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.sweeps import setting_label
from depbayes.montecarlo.verdicts import MOST_FAILURES

R = TypeVar("R", bound=Run)

EXACT, SAMPLED = "exact", "sampled"
_ROWS = 10_000
# Two ways to compute one rule differ by rounding, which must not earn a verdict.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Trouble:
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
    files: dict[tuple[str, str], list[Path]]
    formulas: dict[str, Path]
    _troubles: dict[tuple[str, str, str], Trouble | None] = field(default_factory=dict)

    @staticmethod
    def of(plan: Plan, entry: Entry, totals: dict[str, int], folder: Path) -> "Results[Any]":
        run, total = entry.run.load(folder), totals.get(entry.scenario, 0)
        files = {
            (method, mode): [
                folder / entry.folders[method] / str(block) / f"{mode}-scores.npz"
                for block in plan.batches[entry.batches[method]].blocks(total)
            ]
            for mode in run.modes
            for method in run.methods_in(mode)
        }
        return Results(run, files, {name: folder / file for name, file in entry.formulas.items()})

    @property
    def identity(self) -> dict[str, str]:
        """The leading columns of its rows in a study's table."""
        design = {"design": self.run.design} if self.run.design else {}
        return {"scenario": self.run.name, "setting": setting_label(self.run.setting), **design}

    @property
    def keys(self) -> dict[str, str]:
        """The key of each loss and measure, by its name."""
        losses = dict(zip(self.run.LOSSES, (EXACT, SAMPLED), strict=True))
        return losses | {name: f"measure.{name}" for name in self.run.measure_labels}

    def formula(self, name: str) -> Arrays:
        with np.load(self.formulas[name]) as arrays:
            return dict(arrays)

    def stream(self, method: str, mode: str, key: str = EXACT) -> Iterator[Floats]:
        """``(replicates, points)`` in parts whose size does not depend on the blocks."""
        rest = np.empty((0, len(self.run.points)))
        for path in self.files[method, mode]:
            with np.load(path) as scores:
                column = list(scores["methods"]).index(method)
                values = scores[key if key in scores else EXACT][:, column]
                rest = np.vstack([rest, values if key in scores else np.nan * values])
            while len(rest) >= _ROWS:
                yield rest[:_ROWS]
                rest = rest[_ROWS:]
        if len(rest):
            yield rest

    def common_key(self, methods: Sequence[str]) -> str:
        """The loss that these methods are scored alike on: exact only if it is for them all."""
        return EXACT if all(self.run.methods[name].closed_form for name in methods) else SAMPLED

    def trouble(self, method: str, mode: str, key: str = EXACT) -> Trouble | None:
        """None if the measure does not apply to the method."""
        prefix = "" if key in (EXACT, SAMPLED) else f"{key}."
        if (method, mode, prefix) not in self._troubles:
            self._troubles[method, mode, prefix] = self._count(method, mode, key, prefix)
        return self._troubles[method, mode, prefix]

    def _count(self, method: str, mode: str, key: str, prefix: str) -> Trouble | None:
        applies, warned, error, warning = False, 0, "", ""
        for path in self.files[method, mode]:
            with np.load(path) as scores:
                column = list(scores["methods"]).index(method)
                if f"{prefix}applies" in scores and scores[f"{prefix}applies"][column]:
                    applies = True
                    warned += int(scores[f"{prefix}warned"][:, column].sum())
                    error = error or str(scores[f"{prefix}errors"][column])
                    warning = warning or str(scores[f"{prefix}warnings"][column])
        if not applies:
            return None
        failed = np.hstack([np.isnan(part).any(axis=1) for part in self.stream(method, mode, key)])
        return Trouble(len(failed), int(failed.sum()), warned, error, warning)


def load_results(plan: Plan, folder: Path = Path()) -> list[Results[Any]]:
    totals = plan.totals(folder)
    return [Results.of(plan, entry, totals, folder) for entry in plan.entries]


def weighted_sum(terms: Sequence[Floats]) -> Floats:
    """The sum of signed losses, which is 0 where they cancel to within rounding."""
    total = np.sum(terms, axis=0)
    return np.where(np.abs(total) <= _ROUNDING * np.abs(terms).max(axis=0), 0.0, total)
