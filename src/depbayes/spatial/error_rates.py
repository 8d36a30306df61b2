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
    variance aᵀR_B a, and that in their difference gᵀR_B g.

    Parameters
    ----------
    kriging_variance : array
        ρ.
    centre_variance : array
        c_aa = aᵀR_B a / ρ.
    covariance : array
        c_ag = aᵀR_B g / ρ.
    difference_variance : array
        c_gg = gᵀR_B g / ρ.
    """

    kriging_variance: Floats
    centre_variance: Floats
    covariance: Floats
    difference_variance: Floats

    @classmethod
    def of(cls, kriging: Kriging) -> "Geometry":
        """Make the geometry of some kriged locations.

        Parameters
        ----------
        kriging : Kriging
            Of L locations, from a network of two classes.

        Returns
        -------
        Geometry
            Of arrays ``(L,)``.
        """
        centre, difference = kriging.centre, kriging.difference
        cov, rho = kriging.network.coefficient_cov, kriging.variance
        return cls(
            rho,
            np.vecdot(centre @ cov, centre) / rho,
            np.vecdot(centre @ cov, difference) / rho,
            np.vecdot(difference @ cov, difference) / rho,
        )

    def conditional(self, separation: Floats | float) -> Floats:
        """Compute the distance between the classes once the stations are known.

        Parameters
        ----------
        separation : array or float
            Δ.

        Returns
        -------
        array
            Δ₀ = Δ/√ρ.
        """
        return np.asarray(separation / np.sqrt(self.kriging_variance))


def bayes_error(geometry: Geometry, separation: Floats | float, prior: Floats) -> Floats:
    """Compute (4), the error rate if B and Σ were known.

    Parameters
    ----------
    geometry : Geometry
    separation : array or float
        Δ, the Mahalanobis distance between the classes.
    prior : (..., 2)
        The class probabilities.

    Returns
    -------
    array
        Of the shape to which the arguments broadcast.
    """
    delta, gamma = geometry.conditional(separation), prior_log_odds(prior)
    with np.errstate(divide="ignore", invalid="ignore"):
        shift = gamma / delta
    error = prior[..., 0] * ndtr(-delta / 2 - shift) + prior[..., 1] * ndtr(shift - delta / 2)
    return np.asarray(np.where(delta > 0, error, prior.min(axis=-1)))


@dataclass(frozen=True)
class CovarianceNoise:
    """The variance that estimating Σ adds to the rule. The default, none, is for a known Σ.

    Parameters
    ----------
    along, across : array or float
        Along the difference of the class means, and across it.
    """

    along: Floats | float = 0.0
    across: Floats | float = 0.0

    @classmethod
    def unstructured(cls, times: int, freedom: int) -> "CovarianceNoise":
        """Make the last term of (7), for the paper's Σ̂.

        Parameters
        ----------
        times : int
            T.
        freedom : int
            ν = n − 2q.

        Returns
        -------
        CovarianceNoise
        """
        return cls(2 / freedom, (times - 1) / freedom)

    @classmethod
    def parametric(
        cls, temporal_cov: Floats, tangents: Floats, mean_difference: Floats, freedom: int
    ) -> "CovarianceNoise":
        """Make the term for a Σ(θ) that is fitted by maximum likelihood.

        Parameters
        ----------
        temporal_cov : (T, T)
            The true Σ.
        tangents : (J, T, T)
            ∂Σ/∂θ_j.
        mean_difference : (..., T)
            d, the difference of the class means.
        freedom : int
            ν = n − 2q.

        Returns
        -------
        CovarianceNoise
            Of arrays ``(...)``.
        """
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
    """Compute (7), the paper's approximation (AER) of the plug-in rule's expected error rate.

    Parameters
    ----------
    geometry : Geometry
    separation : array or float
        Δ, the Mahalanobis distance between the classes.
    prior : (..., 2)
        The class probabilities.
    times : int
        T.
    covariance_noise : CovarianceNoise
        With Σ known, pass ``CovarianceNoise()``.

    Returns
    -------
    array
        As computed: it can pass 1, and it is NaN at Δ = 0.
    """
    excess = approximate_excess(geometry, separation, prior, times, covariance_noise)
    return np.asarray(bayes_error(geometry, separation, prior) + excess)


def approximate_excess(
    geometry: Geometry,
    separation: Floats | float,
    prior: Floats,
    times: int,
    covariance_noise: CovarianceNoise,
) -> Floats:
    """The term that (7) adds to the Bayes error. The arguments are `approximate_error`'s."""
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
        excess = prior[..., 0] * density * braces / 2
    return np.where(np.isinf(gamma), 0.0, np.where(delta > 0, excess, np.nan))
