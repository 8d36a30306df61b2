"""The mean of consecutive rows of one series, which are not independent, and its test against 0.

A mean's variance is the spectrum at frequency zero, over the number of rows. As in Lazarus, Lewis,
Stock and Watson, "HAR Inference: Recommendations for Practice", that is estimated from the ν
slowest cosine transforms of the series, and gives a t interval with ν degrees of freedom.
`benchmarks/serial.py` measures how often a tie then gets a verdict.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # It loads its parts on first use.

from depbayes.arrays import Floats

SIGNIFICANCE = 0.05
FEWEST_ROWS = 50
FEWEST_EFFECTIVE = 8  # Below it, a persistent series cannot be told from one that has no mean.
# A stretch without large losses understates its skewness as well as its mean and spread.
_SKEW_SAFETY = 5
# ν is this multiple of the root of the effective count, within these bounds.
_COSINES_PER_ROOT, _FEWEST_COSINES, _MOST_COSINES = 1.4, 3, 24
# A slow component is looked for in so many autocorrelations, and counts past this χ² statistic.
_LAGS, _CLEAR_GAIN = 6, 4
_PERSISTENCES = np.array([0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98])
_STEP, _MOST_STEPS, _BISECTIONS = 1.25, 30, 12  # of the search for the ends of a ratio's interval
_SEASON_MARGIN = 0.5  # standard errors past the largest autocorrelation that chance would give


@dataclass(frozen=True)
class SerialMean:
    """What `serial_mean` found.

    ``effective`` is the number of independent rows whose mean would be as precise, and
    ``skewness`` is that of the estimate's distribution.
    """

    estimate: float
    se: float
    df: int
    rows: int
    effective: float
    skewness: float = 0.0

    def interval(self, tests: int = 1) -> tuple[float, float]:
        """At 95%. As one of several ``tests``, it has Bonferroni's correction."""
        t = float(scipy.special.stdtrit(self.df, 1 - SIGNIFICANCE / (2 * tests)))
        return skewed_interval(self.estimate, self.se, t, _SKEW_SAFETY * self.skewness)

    @property
    def p_value(self) -> float:
        """Two-sided: the level at which the `interval` reaches 0. NaN if it is `withheld`."""
        if self.withheld or not self.se:
            return math.nan if self.withheld else 1.0
        # t solves t + bend·(2t² + 1) = |estimate| / se.
        bend = _SKEW_SAFETY * abs(self.skewness) / 6 * (self.skewness * self.estimate < 0)
        rest = max(abs(self.estimate) / self.se - bend, 0)
        t = 2 * rest / (1 + math.sqrt(1 + 8 * bend * rest))
        return float(2 * scipy.special.stdtr(self.df, -t))

    @property
    def withheld(self) -> str:
        """Why the rows support no verdict, if they do not."""
        if self.rows < FEWEST_ROWS:
            return f"a verdict needs {FEWEST_ROWS} predicted rows, not {self.rows}"
        if self.effective < FEWEST_EFFECTIVE:
            return (
                f"the scores are so persistent that {self.rows:,} rows count as"
                f" {max(int(self.effective), 1)} independent, and a verdict needs"
                f" {FEWEST_EFFECTIVE}"
            )
        if self.estimate and not self.se:
            return "every row has the same score, which does not show how persistent the scores are"
        return ""


def skewed_interval(estimate: float, se: float, t: float, skewness: float) -> tuple[float, float]:
    """The t interval, lengthened on the side of the longer tail by a Cornish–Fisher term."""
    term = skewness * (2 * t**2 + 1) / 6
    return estimate - (t - min(term, 0)) * se, estimate + (t + max(term, 0)) * se


