"""Verdicts on claims, computed from a contrast and its Monte Carlo error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from depbayes.arrays import Floats

CONFIDENCE = 0.99
POWER = 0.8
MOST_FAILURES = 0.01
FEWEST_FOR_A_VERDICT = 50
# A sample that has missed the long tail understates its skewness as well as its mean and spread.
SKEW_SAFETY = 3
HOLDS, FAILS, TOO_CLOSE, NO_VERDICT = "holds", "fails", "too close to call", "no verdict"
COLUMNS = (
    *("estimate", "se", "lower", "upper", "replicates", "verdict", "replicates_needed"),
    *("failures", "withheld"),
)


@dataclass(frozen=True)
class Contrast:
    """A mean over independent replicates.

    Attributes
    ----------
    third
        The third central moment of the estimate.
    failures
        The replicates that were lost, because a method in the contrast failed on them.
    withheld
        Why it supports no verdict, if it does not.
    simulated
        False if more replicates would not sharpen it, as with the scrambles of an integral.
    """

    estimate: float
    se: float
    replicates: int
    third: float = 0.0
    failures: int = 0
    withheld: str = ""
    simulated: bool = True

    @classmethod
    def of(cls, values: Floats, withheld: str = "") -> "Contrast":
        """Of one value for each replicate; NaN is a failure."""
        sound = values[~np.isnan(values)]
        count, failures = len(sound), len(values) - len(sound)
        if count < FEWEST_FOR_A_VERDICT:
            withheld = withheld or f"a verdict needs {FEWEST_FOR_A_VERDICT} replicates"
        if count < 2:
            return cls(math.nan, math.nan, count, 0.0, failures, withheld)
        se = float(sound.std(ddof=1)) / math.sqrt(count)
        third = float(np.mean((sound - sound.mean()) ** 3)) / count**2
        return cls(float(sound.mean()), se, count, third, failures, withheld)

    @classmethod
    def of_scrambles(cls, estimates: Floats) -> "Contrast":
        """Each is a mean of many points and so nearly normal: a few are enough."""
        return replace(cls.of(estimates), third=0.0, withheld="", simulated=False)

    @classmethod
    def combine(cls, parts: Sequence["Contrast"], weights: Sequence[float] = ()) -> "Contrast":
        """A weighted sum, by default the mean, of contrasts that share no draws."""
        weighted = list(zip(weights or [1 / len(parts)] * len(parts), parts, strict=True))
        return cls(
            sum(weight * part.estimate for weight, part in weighted),
            math.hypot(*(weight * part.se for weight, part in weighted)),
            min(part.replicates for part in parts),
            sum(weight**3 * part.third for weight, part in weighted),
            sum(part.failures for part in parts),
            "; ".join(dict.fromkeys(part.withheld for part in parts if part.withheld)),
        )

    @property
    def interval(self) -> tuple[float, float]:
        """The t interval, stretched on the side of the longer tail by a Cornish–Fisher term."""
        t = float(stdtrit(max(self.replicates - 1, 1), (1 + CONFIDENCE) / 2))
        skewness = self.third / self.se**3 if self.se**3 > 0 else 0.0
        stretch = SKEW_SAFETY * skewness * (2 * t**2 + 1) / 6
        below, above = t + max(-stretch, 0), t + max(stretch, 0)
        return self.estimate - below * self.se, self.estimate + above * self.se

    def is_negative(self) -> dict[str, Any]:
        """The columns of a verdict on "this is below zero"."""
        return self._is_between(-math.inf, 0.0)

    def is_within(self, margin: float, of: float = 0.0) -> dict[str, Any]:
        """The columns of a verdict on "this is closer to ``of`` than ``margin``"."""
        return self._is_between(of - margin, of + margin)

    def _is_between(self, low: float, high: float) -> dict[str, Any]:
        lower, upper = self.interval
        if self.withheld:
            verdict = NO_VERDICT
        elif low < lower and upper < high:
            verdict = HOLDS
        else:
            verdict = FAILS if upper < low or high < lower else TOO_CLOSE
        room = min(abs(self.estimate - low), abs(self.estimate - high))
        needed = None
        if verdict == TOO_CLOSE and self.simulated and room > 0 and self.se > 0:
            z = float(ndtri((1 + CONFIDENCE) / 2) + ndtri(POWER))
            exact = self.replicates * (z * self.se / room) ** 2
            needed = max(int(float(f"{min(exact, 1e15):.2g}")), 2 * self.replicates)
        values = (self.estimate, self.se, lower, upper, self.replicates, verdict, needed)
        return dict(zip(COLUMNS, (*values, self.failures, self.withheld), strict=True))
