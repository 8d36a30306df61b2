"""The delta method, for a measure that is no mean: a function of moments, or of quantiles.

Each replicate gets a *pseudo-value*: the measure, plus that replicate's first-order effect on it.
The mean of the pseudo-values is the measure, and their standard error is the delta method's,
whatever the distribution. So they are averaged, paired and judged as any other score is.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.montecarlo.contracts import Term
from depbayes.montecarlo.moments import Moments

_STEP = 1e-20  # An imaginary step gives a derivative with no subtraction, so it can be tiny.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Linearised:
    """A measure at each point, and its gradient.

    ``moments`` and ``slopes`` are ``(2, terms, points)``: first for each term's mean, and then for
    its variance with the divisor ``count``. The ``value`` is NaN where it is undefined.
    """

    value: Floats
    count: Ints
    moments: Floats
    slopes: Floats

    @classmethod
    def of(cls, function: Callable[..., Any], blocks: Iterable[Floats]) -> "Linearised":
        """From blocks of ``(replicates, terms, points)``. A replicate needs all its terms."""
        total = Moments.gather(
            np.where(np.isnan(block).any(axis=1, keepdims=True), np.nan, block) for block in blocks
        )
        count, mean = total.count[0], total.mean

        def measure(moments: Any) -> Any:
            pairs = zip(*moments, strict=True)
            return function(*(Term(m, v * count / (count - 1), v + m**2) for m, v in pairs))

        with np.errstate(all="ignore"):
            sd = total.unit * np.sqrt(total.sum_sq_dev / count)
            sd[sd <= _ROUNDING * np.abs(mean)] = 0
            moments, steps = np.array([mean, sd**2]), _STEP * np.array([sd, sd**2])
            slopes = np.zeros_like(moments)
            for index in np.ndindex(moments.shape[:2]):
                moved = moments.astype(complex)
                moved[index] += 1j * steps[index]
                slopes[index] = np.where(steps[index] > 0, measure(moved).imag / steps[index], 0)
            value = measure(moments)
        return cls(np.where(np.isfinite(value), value, np.nan), count, moments, slopes)

    def pseudo_values(self, block: Floats) -> Floats:
        """``(replicates, points)``, from ``(replicates, terms, points)``."""
        (mean, variance), (by_mean, by_variance) = self.moments, self.slopes
        deviations = block - mean
        effects = by_mean * deviations + by_variance * (deviations**2 - variance)
        values = self.value + effects.sum(axis=1)
        # Equal terms may cancel, and what rounding leaves of them must not look like an estimate.
        scale = (np.abs(by_variance) * (deviations**2 + variance)).sum(axis=1)
        return np.where(np.abs(values) <= 100 * _ROUNDING * scale, 0.0, values)


def at_each_point(function: Callable[..., Floats], *arrays: Floats) -> Floats:
    """Pseudo-values from arrays of ``(replicates, points)``, on the replicates that all have."""
    found, shared = np.full(arrays[0].shape, np.nan), np.all(~np.isnan(np.array(arrays)), axis=0)
    for point in np.flatnonzero(shared.any(axis=0)):
        place = shared[:, point], point
        found[place] = function(*(each[place] for each in arrays))
    return found


def median(values: Floats) -> Floats:
    """Pseudo-values. The slope of the quantile function is taken over a share R^(−1/3)."""
    width = len(values) ** (-1 / 3)
    low, middle, high = np.quantile(values, [(1 - width) / 2, 0.5, (1 + width) / 2])
    below = values <= middle
    return np.asarray(middle + (high - low) / width * (below.mean() - below))


def ratio(values: Floats, others: Floats) -> Floats:
    """Pseudo-values of the ratio of two means; NaN if the second is 0."""
    divisor = others.mean() or np.nan
    estimate = values.mean() / divisor
    return np.asarray(estimate + (values - estimate * others) / divisor)


def adjusted_power(alpha: float, p_values: Floats, under_null: Floats) -> Floats:
    """Pseudo-values of the power of a test whose critical value gives it the size ``alpha``.

    The second term is the noise of that critical value, times the slope of power against size.
    """

    def rejected(values: Floats, size: float) -> Floats:
        """At the critical value itself, with the probability that makes the size exact."""
        critical = np.quantile(under_null, size, method="inverted_cdf")
        chance = (size - np.mean(under_null < critical)) / np.mean(under_null == critical)
        return np.asarray((values < critical) + chance * (values == critical))

    step = min(alpha, len(p_values) ** (-1 / 3)) / 2
    slope = np.mean(rejected(p_values, alpha + step) - rejected(p_values, alpha - step)) / (
        2 * step
    )
    return np.asarray(rejected(p_values, alpha) - slope * (rejected(under_null, alpha) - alpha))
