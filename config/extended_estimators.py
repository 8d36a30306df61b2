"""The estimation studies of `extended.yaml`, written as a user would: see docs/estimation.md.

All are vectorised, so the first axis of every array is the replicate.
"""

from functools import cache
from math import isqrt

import numpy as np

from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import Field, estimate_field, simulate_field
from depbayes.spatial.layouts import lattice
from depbayes.spatial.network import Network
from depbayes.var.posterior import GaussianPrior, posterior
from depbayes.var.process import CrossProducts, VARProcess
from depbayes.var.rules import least_squares

# The first paper's scenario a: [c, A₁], and the places in it of three coefficients.
COEFFICIENTS = np.array([[0, 0.8, 0, 0], [0, 0.2, 0.4, 0.2], [0, 0, 0, 0.5]])
PLACES = {"a11": (0, 1), "a21": (1, 1), "a33": (2, 3)}
NOISE_VARIANCE, PRIOR_VARIANCE = 0.2, 0.1

RANGE = 2.0
CLASS_MEANS = np.array([[0.0], [1.0]])
CONTRASTS = {"class-1": np.array([1, 0]), "class-2": np.array([0, 1])}
CONTRASTS["difference"] = CONTRASTS["class-2"] - CONTRASTS["class-1"]


def var_paths(rng, n, replicates):
    paths = VARProcess(COEFFICIENTS, NOISE_VARIANCE * np.eye(3)).simulate(rng, n, replicates)
    return paths, {name: COEFFICIENTS[place] for name, place in PLACES.items()}


def var_least_squares(paths):
    data = CrossProducts.of(paths, order=1)
    fitted, noise_cov = least_squares(data)
    inverse, df = np.linalg.inv(data.zz), paths.shape[1] - fitted.shape[-1]
    return {
        name: {
            "estimate": fitted[:, row, column],
            "se": np.sqrt(noise_cov[:, row, row] * inverse[:, column, column]),
            "df": df,
        }
        for name, (row, column) in PLACES.items()
    }


def var_posterior(paths, centre):
    """The posterior mean and standard deviation. The prior mean is ``centre`` times the truth."""
    data = CrossProducts.of(paths, order=1)
    prior = GaussianPrior(centre * COEFFICIENTS, PRIOR_VARIANCE * np.eye(4))
    found = posterior(data, prior, least_squares(data)[1])
    return {
        name: {
            "estimate": found.mean[:, row, column],
            "se": np.sqrt(found.spread(np.tile(np.eye(4)[column], (len(paths), 1)))[:, row, row]),
        }
        for name, (row, column) in PLACES.items()
    }


def stations(rng, n, replicates):
    """One measurement at each of the n stations of a square lattice."""
    measurements = simulate_field(halves(n, 0), Field(CLASS_MEANS, np.eye(1)), rng, replicates)
    return measurements, {name: weights @ CLASS_MEANS[:, 0] for name, weights in CONTRASTS.items()}


def class_means(measurements, nugget):
    """By generalised least squares. A ``nugget`` of 1 ignores the spatial correlation."""
    network = halves(measurements.shape[1], nugget)
    field = estimate_field(network, measurements, divisor=network.freedom)
    return {
        name: {
            "estimate": field.coefficients[..., 0] @ weights,
            "se": np.sqrt(
                field.temporal_cov[:, 0, 0] * (weights @ network.gls.coefficient_cov @ weights)
            ),
            "df": network.freedom,
        }
        for name, weights in CONTRASTS.items()
    }


@cache
def halves(n, nugget):
    coordinates = lattice(isqrt(n))
    labels = (coordinates[:, 0] >= isqrt(n) / 2).astype(int)
    return Network(coordinates, labels, Matern(RANGE, nugget=nugget))


def walks(rng, n, replicates):
    """Two independent random walks, x and y, so that the true slope is 0."""
    steps = rng.standard_normal((2, replicates, n))
    return tuple(steps.cumsum(axis=-1)), 0.0


def slope(data, differences):
    """The least-squares slope of y on x with its usual t test, after so many ``differences``."""
    x, y = (np.diff(series, differences) for series in data)
    x, y = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
    squares, df = (x * x).sum(axis=1), x.shape[1] - 2
    estimate = (x * y).sum(axis=1) / squares
    variance = ((y - estimate[:, None] * x) ** 2).sum(axis=1) / df
    return {"estimate": estimate, "se": np.sqrt(variance / squares), "df": df}
