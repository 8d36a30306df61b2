"""A Gaussian-process probit: one class against the rest, by expectation propagation (EP).

The class is the sign of a latent field plus unit noise, and the field's covariance is a weighted
sum of kernels. EP replaces each label by a Gaussian pseudo-observation, which makes the rest
kriging, with leave-one-out predictions in closed form (Rasmussen and Williams, Gaussian Processes
for Machine Learning, sections 3.6 and 5.5).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr

from depbayes.arrays import Bools, Floats, Ints, cholesky
from depbayes.spatial.gls import inverse_from_factor

_INTERCEPT_VARIANCE = 4.0
# Each kernel's weight is pulled towards 1 as if by this many observed effects of that variance.
_PRIOR_EFFECTS = 0.2
_DAMPING = 0.3
_MOST_SWEEPS = 30


@dataclass(frozen=True)
class Probit:
    """A fitted process. Its scores are z, with Φ(z) the probability of the class."""

    kernel_weights: Floats  # (J,)
    precision: Floats  # (n, n), the inverse of the pseudo-observations' covariance
    dual: Floats  # (n,), the precision times the pseudo-observations

    def scores(self, kernels: Floats, variances: Floats, without: Ints | None = None) -> Floats:
        """At L sites, from their ``kernels`` ``(J, L, n)`` and their own ``variances`` ``(J, L)``.

        ``without`` ``(L,)`` names a station for each site, whose label is then left out.
        """
        cov = _combine(self.kernel_weights, kernels)
        weights, mean = cov @ self.precision, cov @ self.dual
        variance = _combine(self.kernel_weights, variances) - np.vecdot(weights, cov)
        if without is not None:
            own, precision = weights[np.arange(len(cov)), without], self.precision[without, without]
            mean -= own * self.dual[without] / precision
            variance += own**2 / precision
        return np.asarray(mean / np.sqrt(1 + np.maximum(variance, 0)))


def fit_probit(kernels: Floats, members: Bools) -> Probit:
    """Learn the pseudo-observations and the kernels' weights together, from ``(J, n, n)``."""
    signs = np.where(members, 1.0, -1.0)
    weights, noise, values = np.ones(len(kernels)), np.full(len(signs), 3.0), 2 * signs
    probabilities = np.zeros(len(signs))
    for _ in range(_MOST_SWEEPS):
        cov = _combine(weights, kernels)
        cov[np.diag_indices_from(cov)] += noise
        precision = inverse_from_factor(cholesky(cov))
        fit = Probit(weights, precision, precision @ values)
        # The latent field at each station, without its own label
        means = values - fit.dual / precision.diagonal()
        variances = np.maximum(1 / precision.diagonal() - noise, 0)
        before, probabilities = probabilities, ndtr(means / np.sqrt(1 + variances))
        if np.abs(probabilities - before).max() < 2e-3:
            break
        # All stations move at once, which overshoots unless each goes only part of the way.
        new_noise, new_values = _match_moments(signs, means, variances)
        kept, taken = _DAMPING / noise, (1 - _DAMPING) / new_noise
        noise = 1 / (kept + taken)
        values = noise * (kept * values + taken * new_values)
        weights = _reweigh(fit, kernels)
    return fit


def _combine(weights: Floats, kernels: Floats) -> Floats:
    return np.tensordot(weights, kernels, 1) + _INTERCEPT_VARIANCE


def _match_moments(signs: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The noise and value of the pseudo-observation that moves each field as its label does."""
    spread = np.sqrt(1 + variances)
    z = signs * means / spread
    hazard = np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
    curvature = np.maximum(hazard * (z + hazard), 1e-6) / spread**2
    return 1 / curvature - variances, means + signs * spread / (z + hazard)


def _reweigh(fit: Probit, kernels: Floats) -> Floats:
    """MacKay's step up the marginal likelihood: squared effects over their effective number."""
    squares = fit.kernel_weights**2 * (kernels @ fit.dual @ fit.dual)
    effects = fit.kernel_weights * np.tensordot(kernels, fit.precision)
    return (squares + _PRIOR_EFFECTS) / (effects + _PRIOR_EFFECTS)
