"""Curved effects: the predictors whose square also helps to predict y."""

from typing import NamedTuple

import numpy as np

from depbayes.arrays import Floats
from depbayes.series.model.design import RowLayout
from depbayes.series.model.seasons import complete_rows, present_mean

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
        return np.asarray(inside * (2 * x - inside))


def curved_columns(series: Floats, period: int) -> list[int]:
    """The predictors whose squares pass a score test in y's regression on season, x and lags."""
    x, layout = series[:, :-1] - present_mean(series[:, :-1], 0), RowLayout(series.shape[1], 2, 1)
    tried = np.flatnonzero(np.diff(x > 0, axis=0).sum(axis=0) >= FEWEST_CROSSINGS)
    if not len(tried):
        return []
    rows = complete_rows(np.hstack([x[:, tried] ** 2, layout.rows(series)[:, 1:]]), period)
    if len(rows) < ROWS_PER_TERM * layout.width + period:
        return []
    rows /= np.abs(rows).max(axis=0) + 1e-300
    basis = np.linalg.qr(rows[:, len(tried) : -1])[0]
    residuals = rows - basis @ (basis.T @ rows)
    products = residuals[:, : len(tried)] * residuals[:, -1:]
    # The square of a dummy is linear in it, and leaves only rounding error.
    scores = products.sum(axis=0) / (np.linalg.norm(products, axis=0) + 1e-9)
    return list(tried[np.abs(scores) > LEAST_SCORE].tolist())
