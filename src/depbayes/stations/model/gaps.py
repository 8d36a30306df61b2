"""Gaps in the series: their conditional means, and their covariance within each station."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from depbayes.arrays import Bools, Floats, cholesky
from depbayes.spatial.gls import inverse_from_factor

_MOST_STEPS = 30  # of conjugate gradients; the next E step carries on from there


class Gaps:
    """The ``missing`` cells ``(L, T)`` of independent series with the covariance ``cov``.

    ``precision`` is the inverse of ``cov``. The sparse ``conditional_cov`` is that of all the gaps,
    row by row, given the observed times of their own series.
    """

    def __init__(self, missing: Bools, cov: Floats) -> None:
        self.missing, self.precision = missing, inverse_from_factor(cholesky(cov))
        counts, times = missing.sum(axis=1), np.nonzero(missing)[1]
        starts, entries = np.cumsum(counts) - counts, []
        for count in np.unique(counts):  # Series with as many gaps are inverted as one stack.
            gaps = starts[counts == count, None] + np.arange(count)
            rows, columns = np.broadcast_arrays(gaps[:, :, None], gaps[:, None, :])
            blocks = np.linalg.inv(self.precision[times[rows], times[columns]])
            entries.append([blocks.ravel(), rows.ravel(), columns.ravel()])
        values, *cells = map(np.concatenate, zip(*entries, strict=True))
        self.conditional_cov = coo_array((values, tuple(cells)), shape=(len(times), len(times)))

    def fill(self, residuals: Floats) -> Floats:
        """Return ``residuals`` ``(L, K, T)`` of mean 0, with each gap at its conditional mean.

        The Mahalanobis length of a filled series is that of its observed times.
        """
        filled, (rows, times) = residuals.copy(), np.nonzero(self.missing)
        filled[rows, :, times] = 0
        filled[rows, :, times] = -(self.conditional_cov @ (filled @ self.precision)[rows, :, times])
        return filled

    @property
    def total_cov(self) -> Floats:
        """The sum over the series of their conditional covariances, ``(T, T)``."""
        times, cov = np.nonzero(self.missing)[1], self.conditional_cov
        cells = times[cov.row], times[cov.col]
        return np.asarray(coo_array((cov.data, cells), shape=self.precision.shape).toarray())


@dataclass(frozen=True)
class Completion:
    """The measurements with each gap at its conditional mean: the E step of EM.

    ``gap_scatter`` ``(T, T)`` is what the gaps' variance adds to MᵀPM. It neglects the covariance
    between the gaps of different stations, which makes this a mean-field approximation.
    """

    values: Floats
    gap_scatter: Floats | float = 0.0

    def scatter(self, precision: Floats) -> Floats:
        """E[MᵀPM], ``(T, T)``."""
        centred = self.values - self.values.mean(axis=0)  # P ignores a constant; rounding does not
        scatter = centred.T @ precision @ centred + self.gap_scatter
        return np.asarray((scatter + scatter.T) / 2)


def complete(guess: Floats, gaps: Gaps, precision: Floats) -> Completion:
    """Condition the ``gaps`` of ``guess`` on all other cells, under the precision P ⊗ Σ⁻¹."""
    missing, values = gaps.missing, guess.copy()

    def gradient(cells: Floats) -> Floats:
        return (precision @ cells @ gaps.precision)[missing]

    def curvature(step: Floats) -> Floats:
        cells = np.zeros(missing.shape)
        cells[missing] = step
        return gradient(cells)

    own = np.maximum(precision.diagonal(), 1e-10)[np.nonzero(missing)[0]]
    system = LinearOperator(gaps.conditional_cov.shape, curvature, dtype=float)
    preconditioner = diags_array(1 / own) @ gaps.conditional_cov
    slope = gradient(values - values.mean(axis=0))
    values[missing] -= cg(system, slope, rtol=1e-2, maxiter=_MOST_STEPS, M=preconditioner)[0]
    return Completion(values, gaps.total_cov)
