"""What the regression study's methods are given, and how their rules are scored."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo import Arrays, Call, Chunk, Evaluation, FailureLog, OwnCode
from depbayes.montecarlo.estimators import chosen, last_step, new_estimator
from depbayes.montecarlo.loading import is_estimator
from depbayes.montecarlo.returned import as_numbers, unexpected
from depbayes.studies.regression.processes import TestRows
from depbayes.var.posterior import GaussianPrior
from depbayes.var.process import CrossProducts, regressors
from depbayes.var.rules import LinearRule, least_squares

if TYPE_CHECKING:  # The child imports this module, and would load pydantic for nothing.
    from depbayes.studies.regression.model import RegressionModel


@dataclass(frozen=True)
class Sample:
    """A chunk of replicates at every size. Batched arrays start with ``(replicates, sizes)``."""

    run: "RegressionModel"
    mode: str
    drawn: Arrays
    chunk: Chunk

    @cached_property
    def series(self) -> list[Floats]:
        return self.run.process.series(self.drawn)

    @cached_property
    def data(self) -> CrossProducts:
        return self.run.process.cross_products(self.drawn, self.run.order or 0)

    @cached_property
    def unlagged(self) -> CrossProducts:
        return self.data.without_lags()

    @cached_property
    def ols(self) -> tuple[Floats, Floats]:
        return least_squares(self.data)

    @property
    def noise_cov(self) -> Floats:
        """Σ, or its estimate (31), as the mode has it."""
        return self.run.noise_cov if self.mode == "known" else self.ols[1]

    @cached_property
    def test_regressors(self) -> Floats:
        """z of the test point: its lags count only if it continues the series."""
        order = self.run.order or 0
        if self.run.scenario.regime != "continuation":
            return np.asarray(np.eye(1 + order * self.run.dimension)[0])
        recent = (series[:, -order - 1 :] for series in self.series)
        return np.stack([regressors(rows, order)[:, -1] for rows in recent], axis=1)


@dataclass
class Training:
    """One replicate at one size, as a method of your own receives it.

    For a vectorised method, `series`, `x` and `y` have the replicates as a first axis.

    Attributes
    ----------
    series : (n, q)
        The training rows in time order, with y last; `x` and `y` are its columns.
    order : int or None
        The lag order that the scenario assumes, if it names one.
    regime : str
        Where the test point comes from: innovation, continuation or stationary.
    noise_cov : (q, q) or None
        The true Σ, in mode `known` only.
    prior : GaussianPrior or None
        The scenario's prior, if the method lists it under `needs`.
    horizon : int
        On real data, each row pairs y with the x of so many rows before, and the y to predict comes
        so many rows after the last.
    rng : numpy.random.Generator
        A generator of this replicate's own.
    """

    series: Floats
    order: int | None
    regime: str
    noise_cov: Floats | None
    prior: GaussianPrior | None
    _call: Call = field(repr=False)
    horizon: int = 0

    @property
    def rng(self) -> np.random.Generator:
        return self._call.rng

    @property
    def x(self) -> Floats:
        return self.series[..., :-1]

    @property
    def y(self) -> Floats:
        return self.series[..., -1]


# From x, (m, q − 1), to m predictions, or to their means and standard deviations.
Predictor = Callable[[Floats], Any]


@dataclass(frozen=True)
class Linear:
    """A linear rule for each replicate and size, with its predictive ``sd`` if it has one.

    ``failure`` says why a replicate's rule is NaN.
    """

    rule: LinearRule
    sd: Floats | None = None
    failure: str = ""

    @classmethod
    def constant(cls, sample: Sample, values: Floats, sd: Floats | None = None) -> "Linear":
        """The rule that ignores x."""
        return cls(LinearRule(values, np.zeros((*values.shape, sample.run.dimension - 1))), sd)

    def score(self, test: TestRows, log: FailureLog) -> Evaluation:
        def at(point: int) -> Arrays:
            x, y = test.at(point)
            rule = LinearRule(self.rule.intercept[:, point], self.rule.slopes[:, point])
            arrays = {"x": x, "y": y, "predicted": rule.predict(x)}
            if self.sd is None:
                return arrays
            return arrays | {"sd": np.broadcast_to(self.sd[:, point, None], y.shape)}

        sampled = self.rule.risk(test.sample())
        log.error = self.failure if np.isnan(sampled).any() else ""
        return Evaluation(self.rule.risk(test.law) if test.law else sampled, sampled, at)


@dataclass(frozen=True)
class PerReplicateRule:
    """A method that is called as a user's is, and need not be linear.

    With ``as_chunks_of_one``, each replicate's arrays get the first axis of a vectorised method.
    """

    name: str
    code: OwnCode
    sample: Sample
    as_chunks_of_one: bool = False

    def score(self, test: TestRows, log: FailureLog) -> Evaluation:
        """Where the test point's law is known, y is integrated out of the risk, given each x."""
        run = self.sample.run
        sampled, excess = np.empty((2, self.sample.chunk.size, len(run.points)))
        kept: list[Arrays] = []
        best = test.law.regression() if test.law else None
        for point in range(len(run.points)):
            x, y = test.at(point)
            predicted, sd = self._predict(point, x, log)
            sampled[:, point] = np.mean((predicted - y) ** 2, axis=1)
            if best:
                ideal = LinearRule(best.intercept[:, point], best.slopes[:, point]).predict(x)
                excess[:, point] = np.mean((predicted - ideal) ** 2, axis=1)
            if run.measure_labels:
                kept.append({"predicted": predicted} | ({} if np.isnan(sd).all() else {"sd": sd}))

        def at(point: int) -> Arrays:
            return dict(zip("xy", test.at(point), strict=True)) | kept[point]

        exact = best.risk(test.law) + excess if best and test.law else sampled
        return Evaluation(exact, sampled, at)

    def _predict(self, point: int, x: Floats, log: FailureLog) -> list[Floats]:
        """The means and the standard deviations, each ``(replicates, m)``."""
        run, series = self.sample.run, self.sample.series[point]
        known = run.noise_cov if self.sample.mode == "known" else None
        prior = run.prior if "prior" in run.methods[self.name].needs else None
        adapter = partial(
            _fit_and_predict, run.order, run.scenario.regime, run.scenario.horizon, known, prior
        )
        # NumPy copies a few columns far more quickly one by one than all at once.
        x = np.stack([*np.moveaxis(x, -1, 0)], axis=-1) if 0 < x.shape[-1] < 8 else x
        return self.code.call_each(
            partial(_as_a_chunk_of_one, adapter) if self.as_chunks_of_one else adapter,
            self.sample.chunk,
            run.seeds("method", self.name, after=(run.points[point],)),
            log,
            [x.shape[1:2], x.shape[1:2]],
            inputs=[series, x],
            # A process may have failed there.
            skipped=None if run.IS_SERIAL else np.isnan(series).any(axis=(1, 2)),
        )


