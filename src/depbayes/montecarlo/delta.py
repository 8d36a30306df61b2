"""The delta method, for a measure that is a smooth function of means and variances.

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
