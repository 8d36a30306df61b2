"""Longitude and latitude.

A Matérn correlation of great-circle distance is not positive definite for a smoothness above ½.
One of chord length always is, so stations are placed in three dimensions. A chord is within 1% of
its arc up to 3,000 km, and knows no date line.
"""

import numpy as np

from depbayes.arrays import Floats

EARTH_RADIUS_KM = 6371.0088


def on_globe(lonlat: Floats) -> Floats:
    """``(n, 2)`` degrees as ``(n, 3)`` kilometres, whose Euclidean distances are chords."""
    lon, lat = np.radians(unwrapped(lonlat)).T
    unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    # To a millimetre, so that two spellings of one place, such as a pole, are at distance 0.
    return np.asarray(EARTH_RADIUS_KM * unit).round(6)


def wrap_longitudes(longitudes: Floats, centre: float = 0.0) -> Floats:
    """The same meridians, spelled within 180° of ``centre``."""
    return np.asarray(longitudes - 360 * np.floor((longitudes - centre + 180) / 360))


def unwrapped(lonlat: Floats, centre: float = 0.0) -> Floats:
    """The same ``(n, 2)`` places, with their longitudes within 180° of ``centre``."""
    return np.column_stack([wrap_longitudes(lonlat[:, 0], centre), lonlat[:, 1]])


def central_longitude(longitudes: Floats) -> float:
    """The middle of the shortest arc that holds all the ``longitudes``."""
    ordered = np.sort(wrap_longitudes(longitudes))
    gaps = np.diff(ordered, append=ordered[0] + 360)
    widest = gaps.argmax()
    return float(wrap_longitudes(ordered[widest] + gaps[widest] / 2 + 180))
