"""A run on real data: each row after the first training window is predicted once."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from depbayes.arrays import Floats
from depbayes.errors import InputError, quoted
from depbayes.montecarlo import Arrays, Chunk, FailureLog, OwnCode
from depbayes.montecarlo.config import Count
from depbayes.montecarlo.contracts import RELATIVE_MSE
from depbayes.montecarlo.statements import Statement
from depbayes.studies.regression.config import RegressionScenario
from depbayes.studies.regression.methods import METHODS, RegressionMethod
from depbayes.studies.regression.processes import TestRows
from depbayes.studies.regression.rules import Linear, PerReplicateRule, Sample
from depbayes.studies.regression.run import Run
from depbayes.var.process import CrossProducts
from depbayes.var.rules import Density, LinearRule

MOST_VALUES = 2_000_000  # in all the runs of a config, since the plan holds them

_ERRORS = (
    "The risk is the mean squared error on the predicted rows. Standard errors are sampling errors,"
    " which allow for serial dependence; only a longer series would reduce them. Verdicts are at"
    " the 5% level."
)
_COLLINEAR = "in its training rows a series is constant, or is a sum of others and their lags"


@dataclass(frozen=True)
class Windows:
    """A real series, ``(rows, q)``, as a process. Replicate 0 predicts the row ``first``.

    Without ``sizes``, a window has all the rows that are known.
    """

    values: Floats
    sizes: Sequence[int] | None
    first: int
    horizon: int

    @cached_property
    def pairs(self) -> Floats:
        """Each y, with the x of `horizon` rows before."""
        x, y = self.values[: len(self.values) - self.horizon, :-1], self.values[self.horizon :, -1]
        return np.column_stack([x, y])

    def simulate(self, chunk: Chunk, log: FailureLog) -> Arrays:
        # A trial of users' code may ask for more replicates than there are.
        index = self.first + np.array(chunk.replicates) % (len(self.values) - self.first)
        return {"index": index, "row": self.pairs[index - self.horizon]}

    def test_set(self, drawn: Arrays, chunk: Chunk) -> TestRows:
        row, q = drawn["row"][:, None], self.values.shape[1]
        return TestRows(lambda point: row, lambda: Density(row, np.zeros((q, q))), None)

    def series(self, drawn: Arrays, is_paired: bool = True) -> list[Floats]:
        """Each replicate's window at each size, ``(replicates, n, q)``; objects if they differ."""
        rows = self.pairs if is_paired else self.values
        stops = drawn["index"] + 1 - max(self.horizon, 1) - (len(self.values) - len(rows))
        if self.sizes is None and len(stops) > 1:
            return [np.fromiter((rows[:stop].copy() for stop in stops), object)]
        return [sliding_window_view(rows, n, 0).mT[stops - n] for n in self.sizes or stops]


@dataclass(frozen=True)
class WindowSample(Sample):
    """A real series was not zero before its window, so the window's first rows are only lags.

    With ``is_centred``, each series is measured from its last training value.
    """

    run: "DataRun"
    is_centred: bool = False
    is_paired: bool = True

    @cached_property
    def series(self) -> list[Floats]:
        windows = self.run.process.series(self.drawn, self.is_paired)
        return [each - each[:, -1:] for each in windows] if self.is_centred else windows

    @cached_property
    def unpaired(self) -> "WindowSample":
        return replace(self, is_paired=False) if self.run.scenario.horizon else self

    @cached_property
    def centred(self) -> "WindowSample":
        return replace(self, is_centred=True)

    @cached_property
    def data(self) -> CrossProducts:
        return self._cross_products(self.run.order or 0)

    @cached_property
    def unlagged(self) -> CrossProducts:
        return self._cross_products(0)

    def _cross_products(self, order: int) -> CrossProducts:
        sums = [CrossProducts.of(each, order, presample=order) for each in self.series]
        return CrossProducts.stacked(sums)


def _on_real_data(method: RegressionMethod) -> RegressionMethod:
    return replace(method, fit=partial(_fit, method), has_exact_loss=False)


def _fit(method: RegressionMethod, sample: WindowSample) -> Any:
    sample = sample.unpaired if method.uses_lags else sample
    if not method.fitted_in_batch:
        return method.fit(sample)
    if sample.run.process.sizes:
        return _fit_centred(method, sample)
    # Expanding windows differ in length, so each is a batch of its own.
    fits = [
        _fit_centred(method, replace(sample, drawn={"index": i[None]}))
        for i in sample.drawn["index"]
    ]
    intercept, slopes, sd = zip(
        *((x.rule.intercept, x.rule.slopes, x.sd) for x in fits), strict=True
    )
    rule = LinearRule(np.vstack(intercept), np.vstack(slopes))
    return Linear(rule, None if sd[0] is None else np.vstack(sd), _COLLINEAR)


def _fit_centred(method: RegressionMethod, sample: WindowSample) -> Linear:
    """Sums of high levels lose their digits, and only a Gaussian prior depends on the origin."""
    fit: Callable[[Sample], Any] = method.fit
    if "prior" in method.needs and sample.run.has_prior:
        return replace(fit(sample), failure=_COLLINEAR)  # type: ignore[no-any-return]
    found, origin = fit(sample.centred), sample.series[0][:, -1:]
    slopes = found.rule.slopes
    intercept = found.rule.intercept + origin[..., -1] - np.vecdot(slopes, origin[..., :-1])
    return Linear(LinearRule(intercept, slopes), found.sd, _COLLINEAR)


