"""The normal-inverse-Wishart posterior of one equation, averaged over a grid of priors.

Axes: v variance paths, c priors, o lag orders, k columns of which the last r are responses.
"""

from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Bools, Floats, cholesky, diagonal, log_determinant, solve_lower
from depbayes.series.model.design import RowSums
from depbayes.series.model.mixture import Mixture
from depbayes.series.model.shrinkage import PRIOR_DF, PriorGrid

# All candidates are misspecified, so the full marginal likelihood concentrates on one too soon.
EVIDENCE_POWER = 0.5
# The priors are scaled by an autoregression on the same rows, which understates the noise.
SPENT_DF = 1


@dataclass(frozen=True)
class Regression:
    """Values of one equation's parameters: responses = coefficientsᵀ · regressors + noise."""

    coefficients: Floats  # (..., k − r, r)
    noise_cov: Floats  # (..., r, r)


@dataclass(frozen=True)
class EquationPosterior:
    priors: PriorGrid
    factors: Floats  # Cholesky factors of data plus dummy products, (..., v, c, k, k)
    scatter: Floats  # the inverse Wishart's scale matrix, (..., v, c, o, r, r)
    weights: Floats  # (..., v, c, o)
    df: Floats  # of each response's Student t, (...)
    next_variance: Floats  # h of the row to predict, (..., v)
    log_evidence: Floats  # of the whole grid, in the units of the scales, (...)

    @classmethod
    def fit(
        cls, priors: PriorGrid, sums: RowSums, scales: Floats, next_log_variance: Floats
    ) -> "EquationPosterior":
        """``scales`` has one entry per column of the layout. A failed fit has NaN weights."""
        products = sums.standardised(scales)[..., priors.columns[:, None], priors.columns]
        factors = cholesky(products[..., None, :, :] + priors.dummies)
        scatter = _scatter(factors, priors)
        if priors.is_flat:
            df = sums.count - priors.n_regressors[0]
            weights = np.where(np.isnan(scatter[..., 0, 0]), np.nan, 1.0)
            overall = np.zeros_like(df)
        else:
            df = sums.count - priors.season + PRIOR_DF
            weights, overall = _weights(priors, log_evidence(priors, factors, scatter, df))
            df = df - SPENT_DF
        next_variance = np.exp(next_log_variance - sums.typical_log_variance)
        return cls(priors, factors, scatter, weights, df, next_variance, overall)

    @property
    def is_sound(self) -> Bools:
        return np.asarray(~np.isnan(self.weights).any(axis=(-3, -2, -1)))

    @property
    def path_weights(self) -> Floats:
        return np.asarray(self.weights.sum(axis=(-2, -1)))

    @property
    def discounts_shocks(self) -> Bools:
        """Whether the evidence is against the constant variance."""
        return self.path_weights[..., 0] < 0.5

    @property
    def noise_cov(self) -> Floats:
        """The next row's noise covariance, estimated by its Student t's scale matrix."""
        shares = self.weights * self.next_variance[..., None, None]
        total = np.einsum("...vco,...vcoij->...ij", shares, self.scatter)
        return np.asarray(total / self.df[..., None, None])

    def predictive(self, regressors: Floats) -> Mixture:
        """Of a single response at ``regressors``, ``(m, k − 1)``: one posterior, or m of them."""
        solved = solve_lower(self.factors[..., :-1, :-1], regressors[:, None, None, :, None])
        included = self._included.T.astype(float)
        centres = (solved[..., 0] * self.factors[..., -1, :-1]) @ included
        spread = solved[..., 0] ** 2 @ included + self.next_variance[..., None, None]
        df = np.broadcast_to(self.df, len(regressors))[:, None]
        scales = np.sqrt(spread * self.scatter[..., 0, 0] / df[..., None, None])
        parts = np.array(np.broadcast_arrays(self.weights, centres, scales)).reshape(3, len(df), -1)
        return Mixture(parts[0], parts[1], parts[2], df)

    def moments(self, regressors: Floats, *, with_noise: bool = True) -> tuple[Floats, Floats]:
        """The mean and deviation of one posterior's `predictive`, at far less cost for each row.

        The deviation is infinite with two degrees of freedom or fewer.
        """
        size = regressors.shape[1]
        inverses = solve_lower(self.factors[..., :-1, :-1], np.eye(size))
        means = (self._included * self.factors[..., -1:, :-1]) @ inverses
        mean = np.tensordot(self.weights, means, axes=3)
        if self.df <= 2:
            return regressors @ mean, np.full(len(regressors), np.inf)
        variances = self.weights * self.scatter[..., 0, 0] / (self.df - 2)
        within = np.sqrt(variances @ self._included)[..., None] * inverses
        between = np.sqrt(self.weights)[..., None] * (means - mean)
        # A root of the coefficients' covariance: the covariance itself loses digits far from 0.
        parts = np.concatenate([within, between], axis=2).reshape(-1, size)
        root = np.asarray(np.linalg.qr(parts, mode="r"))
        noise = with_noise * variances.sum(axis=(1, 2)) @ self.next_variance
        return regressors @ mean, np.sqrt(((regressors @ root.T) ** 2).sum(axis=1) + noise)

    def estimate(self) -> Regression:
        """With the posterior mean coefficients."""
        r = self.priors.responses
        shares = (self.weights @ self._included)[..., None]
        rotated = shares * self.factors[..., -r:, :-r].mT
        coefficients = solve_lower(self.factors[..., :-r, :-r], rotated, transposed=True)
        return Regression(coefficients.sum(axis=(0, 1)), self.noise_cov)

    def draw(self, rng: np.random.Generator, count: int) -> Regression:
        """Independent draws of the parameters, with the next row's noise covariance."""
        shares = rng.random(count)
        picks = np.searchsorted(np.cumsum(self.weights)[:-1], shares, side="right")
        path, prior, order = np.unravel_index(picks, self.weights.shape)
        r = self.priors.responses
        roots = _inverse_wishart_roots(rng, self.scatter[path, prior, order], self.df + r - 1)
        rotated = rng.standard_normal((count, self.factors.shape[-1] - r, r)) @ roots.mT
        rotated += self.factors[..., -r:, :-r][path, prior].mT
        rotated *= self._included[order][..., None]
        for v, c in set(zip(path, prior, strict=True)):
            same = (path == v) & (prior == c)
            rotated[same] = _back_substitute(self.factors[v, c, :-r, :-r], rotated[same])
        return Regression(rotated, self.next_variance[path, None, None] * roots @ roots.mT)

    @property
    def _included(self) -> Bools:
        """Which regressors each order has, ``(o, k − r)``."""
        return np.arange(self.priors.n_regressors[-1]) < self.priors.n_regressors[:, None]


