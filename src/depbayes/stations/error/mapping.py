"""The error of a rule at each point of a region, and a check of the paper's rates."""

from typing import Any

from depbayes.stations.error.contract import BaseErrorModel
from depbayes.stations.error.results import ErrorCheck, ErrorMap

GRID_POINTS = 1500
MOST_POINTS = 200_000


def error_map(
    model: BaseErrorModel,
    at: Any = None,
    *,
    seed: int = 0,
    progress: bool = False,
) -> ErrorMap:
    """Map the probability that a new station is misclassified.

    Parameters
    ----------
    model : EmpiricalErrorModel or ErrorModel
        The first maps the classifier's own rule, and adds the paper's rates where they are
        defined. The second maps the paper's plug-in rule alone.
    at : DataFrame or array, optional
        Points with the stations' coordinate and covariate columns. By default, a grid.
    seed : int
        For the Monte Carlo draws.
    progress : bool
        Whether to show a progress bar on a terminal.

    Returns
    -------
    ErrorMap
    """
    points = model.grid(GRID_POINTS) if at is None else model.points(at, "points", MOST_POINTS)
    return model.map(points, seed, progress)


def check_error_model(
    model: BaseErrorModel,
    *,
    folds: str | int = "auto",
    seed: int = 0,
    n_jobs: int | None = 1,
    progress: bool = False,
) -> ErrorCheck:
    """Cross-validate the plug-in rule, and ask the model what it expected.

    Parameters
    ----------
    model : ErrorModel
        Fitted, and not planned.
    folds : str or int
        As for `compare_classifiers`.
    seed : int
        For the folds and the Monte Carlo draws.
    n_jobs : int or None
        Folds to run at once, in processes; None decides by the size of the work.
    progress : bool
        Whether to show a progress bar on a terminal.

    Returns
    -------
    ErrorCheck
    """
    return model.check(folds=folds, seed=seed, n_jobs=n_jobs, progress=progress)
