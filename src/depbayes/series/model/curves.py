"""Curved effects: the predictors whose square also helps to predict y."""

from typing import NamedTuple

import numpy as np

from depbayes.arrays import Floats
from depbayes.series.model.design import RowLayout
from depbayes.series.model.gaps import present_mean
from depbayes.series.model.seasons import residuals

LEAST_SCORE = 4.5  # in White's standard errors, by which one outlier scores at most 1
FEWEST_CROSSINGS = 10  # of its mean: the square of a trend would stand in for a curved trend
ROWS_PER_TERM = 8  # that the test needs


class Square(NamedTuple):
    """A predictor's squared distance from its mean, continued as a line outside its range."""

    column: int
    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, series: Floats, column: int) -> "Square":
        x = series[:, column]
        return cls(column, float(np.nanmean(x)), np.nanmin(x), np.nanmax(x))

    def values(self, series: Floats) -> Floats:
        x = series[..., self.column] - self.mean
        inside = np.clip(x, self.low - self.mean, self.high - self.mean)
        return inside * (2 * x - inside)


def curved_columns(series: Floats, period: int) -> list[int]:
    """The predictors whose squares pass a score test in y's regression on season, x and lags."""
    x, layout = series[:, :-1] - present_mean(series[:, :-1], 0), RowLayout(series.shape[1], 2, 1)
    tried = np.flatnonzero(np.diff(x > 0, axis=0).sum(axis=0) >= FEWEST_CROSSINGS)
    if not len(tried):
        return []
    columns = np.column_stack([x[:, tried] ** 2, series[:, -1]])
    errors = residuals(columns, layout.rows(series)[:, 1:-1], period)
    if len(errors) < ROWS_PER_TERM * layout.width + period:
        return []
    products = errors[:, :-1] * errors[:, -1:]
    # The square of a dummy is linear in it, and leaves only rounding error.
    scores = products.sum(axis=0) / (np.linalg.norm(products, axis=0) + 1e-9)
    return list(tried[np.abs(scores) > LEAST_SCORE].tolist())