class DataScenario(RegressionScenario):
    replicates: Count = 1  # The data decide it, so it has no minimum.


class DataRun(Run):
    IS_SERIAL = True
    METHODS = {name: _on_real_data(method) for name, method in METHODS.items()}
    SIZE_KEYS = "sizes, columns, order"

    scenario: DataScenario
    values: str
    """The rows, as float64 in base 64. They are in the fingerprint, so an edit gives new scores."""
    first: int = 0
    """The first row that is predicted, at every size."""

    @classmethod
    def read(cls, common: dict[str, Any], home: Path) -> "DataRun":
        from depbayes.studies.regression.data_file import read_data  # It loads pandas.

        scenario = common["scenario"]
        # The first h rows have no x to pair with, and the h − 1 after a window are not yet known.
        first = scenario.sizes[-1] + max(2 * scenario.horizon - 1, 0)
        data = read_data(scenario, home, scenario.sizes[-1], first)
        times, methods = data.times[first:], quoted([*scenario.methods, *scenario.own_methods])
        predicted = (
            f"Each of the {len(times):,} rows from {times[0]} to {times[-1]} is predicted once."
        )
        added = [RELATIVE_MSE] * (RELATIVE_MSE not in {*scenario.measures, *scenario.own_measures})
        keys = {"replicates": len(times), "measures": [*added, *scenario.measures]}
        scenario = DataScenario(**dict(scenario, **keys))
        return cls(
            **common | {"scenario": scenario},
            columns=data.values.shape[1],
            values=b64encode(data.values.astype("<f8").tobytes()).decode(),
            first=first,
            notes=[
                *data.notes,
                predicted,
                _what_is_known(scenario),
                f"Methods: {methods}.",
                _ERRORS,
            ],
            files=data.files,
            replicate_times=times,
        )

    @cached_property
    def process(self) -> Windows:  # type: ignore[override]
        values = np.frombuffer(b64decode(self.values), "<f8").reshape(-1, self.dimension)
        sizes = self.points if self.scenario.window == "rolling" else None
        return Windows(values, sizes, self.first or self.points[-1], self.scenario.horizon)

    @property
    def longest(self) -> int:
        return self.points[-1] if self.process.sizes else len(self.process.values)

    def sample(self, mode: str, drawn: Arrays, chunk: Chunk) -> WindowSample:
        return WindowSample(self, mode, drawn, chunk)

    def own_rule(self, name: str, code: OwnCode, sample: Sample) -> PerReplicateRule:
        """In a chunk, one replicate's training rows hold the answers to the earlier ones."""
        if getattr(code.own, "vectorised", False):
            code = replace(code, own=code.own.model_copy(update={"vectorised": False}))
            return PerReplicateRule(name, code, sample, as_chunks_of_one=True)
        return PerReplicateRule(name, code, sample)

    @property
    def has_two_losses(self) -> bool:
        return False

    def oracle_inputs(self, method: str, mode: str) -> str:
        return ""

    def describe(self) -> dict[str, str]:
        process = f"{self.scenario.data}, with {self.dimension} series"
        ahead = self.scenario.horizon
        tested = f"y at horizon {ahead}" if ahead else "the next y, given its x"
        return super().describe() | {"Process": process, "Test points": tested}


def by_first_window(common: dict[str, Any]) -> list[dict[str, Any]]:
    """With expanding windows, each size predicts other rows, and so is a setting of its own.

    In a sweep of `window`, so is each size of the rolling one, which then predicts the same rows.
    """
    scenario, found = common["scenario"], []
    is_rolling = scenario.window == "rolling" and "window" not in common["setting"]
    if is_rolling or len(scenario.sizes) == 1:
        return [common]
    for n in scenario.sizes:
        others = set(scenario.sizes) - {n}
        compare = [text for text in scenario.compare if Statement.parse(text).size not in others]
        varied = scenario.model_copy(update={"sizes": [n], "compare": compare})
        found.append(common | {"scenario": varied, "setting": common["setting"] | {"sizes": [n]}})
    return found


def _what_is_known(scenario: RegressionScenario) -> str:
    rows = "the last n" if scenario.window == "rolling" else "all"
    if not scenario.horizon:
        return (
            f"Each prediction of y knew the x of its own row and the earlier rows, and was trained"
            f" on {rows} of those. So it is no forecast, unless x was lagged; `horizon: 1`"
            " makes it one."
        )
    return (
        f"Each prediction is a forecast: the y of row t knew only the rows up to"
        f" t − {scenario.horizon}, and was trained on {rows} of those."
    )


def check_total_size(runs: Sequence[Run]) -> None:
    total = sum(len(run.values) * 3 // 32 for run in runs if isinstance(run, DataRun))
    if total > MOST_VALUES:
        raise InputError(
            f"data: the scenarios and their settings hold {total:,} values, past the limit of"
            f" {MOST_VALUES:,}; use fewer columns or rows, or split them over several configs"
        )