def log_evidence(priors: PriorGrid, factors: Floats, scatter: Floats, df: Floats) -> Floats:
    """The log marginal likelihood, ``(..., v, c, o)``, up to a term that all candidates share."""
    r, seasons = priors.responses, priors.season
    prior = np.tile(np.eye(factors.shape[-1]), (len(priors.dummies), 1, 1))
    prior[:, seasons:, seasons:] = np.linalg.cholesky(priors.dummies[:, seasons:, seasons:])

    def log_integral(factors: Floats, scatter: Floats, df: Floats | int) -> Floats:
        volume = np.cumsum(np.log(diagonal(factors)), axis=-1)[..., priors.n_regressors - 1]
        return np.asarray(-r * volume - (df + r - 1) / 2 * log_determinant(cholesky(scatter)))

    after = log_integral(factors, scatter, df[..., None, None, None])
    return after - log_integral(prior, _scatter(prior, priors), PRIOR_DF)


def _weights(priors: PriorGrid, log_evidence: Floats) -> tuple[Floats, Floats]:
    """The posterior weights, and the log evidence of their average."""
    with np.errstate(divide="ignore"):
        log_weights = EVIDENCE_POWER * log_evidence + np.log(priors.weights)
    grid = (-3, -2, -1)
    best = log_weights.max(axis=grid, keepdims=True)
    weights = np.exp(log_weights - best)
    total = weights.sum(axis=grid, keepdims=True)
    return weights / total, (best + np.log(total)).squeeze(grid) / EVIDENCE_POWER


def _scatter(factors: Floats, priors: PriorGrid) -> Floats:
    """What the first ``end`` regressors leave of the responses' cross-products, for each order."""
    tails = [factors[..., -priors.responses :, end:] for end in priors.n_regressors]
    return np.stack([tail @ tail.mT for tail in tails], axis=-3)


def _inverse_wishart_roots(rng: np.random.Generator, scatter: Floats, df: Floats) -> Floats:
    """R with R Rᵀ drawn from the inverse Wishart, by Bartlett's decomposition."""
    count, size, _ = scatter.shape
    bartlett = np.tril(rng.standard_normal(scatter.shape), -1)
    steps = np.arange(size)
    bartlett[:, steps, steps] = np.sqrt(rng.chisquare(df - steps, (count, size)))
    return solve_lower(bartlett, cholesky(scatter).mT).mT


def _back_substitute(factor: Floats, stack: Floats) -> Floats:
    """``L⁻ᵀ B`` for one L and a stack of B, in a single solve."""
    side_by_side = stack.swapaxes(0, 1)
    solved = solve_lower(factor, side_by_side.reshape(len(factor), -1), transposed=True)
    return solved.reshape(side_by_side.shape).swapaxes(0, 1)
