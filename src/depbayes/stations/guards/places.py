"""Coordinates that are swapped, of the wrong kind, in another unit, or stand for "unknown".

A table of places has the two coordinates as its columns, and the ids as its index.
"""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from depbayes.arrays import Bools, Floats
from depbayes.errors import quoted
from depbayes.stations.globe import on_globe
from depbayes.stations.land import is_land
from depbayes.stations.model.spacing import Spacing

LONGITUDE = re.compile(r"(?<![a-z])(lon|long|lng)(?![a-z])|longitud", re.IGNORECASE)
LATITUDE = re.compile(r"(?<![a-z])lat(?![a-z])|latitud", re.IGNORECASE)

_FAR = 10  # radii of the network
_BULK = 0.9  # the share of the labelled stations that are taken to be in the right place
_FEWEST = 10  # stations, to say what is usual for a network
_TYPING_ERRORS: dict[str, Callable[[Floats], Floats]] = {
    "with the two coordinates swapped": lambda places: places[:, ::-1],
    "with the other sign on the first coordinate": lambda places: places * [-1, 1],
    "with the other sign on the second coordinate": lambda places: places * [1, -1],
}


def wrong_kind(places: pd.DataFrame, *, lonlat: bool) -> str:
    """Degrees that are swapped, or are read as planar."""
    first, second = places.columns
    named = LONGITUDE.search(first) and LATITUDE.search(second)
    reversed_names = LATITUDE.search(first) and LONGITUDE.search(second)
    values = places.to_numpy()
    if lonlat:
        advice = f"Longitude comes first: write --lonlat {second},{first}."
        if reversed_names:
            return f"'{first}' was given as the longitude, and '{second}' as the latitude. {advice}"
        if not named and _on_land_only_if_swapped(values):
            return f"The stations are at sea, and would be on land if swapped. {advice}"
        return ""
    if reversed_names:
        first, second, values = second, first, values[:, ::-1]
    if are_degrees(values) and (named or reversed_names or _cut_by_date_line(values[:, 0])):
        return (
            f"'{first}' and '{second}' look like degrees, which are not planar coordinates. Write"
            f" --lonlat {first},{second} in place of --coords."
        )
    return ""


def at_origin(places: pd.DataFrame, stations: pd.DataFrame, *, lonlat: bool) -> str:
    """A place at (0, 0), which is how many files say that it is not known."""
    zero, others = ~places.any(axis=1), stations[stations.any(axis=1)]
    # With others on an axis, as in a lattice, or all around it, the origin is a place like any.
    on_an_axis = not (others.all(axis=None) and places[~zero].all(axis=None))
    if not zero.any() or len(others.drop_duplicates()) < 3 or on_an_axis:
        return ""
    points = _in_space(others, lonlat)
    distance = _radii(points, _in_space(np.zeros((1, 2)), lonlat)).min()
    # The origin of degrees is 570 km from land, but that of a local grid can be its corner.
    if distance < (
        100 if lonlat else max(3 * Spacing(points).usual, _radii(points, points).max() / 2)
    ):
        return ""
    return (
        f"The place of {quoted(list(places.index[zero]))} is (0, 0), far from the stations. That"
        " usually means that it is not known: correct it, or remove the row."
    )


def stray_stations(stations: pd.DataFrame, *, lonlat: bool) -> str:
    """A few labelled stations that lie apart from all the others, from a typing error."""
    if len(stations) < _FEWEST:
        return ""
    points = _in_space(stations, lonlat)
    radii = _radii(points, points)
    apart = _beyond_a_gap(radii, np.quantile(radii, _BULK, method="lower"))
    # Three or more stations that are merely remote are an island, or a second study area.
    return _explain(stations[apart], stations[~apart], lonlat, far_is_enough=apart.sum() < 3)


def away_from_network(places: pd.DataFrame, stations: pd.DataFrame, *, lonlat: bool) -> str:
    """Places to classify or map that cannot be in the coordinates of the labelled ``stations``."""
    if not lonlat and _all_near_origin(places, stations):
        return (
            f"The coordinates reach only {max(places.abs().max()):.4g}, and those of the"
            f" labelled stations {max(stations.abs().max()):.4g}. Are they in another"
            " unit, such as km or degrees for metres?"
        )
    network = _in_space(stations, lonlat)
    apart = _beyond_a_gap(
        _radii(_in_space(places, lonlat), network), _radii(network, network).max()
    )
    return _explain(places[apart], stations, lonlat, far_is_enough=True)


def are_degrees(places: Floats) -> bool:
    """Whether ``(n, 2)`` coordinates could be longitudes and latitudes."""
    return not (np.abs(places) > [360, 90]).any()


def _in_space(places: ArrayLike, lonlat: bool) -> Floats:
    values = np.asarray(places)
    return on_globe(values) if lonlat else values


def _radii(points: Floats, network: Floats) -> Floats:
    """The distances from the median of the ``network``."""
    return np.asarray(np.linalg.norm(points - np.median(network, axis=0), axis=1))


def _on_land_only_if_swapped(places: Floats) -> bool:
    if len(places) < _FEWEST or np.abs(places).max() > 90:
        return False
    return bool(is_land(places).mean() < 0.5 and is_land(places[:, ::-1]).mean() >= 0.9)


def _cut_by_date_line(x: Floats) -> bool:
    """Whether x is in two groups, which would be neighbours on the globe."""
    gap, span = np.diff(np.sort(x)).max(initial=0), np.ptp(x)
    return bool(gap > 180 and 330 < span <= 360)


def _all_near_origin(places: pd.DataFrame, stations: pd.DataFrame) -> bool:
    sizes = np.linalg.norm(stations, axis=1)
    tiny = np.linalg.norm(places, axis=1).max() < np.median(sizes) / 100
    # One or two places may well be at the origin of a local grid.
    local = sizes.min() < np.median(sizes) / 3 and len(np.unique(places, axis=0)) < 3
    return bool(tiny and not local)


def _beyond_a_gap(radii: Floats, radius: float) -> Bools:
    """Which ``radii`` lie past the first empty ring, outside ``radius``, that is as wide as it."""
    outer = np.sort(np.append(radii[radii > radius], radius))
    gaps = np.flatnonzero(np.diff(outer) > radius)
    return radii > (outer[gaps[0]] if len(gaps) and radius > 0 else np.inf)


def _explain(
    apart: pd.DataFrame, stations: pd.DataFrame, lonlat: bool, *, far_is_enough: bool
) -> str:
    if apart.empty:
        return ""
    tree = KDTree(_in_space(stations, lonlat))
    radius = _radii(tree.data, tree.data).max()
    distances = tree.query(_in_space(apart, lonlat))[0]
    for error, undo in _TYPING_ERRORS.items():
        undone = undo(apart.to_numpy())
        if are_degrees(undone) or not lonlat:
            restored = tree.query(_in_space(undone, lonlat))[0] < radius / 4
            if restored.mean() >= 0.5:
                names = quoted(list(apart.index[restored]))
                return f"Far from the labelled stations, but among them {error}: {names}."
    far = distances > _FAR * radius
    if not (far_is_enough and far.any()):
        return ""
    return (
        f"Over {_FAR} times as far from the labelled stations as these are from their centre:"
        f" {quoted(list(apart.index[far]))}. Are the coordinates in another unit, or mistyped?"
    )
