"""What an error model returns: a mean with its interval, a map, a design and a check."""

import math
from dataclasses import astuple, dataclass

import pandas as pd

from depbayes.arrays import Floats
from depbayes.spatial.expected_error import ExpectedError


@dataclass(frozen=True)
class MeanError:
    """A mean error rate, or a change in one.

    Attributes
    ----------
    value : float
    lower, upper : float
        Its 90% interval.
    standard_error : float
        The Monte Carlo error of computing ``value``; 0 if that took no draws.
    """

    value: float
    lower: float
    upper: float
    standard_error: float = 0.0

    @classmethod
    def of(cls, estimates: Floats) -> "MeanError":
        """Average the EER ``(3, L, scrambles)``, at Δ's estimate and its interval's two ends."""
        mean, ends = ExpectedError(estimates[0].mean(axis=0)), estimates.mean(axis=-1)
        lower, upper = ends.min(axis=0).mean(), ends.max(axis=0).mean()
        return cls(float(mean.value), float(lower), float(upper), float(mean.standard_error))

    @classmethod
    def spanning(cls, value: float, ends: Floats) -> "MeanError":
        """Pair a value with an interval's two ``ends``, widened to hold the value if need be."""
        return cls(float(value), float(min(value, *ends)), float(max(value, *ends)))

    def rounded(self, decimals: int = 3) -> str:
        """Write the value and its interval with a fixed number of decimals."""
        return "{1:z.{0}f} (90% interval {2:z.{0}f} to {3:z.{0}f})".format(decimals, *astuple(self))

    def __str__(self) -> str:
        if math.isclose(self.lower, self.upper):
            return f"{self.value:#.4g}"
        return "{:#.4g} (90% interval {:#.3g} to {:#.3g})".format(*astuple(self))


@dataclass(frozen=True)
class ErrorMap:
    """The error at each point, and its mean over them.

    Attributes
    ----------
    table : DataFrame
        The coordinates. For an `EmpiricalErrorModel`, then ``error`` with its 90% interval,
        ``error_lower`` and ``error_upper``. Where the paper's rates are defined, then ``bayes``,
        ``aer``, ``eer``, ``eer_se`` (Monte Carlo), ``eer_lower`` and ``eer_upper`` (90%), and
        ``delta``, ``delta_lower`` and ``delta_upper``.
    mean : MeanError
        The mean of the column that ``measure`` names.
    measure : str
        The main column: ``error`` for an `EmpiricalErrorModel`, and ``eer`` for an `ErrorModel`.
    """

    table: pd.DataFrame
    mean: MeanError
    measure: str


@dataclass(frozen=True)
class Design:
    """The stations to add or remove, and the error before and after.

    Attributes
    ----------
    sites : DataFrame
        The coordinates, ``class`` if it is known, and ``p_<class>``. The best addition, or the
        cheapest removal, comes first. Removed patches have all their stations, and a ``patch``.
    table : DataFrame
        The region's coordinates. For an `EmpiricalErrorModel`, then ``error_before`` and
        ``error_after``. Where the paper's rates are defined, ``eer_before`` and ``eer_after``.
    before, after : MeanError
        The means over the region of the columns that ``measure`` names.
    gain : MeanError
        The fall from one to the other; negative for a removal. For an `EmpiricalErrorModel`, its
        interval is for the gain that these very sites bring, so it includes chance.
    measure : str
        The prefix of the main columns, ``error`` or ``eer``.
    assumes_separation : bool
        Whether the EER rests on a Δ that was estimated as 0 anywhere. No station helps then, so
        half the upper end of its interval is used instead.
    uses_series : bool
        Whether the candidates' series played a part in the choice.
    """

    sites: pd.DataFrame
    table: pd.DataFrame
    before: MeanError
    after: MeanError
    gain: MeanError
    measure: str
    assumes_separation: bool = False
    uses_series: bool = False


@dataclass(frozen=True)
class ErrorCheck:
    """The plug-in rule's cross-validated errors, beside those that the model expects.

    Attributes
    ----------
    errors, stations : int
        The held-out stations that were misclassified, and all of them.
    folds : str
        How they were held out.
    expected : MeanError
        The mean EER at those stations, each from the network of its own fold.
    interval : pair of float
        The 90% interval of the observed rate.
    """

    errors: int
    stations: int
    folds: str
    expected: MeanError
    interval: tuple[float, float]

    @property
    def observed(self) -> float:
        """The share of the stations that were misclassified."""
        return self.errors / self.stations

    @property
    def contradicts(self) -> bool:
        """Whether a 90% interval for the difference, by Newcombe's method, leaves out 0."""
        (low, high), model = self.interval, self.expected
        excess = self.observed - model.value
        ours, theirs = (low, model.upper) if excess > 0 else (high, model.lower)
        return abs(excess) > math.hypot(self.observed - ours, model.value - theirs)

    @property
    def verdict(self) -> str:
        """The result in words, as a warning if the two contradict each other."""
        found = (
            f"The plug-in rule misclassifies {self.errors} of {self.stations} stations, or"
            f" {self.observed:.3f} ({self.folds}), where the model expects {self.expected}."
        )
        if not self.contradicts:
            return f"Cross-validation does not contradict the model. {found}"
        side = "low" if self.observed > self.expected.value else "high"
        return f"WARNING: cross-validation contradicts the model: its rates are too {side}. {found}"
