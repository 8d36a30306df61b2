"""The annual cycle of weekly and faster series, as a few sines and cosines."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from depbayes.arrays import Floats
from depbayes.series.model.gaps import present_count, present_mean
from depbayes.series.model.seasons import by_cycle

WEEKS_IN_YEAR = 365.25 / 7
FEWEST_WEEKS = 78
MOST_HARMONICS = 6
LAGS = 3  # of the weekly means: with fewer, a wave of persistent growth passes for a year
HARMONIC_COST = 5.0  # of each after the first, in the likelihood ratio statistic
# Weeks, and the statistic that at most 5% of wandering series of that length reach by chance.
CRITICAL = ((FEWEST_WEEKS, 104, 156, 260), (55, 28, 24, 16))


@dataclass(frozen=True, eq=False)
class AnnualCycle:
    week: int  # in rows
    coefficients: Floats  # (2 · harmonics, q)

    def values(self, rows: int) -> Floats:
        weeks = (np.arange(rows) - (self.week - 1) / 2) / self.week
        return _harmonics(weeks, len(self.coefficients) // 2) @ self.coefficients


def fit_annual_cycle(series: Floats, week: int) -> AnnualCycle | None:
    """Each series' cycle, if y plainly has one, with as many harmonics as y needs.

    The weekly means are regressed on a trend and the harmonics, with autoregressive errors.
    """
    means = present_mean(by_cycle(series, week), axis=1, least=0.8 * week)
    times, y = np.arange(len(means), dtype=float), means[:, -1]
    weeks = present_count(y)
    if weeks < FEWEST_WEEKS:
        return None
    design = np.column_stack([times**0, times, _harmonics(times, MOST_HARMONICS)])
    further = np.arange(MOST_HARMONICS)
    plain, *cyclic = (_regress(design[:, :size], y)[1] for size in range(2, design.shape[1] + 1, 2))
    if plain - min(cyclic + HARMONIC_COST * further) < np.interp(weeks, *CRITICAL):
        return None
    size = 4 + 2 * np.argmin(cyclic + 2 * further * np.log(weeks))  # by BIC
    return AnnualCycle(week, np.array([_regress(design[:, :size], m)[0][2:] for m in means.T]).T)


def _regress(design: Floats, values: Floats) -> tuple[Floats, float]:
    """Durbin's two-step coefficients, and −2 log likelihood. Too few values give zeros."""
    rows = np.column_stack([design, values])
    lagged = sliding_window_view(rows, LAGS + 1, axis=0)
    lagged = lagged[~np.isnan(lagged).any(axis=(1, 2))]  # (rows, columns, oldest first)
    if len(lagged) < FEWEST_WEEKS - LAGS:
        return np.zeros(design.shape[1]), 0.0
    own = lagged[:, -1]
    slopes = np.linalg.lstsq(np.hstack([own[:, :-1], lagged[:, :-1, -1]]), own[:, -1])[0]
    whitened = lagged @ np.append(-slopes[:LAGS], 1)
    coefficients = np.linalg.lstsq(whitened[:, :-1], whitened[:, -1])[0]
    residuals = whitened @ np.append(-coefficients, 1)
    return coefficients, len(lagged) * np.log(residuals @ residuals + 1e-300)


def _harmonics(weeks: Floats, count: int) -> Floats:
    """A cosine and a sine for each frequency."""
    angles = 2 * np.pi / WEEKS_IN_YEAR * np.outer(weeks, np.arange(1, count + 1))
    return np.exp(1j * angles).view(np.float64)
