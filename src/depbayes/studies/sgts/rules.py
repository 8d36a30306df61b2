"""What the spatial study's methods are handed, and how their rules are scored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from depbayes.arrays import Floats, Ints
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
from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import Field, estimate_field
from depbayes.spatial.network import Network
from depbayes.spatial.rules import Discriminant, discriminant
from depbayes.spatial.temporal import fit_autoregression
from depbayes.studies.sgts.processes import TestSeries

if TYPE_CHECKING:
    from depbayes.studies.sgts.run import Run


@dataclass(frozen=True)
class Sample:
    """A chunk's training samples M, ``(replicates, n, T)``, on the network that is assumed."""

    run: "Run"
    mode: str
    measurements: Floats
    chunk: Chunk
    network: Network

    def estimate(self) -> Field:
        """B̂, with Σ as the mode has it: true, by maximum likelihood, or as an AR(p) by REML."""
        if self.mode == "ar":
            free = estimate_field(self.network, self.measurements, self.network.freedom)
            fitted = fit_autoregression(free.temporal_cov, len(self.run.scenario.ar))
            return replace(free, temporal_cov=fitted.covariance(free.times))
        free = estimate_field(self.network, self.measurements)
        if self.mode == "known":
            return replace(free, temporal_cov=self.run.field.temporal_cov)
        return free

    def rule(self, field: Field) -> Discriminant:
        checks = self.run.checks
        return discriminant(checks.kriged(self.network), self.measurements, field, checks.prior)

    def assuming(self, correlation: Matern) -> "Sample":
        return replace(self, network=replace(self.network, correlation=correlation))


@dataclass(frozen=True)
class Training:
    """One replicate, as a method of your own receives it.

    Attributes
    ----------
    coordinates : (n, 2)
    labels : (n,)
        1 or 2.
    series : (n, T)
    correlation : Matern or None
        The scenario's R, in mode `known` or if the method lists it under `needs`.
    temporal_cov : (T, T) or None
        The true Σ, in mode `known` only.
    rng : numpy.random.Generator
        A generator of this replicate's own.
    """

    coordinates: Floats
    labels: Ints
    series: Floats
    correlation: Matern | None
    temporal_cov: Floats | None
    rng: np.random.Generator


# From a location (2,), series (m, T) and class probabilities (2,) to m labels, 1 or 2, or to
# probabilities (m, 2).
Classifier = Callable[[Floats, Floats, Floats], Any]


@dataclass(frozen=True)
class Linear:
    """A discriminant for each replicate and location. Its value is the first class's log odds."""

    rule: Discriminant

    def score(self, test: TestSeries, attempts: Attempts) -> Outcome:
        outcome = _from_log_odds(self.rule(test.series), test)
        return (
            replace(outcome, exact=test.actual_error(self.rule)) if test.actual_error else outcome
        )


@dataclass(frozen=True)
class LogOdds:
    """Any function from the test series to the first class's log odds."""

    log_odds: Callable[[Floats], Floats]

    def score(self, test: TestSeries, attempts: Attempts) -> Outcome:
        return _from_log_odds(self.log_odds(test.series), test)


@dataclass(frozen=True)
class OneByOne:
    """A user's method, fitted to one replicate at a time."""

    sample: Sample
    name: str
    method: Callable[[Training], Classifier]

    def score(self, test: TestSeries, attempts: Attempts) -> Outcome:
        run, found = self.sample.run, np.full((*test.series.shape[:3], 3), np.nan)
        for row, replicate in enumerate(self.sample.chunk.replicates):
            measurements = self.sample.measurements[row]
            if np.isnan(measurements).any():
                continue  # The process has failed.
            rng = run.stream(run.design, "method", self.name, replicate)
            result = attempts.run(
                replicate, rng, partial(self._one, measurements, test.series[row], rng)
            )
            if result is not None:
                found[row] = result
        labels, probabilities = found[..., 0], found[..., 1:]
        if np.isnan(probabilities).all():
            return _outcome(labels, None, test)
        return _outcome(labels, lambda point: probabilities[:, point], test)

    def _one(self, measurements: Floats, series: Floats, rng: np.random.Generator) -> Floats:
        """The label and both probabilities of each test series, ``(checks, 2m, 3)``."""
        run, known = self.sample.run, self.sample.mode == "known"
        network, checks = run.network, run.checks
        told = known or "correlation" in run.methods[self.name].needs
        # Copies, so that a method that works in place cannot spoil another's draws.
        classify = self.method(
            Training(
                network.coordinates.copy(),
                network.labels + 1,
                measurements.copy(),
                network.correlation if told else None,
                run.field.temporal_cov.copy() if known else None,
                rng,
            )
        )
        if not callable(classify):
            raise unexpected(
                "a method must return a function, classify(location, series, prior)", classify
            )
        # Shuffled, so that the order of the test series gives no class away.
        order = rng.permutation(series.shape[1])
        cases = zip(checks.coordinates.copy(), series[:, order], checks.prior.copy(), strict=True)
        answers = np.array([_answer(classify(*case), len(order)) for case in cases])
        return answers[:, np.argsort(order)]


