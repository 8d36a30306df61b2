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
    basis, found = np.linalg.qr(design).Q, np.zeros(series.shape[1], dtype=bool)
    for time, values in enumerate(series.T - series.mean(axis=0)[:, None]):
        if basis.shape[1] + 2 >= len(basis):
            break
        rest = values - basis @ (values @ basis)
        rest -= basis @ (rest @ basis)  # Once leaves too much rounding.
        found[time] = np.linalg.norm(rest) < _ROUNDING * np.linalg.norm(values)
        if not found[time]:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return found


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
    return np.asarray(first[group])
