"""How the noise variance may move: with the season, the size of recent changes, and in a shock.

A row's variance depends on that row and earlier ones only. It enters the likelihood as a known
weight, so the posterior stays conjugate.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import lapack

from depbayes.arrays import Bools, Floats
from depbayes.series.model.gaps import present_count, present_mean
from depbayes.series.model.seasons import by_cycle
from depbayes.series.model.settings import Settings

Equation = Literal["x", "y"]

PATHS = ("constant", "shocks", "moving")  # The last discounts shocks too.
PATH_WEIGHTS = np.array([0.25, 0.25, 0.5])

MEMORY = 0.85
LONG_RUN_SHARE = 0.1  # keeps a run of equal values from driving the variance to zero
REVERSION = 0.9  # the part of its distance from the long-run level that is left a period later
WARM_UP = 6  # changes
SHOCK = 9.0  # a squared change of more than this many running variances
NAMED_SHOCK = 2.0  # the factor on its variance from which a row is called a shock
SHOCK_PASSES = 4
TINY = 1e-100  # makes the mean of no squares 1
FADED = 0.01  # the share of a shock at which it is forgotten
CYCLE_MEMORY = 0.93
UNEQUAL_SEASONS = (2.0, 5.0)  # the F statistics over which the seasons get their own variances
LEAST_SHARE = 0.25  # of the mean variance, in any season


@dataclass(frozen=True)
class VariancePaths:
    """log h_t up to a constant, for each of the v `PATHS`."""

    fitted: Floats  # (v, n)
    expected: Floats  # before the row is seen, (v, n + 1)
    shocks: Floats  # the factor on each row's variance for its own size, (n,)
    settled: Floats  # the factor by which each path will move once the running variance has settled
    carried_over: float  # the part of the next row's log h that comes from past shocks
    aftershock: float
    seasonal: Floats  # the season's part of h in the next cycle of rows, on all paths but the first

    def ahead(self, steps: int) -> Floats:
        """The variance of each next row over that of the first, ``(v, steps)``, seasons aside."""
        later = np.arange(steps)
        fading = np.exp(self.carried_over * (self.aftershock**later - 1))
        factors = fading * (1 + np.outer(self.settled - 1, 1 - REVERSION**later))
        factors[0] = 1
        return factors


def variance_paths(series: Floats, equation: Equation, settings: Settings) -> VariancePaths:
    """The paths for the noise of y, or of x, in ``series``, ``(n, q)``. A flat prior has one."""
    if settings.is_flat:
        zeros = np.zeros((1, len(series) + 1))
        return VariancePaths(
            zeros[:, 1:], zeros, np.ones(len(series)), np.ones(1), 0.0, 0.0, np.ones(1)
        )
    squares = _relative_squares(_squared_residuals(series, settings.season))
    threshold = np.inf if settings.keep_shocks else SHOCK
    shares, ahead = _seasonal_shares(squares, settings.spread_cycle)
    count = len(series)
    squares /= shares[:count]
    recent, long_run = _running_variances(squares, shares[:count], threshold)
    shocks = np.maximum(_sizes(squares / recent[:-1], equation) / threshold, 1)
    own = slice(-1, None) if equation == "y" else slice(-1)
    moving = np.log(recent[:, own]).mean(axis=1)
    seen = _with_aftershocks(np.log(shocks), settings.aftershock)
    unseen = settings.aftershock * np.append(0, seen)
    season, ahead = np.log([shares, ahead])[..., -1] * (equation == "y")
    rise = _post_shock_rise(moving, shocks > 1, _rows_to_fade(settings.aftershock))
    running, moves = np.array([0 * rise, rise, moving]), np.array([[0], [1], [1]])
    return VariancePaths(
        fitted=running[:, :-1] + moves * (seen + season[:count]),
        expected=running + moves * (unseen + ahead[: count + 1]),
        shocks=shocks,
        settled=np.exp([0, 0, np.log(long_run[-1, own]).mean()] - running[:, -1]),
        carried_over=unseen[-1],
        aftershock=settings.aftershock,
        seasonal=np.exp(ahead[count : count + settings.spread_cycle]),
    )


def _squared_residuals(series: Floats, period: int) -> Floats:
    """Each change's squared deviation from the mean of its season's earlier changes, or NaN."""
    changes = by_cycle(np.diff(series, axis=0, prepend=np.nan), period)
    seen = ~np.isnan(changes)
    count = np.cumsum(seen, axis=0)
    means = np.cumsum(np.where(seen, changes, 0), axis=0) / np.maximum(count, 1)
    squares = (changes - means) ** 2 * count / np.where(count > 1, count - 1, np.nan)
    squares += 1e-8 * changes**2  # on a straight line, the rest is rounding error
    return np.asarray(squares.reshape(-1, series.shape[1])[: len(series)])


def _relative_squares(squares: Floats) -> Floats:
    """``squares`` over the mean of the first few since a series began to vary; those become 1."""
    moving = (np.cumsum(squares > 0, axis=0) > 0) & ~np.isnan(squares)
    opening = moving & (np.cumsum(moving, axis=0) <= WARM_UP)
    unit = np.where(opening, squares, 0).sum(axis=0) / WARM_UP
    return np.where(opening, 1, np.where(moving, squares, np.nan) / np.where(unit > 0, unit, 1))


def _seasonal_shares(squares: Floats, period: int) -> tuple[Floats, Floats]:
    """Each row's variance over its cycle's mean, for the fit and for a prediction.

    They come from earlier cycles, run a cycle past the end, and are 1 unless the seasons clearly
    differ. Quiet seasons stay below their `LEAST_SHARE`, so the fit underrates the noise of the
    others. Predictions make up for that twice, since errors also persist more in those.
    """
    padded = np.vstack([np.full((period, squares.shape[1]), np.nan), squares])
    if period == 1:
        return (np.ones(padded.shape),) * 2
    sizes = by_cycle(np.sqrt(padded), period)
    sizes /= present_mean(sizes, axis=1)[:, None] + TINY
    terms = np.nan_to_num(np.stack([sizes >= 0, sizes, sizes**2], axis=1))
    sums = recursive_filter(terms.reshape(len(terms), -1), CYCLE_MEMORY).reshape(terms.shape)
    cycles, total, total_square = sums.swapaxes(0, 1) + TINY
    means, average = total / cycles, partial(np.mean, axis=1, keepdims=True)
    between, within = average((means - 1) ** 2), average(total_square / cycles - means**2)
    statistic = (average(cycles) - 3) * between / (abs(within) + TINY)
    kept = np.interp(statistic, UNEQUAL_SEASONS, [0, 1])
    own = 1 + kept * (means**2 / average(means**2) - 1)
    shares = own + LEAST_SHARE * (1 - own)
    ahead = shares / average(own / shares) ** 2
    return np.vstack(shares), np.vstack(ahead)


def _running_variances(squares: Floats, weights: Floats, threshold: float) -> tuple[Floats, Floats]:
    """The recent and the long-run mean of ``squares`` before each row, ``(n + 1, q)``.

    Rows count by their ``weights``. A square above ``threshold`` times the recent mean is
    discounted, the more the larger it is, so that one shock does not inflate later variances.
    """
    seen = np.vstack([np.zeros(squares.shape[1]), weights * ~np.isnan(squares)])
    given = np.zeros(seen.shape)
    np.copyto(given[1:], squares, where=seen[1:] > 0)
    counts, recent_counts = np.cumsum(seen, axis=0) + TINY, recursive_filter(seen, MEMORY) + TINY
    counted = given.copy()
    # The recursion is nonlinear. Each pass settles one more shock in a run of them.
    for _ in range(SHOCK_PASSES):
        long_run = (np.cumsum(seen * counted, axis=0) + TINY) / counts
        recent = (recursive_filter(seen * counted, MEMORY) + TINY) / recent_counts
        recent += LONG_RUN_SHARE * (long_run - recent)
        excess = np.maximum(given[1:] / (threshold * recent[:-1]), 1)
        if excess.max() == 1:
            break
        counted[1:] = np.maximum(given[1:] / excess**2, np.minimum(given[1:], recent[:-1]))
    return recent, long_run


def _sizes(ratios: Floats, equation: Equation) -> Floats:
    """Each row's square in running variances: of the typical series or, in y's equation, of y."""
    counts, ratios = present_count(ratios, axis=1), np.nan_to_num(ratios)
    # The mean absolute value of a standard normal is √(2/π). One wild series sways it little.
    typical = np.pi / 2 * (np.sqrt(ratios).sum(axis=1) / np.maximum(counts, 1)) ** 2
    return np.asarray(np.maximum(typical, ratios[:, -1]) if equation == "y" else typical)


def _with_aftershocks(log_shocks: Floats, share: float) -> Floats:
    """s_t = max(log_shocks_t, share · s_{t−1})."""
    total = log_shocks.copy()
    if total.any():
        for back in range(1, _rows_to_fade(share) + 1):
            np.maximum(total[back:], share**back * log_shocks[:-back], out=total[back:])
    return total


def _rows_to_fade(share: float) -> int:
    return int(np.log(FADED) / np.log(share))


def _post_shock_rise(moving: Floats, is_shock: Bools, span: int) -> Floats:
    """How far ``moving``, ``(n + 1,)``, has risen since any shock in the ``span`` rows before.

    After a shock the variance is allowed to rise, even if it was constant before.
    """
    if not is_shock.any():
        return np.zeros(len(moving))
    before = np.append(np.full(span, np.inf), np.where(is_shock, moving[:-1], np.inf))
    return np.asarray(np.maximum(moving - sliding_window_view(before, span).min(axis=1), 0))


def recursive_filter(values: Floats, first: Floats | float, second: Floats | float = 0) -> Floats:
    """s_t = values_t + first · s_{t−1} + second · s_{t−2}. scipy.signal is slow to import."""
    bands = np.empty((values.shape[1], len(values), 3))
    bands[..., 1], bands[..., 2] = -np.reshape(first, (-1, 1)), -np.reshape(second, (-1, 1))
    bands[:, -1:, 1] = bands[:, -2:, 2] = 0  # The columns are solved as one, end to end.
    solved = lapack.dtbtrs(bands.reshape(-1, 3).T, values.T.reshape(-1, 1), uplo="L", diag="U")[0]
    return np.asarray(solved.reshape(values.shape[::-1]).T)
