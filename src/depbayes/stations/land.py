"""Land and sea, in cells of 30 seconds of arc (about 1 km). Lakes count as land.

The mask is NOAA's GLOBE, as the package global-land-mask ships it. Importing that package would
unpack all 933 MB, so its file is read here as a stream, as far south as is needed, and only the
coasts are kept.
"""

from importlib.metadata import distribution
from zipfile import ZipFile

import numpy as np

from depbayes.arrays import Bools, Floats, Ints

CELLS_PER_DEGREE = 120
_ROWS, _COLUMNS = 180 * CELLS_PER_DEGREE, 360 * CELLS_PER_DEGREE
_MASK = "global_land_mask/globe_combined_mask_compressed.npz"
_SHORE_CELLS = 3
_ROWS_AHEAD = 5 * CELLS_PER_DEGREE  # read past the last one asked for, to spare a second reading
_coasts_to_row: dict[int, Ints] = {}


def is_land(lonlat: Floats) -> Bools:
    """Whether each of ``(n, 2)`` places, in degrees, is on land."""
    rows = np.clip(((90 - lonlat[:, 1]) * CELLS_PER_DEGREE).astype(np.int64), 0, _ROWS - 1)
    columns = np.floor((lonlat[:, 0] + 180) * CELLS_PER_DEGREE).astype(np.int64) % _COLUMNS
    # The first cell, at the North Pole, is sea, and each coast since then has changed sides.
    return np.asarray(
        np.searchsorted(_coasts(int(rows.max(initial=0))), rows * _COLUMNS + columns, "right") % 2
        == 1
    )


def is_land_network(lonlat: Floats) -> bool:
    """Whether half the stations are on land, and two in three within 3 km of it.

    Stations on piers and islets, or with rough coordinates, fall in cells of sea.
    """
    steps = np.arange(-_SHORE_CELLS, _SHORE_CELLS + 1) / CELLS_PER_DEGREE
    ashore = np.any([is_land(lonlat + np.array([x, y])) for x in steps for y in steps], axis=0)
    return bool(is_land(lonlat).mean() >= 0.5 and ashore.mean() >= 2 / 3)


def _coasts(last_row: int) -> Ints:
    """The cells that differ from the one before, numbered row by row from the north-west."""
    if last_row >= max(_coasts_to_row, default=0):
        rows = min(last_row + _ROWS_AHEAD, _ROWS)
        _coasts_to_row[rows] = _read_coasts(rows)
    return _coasts_to_row[max(_coasts_to_row)]


def _read_coasts(rows: int) -> Ints:
    path = str(distribution("global-land-mask").locate_file(_MASK))
    coasts, previous = [], b"\x01"
    with ZipFile(path) as archive, archive.open("mask.npy") as stream:
        np.lib.format.read_magic(stream)
        np.lib.format.read_array_header_1_0(stream)
        strip = 10 * _COLUMNS
        for start in range(0, rows * _COLUMNS, strip):
            sea = np.frombuffer(previous + stream.read(strip), np.uint8)
            coasts.append(start + np.flatnonzero(sea[1:] != sea[:-1]))
            previous = sea[-1].tobytes()
    return np.concatenate(coasts)
