"""Means and their Monte Carlo errors, gathered block by block.

Every standard error of a table, a verdict or a target precision is computed here or, for the rows
of a real series, in `depbayes.serial`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.serial import serial_mean

_DIVERGED = 1e8


@dataclass(frozen=True)
class Moments:
    """The first three moments of the replicates that are not NaN.

    They are kept in multiples of ``unit``, a power of two near the largest value, so that the
    squares and cubes of a diverging loss do not overflow.
    """

    count: Ints
    unit: Floats
    mean_in_units: Floats
    sum_sq_dev: Floats
    sum_cubed_dev: Floats

    @classmethod
    def of(cls, replicates: Floats) -> "Moments":
        """Over the first axis."""
        present = ~np.isnan(replicates)
        count, values = np.asarray(present.sum(axis=0)), np.where(present, replicates, 0)
        unit = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0, initial=1))[1])
        values = values / unit
        mean = values.sum(axis=0) / np.maximum(count, 1)
        deviations = (values - mean) * present
        squares = deviations**2
        return cls(count, unit, mean, squares.sum(axis=0), (squares * deviations).sum(axis=0))

    @classmethod
    def gather(cls, blocks: Iterable[Floats]) -> "Moments":
        return reduce(add, map(cls.of, blocks))

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of replicates together."""
        count, unit = self.count + other.count, np.maximum(self.unit, other.unit)
        first, second = (each._in_units(unit) for each in (self, other))
        share = other.count / np.maximum(count, 1)
        mean = first.mean_in_units + share * (second.mean_in_units - first.mean_in_units)
        squares, cubes = np.zeros_like(mean), np.zeros_like(mean)
        for part in (first, second):
            shift = part.mean_in_units - mean
            squares += part.sum_sq_dev + part.count * shift**2
            cubes += part.sum_cubed_dev + 3 * shift * part.sum_sq_dev + part.count * shift**3
        return Moments(count, unit, mean, squares, cubes)

    @property
    def mean(self) -> Floats:
        return np.where(self.count > 0, self.mean_in_units * self.unit, np.nan)

    @property
    def standard_error(self) -> Floats:
        return self._error_in_units * self.unit

    @property
    def df(self) -> Floats:
        """The degrees of freedom of the standard error."""
        return np.asarray(self.count - 1, dtype=float)

    @property
    def skewness(self) -> Floats:
        """Of the mean's distribution, which is that of one replicate over √count."""
        scale = (self.count * self._error_in_units) ** 3
        return self.sum_cubed_dev / np.where(scale > 0, scale, np.inf)

    @property
    def _error_in_units(self) -> Floats:
        return np.sqrt(
            self.sum_sq_dev / np.where(self.count > 1, self.count * (self.count - 1), np.nan)
        )

    def _in_units(self, unit: Floats) -> "Moments":
        ratio = self.unit / unit
        sums = self.sum_sq_dev * ratio**2, self.sum_cubed_dev * ratio**3
        return Moments(self.count, unit, self.mean_in_units * ratio, *sums)


class SerialMoments:
    """The same of the rows of a real series. ``means`` has a `SerialMean` for each column."""

    def __init__(self, rows: Floats, horizon: int = 1) -> None:
        self.means = [serial_mean(each, horizon) for each in rows.reshape(len(rows), -1).T]
        self.mean, self.standard_error, self.df, self.count = (
            np.reshape([getattr(each, name) for each in self.means], rows.shape[1:])
            for name in ("estimate", "se", "df", "rows")
        )


def count_diverged(values: Floats) -> int:
    """The rows of ``(replicates, points)`` with a value past 10⁸, and 10⁸ times the median.

    A mean then says nothing of the other replicates.
    """
    sizes = np.abs(values[~np.isnan(values).any(axis=1)]) / _DIVERGED
    if not (sizes > 1).any():
        return 0
    typical = np.maximum(_DIVERGED * np.median(sizes, axis=0), 1)
    return int((sizes > typical).any(axis=1).sum())
