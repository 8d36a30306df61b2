"""The annual cycle of weekly and faster series, as a few sines and cosines."""

from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Floats
from depbayes.series.model.seasons import by_cycle, present_mean

WEEKS_IN_YEAR = 365.25 / 7
FEWEST_WEEKS = 78
MOST_HARMONICS = 6


@dataclass(frozen=True, eq=False)
class AnnualCycle:
    week: int  # in rows
    coefficients: Floats  # (2 · harmonics, q)

    def values(self, rows: int) -> Floats:
        weeks = (np.arange(rows) - (self.week - 1) / 2) / self.week
        return _harmonics(weeks, len(self.coefficients) // 2) @ self.coefficients


def fit_annual_cycle(series: Floats, week: int) -> AnnualCycle | None:
    """Each series' cycle, if BIC finds one in y, with as many harmonics as y needs beside x.

    The weekly means are regressed on a trend and the harmonics, with AR(1) errors.
    """
    means = present_mean(by_cycle(series, week), axis=1, least=0.8 * week)
    if np.count_nonzero(~np.isnan(np.diff(means[:, -1]))) < FEWEST_WEEKS:
        return None
    times, x, y = np.arange(len(means), dtype=float), means[:, :-1], means[:, -1]
    design = np.column_stack([times**0, times, _harmonics(times, MOST_HARMONICS)])
    sizes = range(2, design.shape[1] + 1, 2)
    if min(sizes, key=lambda size: _regress(design[:, :size], y)[1]) == 2:
        return None
    x = x[:, ~np.isnan(x[~np.isnan(y)]).any(axis=0)]
    size = min(sizes[1:], key=lambda size: _regress(np.hstack([design[:, :size], x]), y)[1])
    return AnnualCycle(week, np.array([_regress(design[:, :size], m)[0][2:] for m in means.T]).T)


def _regress(design: Floats, values: Floats) -> tuple[Floats, float]:
    """Cochrane and Orcutt's coefficients, and the BIC. Too few values give coefficients of 0."""
    rows = np.column_stack([design, values])
    pairs = np.flatnonzero(~np.isnan(np.diff(values)))
    if len(pairs) < FEWEST_WEEKS:
        return np.zeros(design.shape[1]), np.inf
    now, before, correlation = rows[pairs + 1], rows[pairs], 0.0
    for _ in range(3):
        whitened = now - correlation * before
        weights = np.append(-np.linalg.lstsq(whitened[:, :-1], whitened[:, -1])[0], 1)
        correlation = (now @ weights) @ (before @ weights) / (np.sum((before @ weights) ** 2) or 1)
    fit = len(pairs) * np.log(np.sum((whitened @ weights) ** 2) + 1e-300)
    return -weights[:-1], fit + design.shape[1] * np.log(len(pairs))


def _harmonics(weeks: Floats, count: int) -> Floats:
    angles = 2 * np.pi / WEEKS_IN_YEAR * np.outer(weeks, np.arange(1, count + 1))
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(weeks), -1)