def adapt(name: str, own: OwnMethod) -> Callable[[Sample], OneByOne]:
    """A user's function or scikit-learn classifier, as a method."""
    found = load_callable(own.call)
    if is_estimator(found):
        return lambda sample: OneByOne(
            sample,
            name,
            partial(_fit_estimator, found, own.options, bool(sample.run.measure_labels)),
        )
    return partial(OneByOne, name=name, method=partial(found, **own.options))


@dataclass(frozen=True)
class _Both:
    """An estimator's labels need not be its most probable classes, so both are kept."""

    labels: Any
    probabilities: Any


def _fit_estimator(
    model: Any, options: dict[str, Any], measured: bool, training: Training
) -> Classifier:
    """A scikit-learn classifier sees the series and then the coordinates, but no prior."""
    estimator = new_estimator(model, options, training.rng)
    estimator.fit(np.hstack([training.series, training.coordinates]), training.labels)

    def classify(location: Floats, series: Floats, prior: Floats) -> Any:
        features = np.hstack([series, np.tile(location, (len(series), 1))])
        if measured and hasattr(estimator, "predict_proba"):
            return _Both(estimator.predict(features), estimator.predict_proba(features))
        return estimator.predict(features)

    return classify


def _answer(returned: Any, count: int) -> Floats:
    """``(count, 3)``: each label, and both probabilities if there are any."""
    if isinstance(returned, _Both):
        return np.column_stack([returned.labels, returned.probabilities]).astype(float)
    expected = (
        f"classify must return {count} labels, 1 or 2, or probabilities of shape ({count}, 2) whose"
        " rows add up to 1"
    )
    if np.shape(returned) == (count, 2):
        probabilities = np.asarray(returned, dtype=float)
        if (probabilities < 0).any() or (np.abs(probabilities.sum(axis=1) - 1) > 1e-4).any():
            raise ValueError(expected)
        return np.column_stack([_labels(probabilities[:, 0] - probabilities[:, 1]), probabilities])
    labels = as_numbers(returned, count, expected)
    if not np.isin(labels[~np.isnan(labels)], (1, 2)).all():
        raise ValueError(expected)
    return np.column_stack([labels, np.full((count, 2), np.nan)])


def _labels(votes: Floats) -> Floats:
    """The first class wins a vote that is ≥ 0; NaN is a failure."""
    return np.where(np.isnan(votes), np.nan, 2 - (votes >= 0))


def _from_log_odds(log_odds: Floats, test: TestSeries) -> Outcome:
    return _outcome(
        _labels(log_odds), lambda point: expit(log_odds[:, point, :, None] * [1, -1]), test
    )


def _outcome(
    labels: Floats, probabilities: Callable[[int], Floats] | None, test: TestSeries
) -> Outcome:
    """The error on the test series, with each class weighted by its prior."""
    first, second = np.split(labels - 1, 2, axis=-1)
    error = test.prior[:, 0] * first.mean(axis=-1) + test.prior[:, 1] * (1 - second.mean(axis=-1))
    m, shape = first.shape[-1], labels[:, 0].shape

    def at(point: int) -> Arrays:
        arrays = {
            "y": np.broadcast_to(np.repeat([1, 2], m), shape),
            "predicted": np.nan_to_num(labels[:, point]).astype(int),
            "weights": np.broadcast_to(np.repeat(test.prior[point] / m, m), shape),
        }
        return arrays | {"probabilities": probabilities(point)} if probabilities else arrays

    return Outcome(error, error, at)
