"""Whether series have a seasonal pattern, and that pattern as it was known before each row."""

import numpy as np
from scipy import special

from depbayes.arrays import Floats
from depbayes.series.model.gaps import is_complete, present_count, present_mean

# Of the changes at each end, so that a shock neither makes nor hides a season.
TRIMMED_SHARE = 0.025
CLOSED_CYCLES = (5, 15)  # the fewest that show a closed season, and the most that are looked at
MOST_MISSING = 0.05  # of a cycle, for its mean to be taken


def seasonal_p_values(series: Floats, period: int, shorter: int = 1) -> Floats:
    """For each series, ``(q,)``, the F test that its mean change repeats after ``shorter`` rows."""
    changes = np.diff(series, axis=0)
    count = present_count(changes)
    if period == 1 or count.max() < 2 * period - 1:
        return np.ones(series.shape[1])
    ordered, trimmed = np.sort(changes, axis=0), (TRIMMED_SHARE * count).astype(int)
    columns = np.arange(series.shape[1])
    changes = np.clip(changes, ordered[trimmed, columns], ordered[count - 1 - trimmed, columns])
    with np.errstate(divide="ignore", invalid="ignore"):
        within, total = (
            np.nansum((cycles - present_mean(cycles, axis=0)) ** 2, axis=(0, 1))
            for cycles in (by_cycle(changes, period), by_cycle(changes, shorter))
        )
        p_values = special.betainc((count - period) / 2, (period - shorter) / 2, within / total)
    return np.where((count >= 2 * period - 1) & ~np.isnan(p_values), p_values, 1.0)


def seasonal_pattern(series: Floats, period: int, gain: float) -> Floats:
    """Each row's seasonal offset, ``(n, q)``, from earlier cycles; NaN until there is one.

    It is a running mean of the season's deviations from the cycle that ends with it, in which
    the latest has a weight of at least ``gain``.
    """
    deviations = by_cycle(series - _trend(series, period), period)
    seen = ~np.isnan(deviations)
    count = np.cumsum(seen, axis=0)
    gains = seen * np.maximum(gain, 1 / np.maximum(count, 1))
    updates = gains * np.where(seen, deviations, 0)
    pattern = np.zeros((len(deviations) + 1, *deviations.shape[1:]))
    for cycle, kept in enumerate(1 - gains):
        pattern[cycle + 1] = kept * pattern[cycle] + updates[cycle]
    pattern[0], pattern[1:][count == 0] = np.nan, np.nan
    return pattern.reshape(-1, series.shape[1])[: len(series)]


def closed_seasons(y: Floats, period: int) -> tuple[bool, ...]:
    """Those with only zeros in the latest cycles. Another must have none, unlike rare counts."""
    cycles = by_cycle(y[:, None], period)[-CLOSED_CYCLES[1] :, :, 0]
    zeros, others = (cycles == 0).sum(axis=0), (np.abs(cycles) > 0).sum(axis=0)
    closed = (others == 0) & (zeros >= CLOSED_CYCLES[0]) & ((zeros == 0) & (others > 0)).any()
    return tuple(closed.tolist())


def _trend(series: Floats, period: int) -> Floats:
    """The mean of the cycle that ends at each row. In the first cycle it is a straight line."""
    trend = np.full(series.shape, np.nan)
    if len(series) > period:
        seen = ~np.isnan(series)
        totals = np.cumsum([np.where(seen, series, 0), seen], axis=1)
        sums, counts = totals[:, period - 1 :] - np.insert(totals[:, :-period], 0, 0, axis=1)
        trend[period - 1 :] = sums / np.where(counts >= (1 - MOST_MISSING) * period, counts, np.nan)
        slope = trend[period] - trend[period - 1]
        trend[1:period] = trend[period - 1] - np.arange(period - 1)[::-1, None] * slope
    return trend


def residuals(columns: Floats, regressors: Floats, period: int) -> Floats:
    """Of ``columns``, each scaled to at most 1, on the seasons too. Rows with a gap are dropped."""
    rows, count = np.hstack([regressors, columns]), regressors.shape[1]
    complete = is_complete(rows)
    means = present_mean(by_cycle(np.where(complete[:, None], rows, np.nan), period), axis=0)
    rows = (rows - np.resize(means, rows.shape))[complete]
    rows /= np.abs(rows).max(axis=0, initial=1e-300)
    basis = np.linalg.qr(rows[:, :count])[0]
    return np.asarray(rows - basis @ (basis.T @ rows))[:, count:]


def by_cycle(values: Floats, period: int) -> Floats:
    """``(cycles, period, q)``, with the last cycle filled up by NaN."""
    padding = np.full((-len(values) % period, values.shape[1]), np.nan)
    return np.vstack([values, padding]).reshape(-1, period, values.shape[1])
