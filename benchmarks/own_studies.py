"""The code of the three studies that `own_code.py` times, written as a researcher would."""

import numpy as np


def persistent(rng, n, m, phi, replicates=None):
    """Two predictors and y, each an AR(1). The test rows are fresh innovations."""
    rows = rng.standard_normal((n + m, 3) if replicates is None else (n + m, replicates, 3))
    rows[..., 2] += rows[..., 0]
    for time in range(1, n):
        rows[time] += phi * rows[time - 1]
    return rows[:n].swapaxes(0, -2), rows[n:].swapaxes(0, -2)


def ridge(training, penalty):
    x_mean, y_mean = training.x.mean(axis=0), training.y.mean()
    x = training.x - x_mean
    slopes = np.linalg.solve(x.T @ x + penalty * np.eye(2), x.T @ (training.y - y_mean))
    return lambda new: y_mean + (new - x_mean) @ slopes


def ridges(training, penalty):
    """`ridge`, for many replicates at once."""
    x_mean, y_mean = training.x.mean(axis=1, keepdims=True), training.y.mean(axis=1, keepdims=True)
    x, y = training.x - x_mean, (training.y - y_mean)[..., None]
    slopes = np.linalg.solve(x.mT @ x + penalty * np.eye(2), x.mT @ y)
    return lambda new: y_mean + ((new - x_mean) @ slopes)[..., 0]


def outliers(rng, n, m, freedom):
    """Five predictors, and noise with Student's tails."""
    x = rng.standard_normal((n + m, 5))
    rows = np.column_stack([x, x.sum(axis=1) + rng.standard_t(freedom, n + m)])
    return rows[:n], rows[n:]


def huber(training, rounds):
    """By iteratively reweighted least squares."""
    weights = np.ones(len(training.y))
    for _ in range(rounds):
        slopes = np.linalg.lstsq(weights[:, None] * training.x, weights * training.y)[0]
        weights = np.sqrt(1.345 / np.maximum(np.abs(training.y - training.x @ slopes), 1.345))
    return lambda new: new @ slopes


def subsampled(training):
    """The mean of least-squares fits to five random halves."""
    halves = (training.rng.permutation(len(training.y))[::2] for _ in range(5))
    slopes = np.mean([np.linalg.lstsq(training.x[rows], training.y[rows])[0] for rows in halves], 0)
    return lambda new: new @ slopes


def field(rng, coordinates, labels, locations, times, m, reach):
    distances = np.linalg.norm(coordinates[:, None] - coordinates, axis=-1)
    noise = np.linalg.cholesky(np.exp(-distances / reach)) @ rng.normal(size=(len(labels), times))
    test = rng.normal(size=(len(locations), 2, m, times))
    return noise + 0.5 * labels[:, None], test + 0.5 * np.array([1, 2])[:, None, None]


def discriminant(training, shrinkage):
    means = np.array([training.series[training.labels == k].mean(axis=0) for k in (1, 2)])
    cov = np.cov((training.series - means[training.labels - 1]).T)
    cov = (1 - shrinkage) * cov + shrinkage * np.diag(np.diag(cov))
    direction = np.linalg.solve(cov, means[0] - means[1])

    def classify(location, series, prior):
        return 2 - ((series - means.mean(axis=0)) @ direction > np.log(prior[1] / prior[0]))

    return classify
