"""Rules that classify the series at a location, and their actual error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from depbayes.arrays import Floats, solve_positive, whitener_of
from depbayes.spatial.field import Field
from depbayes.spatial.network import Kriging
from depbayes.spatial.priors import prior_log_odds


@dataclass(frozen=True)
class Discriminant:
    """W(z) = directionᵀz + offset at each location; the first class wins where W ≥ 0."""

    direction: Floats  # (..., L, T)
    offset: Floats  # (..., L)

    def __call__(self, series: Floats) -> Floats:
        """W for ``(..., L, m, T)``: m series at each location."""
        return np.asarray(np.matvec(series, self.direction) + self.offset[..., None])


def discriminant(
    kriging: Kriging, measurements: Floats, field: Field, prior: Floats
) -> Discriminant:
    """The Bayes rule (3) if ``field`` is the truth, the plug-in rule (5) if it is an estimate."""
    centre = kriging.class_means(measurements, field.coefficients).mean(axis=-2)
    scaled = solve_positive(field.temporal_cov, field.coefficients.mT).mT
    direction = kriging.difference @ scaled / kriging.variance[:, None]
    return Discriminant(direction, prior_log_odds(prior) - np.vecdot(direction, centre))


def actual_error(
    rule: Discriminant, kriging: Kriging, measurements: Floats, truth: Field, prior: Floats
) -> Floats:
    """(6), ``(..., L)``: the error of a linear rule given M, under the true field and kriging."""
    means = rule(kriging.class_means(measurements, truth.coefficients))
    spread = np.sqrt(
        kriging.variance * np.vecdot(rule.direction @ truth.temporal_cov, rule.direction)
    )[..., None]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.where(spread == 0, np.where(means >= 0, np.inf, -np.inf), means / spread)
    return np.asarray(prior[..., 0] * ndtr(-scores[..., 0]) + prior[..., 1] * ndtr(scores[..., 1]))


def predictive_log_densities(
    kriging: Kriging, measurements: Floats, estimate: Field, series: Floats
) -> Floats:
    """Each class's log density, up to a shared constant, with B and Σ integrated out.

    ``estimate`` is the maximum-likelihood one and ``series`` is ``(..., L, m, T)``; the result is
    ``(..., L, m, K)``. Under the prior |Σ|^(−(T+1)/2) the densities are multivariate t.
    """
    network = kriging.network
    whitener = whitener_of(network.size * estimate.temporal_cov)
    means = kriging.class_means(measurements, estimate.coefficients) @ whitener.mT[..., None, :, :]
    gaps = (series @ whitener.mT[..., None, :, :])[..., None, :] - means[..., None, :, :]
    scale = kriging.predictive_variance[:, None, :]
    return np.asarray(
        -estimate.times / 2 * np.log(scale)
        - (network.freedom + 1) / 2 * np.log1p(np.vecdot(gaps, gaps) / scale)
    )
