"""Where stations should be added, or can be removed."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from depbayes.arrays import Ints
from depbayes.errors import InputError, quoted
from depbayes.stations.error.contract import BaseErrorModel, DesignRequest, check_count
from depbayes.stations.error.results import Design
from depbayes.stations.model.screening import first_copies

GRID_POINTS = 1000
MOST_POINTS = 5000
MOST_CHANGES = 100


def add_stations(
    model: BaseErrorModel,
    count: int,
    candidates: Any = None,
    *,
    classes: Any = None,
    region: Any = None,
    seed: int = 0,
    progress: bool = False,
) -> Design:
    """Choose the sites at which new stations lower the error most.

    Parameters
    ----------
    model : EmpiricalErrorModel or ErrorModel
        The first designs for the classifier's own rule, the second for the paper's plug-in rule.
    count : int
        How many stations to add.
    candidates : DataFrame or array, optional
        The possible sites, with the stations' coordinate and covariate columns; by default a grid.
        Those on a station, or on an earlier candidate, are passed over. If they have the stations'
        series, an `EmpiricalErrorModel` takes those whose class is least certain.
    classes : sequence, optional
        Each candidate's class, or None where it is not known.
    region : DataFrame or array, optional
        The points over which the error is averaged; by default a grid.
    seed : int
        For the Monte Carlo draws.
    progress : bool
        Whether to show a progress bar on a terminal.

    Returns
    -------
    Design
    """
    if candidates is None:
        # The corners of the region's cells: a station on one of its points would score too well.
        candidates = model.grid(GRID_POINTS, corners=True)
    sites = model.points(candidates, "candidates", MOST_POINTS)
    labels = _known_labels(model, sites, classes)
    taken = np.vstack([model.columns.coordinates(frame) for frame in (model.stations, sites)])
    free = (first_copies(taken) == np.arange(len(taken)))[len(model.stations) :]
    sites, labels = sites[free], labels[free]
    check_count(count, len(sites), "add", "there are no more candidates at new places")
    return _design(model, DesignRequest(count, region, seed, progress, sites, labels))


def remove_stations(
    model: BaseErrorModel, count: int, *, region: Any = None, seed: int = 0, progress: bool = False
) -> Design:
    """Choose the stations whose loss raises the error least.

    Parameters
    ----------
    model : EmpiricalErrorModel or ErrorModel
        The first designs for the classifier's own rule, the second for the paper's plug-in rule.
    count : int
        How many stations to remove.
    region : DataFrame or array, optional
        The points over which the error is averaged; by default a grid.
    seed : int
        For the Monte Carlo draws.
    progress : bool
        Whether to show a progress bar on a terminal.

    Returns
    -------
    Design
    """
    return _design(model, DesignRequest(count, region, seed, progress))


def _design(model: BaseErrorModel, request: DesignRequest) -> Design:
    if not 1 <= request.count <= MOST_CHANGES:
        raise InputError(
            f"One design can change 1 to {MOST_CHANGES} stations, not {request.count}."
        )
    region = model.grid(GRID_POINTS) if request.region is None else request.region
    request = replace(request, region=model.points(region, "points in the region", MOST_POINTS))
    return model.design(request, model.choose(request))


def _known_labels(model: BaseErrorModel, candidates: pd.DataFrame, classes: Any) -> Ints:
    """Each candidate's class as a number, and −1 where it is not known."""
    given = np.asarray([None] * len(candidates) if classes is None else classes, dtype=object)
    if given.shape != (len(candidates),):
        raise InputError(f"Give one class, or None, for each of the {len(candidates)} candidates.")
    labels = pd.Index(model.classes).get_indexer(pd.Index(given))
    if (strange := (labels < 0) & pd.notna(given)).any():
        row = int(strange.argmax())
        raise InputError(
            f"The candidate '{candidates.index[row]}' has the class '{given[row]}', but the"
            f" stations have {quoted(model.classes.tolist())}."
        )
    return np.asarray(labels)
