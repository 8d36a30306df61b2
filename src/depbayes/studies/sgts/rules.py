"""What the spatial study's methods are given, and how their rules are scored."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import expit

from depbayes.arrays import Floats, Ints
from depbayes.montecarlo import Arrays, Call, Chunk, Evaluation, FailureLog, OwnCode
from depbayes.montecarlo.estimators import chosen, last_step, new_estimator
from depbayes.montecarlo.loading import is_estimator
from depbayes.montecarlo.returned import as_numbers, unexpected
from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import Field, estimate_field
from depbayes.spatial.network import Network
from depbayes.spatial.rules import Discriminant, discriminant
from depbayes.spatial.temporal import fit_autoregression
from depbayes.studies.sgts.model import SgtsModel
from depbayes.studies.sgts.processes import Targets, TestSeries


@dataclass(frozen=True)
class Sample:
    """A chunk's training samples M, ``(replicates, n, T)``, on the network that is assumed."""

    run: SgtsModel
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

    For a vectorised method, `series` has the replicates as a first axis.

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
    _call: Call = field(repr=False)

    @property
    def rng(self) -> np.random.Generator:
        return self._call.rng


# From a location (2,), series (m, T) and class probabilities (2,) to m labels, 1 or 2, or to
# probabilities (m, 2).
Classifier = Callable[[Floats, Floats, Floats], Any]


@dataclass(frozen=True)
class Linear:
    """A discriminant for each replicate and location. Its value is the first class's log odds."""

    rule: Discriminant

    def score(self, test: TestSeries, log: FailureLog) -> Evaluation:
        found = _from_log_odds(self.rule(test.series), test)
        return replace(found, exact=test.actual_error(self.rule)) if test.actual_error else found


@dataclass(frozen=True)
class LogOdds:
    """Any function from the test series to the first class's log odds."""

    log_odds: Callable[[Floats], Floats]

    def score(self, test: TestSeries, log: FailureLog) -> Evaluation:
        return _from_log_odds(self.log_odds(test.series), test)


@dataclass(frozen=True)
class PerReplicateRule:
    """A user's method."""

    name: str
    code: OwnCode
    sample: Sample

    def score(self, test: TestSeries, log: FailureLog) -> Evaluation:
        run, known = self.sample.run, self.sample.mode == "known"
        network, measurements = run.network, self.sample.measurements
        told = known or "correlation" in run.methods[self.name].needs
        truth = network.correlation if told else None, run.field.temporal_cov if known else None
        shape = test.series.shape[1:3]
        labels, probabilities = self.code.call_each(
            partial(_fit_and_classify, network.coordinates, network.labels, *truth, run.checks),
            self.sample.chunk,
            run.seeds(run.design, "method", self.name),
            log,
            [shape, (*shape, 2)],
            inputs=[measurements, test.series],
            skipped=np.isnan(measurements).any(axis=(1, 2)),  # The process has failed there.
        )
        if np.isnan(probabilities).all():
            return _evaluation(labels, None, test)
        return _evaluation(labels, lambda point: probabilities[:, point], test)


