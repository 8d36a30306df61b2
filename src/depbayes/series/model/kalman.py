"""The missing cells at the end of a series, given every observed cell and the VAR's parameters.

This is a Kalman smoother in information form, whose state is only the missing cells of the last p
rows. So a row with all of x observed is cheap however many series there are. Axes: d parameter
draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import toeplitz

from depbayes.arrays import Bools, Floats, Ints, cholesky, diagonal, solve_positive, whitener_of

HUGE = 1e300


@dataclass(frozen=True)
class VARParameters:
    """v_t = intercepts[season of t] + lags · (v_{t−1}, …, v_{t−p}) + noise."""

    intercepts: Floats  # (..., q, seasons)
    lags: Floats  # (..., q, pq)
    noise_cov: Floats  # (..., q, q)

    @property
    def order(self) -> int:
        return int(self.lags.shape[-1] // self.lags.shape[-2])


def smooth_target(
    parameters: VARParameters, paths: Floats, first_time: int, noise_factors: Floats
) -> tuple[Floats, Floats]:
    """Mean and variance of y, ``(d, rows)``, after the first p rows of ``paths``.

    ``paths`` is ``(d or 1, p + rows, q)``, with the same gaps in each and none in those p rows.
    Each later row's noise covariance has its own factor. An observed y has a variance of 0.
    """
    order, missing = parameters.order, np.isnan(paths[0])
    end = max(order, observed_length(missing))
    cells, cell_variances, cov = smooth_cells(parameters, paths[:, :end], first_time, noise_factors)
    filled = np.broadcast_to(paths[:, :end], (len(cells), end, paths.shape[-1])).copy()
    variances = np.zeros(filled.shape)
    filled[:, missing[:end]], variances[:, missing[:end]] = cells[..., 0], cell_variances
    unknown = np.flatnonzero(missing[end - order : end])
    recent, factors = filled[:, end - order :], noise_factors[end - order :]
    ahead, ahead_variances = _forecast(parameters, recent, unknown, cov, first_time + end, factors)
    means = np.hstack([filled[:, order:, -1], ahead])
    return means, np.hstack([variances[:, order:, -1], ahead_variances])


def smooth_cells(
    parameters: VARParameters,
    paths: Floats,
    first_time: int,
    noise_factors: Floats,
    normals: Floats | None = None,
) -> tuple[Floats, Floats, Floats]:
    """Each missing cell's mean and variance, and a covariance that ends with the last p rows'.

    The means are ``(d, cells, 1)``. Standard ``normals``, ``(cells, k)``, make them k joint draws.
    """
    steps = _eliminate(parameters, paths, first_time, noise_factors)
    draws, left = len(parameters.lags), int(np.isnan(paths[0]).sum())
    means = np.zeros((draws, left, 1 if normals is None else normals.shape[1]))
    variances, cov, last = np.zeros((draws, left)), np.zeros((draws, 0, 0)), None
    for centre, slopes, spread in reversed(steps):
        own, later = slice(left - centre.shape[1], left), slopes.shape[-1]
        means[:, own] = centre + slopes @ means[:, left : left + later]
        if normals is not None:
            means[:, own] += cholesky(spread) @ normals[own]
        cross, cov = slopes @ cov[:, :later, :later], cov[:, :later, :later]
        cov = np.block([[spread + cross @ slopes.mT, cross], [cross.mT, cov]])
        variances[:, own], left = diagonal(cov)[:, : centre.shape[1]], own.start
        last = cov if last is None else last
    return means, variances, cov if last is None else last


def _eliminate(
    parameters: VARParameters, paths: Floats, first_time: int, noise_factors: Floats
) -> list[tuple[Floats, Floats, Floats]]:
    """Each row's missing cells as a regression on the later ones: intercepts, slopes, covariance.

    A row is done once no later row has it as a lag. The last step takes all that are left.
    """
    draws, dimension, _ = parameters.lags.shape
    order, missing = parameters.order, np.isnan(paths[0])
    whitener, steps = whitener_of(parameters.noise_cov), []
    oldest_first = parameters.lags[..., _reversed_rows(order, dimension)]
    to_noise = np.concatenate([-whitener @ oldest_first, whitener], axis=-1)
    intercepts = whitener @ parameters.intercepts
    state = np.zeros((draws, 0, 1))  # the precision of the open cells, beside it times their mean
    for t, factor in zip(range(order, len(missing)), noise_factors, strict=False):
        known = np.nan_to_num(paths[:, t - order : t + 1]).reshape(len(paths), -1, 1)
        residual = intercepts[..., (first_time + t) % intercepts.shape[-1], None] - to_noise @ known
        design = to_noise[..., missing[t - order : t + 1].ravel()]
        system = design.mT @ np.concatenate([design, residual], axis=-1) / factor
        size = state.shape[1]
        system[:, :size, [*range(size), -1]] += state
        done = missing[t - order].sum() if t < len(missing) - 1 else system.shape[1]
        spread = solve_positive(system[:, :done, :done], np.eye(done)) if done else state[:, :0, :0]
        solved = spread @ system[:, :done, done:]
        state = system[:, done:, done:] - system[:, done:, :done] @ solved
        steps.append((solved[..., -1:], -solved[..., :-1], spread))
    return steps


def _reversed_rows(order: int, dimension: int) -> Ints:
    """Where the cells of p rows stand when the rows run the other way."""
    return np.arange(order * dimension).reshape(order, dimension)[::-1].ravel()


def observed_length(missing: Bools) -> int:
    """The number of rows up to the last that has any cell observed."""
    return int(max(np.flatnonzero(~missing.all(axis=1)), default=-1)) + 1


def _forecast(
    parameters: VARParameters,
    recent: Floats,
    unknown: Ints,
    cov: Floats,
    time: int,
    factors: Floats,
) -> tuple[Floats, Floats]:
    """Mean and variance of y in the empty rows after the p ``recent`` ones.

    The variance comes from y's impulse responses alone, which is far cheaper than the smoother.
    """
    (draws, dimension, size), steps = parameters.lags.shape, len(factors)
    lags, skipped = recent[:, ::-1].reshape(draws, size), cov.shape[-1] - len(unknown)
    unknown = _reversed_rows(parameters.order, dimension)[unknown]
    state_cov = cov[:, skipped:, skipped:]
    response = np.zeros((draws, dimension + size))  # of y to an earlier row and its lags
    response[:, dimension - 1] = 1
    means, from_noise, from_state = np.empty((3, draws, steps))
    for step in range(steps):
        intercept = parameters.intercepts[..., (time + step) % parameters.intercepts.shape[-1]]
        row = intercept + np.matvec(parameters.lags, lags)
        means[:, step], lags = row[:, -1], np.hstack([row, lags])[:, :size]
        impulse = response[:, :dimension]
        from_noise[:, step] = np.vecdot(impulse, np.matvec(parameters.noise_cov, impulse))
        to_lags = np.vecmat(impulse, parameters.lags) + response[:, dimension:]
        to_unknown = to_lags[:, unknown]
        from_state[:, step] = np.vecdot(to_unknown, np.matvec(state_cov, to_unknown))
        response = np.hstack([to_lags, np.zeros((draws, dimension))])
    # An exploded draw must not reach back to its earlier steps as infinity times zero.
    from_noise = np.fmin(from_noise, HUGE)
    return means, from_state + from_noise @ np.triu(toeplitz(factors))
