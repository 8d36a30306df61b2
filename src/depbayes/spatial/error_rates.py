"""Closed-form error rates for two classes: the Bayes error (4) and the approximation (7)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from depbayes.arrays import Floats, whitener_of
from depbayes.spatial.network import Kriging
from depbayes.spatial.priors import prior_log_odds


@dataclass(frozen=True)
class Geometry:
    """All that the error rates need to know of a network and a location; arrays of one shape.

    With a = Hᵀx₀/2 − Xᵀα₀ and g = Gᵀx₀, the error in the estimated midpoint of the classes has
    variance aᵀR_B a, and that in their difference gᵀR_B g. Here each is divided by ρ.
    """

    kriging_variance: Floats  # ρ
    centre_variance: Floats  # c_aa
    covariance: Floats  # c_ag
    difference_variance: Floats  # c_gg

    @classmethod
    def of(cls, kriging: Kriging) -> "Geometry":
        centre, difference = kriging.centre, kriging.difference
        cov, rho = kriging.network.coefficient_cov, kriging.variance
        return cls(
            rho,
            np.vecdot(centre @ cov, centre) / rho,
            np.vecdot(centre @ cov, difference) / rho,
            np.vecdot(difference @ cov, difference) / rho,
        )

    def conditional(self, separation: Floats | float) -> Floats:
        """Δ₀ = Δ/√ρ."""
        return np.asarray(separation / np.sqrt(self.kriging_variance))


def bayes_error(geometry: Geometry, separation: Floats | float, prior: Floats) -> Floats:
    """(4), for Δ = ``separation`` and class probabilities ``(..., 2)``."""
    delta, gamma = geometry.conditional(separation), prior_log_odds(prior)
    with np.errstate(divide="ignore", invalid="ignore"):
        shift = gamma / delta
    error = prior[..., 0] * ndtr(-delta / 2 - shift) + prior[..., 1] * ndtr(shift - delta / 2)
    return np.asarray(np.where(delta > 0, error, prior.min(axis=-1)))


@dataclass(frozen=True)
class CovarianceNoise:
    """The variance that estimating Σ adds along the mean difference, and across it."""

    along: Floats | float = 0.0
    across: Floats | float = 0.0

    @classmethod
    def unstructured(cls, times: int, freedom: int) -> "CovarianceNoise":
        """For Σ̂ with ν = n − 2q degrees of freedom: the last term of (7)."""
        return cls(2 / freedom, (times - 1) / freedom)

    @classmethod
    def parametric(
        cls, temporal_cov: Floats, tangents: Floats, mean_difference: Floats, freedom: int
    ) -> "CovarianceNoise":
        """For Σ(θ) fitted by likelihood, from ∂Σ/∂θ_j ``(J, T, T)`` and d ``(..., T)``."""
        whitener = whitener_of(temporal_cov)
        slopes = whitener @ tangents @ whitener.T
        theta_cov = np.linalg.inv(freedom / 2 * np.einsum("jab,kab->jk", slopes, slopes))
        direction = mean_difference @ whitener.T
        with np.errstate(invalid="ignore"):  # At Δ = 0 the approximation is undefined anyway.
            direction /= np.linalg.norm(direction, axis=-1, keepdims=True)
        moved = np.einsum("jab,...b->...ja", slopes, direction)
        parallel = np.matvec(moved, direction)
        along = np.vecdot(parallel @ theta_cov, parallel)
        return cls(along, (theta_cov @ moved * moved).sum(axis=(-2, -1)) - along)


def approximate_error(
    geometry: Geometry,
    separation: Floats | float,
    prior: Floats,
    times: int,
    covariance_noise: CovarianceNoise,
) -> Floats:
    """The AER (7), as computed: it can pass 1, and it is NaN at Δ = 0.

    With Σ known, pass ``CovarianceNoise()``.
    """
    delta, gamma = geometry.conditional(separation), prior_log_odds(prior)
    with np.errstate(divide="ignore", invalid="ignore"):
        tilt = gamma / delta**2
        lambda_variance = (
            geometry.centre_variance
            + 2 * tilt * geometry.covariance
            + tilt**2 * geometry.difference_variance
        )
        braces = (
            lambda_variance * delta
            + (times - 1) * geometry.difference_variance / delta
            + covariance_noise.along * gamma**2 / delta
            + covariance_noise.across * delta
        )
        density = np.exp(-((delta / 2 + gamma / delta) ** 2) / 2) / np.sqrt(2 * np.pi)
        error = bayes_error(geometry, separation, prior) + prior[..., 0] * density * braces / 2
    return np.where(np.isinf(gamma), 0.0, np.where(delta > 0, error, np.nan))
