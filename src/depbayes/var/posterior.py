"""The Gaussian posterior of A given Σ: equations (17)–(19) of Reihanian and Zollanvari."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depbayes.arrays import Floats, cholesky, solve_factored, solve_lower, solve_positive
from depbayes.errors import InputError
from depbayes.var.process import CrossProducts
from depbayes.var.ridge import RidgeSolver, ridge_solver


@dataclass(frozen=True)
class GaussianPrior:
    """The prior vec(A) ~ N(vec(mean), cov), where vec stacks the columns.

    Parameters
    ----------
    mean : (q, k)
        The prior mean of A = [c, A₁, …, A_p].
    cov : (kq, kq) or (k, k)
        The full matrix Λ⁻¹, or a matrix Ω that stands for Ω ⊗ I. With Ω, the paper's case, the
        posterior splits into q small problems.
    """

    mean: Floats
    cov: Floats

    def __post_init__(self) -> None:
        k, full = self.mean.shape[1], self.mean.size
        if self.cov.shape not in {(k, k), (full, full)}:
            raise InputError(f"the prior covariance must be {k} × {k} or {full} × {full}")
        if not np.allclose(self.cov, self.cov.T, atol=0) or np.isnan(self.factor).any():
            raise InputError("the prior covariance must be symmetric and positive definite")

    @cached_property
    def factor(self) -> Floats:
        return cholesky(self.cov)

    @property
    def splits(self) -> bool:
        return len(self.cov) == len(self.mean.T)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Coefficients, ``(count, q, k)``."""
        q, k = self.mean.shape
        factor = _kron(self.factor, np.eye(q)) if self.splits else self.factor
        deviations = rng.standard_normal((count, k * q)) @ factor.T
        return self.mean + deviations.reshape(count, k, q).mT


@dataclass(frozen=True)
class SplitPosterior:
    """Along the eigenvectors of Σ, the rows of A are independent ridge regressions."""

    mean: Floats  # m̄ as a matrix, (..., q, k)
    eigenvalues: Floats
    eigenvectors: Floats
    prior_factor: Floats
    solve: RidgeSolver

    def spread(self, regressors: Floats) -> Floats:
        """The posterior covariance of Az, ``(..., q, q)``, for z ``(..., k)``."""
        whitened = (regressors @ self.prior_factor)[..., None, :]
        variances = self.eigenvalues * np.einsum("...k,...k->...", self.solve(whitened), whitened)
        return np.asarray(self.eigenvectors * variances[..., None, :] @ self.eigenvectors.mT)


@dataclass(frozen=True)
class DensePosterior:
    mean: Floats  # m̄ as a matrix, (..., q, k)
    precision_factor: Floats  # of Λ̄

    def spread(self, regressors: Floats) -> Floats:
        """The posterior covariance of Az, ``(..., q, q)``, for z ``(..., k)``."""
        selector = _kron(regressors[..., None], np.eye(self.mean.shape[-2]))
        whitened = solve_lower(self.precision_factor, selector)
        return whitened.mT @ whitened


@dataclass(frozen=True)
class FlatPosterior:
    """Under a prior that knows nothing, Λ = 0, A is centred on its least-squares estimate."""

    mean: Floats  # (..., q, k)
    gram_factor: Floats  # of ZZᵀ
    noise_cov: Floats

    @classmethod
    def of(cls, data: CrossProducts, noise_cov: Floats) -> "FlatPosterior":
        factor = cholesky(data.zz)
        return cls(solve_factored(factor, data.zv).mT, factor, noise_cov)

    def spread(self, regressors: Floats) -> Floats:
        """The posterior covariance of Az, ``(..., q, q)``, for z ``(..., k)``."""
        whitened = solve_lower(self.gram_factor, regressors[..., None])
        return np.asarray(whitened.mT @ whitened * self.noise_cov)


Posterior = SplitPosterior | DensePosterior | FlatPosterior


def posterior(data: CrossProducts, prior: GaussianPrior, noise_cov: Floats) -> Posterior:
    """Compute the posterior of A given Σ, by (18) and (19).

    Γ is never inverted, so any n ≥ 1 works.

    Parameters
    ----------
    data : CrossProducts
        Of the training rows, with any batch axes.
    prior : GaussianPrior
    noise_cov : (..., q, q)
        Σ. A singular one gives NaN for its replicate.

    Returns
    -------
    Posterior
        Its ``mean`` is ``(..., q, k)``, and ``spread(z)`` is the covariance of Az.
    """
    # Updating the distance from the prior mean keeps the digits when that mean is good.
    residuals = data.zv.mT - prior.mean @ data.zz
    return (_split if prior.splits else _dense)(data.zz, residuals, prior, noise_cov)


def _split(gram: Floats, residuals: Floats, prior: GaussianPrior, noise_cov: Floats) -> Posterior:
    broken = np.isnan(cholesky(noise_cov)[..., :1, :1])
    eigenvalues, eigenvectors = np.linalg.eigh(np.where(broken, 1.0, noise_cov))
    eigenvectors = np.where(broken, np.nan, eigenvectors)
    factor = prior.factor
    solve = ridge_solver(_times(_times(gram, factor).mT, factor), eigenvalues)
    step = _times(solve(eigenvectors.mT @ _times(residuals, factor)), factor.T)
    return SplitPosterior(
        prior.mean + eigenvectors @ step, eigenvalues, eigenvectors, factor, solve
    )


def _dense(gram: Floats, residuals: Floats, prior: GaussianPrior, noise_cov: Floats) -> Posterior:
    q, k = prior.mean.shape
    noise_precision = solve_positive(noise_cov, np.eye(q))
    factor = cholesky(solve_factored(prior.factor, np.eye(k * q)) + _kron(gram, noise_precision))
    score = (noise_precision @ residuals).mT
    step = solve_factored(factor, score.reshape(*score.shape[:-2], k * q, 1))
    return DensePosterior(prior.mean + step.reshape(score.shape).mT, factor)


def _times(stack: Floats, matrix: Floats) -> Floats:
    """``stack @ matrix``, as a mere scaling when the matrix is diagonal, as Ω mostly is."""
    scales = np.diagonal(matrix)
    return stack * scales if np.count_nonzero(matrix) == len(scales) else stack @ matrix


def _kron(left: Floats, right: Floats) -> Floats:
    blocks = left[..., :, None, :, None] * right[..., None, :, None, :]
    return blocks.reshape(*blocks.shape[:-4], left.shape[-2] * right.shape[-2], -1)
