"""The exact expected error rate (EER) of the plug-in rule, as a six-dimensional integral.

Whitened by ρΣ, the estimated mean difference has length D, of which d₁ lies along the true one.
An estimated Σ then turns and stretches it by laws that depend on T and ν alone, so one set of
draws serves every location. The symbols are those of docs/methods/discrimination.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.spatial.error_rates import Geometry
from depbayes.spatial.priors import prior_log_odds

SCRAMBLES = 16
POINTS = 128
_VALUES_IN_CACHE = 2**14


@dataclass(frozen=True)
class ErrorDraws:
    """The integral's variables on independently scrambled Sobol sets, ``(scrambles, points)``."""

    along: Floats  # z₀
    across: Floats  # √u₁
    turn: Floats  # s·z₁
    stretch: Floats  # w
    scale: Floats  # u₄/m

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        times: int,
        freedom: int | None = None,
        divisor: int | None = None,
        *,
        points: int = POINTS,
        scrambles: int = SCRAMBLES,
    ) -> "ErrorDraws":
        """For Σ̂ with ν = ``freedom`` and m = ``divisor`` (ν if not given), or for a known Σ."""
        from scipy.stats.qmc import Sobol  # A second to import, so only when needed.

        if freedom is not None and freedom < times:
            raise InputError(
                f"Estimating Σ over {times} times needs {times - freedom} more stations."
            )
        sets = [Sobol(6, bits=52, rng=rng).random(points) for _ in range(scrambles)]
        uniform = np.moveaxis(np.array(sets), -1, 0) + 2.0**-53  # never exactly 0
        along, across = ndtri(uniform[0]), np.sqrt(_chi_square(times - 1, uniform[2]))
        if freedom is None:
            ones = np.ones_like(along)
            return cls(along, across, 0 * ones, ones, ones)
        s = _chi_square(freedom - times + 2, uniform[3]) ** -0.5 * (times > 1)
        z1 = ndtri(uniform[1])
        stretch = np.sqrt(1 + s**2 * (z1**2 + _chi_square(times - 2, uniform[5])))
        scale = _chi_square(freedom - times + 1, uniform[4]) / (divisor or freedom)
        return cls(along, across, s * z1, stretch, scale)


@dataclass(frozen=True)
class ExpectedError:
    """Independent estimates of the EER, ``(..., scrambles)``.

    Locations share the draws, so average over locations first and take the standard error last.
    """

    estimates: Floats

    @property
    def value(self) -> Floats:
        return np.asarray(self.estimates.mean(axis=-1))

    @property
    def standard_error(self) -> Floats:
        return np.asarray(self.estimates.std(axis=-1, ddof=1) / np.sqrt(self.estimates.shape[-1]))


def expected_error(
    geometry: Geometry, separation: Floats | float, prior: Floats, draws: ErrorDraws
) -> ExpectedError:
    """The EER for Δ = ``separation`` and class probabilities ``(..., 2)``, which broadcast."""
    slope = geometry.covariance / geometry.difference_variance
    kappa = (1 + geometry.centre_variance - slope * geometry.covariance) ** -0.5
    scalars = np.broadcast_arrays(
        geometry.conditional(separation),
        np.sqrt(geometry.difference_variance),
        slope,
        kappa,
        prior_log_odds(prior),
        prior[..., 0],
    )
    table = np.reshape(scalars, (len(scalars), -1, 1, 1))
    estimates = np.empty((table.shape[1], len(draws.along)))
    step = max(1, _VALUES_IN_CACHE // draws.along.size)
    for start in range(0, len(estimates), step):
        estimates[start : start + step] = _integrate(draws, *table[:, start : start + step])
    return ExpectedError(estimates.reshape(*scalars[0].shape, -1))


def _integrate(
    draws: ErrorDraws,
    delta: Floats,
    noise: Floats,
    slope: Floats,
    kappa: Floats,
    gamma: Floats,
    first_prior: Floats,
) -> Floats:
    d1, d2 = delta + noise * draws.along, noise * draws.across
    squared = d1 * d1 + d2 * d2
    shrink = kappa / (np.sqrt(squared) * draws.stretch)
    h = delta * (d1 + draws.turn * d2)
    t = gamma * draws.scale - slope * (squared - h)
    h /= 2
    first, second = ndtr(-shrink * (t + h)).mean(axis=-1), ndtr(shrink * (t - h)).mean(axis=-1)
    return np.asarray(first_prior[..., 0] * first + (1 - first_prior[..., 0]) * second)


def _chi_square(freedom: int, uniform: Floats) -> Floats:
    return 2 * gammaincinv(freedom / 2, uniform) if freedom > 0 else np.zeros_like(uniform)