def serial_mean(values: Floats, horizon: int = 1) -> SerialMean:
    """Of scores, or differences of losses, in time order. Those that are NaN are passed over.

    The errors of forecasts ``horizon`` rows ahead overlap. A few cosine transforms can all be small
    by chance, so the variance is never below what the autocorrelations imply.
    """
    values = values[~np.isnan(values)]
    rows = len(values)
    if rows < 2:
        return SerialMean(float(values[0]) if rows else math.nan, math.nan, 1, rows, 1)
    if not np.ptp(values):
        return SerialMean(float(values[0]), 0.0, rows - 1, rows, rows)
    unit = np.abs(values).max()  # The squares of a diverging loss would overflow.
    mean, sd = np.mean(values / unit), np.std(values / unit)
    scaled = (values / unit - mean) / sd
    # Removing the mean lowers each by about 1/rows, and that of an AR(1) by 3ρ/rows more.
    lags = range(1, max(_LAGS + 1, horizon))
    correlations = np.array([scaled[k:] @ scaled[:-k] + 1 for k in lags]) / rows
    rho = np.clip(correlations[0] * (1 + 3 / rows), 0, 1 - 1 / rows)
    least = max(
        (1 + rho) / (1 - rho) * _seasonal_factor(scaled[1:] - rho * scaled[:-1]),
        _slow_component_factor(correlations[:_LAGS], rows),
        1 + 2 * correlations[: max(horizon - 1, 0)].sum(),
    )
    powers = scipy.fft.dct(scaled, norm="ortho")[1 : _MOST_COSINES + 1] ** 2
    nu = np.arange(1, len(powers) + 1)
    counts = rows / np.maximum(np.cumsum(powers) / nu, least)
    df = int(nu[nu <= np.maximum(_COSINES_PER_ROOT * np.sqrt(counts), _FEWEST_COSINES)][-1])
    effective = float(counts[df - 1])
    se = float(unit * sd * np.sqrt(rows / (rows - 1) / effective))
    skewness = float(np.mean(scaled**3) / np.sqrt(effective))
    return SerialMean(float(unit * mean), se, df, rows, effective, skewness)


def ratio_interval(losses: Floats, others: Floats, horizon: int = 1) -> tuple[float, float]:
    """Fieller's, for the ratio of two mean losses: each r at which ``losses`` ties r · ``others``.

    So it is never below 0, and holds 1 just if their difference is too close to call. It is NaN
    where no verdict would be given.
    """
    shared = ~np.isnan(losses + others)
    losses, others = losses[shared], others[shared]
    if not others.any() or serial_mean(losses - others, horizon).withheld:
        return math.nan, math.nan
    estimate = float(losses.mean() / others.mean())

    def is_tie(ratio: float) -> bool:
        lower, upper = serial_mean(losses - ratio * others, horizon).interval()
        return lower <= 0 <= upper

    def end(inner: float, step: float) -> float:
        """The nearest one: far out, the losses alone may be too persistent to reject anything."""
        for _ in range(_MOST_STEPS):
            outer = 1 if (inner - 1) * (inner * step - 1) < 0 else inner * step
            if not is_tie(outer):
                break
            inner = outer
        else:
            return math.inf if step > 1 else 0.0
        for _ in range(_BISECTIONS):
            middle = (inner + outer) / 2
            inner, outer = (middle, outer) if is_tie(middle) else (inner, middle)
        return inner

    lower, upper = sorted([estimate, 1.0 if is_tie(1) else estimate])
    return (end(lower, 1 / _STEP), end(upper, _STEP)) if upper else (0.0, 0.0)


def _slow_component_factor(correlations: Floats, rows: int) -> float:
    """How much an AR(1) under white noise multiplies the mean's variance; 1 if none is clear.

    Its autocorrelations are its share of the variance times φᵏ, so the first alone understates it.
    """
    shapes = _PERSISTENCES[:, None] ** np.arange(1, _LAGS + 1)
    shares = np.clip(shapes @ correlations / np.sum(shapes**2, axis=1), 0, 1)
    misfits = np.sum((correlations - shares[:, None] * shapes) ** 2, axis=1)
    best = misfits.argmin()
    if rows * (correlations @ correlations - misfits[best]) <= _CLEAR_GAIN:
        return 1.0
    return float(1 + 2 * shares[best] * _PERSISTENCES[best] / (1 - _PERSISTENCES[best]))


def _seasonal_factor(residuals: Floats) -> float:
    """How much a seasonal AR(1) multiplies the mean's variance; 1 if no season is clear.

    The season is the lag with the clearest autocorrelation, so it needs no calendar. At worst,
    every cycle repeats the first.
    """
    rows = len(residuals)
    lags = np.arange(2, rows // 2)
    products = np.fft.irfft(np.abs(np.fft.rfft(residuals, 2 * rows)) ** 2)
    if not (len(lags) and products[0]):
        return 1.0
    correlations = products[lags] / (rows - lags) / (products[0] / rows)
    scores = correlations * np.sqrt(rows - lags)
    if scores[best := scores.argmax()] <= np.sqrt(2 * np.log(len(lags))) + _SEASON_MARGIN:
        return 1.0
    rho = min(correlations[best] * (1 + 3 / rows), 1 - 1 / rows)
    # Noise lowers every autocorrelation alike, so that of two seasons tells how they decay.
    twice = products[2 * lags[best]] / products[lags[best]]
    decay = min(max(rho, twice), 1 - 1 / rows)
    return float(min(1 + 2 * rho / (1 - decay), rows / lags[best]))
