"""The forecast of y some steps after the last row, by iterating the VAR."""

import numpy as np

from depbayes.arrays import Floats, solve_lower
from depbayes.var.posterior import DensePosterior, Posterior


def forecast(
    belief: Posterior, noise_cov: Floats, regressors: Floats, steps: int
) -> tuple[Floats, Floats]:
    """The mean and deviation of y, from z ``(..., k)`` of the first step.

    The mean iterates the posterior mean of A. The variance is that of the noise in each step, plus
    that of A by the delta method. For one step, these are the effective density's.
    """
    coefficients, q = belief.mean, noise_cov.shape[-1]
    path = [regressors]
    for _ in range(steps):
        z, row = path[-1], np.matvec(coefficients, path[-1])
        path.append(np.concatenate([z[..., :1], row, z[..., 1:]], axis=-1)[..., : z.shape[-1]])
    # Backwards in time, the response of the last y to a row and then to its lags.
    response, variance, gradient = np.eye(q + regressors.shape[-1] - 1)[q - 1], 0, np.zeros(())
    for z in path[-2::-1]:
        impulse = response[..., :q]
        variance += np.vecdot(impulse, np.matvec(noise_cov, impulse))
        gradient = gradient + impulse[..., None] * z[..., None, :]
        to_lags = np.vecmat(impulse, coefficients[..., 1:]) + response[..., q:]
        response = np.concatenate([to_lags, 0 * row], axis=-1)
    return row[..., -1], np.sqrt(variance + _variance(belief, noise_cov, gradient))


def _variance(belief: Posterior, noise_cov: Floats, weights: Floats) -> Floats:
    """Of the sum of A's entries times ``weights``, ``(..., q, k)``."""
    if isinstance(belief, DensePosterior):
        stacked = weights.mT.reshape(*weights.shape[:-2], -1, 1)
        return np.asarray(np.sum(solve_lower(belief.precision_factor, stacked) ** 2, axis=(-2, -1)))
    # Along the eigenvectors of Σ, the rows of A are independent.
    axes = np.moveaxis(np.linalg.eigh(np.nan_to_num(noise_cov))[1], -1, 0)
    parts = [np.vecdot(u, np.matvec(belief.spread(np.vecmat(u, weights)), u)) for u in axes]
    return np.asarray(sum(parts))
