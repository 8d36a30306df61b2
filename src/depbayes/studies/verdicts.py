"""Verdicts on claims, computed from a contrast and its Monte Carlo error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy.special import ndtri, stdtrit

from depbayes.studies.moments import Moments

CONFIDENCE = 0.99
POWER = 0.8
HOLDS, FAILS, TOO_CLOSE = "holds", "fails", "too close to call"


@dataclass(frozen=True)
class Contrast:
    """A mean over independent replicates, with its standard error."""

    estimate: float
    se: float
    replicates: int

    @classmethod
    def of(cls, moments: Moments) -> "Contrast":
        return cls(float(moments.mean), float(moments.standard_error), int(moments.count))

    @classmethod
    def combine(cls, parts: Sequence["Contrast"], weights: Sequence[float] = ()) -> "Contrast":
        """A weighted sum, by default the mean, of contrasts that share no draws."""
        weighted = list(zip(weights or [1 / len(parts)] * len(parts), parts, strict=True))
        return cls(
            sum(weight * part.estimate for weight, part in weighted),
            math.hypot(*(weight * part.se for weight, part in weighted)),
            min(part.replicates for part in parts),
        )

    def is_negative(self) -> dict[str, Any]:
        """The columns of a verdict on "this is below zero"."""
        return self._verdict(-self.estimate)

    def is_within(self, margin: float) -> dict[str, Any]:
        """The columns of a verdict on "this is closer to zero than ``margin``"."""
        return self._verdict(margin - abs(self.estimate))

    def _verdict(self, room: float) -> dict[str, Any]:
        """``room`` is how far the estimate lies on the claim's side of the boundary."""
        level = (1 + CONFIDENCE) / 2
        reach = float(stdtrit(max(self.replicates - 1, 1), level)) * self.se
        verdict = HOLDS if room > reach else FAILS if room < -reach else TOO_CLOSE
        needed = None
        if verdict == TOO_CLOSE and abs(room) > 0 and self.se > 0:
            exact = self.replicates * (float(ndtri(level) + ndtri(POWER)) * self.se / room) ** 2
            needed = max(int(float(f"{exact:.2g}")), self.replicates + 1)
        return {
            "estimate": self.estimate,
            "se": self.se,
            "lower": self.estimate - reach,
            "upper": self.estimate + reach,
            "replicates": self.replicates,
            "verdict": verdict,
            "replicates_needed": needed,
        }
