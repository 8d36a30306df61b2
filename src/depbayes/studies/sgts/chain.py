"""simulate → fit → evaluate, for one block of the spatial study: error rates by brute force."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from depbayes.arrays import Floats, cholesky
from depbayes.spatial.field import simulate_field
from depbayes.spatial.network import Kriging
from depbayes.spatial.rules import Discriminant, actual_error
from depbayes.studies.blocks import CHUNK, Arrays, Block
from depbayes.studies.own_methods import Attempts, is_estimator, load_callable, new_estimator
from depbayes.studies.scores import as_scores
from depbayes.studies.sgts.methods import METHODS, Training
from depbayes.studies.sgts.optimised import optimised_labels
from depbayes.studies.sgts.run import SgtsRun

# From a location (2,), series (m, T) and class probabilities (2,) to m labels, 1 or 2.
Classifier = Callable[[Floats, Floats, Floats], Any]


def load(text: str) -> SgtsRun:
    return SgtsRun.model_validate_json(text)


def specify(run: SgtsRun) -> SgtsRun:
    """Settle the labels of an optimised design, once for all its jobs."""
    if run.design != "optimised":
        return run
    return SgtsRun.model_validate(run.model_dump() | {"labels": optimised_labels(run).tolist()})


def simulate(run: SgtsRun, block: Block) -> Arrays:
    def draw(chunk: int, _: Arrays) -> Arrays:
        rng = run.stream(run.design, "samples", chunk)
        return {"measurements": simulate_field(run.network, run.field, rng, CHUNK)}

    return block.map(draw)


def fit(run: SgtsRun, mode: str, block: Block, samples: Arrays) -> Arrays:
    """The offset and direction of each linear method, ``(replicates, checks, 1 + T)``."""

    def fit_chunk(_: int, part: Arrays) -> Arrays:
        batch = run.batch(mode, part["measurements"], run.checks)
        rules = {
            name: linear(batch)
            for name in run.methods(mode)
            if name in METHODS and (linear := METHODS[name].linear)
        }
        return {name: _packed(rule) for name, rule in rules.items()}

    return block.map(fit_chunk, samples)


def evaluate(run: SgtsRun, mode: str, block: Block, samples: Arrays, fits: Arrays) -> Arrays:
    """Each method's actual error (6) and its error on test series.

    A method that is not linear is fitted here, and its test error stands for both.
    """
    attempts, methods = Attempts(), run.methods(mode)
    kriging, prior = run.checks.kriged(run.network), run.checks.prior

    def evaluate_chunk(chunk: int, part: Arrays) -> Arrays:
        measurements = part["measurements"]
        series = _test_series(run, kriging, chunk, measurements)
        exact, sampled = np.empty((2, len(measurements), len(methods), len(prior)))
        for index, name in enumerate(methods):
            rule = None
            if name in fits:
                rule = Discriminant(part[name][..., 1:], part[name][..., 0])
                votes = rule(series)
            elif name in METHODS and (general := METHODS[name].general):
                votes = general(run.batch(mode, measurements, run.checks), series)
            else:
                votes = _own_votes(run, mode, name, attempts, chunk, measurements, series)
            exact[:, index] = sampled[:, index] = _test_error(votes, prior)
            if rule:
                exact[:, index] = actual_error(rule, kriging, measurements, run.field, prior)
        return {"exact": exact, "sampled": sampled}

    return as_scores(block.map(evaluate_chunk, samples | fits), methods, attempts.errors)


def _packed(rule: Discriminant) -> Floats:
    direction = np.broadcast_to(rule.direction, (*rule.offset.shape, rule.direction.shape[-1]))
    return np.dstack([rule.offset, direction])


def _test_series(run: SgtsRun, kriging: Kriging, chunk: int, measurements: Floats) -> Floats:
    """Z₀ given M, ``(replicates, checks, 2m, T)``: m of the first class, then m of the second."""
    field = run.field
    means = kriging.class_means(measurements, field.coefficients)[..., None, :]
    shape = (*means.shape[:3], run.scenario.test_points, field.times)
    noise = run.stream(run.design, "test", chunk).standard_normal(shape)
    spread = np.sqrt(kriging.variance)[:, None, None, None]
    series = means + spread * (noise @ cholesky(field.temporal_cov).T)
    return np.asarray(series.reshape(*shape[:2], -1, field.times))


def _test_error(votes: Floats, prior: Floats) -> Floats:
    """From votes that are ≥ 0 for the first class; a NaN among them is a failure."""
    first, second = np.split(np.where(np.isnan(votes), np.nan, votes >= 0), 2, axis=-1)
    return np.asarray(prior[:, 0] * (1 - first.mean(axis=-1)) + prior[:, 1] * second.mean(axis=-1))


def _own_votes(
    run: SgtsRun,
    mode: str,
    name: str,
    attempts: Attempts,
    chunk: int,
    measurements: Floats,
    series: Floats,
) -> Floats:
    own, network, checks = run.scenario.own_methods[name], run.network, run.checks
    found = load_callable(own.call, run.home)
    method = (
        partial(_fit_estimator, found, own.options)
        if is_estimator(found)
        else partial(found, **own.options)
    )

    def vote(replicate: int, rng: np.random.Generator) -> Floats:
        known = mode == "known"
        # Copies, so that a method that works in place cannot spoil another's draws.
        classify = method(
            Training(
                network.coordinates.copy(),
                network.labels + 1,
                measurements[replicate].copy(),
                network.correlation if known else None,
                run.field.temporal_cov.copy() if known else None,
                rng,
            )
        )
        # Shuffled, so that the order of the test series gives no class away.
        order = rng.permutation(series.shape[2])
        cases = checks.coordinates.copy(), series[replicate][:, order], checks.prior.copy()
        labels = np.array([np.ravel(classify(*case)) for case in zip(*cases, strict=True)], float)
        if (
            labels.shape != series.shape[1:3]
            or not np.isin(labels[~np.isnan(labels)], (1, 2)).all()
        ):
            raise ValueError("a classifier must return one label, 1 or 2, for each series")
        return np.asarray(1.5 - labels[:, np.argsort(order)])

    votes = np.empty(series.shape[:3])
    for replicate in range(len(votes)):
        rng = run.stream(run.design, "method", name, chunk * CHUNK + replicate)
        votes[replicate] = attempts.run(name, partial(vote, replicate, rng), rng, votes.shape[1:])
    return votes


def _fit_estimator(model: Any, options: dict[str, Any], training: Training) -> Classifier:
    """A scikit-learn classifier sees the series and then the coordinates, but no prior."""
    estimator = new_estimator(model, options, training.rng)
    estimator.fit(np.hstack([training.series, training.coordinates]), training.labels)
    return lambda location, series, _: estimator.predict(
        np.hstack([series, np.tile(location, (len(series), 1))])
    )
