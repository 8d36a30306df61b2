"""What both error models provide: a map, additions, removals, and a description of each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError, quoted
from depbayes.stations.columns import StationColumns
from depbayes.stations.error.results import Design, ErrorCheck, ErrorMap
from depbayes.stations.model.patches import Patches
from depbayes.stations.regions import Region

Validation = dict[str, Any] | None  # the keyword arguments of a cross-validation, or None for none


@dataclass(frozen=True)
class DesignRequest:
    """Change ``count`` stations, for the least mean error over the points of ``region``.

    With ``candidates``, whose ``labels`` are −1 where not known, they are added; without, removed.
    """

    count: int
    region: pd.DataFrame
    seed: int
    progress: bool
    candidates: pd.DataFrame | None = None
    labels: Ints = field(default_factory=lambda: np.empty(0, np.int64))


@dataclass(frozen=True)
class BaseErrorModel(ABC):
    """A network of labelled stations, with a model of a rule's errors around it.

    Tables of points have the stations' coordinate and covariate columns. A ``seed`` is for Monte
    Carlo draws, and ``progress`` asks for a progress bar on a terminal.
    """

    stations: pd.DataFrame  # a row for each
    labels: Ints  # (n,), each station's class as a position among the classes
    patches: Patches  # Each counts as one station, and is removed whole.
    classes: NDArray[Any]  # (K,), sorted
    columns: StationColumns

    @abstractmethod
    def map(self, points: pd.DataFrame, seed: int, progress: bool) -> ErrorMap:
        """Compute the error of a new station at each of the ``points``."""

    @abstractmethod
    def choose(self, request: DesignRequest) -> Ints:
        """Choose the candidates to add or the patches to remove, the best first."""

    @abstractmethod
    def design(self, request: DesignRequest, chosen: Ints) -> Design:
        """Compute the error before and after that choice."""

    @abstractmethod
    def prior(self, points: pd.DataFrame) -> Floats:
        """Compute the class probabilities at sites that may be added, ``(L, K)``."""

    @abstractmethod
    def describe_map(self, rates: ErrorMap, validation: Validation) -> list[str]:
        """State what a map found, and what it rests on."""

    @abstractmethod
    def describe_design(self, design: Design, validation: Validation) -> list[str]:
        """State the error before and after a design, and what it rests on."""

    def check(self, **validation: Any) -> ErrorCheck:
        """Set the model's rates beside cross-validation, if they do not come from it."""
        raise InputError("This checks an ErrorModel; an empirical one is cross-validated already.")

    @property
    def y(self) -> NDArray[Any]:
        """The stations' classes, ``(n,)``."""
        return self.classes[self.labels]

    def grid(self, points: int, *, corners: bool = False) -> pd.DataFrame:
        """Lay a grid of about so many ``points`` over the stations' convex hull, or its land."""
        hull = Region.around(self.columns.positions(self.stations), lonlat=self.columns.lonlat)
        return grid_table(hull, self.columns.place, self.columns.covariates, points, corners)

    def points(self, given: Any, what: str, most: int) -> pd.DataFrame:
        """Check a table's size. An array holds the two coordinates, and then any covariates."""
        if not isinstance(given, pd.DataFrame):
            names = dict.fromkeys(self.columns.place + self.columns.covariates)
            given = pd.DataFrame(np.atleast_2d(given), columns=list(names))
        if not 0 < len(given) <= most:
            raise InputError(f"There are {len(given):,} {what}; give from 1 to {most:,}.")
        return pd.DataFrame(given)

    def _class_probs(self, sites: pd.DataFrame, labels: Ints) -> Floats:
        """The `prior` at some sites, made certain in each row whose label is not −1."""
        return np.where(labels[:, None] < 0, self.prior(sites), np.eye(len(self.classes))[labels])

    def _site_table(self, request: DesignRequest, chosen: Ints) -> pd.DataFrame:
        """The ``sites`` of a `Design`. A patch that is removed has all its stations."""
        sites, labels, rows, more = request.candidates, request.labels, chosen, {}
        if sites is None:
            ranks, rows = np.nonzero(chosen[:, None] == self.patches.numbers)
            sites, labels = self.stations, self.labels
            more = {} if self.patches.are_single else {"patch": ranks + 1}
        sites, labels = sites.iloc[rows], labels[rows]
        known = np.where(labels < 0, np.nan, self.classes.astype(object)[labels])
        names = [f"p_{name}" for name in self.classes]
        shares = dict(zip(names, self._class_probs(sites, labels).T, strict=True))
        return sites[self.columns.place].assign(**{"class": known}, **shares, **more)


def grid_table(
    region: Region, place: list[Any], covariates: list[Any], points: int, corners: bool = False
) -> pd.DataFrame:
    """Return a region's grid with the columns ``place``, indexed grid-1, grid-2, and so on."""
    if unknown := [name for name in covariates if name not in place]:
        raise InputError(
            f"A grid has no values of {quoted(unknown)}. Give the points, with these columns."
        )
    grid = region.grid(points, corners=corners)
    return pd.DataFrame(grid, [f"grid-{row + 1}" for row in range(len(grid))], place)


def check_count(count: int, most: int, verb: str, reason: str) -> None:
    if count > most:
        raise InputError(f"Cannot {verb} {count} stations, only {most}: {reason}.")