def _fit_and_predict(
    order: int | None,
    regime: str,
    horizon: int,
    noise_cov: Floats | None,
    prior: GaussianPrior | None,
    call: Call,
    series: Floats,
    x: Floats,
) -> tuple[Floats, Floats | None]:
    # Copies, so that a method that works in place cannot spoil its next call.
    noise_cov = None if noise_cov is None else noise_cov.copy()
    prior = prior and GaussianPrior(prior.mean.copy(), prior.cov.copy())
    training = Training(series, order, regime, noise_cov, prior, call, horizon)
    predict = _fit_estimator(call, training) if is_estimator(call.function) else call(training)
    if not callable(predict):
        raise unexpected("a method must return a function, predict(x)", predict)
    return _mean_and_sd(predict(x), x.shape[:-1])


def _as_a_chunk_of_one(
    adapter: Callable[..., Any], call: Call, series: Floats, x: Floats
) -> list[Floats | None]:
    parts = adapter(call, series[None], x[None])
    return [None if part is None else np.ravel(part) for part in parts]


def _fit_estimator(call: Call, training: Training) -> Predictor:
    estimator = new_estimator(call.function, call.options, training.rng)
    estimator.fit(training.x, training.y)
    best = chosen(estimator)  # A pipeline passes `return_std` on, but a search does not.
    if "return_std" in signature(last_step(best).predict).parameters:
        return partial(_with_any_sd, best)
    return partial(estimator.predict)


def _with_any_sd(estimator: Any, x: Floats) -> Any:
    """DummyRegressor has no sd, and returns zeros for it."""
    mean, sd = estimator.predict(x, return_std=True)
    return (mean, sd) if np.any(sd) else mean


def _mean_and_sd(returned: Any, shape: tuple[int, ...]) -> tuple[Floats, Floats | None]:
    if type(returned) is np.ndarray and returned.shape == shape and returned.dtype.char == "d":
        return returned, None  # The usual case, for which writing a message would be slow.
    numbers = f"{shape[0]} numbers" if len(shape) == 1 else f"an array of shape {shape}"
    expected = f"predict(x) must return {numbers}, or a pair (mean, sd) of them"
    is_pair = isinstance(returned, tuple) and len(returned) == 2
    if not (is_pair and np.size(returned[0]) == np.prod(shape)):
        return as_numbers(returned, shape, expected), None
    mean, sd = returned
    # One sd may serve all the test points, in each replicate or in them all.
    shapes = {1: (), np.prod(shape[:-1]): (*shape[:-1], 1)}
    sd = as_numbers(sd, shapes.get(np.size(sd), shape), expected)
    if (sd <= 0).any():
        raise ValueError(f"predict(x) must return a positive sd, not {sd.min():g}")
    return as_numbers(mean, shape, expected), sd
