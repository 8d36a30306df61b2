"""Finding the times, covariates and rows from which the model can learn nothing."""

import numpy as np

from depbayes.arrays import Bools, Floats, Ints

_ROUNDING = 1e-9


def informative_times(design: Floats, series: Floats) -> Bools:
    """The times at which each class's mean can be estimated, and something new varies about it."""
    useful = np.array([_is_informative(design, values) for values in series.T], dtype=bool)
    whole = np.flatnonzero(useful & ~np.isnan(series).any(axis=0))
    useful[whole[_combinations(design, series[:, whole])]] = False
    return useful


def _combinations(design: Floats, series: Floats) -> Bools:
    """The times, such as a total, that earlier ones determine although the stations are enough."""
    centred, spare = series - series.mean(axis=0), len(design) - design.shape[1] - 2
    rests = np.full(series.shape[1], np.inf)
    triangle = np.linalg.qr(np.hstack([design, centred[:, :spare]])).R
    rests[:spare] = np.abs(triangle.diagonal()[design.shape[1] :])
    return np.asarray(rests < _ROUNDING * np.linalg.norm(centred, axis=0))


def _is_informative(design: Floats, values: Floats) -> bool:
    observed = ~np.isnan(values)
    if observed.sum() < design.shape[1] + 2:
        return False
    design, values = design[observed], values[observed] - values[observed][0]
    coefficients, _, rank, _ = np.linalg.lstsq(design, values, rcond=_ROUNDING)
    spread = np.abs(values - design @ coefficients).max()
    return bool(rank == design.shape[1] and spread > _ROUNDING * np.abs(values).max())


def collinear_covariate(covariates: Floats, labels: Ints) -> tuple[int, int] | None:
    """The first (column, class) in which a standardised covariate adds nothing to earlier ones."""
    for column in range(1, covariates.shape[1]):
        for label in np.unique(labels):
            block = covariates[labels == label, : column + 1]
            if np.linalg.matrix_rank(block, rtol=1e-6) <= column:
                return column, int(label)
    return None


def first_copies(rows: Floats | Ints) -> Ints:
    """For each row, the first that is identical to it, gaps included; usually itself."""
    comparable = np.where(np.isnan(rows), np.inf, rows)
    _, first, group = np.unique(comparable, axis=0, return_index=True, return_inverse=True)
    return first[group]
