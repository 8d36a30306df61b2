"""Means and their Monte Carlo errors, gathered block by block."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from depbayes.arrays import Floats, Ints


@dataclass(frozen=True)
class Moments:
    """The count, mean and sum of squared deviations of the replicates that are not NaN."""

    count: Ints
    centre: Floats
    squares: Floats

    @classmethod
    def of(cls, replicates: Floats) -> "Moments":
        """Over the first axis."""
        count = np.count_nonzero(~np.isnan(replicates), axis=0)
        centre = np.nansum(replicates, axis=0) / np.maximum(count, 1)
        return cls(np.asarray(count), centre, np.nansum((replicates - centre) ** 2, axis=0))

    @classmethod
    def gather(cls, blocks: Iterable[Floats]) -> "Moments":
        return reduce(add, map(cls.of, blocks))

    def __add__(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.centre - self.centre
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + gap**2 * self.count * share
        return Moments(count, self.centre + gap * share, squares)

    @property
    def mean(self) -> Floats:
        return np.where(self.count > 0, self.centre, np.nan)

    @property
    def standard_error(self) -> Floats:
        return np.sqrt(
            self.squares / np.where(self.count > 1, self.count * (self.count - 1), np.nan)
        )
