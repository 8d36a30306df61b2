"""What a set of labelled stations must satisfy, with messages that name the station or column."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from depbayes.arrays import Bools, Floats, Ints
from depbayes.errors import InputError, quoted
from depbayes.stations.columns import Names, StationColumns
from depbayes.stations.model.fitting import Sites, uncorrelated_network
from depbayes.stations.model.patches import MOST_STATIONS, Patches
from depbayes.stations.model.screening import collinear_covariate, first_copies, informative_times

MOST_TIMES = 1000
MOST_CLASSES = 30


def check_size(stations: int = 0, times: int = 0, classes: int = 0, patches: int = 0) -> None:
    for count, limit, what in (
        (stations, MOST_STATIONS, "labelled stations"),
        (patches, MOST_STATIONS, "patches of labelled stations"),
        (times, MOST_TIMES, "times"),
        (classes, MOST_CLASSES, "classes"),
    ):
        if count > limit:
            advice = " For pixels, name their fields with --group." if count == stations else ""
            raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}.{advice}")


def encode_groups(groups: Any, stations: int) -> Ints:
    """Each station's group as a number. One whose group is missing gets a number of its own."""
    if np.shape(groups) != (stations,):
        raise InputError(f"Give one group, or None, for each of the {stations:,} stations.")
    numbers = pd.factorize(np.asarray(groups, dtype=object))[0]
    return np.where(numbers < 0, stations + np.arange(stations), numbers)


def patches_of(sites: Sites, labels: Ints, groups: Ints | None) -> Patches:
    """The ``groups``, split by class, or else the patches that the data show; not too many."""
    if groups is None:
        patches = Patches.find(sites.coordinates, labels, sites.series)
    else:
        patches = Patches.of(groups, labels)
    check_size(**{"stations" if patches.are_single else "patches": len(patches.sizes)})
    return patches


def encode_classes(y: Any) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each station's number among them."""
    if pd.isna(np.asarray(y)).any():
        raise InputError("Some labels are missing (NaN). Pass only the stations that have a class.")
    classes, labels = np.unique(np.asarray(y), return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"The stations are all of one class, {quoted(classes.tolist())}.")
    spellings: dict[str, Hashable] = {}
    for name in classes.tolist():
        other = spellings.setdefault("".join(str(name).casefold().split()), name)
        if other != name:
            raise InputError(f"The classes '{other}' and '{name}' differ only in case or spaces.")
    return classes, labels


def check_covariates(
    rows: Floats | None, labels: Ints, columns: StationColumns, classes: NDArray[Any]
) -> None:
    if rows is not None and (found := collinear_covariate(rows, labels)):
        raise InputError(
            f"The covariate '{columns.covariates[found[0] - 1]}' is constant, or collinear with"
            f" the other covariates, within the class '{classes[found[1]]}'. Leave it out."
        )


def check_copies(stations: pd.Index, copies: Ints, labels: Ints) -> None:
    """``copies`` names each row's first identical row, whose class it must share."""
    for row in np.flatnonzero(labels != labels[copies]).tolist():
        raise InputError(
            f"The stations '{stations[copies[row]]}' and '{stations[row]}' have the same place and"
            " the same values, but different classes."
        )


def shared_places(stations: pd.Index, coordinates: Floats, nugget: float | None) -> list[Hashable]:
    """The stations that share a place with another, which only a nugget can tell apart."""
    first = first_copies(coordinates)
    sharing = np.flatnonzero(np.bincount(first)[first] > 1)
    names = list(stations[sharing[first[sharing].argsort(kind="stable")]])
    if names and nugget == 0:
        raise InputError(
            f"The stations {quoted(names)} share places, which needs a nugget above 0."
        )
    return names


def useful_times(sites: Sites, labels: Ints, names: Names) -> Bools:
    """Which columns of the series the model can learn from; there must be one."""
    design = uncorrelated_network(sites, labels).design
    if len(design) < design.shape[1] + 2:
        raise InputError(
            f"The model needs {design.shape[1] + 2} labelled stations or patches, and there are"
            f" {len(design)}."
        )
    if not names:
        raise InputError("There is no series: every column is a coordinate or a covariate.")
    useful = informative_times(design, sites.series)
    if not useful.any():
        raise InputError(f"No time varies within the classes: {quoted(names)}.")
    return useful
