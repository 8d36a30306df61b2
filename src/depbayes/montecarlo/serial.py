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
_COSINES_PER_ROOT, _FEWEST_COSINES, _MOST_COSINES = 0.7, 3, 24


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


def _effective_count(deviations: Floats) -> tuple[float, int]:
    """The number of independent rows whose mean would be as precise, and the ν that says so.

    Each transform is carried to frequency zero along the spectrum of a fitted AR(1). So few
    transforms can be small by chance, so the count is never above that of the AR(1) itself.
    """
    rows = len(deviations)
    if rows < 2 or not np.ptp(deviations):
        return max(rows, 1), max(rows - 1, 1)
    scaled = deviations / np.abs(deviations).max()
    scaled /= np.sqrt(np.mean(scaled**2))
    rho = scaled[1:] @ scaled[:-1] / rows
    rho = np.clip(rho + (1 + 3 * rho) / rows, 0, 1 - 1 / rows)  # with Kendall's bias removed
    nu = np.arange(1, min(_MOST_COSINES, rows - 1) + 1)
    frequencies = np.pi * nu / rows
    powers = 2 / rows * (np.cos(np.outer(frequencies, np.arange(rows) + 0.5)) @ scaled) ** 2
    powers *= 1 + 4 * rho * (np.sin(frequencies / 2) / (1 - rho)) ** 2
    counts = rows / np.maximum(np.cumsum(powers) / nu, (1 + rho) / (1 - rho))
    chosen = nu[nu <= np.maximum(_COSINES_PER_ROOT * np.sqrt(counts), _FEWEST_COSINES)][-1]
    return float(counts[chosen - 1]), int(chosen)