def _fit_and_classify(
    coordinates: Floats,
    labels: Ints,
    correlation: Matern | None,
    temporal_cov: Floats | None,
    checks: Targets,
    call: Call,
    measurements: Floats,
    series: Floats,
) -> tuple[Floats, Floats | None]:
    """The label of each test series, ``(..., checks, 2m)``, and any two probabilities."""
    # Copies, so that a method that works in place cannot spoil its next call.
    known = None if temporal_cov is None else temporal_cov.copy()
    training = Training(coordinates.copy(), labels + 1, measurements, correlation, known, call)
    classify = _fit_estimator(call, training) if is_estimator(call.function) else call(training)
    if not callable(classify):
        raise unexpected(
            "a method must return a function, classify(location, series, prior)", classify
        )
    # Shuffled, so that the order of the test series gives no class away.
    order = call.rng.permutation(series.shape[-2])
    shuffled, shape = series.take(order, axis=-2), (*call.leading, len(order))
    places = enumerate(zip(checks.coordinates.copy(), checks.prior.copy(), strict=True))
    answers = [
        _answer(classify(location, shuffled[..., point, :, :], prior), shape)
        for point, (location, prior) in places
    ]
    found, back = np.stack([labels for labels, _ in answers], axis=-2), np.argsort(order)
    if not ((found == 1) | (found == 2) | np.isnan(found)).all():
        raise ValueError(_expected(shape))
    if all(given is None for _, given in answers):
        return found.take(back, axis=-1), None
    blank = np.full((*shape, 2), np.nan)
    probabilities = np.stack([blank if given is None else given for _, given in answers], axis=-3)
    return found.take(back, axis=-1), probabilities.take(back, axis=-2)


def _fit_estimator(call: Call, training: Training) -> Classifier:
    """A scikit-learn classifier sees the series and then the coordinates.

    Its probabilities hold for the class shares that it was fitted under. Bayes' rule moves them to
    the location's prior, which the study's own rules are told too.
    """
    estimator = new_estimator(call.function, call.options, training.rng)
    estimator.fit(np.hstack([training.series, training.coordinates]), training.labels)
    shares = _fitted_shares(last_step(chosen(estimator)), training.labels)

    def classify(location: Floats, series: Floats, prior: Floats) -> Any:
        features = np.hstack([series, np.tile(location, (len(series), 1))])
        if not hasattr(estimator, "predict_proba"):
            return estimator.predict(features)
        moved = estimator.predict_proba(features) * prior / shares
        # Where it is certain of a class that the prior rules out, the prior decides.
        moved[moved.sum(axis=1) == 0] = prior
        return moved / moved.sum(axis=1, keepdims=True)

    return classify


def _fitted_shares(classifier: Any, labels: Ints) -> Floats:
    """The prior of the two classes that a fitted classifier's probabilities assume."""
    from sklearn.utils.class_weight import compute_class_weight

    for name in ("priors_", "class_prior_"):
        if hasattr(classifier, name):
            return np.asarray(getattr(classifier, name))
    weights = getattr(classifier, "class_weight", None)
    weights = "balanced" if isinstance(weights, str) else weights
    counts = np.bincount(labels)[1:]
    return np.asarray(counts * compute_class_weight(weights, classes=np.array([1, 2]), y=labels))


def _answer(returned: Any, shape: tuple[int, ...]) -> tuple[Floats, Floats | None]:
    """The labels, and the two probabilities if there are any."""
    if np.shape(returned) != (*shape, 2):
        return as_numbers(returned, shape, _expected(shape)), None
    probabilities = as_numbers(returned, (*shape, 2), _expected(shape))
    if (probabilities < 0).any() or (np.abs(probabilities.sum(axis=-1) - 1) > 1e-4).any():
        raise ValueError(_expected(shape))
    return _labels(probabilities[..., 0] - probabilities[..., 1]), probabilities


@cache
def _expected(shape: tuple[int, ...]) -> str:
    return (
        f"classify must return {' × '.join(map(str, shape))} labels, 1 or 2, or probabilities of"
        f" shape {(*shape, 2)} whose rows add up to 1"
    )


def _labels(votes: Floats) -> Floats:
    """The first class wins a vote that is ≥ 0; NaN is a failure."""
    return np.where(np.isnan(votes), np.nan, 2 - (votes >= 0))


def _from_log_odds(log_odds: Floats, test: TestSeries) -> Evaluation:
    return _evaluation(
        _labels(log_odds), lambda point: expit(log_odds[:, point, :, None] * [1, -1]), test
    )


def _evaluation(
    labels: Floats, probabilities: Callable[[int], Floats] | None, test: TestSeries
) -> Evaluation:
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

    return Evaluation(error, error, at)
