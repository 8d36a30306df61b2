"""Series to classify that are in other units than those of the labelled stations.

A change of units moves a series' level (kelvins for °C) or its size (inches for mm). So does a
change of climate. Each series is therefore set beside its nearest labelled stations, and the
contrast beside those between labelled stations that are as far apart.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from depbayes.arrays import Bools, Floats
from depbayes.errors import quoted

_NEIGHBOURS = 3
_FEWEST = 8  # labelled stations, to say what is usual
_MOST = 1000  # labelled stations in the pairs
_TIMES_USUAL = 2.0  # how far a contrast must pass the 90th percentile of the labelled pairs'
_LEAST_SHIFT = 2.0  # standard deviations of the labelled values
_LEAST_FACTOR = 2.2
_RARE = 0.02  # the share of the labelled stations, at each end, that are not typical
_ALONE = 3.0  # how much further one station must go to be named on its own


def other_units(
    targets: pd.DataFrame, stations: pd.DataFrame, target_places: Floats, station_places: Floats
) -> str:
    """Compare the series of one variable: ``(L, T)`` and ``(n, T)``, with NaN for gaps.

    The places are points whose Euclidean distances count.
    """
    stations = stations.dropna(axis=1, how="all")
    targets = targets[stations.columns]
    seen, known = (frame.notna().any(axis=1).to_numpy() for frame in (targets, stations))
    if known.sum() < _FEWEST or not seen.any():
        return ""
    targets, stations, station_places = targets[seen], stations[known], station_places[known]
    distances, nearest = KDTree(station_places).query(target_places[seen], _NEIGHBOURS)
    spread = float(np.nanstd(stations))
    for summary, floor in ((_log_size, np.log(_LEAST_FACTOR)), (_level, _LEAST_SHIFT * spread)):
        labelled = summary(stations, stations)
        neighbours = pd.DataFrame(labelled[nearest]).median(axis=1).to_numpy()
        found = summary(targets, stations)
        # A series like some labelled ones may just be of another class than its neighbours.
        low, high = pd.Series(labelled).quantile([_RARE, 1 - _RARE])
        atypical = (found < low - floor / 4) | (found > high + floor / 4)
        contrasts = np.where(atypical, found - neighbours, 0)
        usual = _usual_contrast(labelled, station_places, distances[:, -1])
        odd = _outlying(contrasts, np.fmax(_TIMES_USUAL * usual, floor))
        if odd.any():
            return _complaint(targets[odd], stations.iloc[nearest[odd, 0]], len(targets))
    return ""


def _level(series: pd.DataFrame, stations: pd.DataFrame) -> Floats:
    return (series - stations.median()).mean(axis=1).to_numpy(dtype=float)


def _log_size(series: pd.DataFrame, stations: pd.DataFrame) -> Floats:
    """The log of the root mean square, relative to the stations' at the same times."""
    expected = (series.notna() * (stations**2).mean()).sum(axis=1)
    ratio = (series**2).sum(axis=1) / expected.where(expected > 0)
    # Zero is zero in every unit, as at a station that had no rain.
    return np.asarray(np.log(ratio.where(ratio > 0)) / 2)


def _usual_contrast(values: Floats, places: Floats, distances: Floats) -> Floats:
    """For each distance, the 90th percentile of the contrasts between pairs up to twice as far."""
    every = -(-len(values) // _MOST)
    values, places = values[::every], places[::every]
    differences = pdist(values[:, None], "cityblock")
    pairs = pd.Series(differences, pdist(places)).dropna().sort_index(kind="stable")
    if pairs.empty:
        return np.full(len(distances), np.inf)
    percentiles = pairs.expanding().quantile(0.9).to_numpy()
    counts = np.maximum(np.searchsorted(pairs.index, 2 * distances), 2 * len(values))
    return np.asarray(percentiles[np.minimum(counts, len(pairs)) - 1])


def _outlying(contrasts: Floats, limits: Floats) -> Bools:
    """Those past their limits, if a quarter are on one side; or else those far past them."""
    for side in (contrasts > limits, contrasts < -limits):
        if side.sum() >= max(3, len(side) / 4):
            return side
    return np.asarray(np.abs(contrasts) > _ALONE * limits)


def _complaint(odd: pd.DataFrame, neighbours: pd.DataFrame, count: int) -> str:
    theirs, ours = (
        "{:.3g} to {:.3g}".format(*np.nanquantile(frame, [0.1, 0.9])) for frame in (odd, neighbours)
    )
    columns = " to ".join(dict.fromkeys(f"'{name}'" for name in odd.columns[[0, -1]]))
    return (
        f"The series of {len(odd)} of the {count} stations to classify seem to be in other units:"
        f" most of their values in {columns} are from {theirs}, and those of the nearest labelled"
        f" stations from {ours}. They are {quoted(list(odd.index))}."
    )
