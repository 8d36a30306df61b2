"""The exact expected error rate (EER) of the plug-in rule, as a six-dimensional integral.

Whitened by ρΣ, the estimated mean difference has length D, of which d₁ lies along the true one.
An estimated Σ then turns and stretches it by laws that depend on T and ν alone, so one set of
draws serves every location. The symbols are those of docs/methods/discrimination.md.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.spatial.error_rates import Geometry
from depbayes.spatial.priors import prior_log_odds

SCRAMBLES = 16
POINTS = 128
_VALUES_IN_CACHE = 2**14
_GAUSS_LEGENDRE = ((0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18))  # on [0, 1]


@dataclass(frozen=True)
class SobolPoints:
    """Independently scrambled Sobol sets, ``(6, scrambles, points)``, that serve any T and ν."""

    uniform: Floats
    _chi_squares: dict[tuple[int, int], Floats] = field(default_factory=dict)

    @classmethod
    def draw(
        cls, rng: np.random.Generator, points: int = POINTS, scrambles: int = SCRAMBLES
    ) -> "SobolPoints":
        from scipy.stats.qmc import Sobol  # A second to import, so only when needed.

        sets = [Sobol(6, bits=52, rng=rng).random(points) for _ in range(scrambles)]
        return cls(np.moveaxis(np.array(sets), -1, 0) + 2.0**-53)  # never exactly 0

    def chi_square(self, axis: int, df: int) -> Floats:
        """Inverting the distribution function is slow, so each answer is kept."""
        if df <= 0:
            return np.zeros(self.uniform.shape[1:])
        if (axis, df) not in self._chi_squares:
            self._chi_squares[axis, df] = 2 * gammaincinv(df / 2, self.uniform[axis])
        return self._chi_squares[axis, df]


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
        """Draw the variables of the integral.

        Parameters
        ----------
        rng : numpy.random.Generator
            For the scrambles.
        times : int
            T.
        freedom : int, optional
            ν, the degrees of freedom of Σ̂. By default Σ is known.
        divisor : int, optional
            m, the divisor of Σ̂; by default ν.
        points, scrambles : int
            The size of each Sobol set, a power of 2, and the number of sets.

        Returns
        -------
        ErrorDraws
        """
        return cls.at(SobolPoints.draw(rng, points, scrambles), times, freedom, divisor)

    @classmethod
    def at(
        cls, sobol: SobolPoints, times: int, freedom: int | None = None, divisor: int | None = None
    ) -> "ErrorDraws":
        """As `draw`, at points that have been drawn already."""
        if freedom is not None and freedom < times:
            raise InputError(
                f"Estimating Σ over {times} times needs {times - freedom} more stations."
            )
        along, across = ndtri(sobol.uniform[0]), np.sqrt(sobol.chi_square(2, times - 1))
        if freedom is None:
            ones = np.ones_like(along)
            return cls(along, across, 0 * ones, ones, ones)
        s = sobol.chi_square(3, freedom - times + 2) ** -0.5 if times > 1 else 0.0
        z1 = ndtri(sobol.uniform[1])
        stretch = np.sqrt(1 + s**2 * (z1**2 + sobol.chi_square(5, times - 2)))
        scale = sobol.chi_square(4, freedom - times + 1) / (divisor or freedom)
        return cls(along, across, s * z1, stretch, scale)


@dataclass(frozen=True)
class ExpectedError:
    """Independent estimates of the EER, ``(..., scrambles)``.

    Locations share the draws, so average over locations first and take the standard error last.
    """

    estimates: Floats

    @property
    def value(self) -> Floats:
        """The mean of the estimates, ``(...)``."""
        return np.asarray(self.estimates.mean(axis=-1))

    @property
    def standard_error(self) -> Floats:
        """The Monte Carlo standard error of `value`, ``(...)``."""
        return np.asarray(self.estimates.std(axis=-1, ddof=1) / np.sqrt(self.estimates.shape[-1]))


def expected_error(
    geometry: Geometry, separation: Floats | float, prior: Floats, draws: ErrorDraws
) -> ExpectedError:
    """Compute the expected error rate of the plug-in rule.

    Parameters
    ----------
    geometry : Geometry
        Of the network at the locations, ``(...)``.
    separation : (...) or float
        Δ. It broadcasts with the geometry and the prior.
    prior : (..., 2)
        The class probabilities.
    draws : ErrorDraws
        For the length of the series and the estimate of Σ.

    Returns
    -------
    ExpectedError
        One estimate for each location and scramble, ``(..., scrambles)``.
    """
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


def expected_excess(
    geometry: Geometry, separation: float, prior: Floats, draws: ErrorDraws
) -> Floats:
    """EER − Bayes error at one location of a very large network, for each scramble.

    Subtracting the two rates would lose most digits. A rule errs with the probability
    π₁Φ(−m − s) + π₂Φ(s − m), so we integrate that function's derivative instead, along the short
    line from the Bayes rule's (m, s) to each draw's.
    """
    delta, gamma = geometry.conditional(separation), prior_log_odds(prior)
    noise = np.sqrt(geometry.difference_variance)
    slope = geometry.covariance / geometry.difference_variance
    kappa_less_1 = np.expm1(-np.log1p(geometry.centre_variance - slope * geometry.covariance) / 2)
    d1, d2, length, _, t = _estimated_rule(draws, delta, noise, slope, gamma)
    size = length * draws.stretch
    cosine_less_1 = (draws.turn * d2 - d2**2 / (d1 + length) - length * (draws.stretch - 1)) / size
    m, s = delta / 2, gamma / delta
    dm = m * (kappa_less_1 + (1 + kappa_less_1) * cosine_less_1)
    ds = (1 + kappa_less_1) * t / size - s
    linear, square, total = 2 * (m * ds + s * dm), 2 * dm * ds, dm + ds
    excess = np.zeros(len(dm))
    for step, weight in _GAUSS_LEGENDRE:
        odds_less_1 = np.expm1(step * (linear + step * square))  # π₂φ(s − m) / π₁φ(m + s) − 1
        density = np.exp((m + s + step * total) ** 2 / -2)
        excess += weight * np.vecdot(density, (ds - dm) * odds_less_1 - 2 * dm)
    return np.asarray(prior[..., 0] * excess / (dm.shape[-1] * np.sqrt(2 * np.pi)))


def _estimated_rule(
    draws: ErrorDraws, delta: Floats, noise: Floats, slope: Floats, gamma: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """d₁, d₂, D, hDw and tDw."""
    d1, d2 = delta + noise * draws.along, noise * draws.across
    squared = d1 * d1 + d2 * d2
    h = delta * (d1 + draws.turn * d2)
    return d1, d2, np.sqrt(squared), h, gamma * draws.scale - slope * (squared - h)


def _integrate(
    draws: ErrorDraws,
    delta: Floats,
    noise: Floats,
    slope: Floats,
    kappa: Floats,
    gamma: Floats,
    first_prior: Floats,
) -> Floats:
    *_, length, h, t = _estimated_rule(draws, delta, noise, slope, gamma)
    shrink = kappa / (length * draws.stretch)
    h /= 2
    first, second = ndtr(-shrink * (t + h)).mean(axis=-1), ndtr(shrink * (t - h)).mean(axis=-1)
    return np.asarray(first_prior[..., 0] * first + (1 - first_prior[..., 0]) * second)
