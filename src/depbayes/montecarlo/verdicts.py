"""Verdicts on statements, computed from a contrast and its Monte Carlo error."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import scipy  # It loads `scipy.special` on first use, which the report never reaches.

from depbayes.arrays import Floats
from depbayes.montecarlo.moments import Moments, SerialMoments
from depbayes.serial import SerialMean, skewed_interval

CONFIDENCE = 0.99
POWER = 0.8
MOST_FAILURES = 0.01
FEWEST_FOR_A_VERDICT = 50
# A sample that has missed the long tail understates its skewness as well as its mean and spread.
SKEW_SAFETY = 3
# With many sizes or locations, one will by chance lack large losses, and look too precise. Their t
# has this share of the degrees of freedom, which matters only with few replicates.
_FREEDOM_OF_A_PART = 0.2
_ROUNDING = 1e-5  # Within this many standard errors of a bound, an estimate is on it.
HOLDS, FAILS, MIXED, EQUAL = "holds", "fails", "mixed", "equal"
TOO_CLOSE, NO_VERDICT = "too close to call", "no verdict"
COLUMNS = (
    *("estimate", "se", "lower", "upper", "replicates", "verdict", "replicates_needed"),
    *("failures", "withheld", "holds_at", "fails_at"),
)

Verdict = dict[str, Any]  # a value for each of the `COLUMNS`


@dataclass(frozen=True)
class Contrast:
    """An estimate that a statement is about, with its Monte Carlo error.

    Attributes
    ----------
    skewness
        Of the estimate's distribution.
    failures
        The replicates that were lost, because a method in the contrast failed on them.
    withheld
        Why it supports no verdict, if it does not.
    simulated
        False if its error is not one that more replicates would reduce, as with the scrambles of
        an integral or the rows of a real series.
    bias_bound
        How far the estimate may be biased. It widens the interval on both sides.
    parts
        The same contrast at each size or location that it averages over, by name.
    serial
        On real data, what gives its interval and p-value.
    """

    estimate: float
    se: float
    replicates: int
    skewness: float = 0.0
    failures: int = 0
    withheld: str = ""
    simulated: bool = True
    bias_bound: float = 0.0
    parts: Mapping[str, "Contrast"] = field(default_factory=dict)
    serial: SerialMean | None = None

    @classmethod
    def of_columns(cls, moments: Moments | SerialMoments) -> list["Contrast"]:
        """One for the mean of each column of replicates."""
        if isinstance(moments, SerialMoments):
            return [
                cls(x.estimate, x.se, x.rows, withheld=x.withheld, simulated=False, serial=x)
                for x in moments.means
            ]
        columns = moments.mean, moments.standard_error, moments.count, moments.skewness
        too_few = f"a verdict needs {FEWEST_FOR_A_VERDICT} replicates"
        return [
            cls(mean, se, count, skewness, 0, too_few if count < FEWEST_FOR_A_VERDICT else "")
            for mean, se, count, skewness in zip(*(each.tolist() for each in columns), strict=True)
        ]

    @classmethod
    def of(cls, values: Floats) -> "Contrast":
        """The mean of one value for each replicate; NaN is a failure."""
        (found,) = cls.of_columns(Moments.of(values[:, None]))
        return replace(found, failures=len(values) - found.replicates)

    @classmethod
    def of_scrambles(cls, estimates: Floats) -> "Contrast":
        """Each is a mean of many points and so nearly normal: a few are enough."""
        return replace(cls.of(estimates), skewness=0.0, withheld="", simulated=False)

    @classmethod
    def pooled(cls, named: Mapping[str, "Contrast"]) -> "Contrast":
        """The mean of contrasts that share no draws. It has all their parts."""
        parts = {
            ", ".join(filter(None, (name, place))): part
            for name, each in named.items()
            for place, part in each._parts_or_whole.items()
        }
        return replace(_weighted_sum([*named.values()], [1 / len(named)] * len(named)), parts=parts)

    def __sub__(self, other: "Contrast") -> "Contrast":
        """For contrasts that share no draws. The difference has the parts that both have."""
        parts = {
            name: self.parts[name] - other.parts[name] for name in self.parts if name in other.parts
        }
        return replace(_weighted_sum([self, other], [1, -1]), parts=parts)

    def interval(self, tests: int = 1) -> tuple[float, float]:
        """As one of several ``tests``, it has Bonferroni's correction."""
        if self.serial:
            lower, upper = self.serial.interval(tests)
        else:
            share = _FREEDOM_OF_A_PART if tests > 1 and self.simulated else 1
            level = 1 - (1 - CONFIDENCE) / (2 * tests)
            t = float(scipy.special.stdtrit(max((self.replicates - 1) * share, 1), level))
            lower, upper = skewed_interval(self.estimate, self.se, t, SKEW_SAFETY * self.skewness)
        return lower - self.bias_bound, upper + self.bias_bound

    @property
    def p_value(self) -> float:
        """On real data: the level at which its interval reaches 0."""
        if self.withheld or not self.serial:
            return math.nan
        least = math.copysign(max(abs(self.estimate) - self.bias_bound, 0), self.estimate)
        return replace(self.serial, estimate=least).p_value

    def is_negative(self) -> Verdict:
        return self.is_between(-math.inf, 0.0)

    def is_positive(self) -> Verdict:
        return self.is_between(0.0, math.inf)

    def is_between(self, low: float, high: float) -> Verdict:
        """The verdict on the average; `MIXED` if it, or a part, clearly holds and another fails."""
        verdict, by_part = self._judge(low, high), self._judge_parts(low, high)
        if {HOLDS, FAILS} <= {verdict, *by_part.values()}:
            verdict = MIXED
        return self._columns(verdict, by_part, self._replicates_needed(low, high))

    def is_within(self, margin: float, of: float = 0.0) -> Verdict:
        """The verdict on "every part is closer to ``of`` than ``margin``".

        All parts must pass for it to hold, so only a failure is corrected for their number.
        """
        bounds = of - margin, of + margin
        by_part = self._judge_parts(*bounds)
        doubtful = [part for part in self._parts_or_whole.values() if part._judge(*bounds) != HOLDS]
        verdict = FAILS if FAILS in by_part.values() else TOO_CLOSE if doubtful else HOLDS
        needed = max((part._replicates_needed(*bounds) for part in doubtful), default=0)
        return self._columns(verdict, by_part, needed)

    @property
    def _parts_or_whole(self) -> Mapping[str, "Contrast"]:
        return self.parts or {"": self}

    def _judge(self, low: float, high: float, tests: int = 1) -> str:
        if self.withheld:
            return TOO_CLOSE
        lower, upper = self.interval(tests)
        if low < lower and upper < high:
            return HOLDS
        return FAILS if upper < low or high < lower else TOO_CLOSE

    def _judge_parts(self, low: float, high: float) -> dict[str, str]:
        parts = self._parts_or_whole
        return {name: part._judge(low, high, len(parts)) for name, part in parts.items()}

    def _replicates_needed(self, low: float, high: float) -> int:
        """To settle it with probability `POWER`, if the estimate is the truth; 0 if none would."""
        distance = min(abs(self.estimate - low), abs(self.estimate - high))
        if not (self.simulated and distance > _ROUNDING * self.se > 0):
            return 0
        z = float(scipy.special.ndtri([(1 + CONFIDENCE) / 2, POWER]).sum())
        ratio = (z * self.se + self.bias_bound) / distance
        return max(int(float(f"{self.replicates * ratio**2:.2g}")), 2 * self.replicates)

    def _columns(self, verdict: str, by_part: Mapping[str, str], needed: int) -> Verdict:
        verdict = NO_VERDICT if self.withheld else verdict
        named = by_part if len(by_part) > 1 and verdict not in (HOLDS, NO_VERDICT) else {}
        places = (
            "; ".join(name for name in named if named[name] == side) for side in (HOLDS, FAILS)
        )
        advice = needed if needed and verdict == TOO_CLOSE else None
        values = (self.estimate, self.se, *self.interval(), self.replicates, verdict, advice)
        return dict(zip(COLUMNS, (*values, self.failures, self.withheld, *places), strict=True))


def _weighted_sum(terms: Sequence[Contrast], weights: Sequence[float]) -> Contrast:
    """Of independent contrasts, without their parts."""
    weighted = list(zip(weights, terms, strict=True))
    se = math.hypot(*(weight * term.se for weight, term in weighted))
    return Contrast(
        sum(weight * term.estimate for weight, term in weighted),
        se,
        min(term.replicates for term in terms),
        sum((weight * term.se / se) ** 3 * term.skewness for weight, term in weighted) if se else 0,
        sum(term.failures for term in terms),
        "; ".join(dict.fromkeys(term.withheld for term in terms if term.withheld)),
        bias_bound=sum(abs(weight) * term.bias_bound for weight, term in weighted),
    )
