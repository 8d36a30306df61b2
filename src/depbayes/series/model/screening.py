"""Which predictors can add nothing to a fit, and the early values of those that start late."""

import numpy as np

from depbayes.arrays import Bools, Floats, Ints
from depbayes.series.model.gaps import is_complete, present_mean

# Of the variance that other columns leave unexplained in one: rounding error, and no more.
LEAST_UNEXPLAINED = 1e-11
FEWEST_FOR_A_MATCH = 5  # rows beyond the columns compared; in fewer, a match can be chance
FEWEST_VALUES = 8  # of a predictor that starts late
PERSISTENT = 0.7  # the autocorrelation above which a series is backcast by its changes
RIDGE = 4.0  # rows' worth of shrinkage for each regressor of a backcast


def constant_columns(series: Floats) -> Bools:
    """Those with no two different values, ``(q,)``."""
    high, low = np.fmax.reduce(series), np.fmin.reduce(series)
    return np.asarray(~(high - low > 1e-14 * np.fmax(np.abs(high), np.abs(low))))


def first_rows(series: Floats) -> Ints:
    return np.asarray((~np.isnan(series)).argmax(axis=0))


def end_rows(series: Floats) -> Ints:
    """The number of rows up to each series' last value."""
    return len(series) - first_rows(series[::-1])


def late_columns(series: Floats) -> Bools:
    """Those that start after y, the last."""
    first = first_rows(series)
    return np.asarray(first > first[-1])


def redundant_columns(series: Floats) -> dict[int, list[int]]:
    """Each predictor that earlier ones add up to, or that is a multiple of y, and its sources."""
    rows = series[is_complete(series)]
    if len(rows) < FEWEST_FOR_A_MATCH:
        return {}
    varying = np.flatnonzero(~constant_columns(rows))
    rows = rows[:, varying] - rows[:, varying].mean(axis=0)
    rows /= np.abs(rows).max(axis=0)
    rows /= np.linalg.norm(rows, axis=0)
    correlations, found = rows.T @ rows, {}
    kept: list[int] = []
    if not len(varying) or np.linalg.eigvalsh(correlations)[0] > LEAST_UNEXPLAINED:
        return {}
    for place, column in enumerate(varying[varying < series.shape[1] - 1]):
        twins = np.flatnonzero(1 - correlations[place] ** 2 < LEAST_UNEXPLAINED)
        sources = [t for t in twins if t in kept or varying[t] == series.shape[1] - 1][:1]
        if not sources and len(rows) >= len(varying) + FEWEST_FOR_A_MATCH:
            slopes = np.linalg.solve(correlations[np.ix_(kept, kept)], correlations[kept, place])
            if 1 - slopes @ correlations[kept, place] < LEAST_UNEXPLAINED:
                sources = np.compress(np.abs(slopes) > 1e-6, kept).tolist()
        if sources:
            found[int(column)] = varying[sources].tolist()
        else:
            kept.append(place)
    return found


def backcast(series: Floats) -> tuple[Floats, Floats]:
    """``series`` with the late predictors extended back to y's start, and each cell's variance.

    Each is regressed on the predictors that start before it, and never on y. So y's equation
    keeps its coefficients, and only has more noise in the early rows.
    """
    series, variances = series.copy(), np.zeros(series.shape)
    first = first_rows(series)
    late = np.flatnonzero(first > first[-1])
    if not len(late):
        return series, variances
    # The autocorrelation from the squared changes is right for a trend as well.
    changes = np.nansum(np.diff(series, axis=0) ** 2, axis=0)
    squares = np.nansum((series - np.nanmean(series, axis=0)) ** 2, axis=0)
    persistent = 1 - changes / (2 * squares + 1e-300) > PERSISTENT
    for column in late[np.argsort(first[late], kind="stable")]:
        early = slice(first[-1], first[column])
        moves = np.where(persistent, np.diff(series, axis=0, append=np.nan), series)[first[-1] :]
        sources = np.flatnonzero(first[:-1] < first[column])
        fitted, variances[early, column] = _ridge(moves[:, sources], moves[:, column])
        fitted = fitted[: first[column] - first[-1]]
        if persistent[column]:
            fitted = series[first[column], column] - np.cumsum(fitted[::-1])[::-1]
        series[early, column] = fitted
    return series, variances


def _ridge(regressors: Floats, response: Floats) -> tuple[Floats, float]:
    """The fitted value of every row, with gaps at their mean, and the residual variance."""
    seen = ~np.isnan(response)
    if not seen.any():
        return np.zeros(len(response)), 0.0
    centred = np.nan_to_num(regressors - np.nan_to_num(present_mean(regressors[seen], axis=0)))
    spreads = np.sqrt(np.mean(centred**2, axis=0))
    centred /= np.where(spreads > 0, spreads, 1)
    design, mean = centred[seen], response[seen].mean()
    penalty = RIDGE * np.sqrt(design.shape[1]) * np.eye(design.shape[1])
    slopes = np.linalg.solve(design.T @ design + penalty, design.T @ response[seen])
    fitted = mean + centred @ slopes
    return fitted, float(np.mean((response - fitted)[seen] ** 2))
