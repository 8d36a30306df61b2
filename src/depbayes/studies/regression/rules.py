"""What the regression study's methods are handed, and how their rules are scored."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.blocks import Arrays, Chunk
from depbayes.montecarlo.config import OwnMethod
from depbayes.montecarlo.contracts import Outcome
from depbayes.montecarlo.own import (
    Attempts,
    as_numbers,
    is_estimator,
    load_callable,
    new_estimator,
    unexpected,
)
from depbayes.studies.regression.processes import TestRows
from depbayes.var.posterior import GaussianPrior
from depbayes.var.process import CrossProducts, regressors
from depbayes.var.rules import LinearRule, least_squares

if TYPE_CHECKING:
    from depbayes.studies.regression.run import Run


@dataclass(frozen=True)
class Sample:
    """A chunk of replicates at every size. Batched arrays start with ``(replicates, sizes)``."""

    run: "Run"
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


@dataclass(frozen=True)
class Training:
    """One replicate at one size, as a method of your own receives it.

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
    rng : numpy.random.Generator
        A generator of this replicate's own.
    """

    series: Floats
    order: int | None
    regime: str
    noise_cov: Floats | None
    prior: GaussianPrior | None
    rng: np.random.Generator

    @property
    def x(self) -> Floats:
        return self.series[:, :-1]

    @property
    def y(self) -> Floats:
        return self.series[:, -1]


# From x, (m, q − 1), to m predictions, or to their means and standard deviations.
Predictor = Callable[[Floats], Any]


@dataclass(frozen=True)
class Linear:
    """A linear rule for each replicate and size, with its predictive ``sd`` if it has one."""

    rule: LinearRule
    sd: Floats | None = None

    def score(self, test: TestRows, attempts: Attempts) -> Outcome:
        def at(point: int) -> Arrays:
            x, y = test.at(point)
            rule = LinearRule(self.rule.intercept[:, point], self.rule.slopes[:, point])
            arrays = {"x": x, "y": y, "predicted": rule.predict(x)}
            if self.sd is None:
                return arrays
            return arrays | {"sd": np.broadcast_to(self.sd[:, point, None], y.shape)}

        return Outcome(self.rule.risk(test.law or test.sample), self.rule.risk(test.sample), at)


@dataclass(frozen=True)
class OneByOne:
    """A method that is fitted to one replicate at a time and need not be linear."""

    sample: Sample
    name: str
    method: Callable[[Training], Predictor]

    def score(self, test: TestRows, attempts: Attempts) -> Outcome:
        """Where the test point's law is known, y is integrated out of the risk, given each x."""
        shape = test.centre.shape[:2]
        sampled, excess = np.empty((2, *shape))
        kept: list[Arrays] = []
        best = test.law.regression() if test.law else None
        for point in range(shape[1]):
            x, y = test.at(point)
            predicted, sd = self._predict(point, x, attempts)
            sampled[:, point] = np.mean((predicted - y) ** 2, axis=1)
            if best:
                ideal = LinearRule(best.intercept[:, point], best.slopes[:, point]).predict(x)
                excess[:, point] = np.mean((predicted - ideal) ** 2, axis=1)
            if self.sample.run.measure_labels:
                kept.append({"predicted": predicted} | ({} if np.isnan(sd).all() else {"sd": sd}))

        def at(point: int) -> Arrays:
            return dict(zip("xy", test.at(point), strict=True)) | kept[point]

        return Outcome(best.risk(test.law) + excess if best and test.law else sampled, sampled, at)

    def _predict(self, point: int, x: Floats, attempts: Attempts) -> Floats:
        """The means and standard deviations, ``(2, replicates, m)``."""
        run, found = self.sample.run, np.full((2, *x.shape[:2]), np.nan)
        for row, replicate in enumerate(self.sample.chunk.replicates):
            series = self.sample.series[point][row]
            if np.isnan(series).any():
                continue  # The process has failed.
            rng = run.stream("method", self.name, replicate, len(series))
            result = attempts.run(replicate, rng, partial(self._one, series, x[row], rng))
            if result is not None:
                found[:, row] = result
        return found

    def _one(self, series: Floats, x: Floats, rng: np.random.Generator) -> Floats:
        # Copies, so that a method that works in place cannot spoil another's draws.
        run, prior = self.sample.run, None
        known = run.noise_cov.copy() if self.sample.mode == "known" else None
        if "prior" in run.methods[self.name].needs:
            prior = GaussianPrior(run.prior.mean.copy(), run.prior.cov.copy())
        predict = self.method(
            Training(series.copy(), run.order, run.scenario.regime, known, prior, rng)
        )
        if not callable(predict):
            raise unexpected("a method must return a function, predict(x)", predict)
        return _mean_and_sd(predict(x.copy()), len(x))


def adapt(name: str, own: OwnMethod) -> Callable[[Sample], OneByOne]:
    """A user's function or scikit-learn regressor, as a method."""
    found = load_callable(own.call)
    if is_estimator(found):
        return partial(OneByOne, name=name, method=partial(_fit_estimator, found, own.options))
    return partial(OneByOne, name=name, method=partial(found, **own.options))


def _fit_estimator(model: Any, options: dict[str, Any], training: Training) -> Predictor:
    estimator = new_estimator(model, options, training.rng)
    estimator.fit(training.x, training.y)
    gives_sd = "return_std" in signature(estimator.predict).parameters
    return partial(estimator.predict, return_std=True) if gives_sd else partial(estimator.predict)


def _mean_and_sd(returned: Any, m: int) -> Floats:
    expected = f"predict(x) must return {m} numbers, or a pair (mean, sd) of them"
    if not (isinstance(returned, tuple) and len(returned) == 2 and np.size(returned[0]) == m):
        return np.array([as_numbers(returned, m, expected), np.full(m, np.nan)])
    mean = as_numbers(returned[0], m, expected)
    sd = as_numbers(returned[1], 1 if np.size(returned[1]) == 1 else m, expected)
    if (sd <= 0).any():
        raise ValueError(f"predict(x) must return a positive sd, not {sd.min():g}")
    return np.array(np.broadcast_arrays(mean, sd))
