"""Sampling errors of means over consecutive rows of one series, which are not independent.

A mean's variance is the spectrum at frequency zero, over the number of rows. As in Lazarus, Lewis,
Stock and Watson, "HAR Inference: Recommendations for Practice", that is estimated from the ν
slowest cosine transforms of the series, and gives a t interval with ν degrees of freedom.
`benchmarks/serial.py` measures how often a tie then gets a verdict.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.moments import Moments

# ν is this multiple of the root of the effective count, within these bounds.
_COSINES_PER_ROOT, _FEWEST_COSINES, _MOST_COSINES = 0.6, 3, 24
# A slow component is looked for in so many autocorrelations, and counts past this χ² statistic.
_LAGS, _CLEAR_GAIN = 6, 4
_PERSISTENCES = np.array([0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98])
_SEASON_MARGIN = 0.5  # standard errors past the largest autocorrelation that chance would give


@dataclass(frozen=True)
class SerialMoments(Moments):
    """`Moments` of replicates in time order. Those that are NaN are passed over."""

    INDEPENDENT: ClassVar[bool] = False

    effective: Floats
    cosines: Floats

    @classmethod
    def of(cls, replicates: Floats) -> "SerialMoments":
        plain = Moments.of(replicates)
        deviations = replicates / plain.unit - plain.mean_in_units
        columns = deviations.reshape(len(deviations), -1).T
        found = np.transpose([_effective_count(each[~np.isnan(each)]) for each in columns])
        effective, cosines = found.reshape(2, *plain.count.shape)
        return cls(**vars(plain), effective=effective, cosines=cosines)

    @classmethod
    def gather(cls, blocks: Iterable[Floats]) -> "SerialMoments":
        return cls.of(np.concatenate(list(blocks)))

    @property
    def effective_count(self) -> Floats:
        return self.effective

    @property
    def df(self) -> Floats:
        return self.cosines

    @property
    def standard_error(self) -> Floats:
        return np.asarray(super().standard_error * np.sqrt(self.count / self.effective))

    @property
    def skewness(self) -> Floats:
        return np.asarray(super().skewness * np.sqrt(self.count / self.effective))


def _effective_count(deviations: Floats) -> tuple[float, int]:
    """The number of independent rows whose mean would be as precise, and the ν that says so.

    Each transform is carried to frequency zero along the spectrum of a fitted AR(1). A few
    transforms can all be small by chance, so the count is never above what the autocorrelations
    imply.
    """
    rows = len(deviations)
    if rows < 2 or not np.ptp(deviations):
        return max(rows, 1), max(rows - 1, 1)
    scaled = deviations / np.abs(deviations).max()
    scaled /= np.sqrt(np.mean(scaled**2))
    # Removing the mean lowers each by about 1/rows, and that of an AR(1) by 3ρ/rows more.
    correlations = np.array([scaled[k:] @ scaled[:-k] + 1 for k in range(1, _LAGS + 1)]) / rows
    rho = np.clip(correlations[0] * (1 + 3 / rows), 0, 1 - 1 / rows)
    fitted = (1 + rho) / (1 - rho) * _seasonal_factor(scaled[1:] - rho * scaled[:-1])
    least = max(fitted, _slow_component_factor(correlations, rows))
    nu = np.arange(1, min(_MOST_COSINES, rows - 1) + 1)
    frequencies = np.pi * nu / rows
    powers = 2 / rows * (np.cos(np.outer(frequencies, np.arange(rows) + 0.5)) @ scaled) ** 2
    powers *= 1 + 4 * rho * (np.sin(frequencies / 2) / (1 - rho)) ** 2
    counts = rows / np.maximum(np.cumsum(powers) / nu, least)
    chosen = nu[nu <= np.maximum(_COSINES_PER_ROOT * np.sqrt(counts), _FEWEST_COSINES)][-1]
    return float(counts[chosen - 1]), int(chosen)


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
    return float(min((1 + rho) / (1 - rho), rows / lags[best]))
