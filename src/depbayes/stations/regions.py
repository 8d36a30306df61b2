"""The region that a map or a design covers, and grids of equal-area cells over it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from contourpy import contour_generator
from scipy.spatial import ConvexHull, QhullError

from depbayes.arrays import Bools, Floats
from depbayes.errors import InputError
from depbayes.stations.globe import central_longitude, unwrapped, wrap_longitudes
from depbayes.stations.land import CELLS_PER_DEGREE, is_land, is_land_network

_RASTER_SIDE = 500  # for measuring the area and tracing the coast
_LEAST_SHARE = 2e-4  # of the bounding box; below it the raster cannot see the region


@dataclass(frozen=True)
class Region:
    """What lies inside an odd number of closed ``rings``, and on land if ``land_only``.

    A ring is ``(n, 2)``. Its longitudes run on past 180, so that the date line does not cut it.
    """

    rings: list[Floats]
    lonlat: bool
    land_only: bool = False

    @classmethod
    def around(cls, stations: Floats, *, lonlat: bool) -> "Region":
        """The convex hull of ``(n, 2)`` stations; without the sea, if they are on land."""
        if not lonlat:
            return cls([_hull(stations)], lonlat)
        rings = [_hull(unwrapped(stations, central_longitude(stations[:, 0])))]
        land = cls(rings, lonlat, land_only=True)
        # The mask cannot show the coast within a network that is only a few of its cells wide.
        wide = np.ptp(rings[0], axis=0).max() * CELLS_PER_DEGREE > 5
        keeps_to_land = wide and is_land_network(stations) and land.share >= _LEAST_SHARE
        return land if keeps_to_land else cls(rings, lonlat)

    @classmethod
    def of_rings(cls, rings: list[Floats], *, lonlat: bool) -> "Region":
        """From polygons that do not overlap, and their holes. No edge may span 180° or more."""
        if lonlat:
            rings = [_unbroken(ring) for ring in rings]
            middles = np.array([(ring[:, 0].min() + ring[:, 0].max()) / 2 for ring in rings])
            widest = int(np.argmax([np.ptp(ring[:, 0]) for ring in rings]))
            shifts = wrap_longitudes(middles, middles[widest]) - middles
            rings = [ring + np.array([shift, 0]) for ring, shift in zip(rings, shifts, strict=True)]
        return cls(rings, lonlat)

    @cached_property
    def bounds(self) -> Floats:
        """``(2, 2)``: the least coordinates, and then the greatest."""
        return np.quantile(np.vstack(self.rings), [0, 1], axis=0)

    @property
    def share(self) -> float:
        """The share of its bounding box that the region fills."""
        return float(self._raster[2].mean())

    def overlaps(self, places: Floats) -> bool:
        """Whether any of ``(n, 2)`` places is in the region's bounding box."""
        places = unwrapped(places, self.bounds[:, 0].mean()) if self.lonlat else places
        return bool((places.clip(*self.bounds) == places).all(axis=1).any())

    def grid(self, points: int, *, corners: bool = False) -> Floats:
        """About ``points`` centres, or ``corners``, of cells in the region, as ``(L, 2)``.

        Cells have equal areas, on the globe too, so a plain mean over them is the region's mean.
        """
        if self.share < _LEAST_SHARE:
            raise InputError("The region is too thin, or too scattered, to grid. Give its points.")
        middle, half = self.bounds.mean(axis=0), np.ptp(self.bounds, axis=0) / 2
        _, heights, inside = self._raster
        area = 4 * half.prod() * (inside * self._widths(heights)[:, None]).mean()
        step, offset = np.sqrt(area / points), 0.0 if corners else 0.5
        rows = [np.empty((0, 2))]
        for y in middle[1] + _ticks(half[1], step, offset):
            x = middle[0] + _ticks(half[0], step / float(self._widths(y)), offset)
            rows.append(np.column_stack([x, np.full(len(x), y)])[self._holds(x, y)])
        grid = np.vstack(rows)
        if len(grid) < points / 4:
            raise InputError("The region is too thin to grid. Give its points.")
        return unwrapped(grid) if self.lonlat else grid

    def outline(self) -> list[Floats]:
        """The closed lines that bound the region, coasts included."""
        if not self.land_only:
            return self.rings
        x, y, inside = self._raster
        x, y = (np.pad(ticks, 1, "reflect", reflect_type="odd") for ticks in (x, y))
        contours = contour_generator(x, y, np.pad(inside, 1).astype(float), line_type="Separate")
        return [np.asarray(line) for line in contours.lines(0.5)]

    @cached_property
    def _raster(self) -> tuple[Floats, Floats, Bools]:
        fractions = (np.arange(_RASTER_SIDE) + 0.5) / _RASTER_SIDE
        x, y = (self.bounds[0] + fractions[:, None] * np.ptp(self.bounds, axis=0)).T
        return x, y, np.array([self._holds(x, height) for height in y])

    @cached_property
    def _edges(self) -> Floats:
        """``(4, edges)``: x and y at the start, and at the end."""
        return np.vstack([np.hstack([ring[:-1], ring[1:]]) for ring in self.rings]).T.copy()

    def _holds(self, x: Floats, y: float) -> Bools:
        """Which points of one row have an odd number of edges to their left."""
        x0, y0, x1, y1 = self._edges[:, (self._edges[1] <= y) != (self._edges[3] <= y)]
        crossings = np.sort(x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        inside = np.searchsorted(crossings, x) % 2 == 1
        if self.land_only:
            inside &= is_land(np.column_stack([x, np.full(len(x), y)]))
        return np.asarray(inside)

    def _widths(self, y: Floats) -> Floats:
        """The length of a unit of x at these heights, in units of y."""
        return np.cos(np.radians(y)) if self.lonlat else np.ones_like(y)


def _hull(stations: Floats) -> Floats:
    try:
        hull = ConvexHull(stations - stations.mean(axis=0))
    except QhullError:
        hull = None
    if hull is None or hull.volume < 1e-4 * np.ptp(stations, axis=0).max() ** 2:
        raise InputError(
            "The stations lie on a line, so there is no region to grid. Give the points."
        )
    return stations[[*hull.vertices, hull.vertices[0]]]


def _unbroken(ring: Floats) -> Floats:
    """The ring with no jump at the date line. One that goes round a pole is closed over it."""
    ring = np.column_stack([np.unwrap(ring[:, 0], period=360), ring[:, 1]])
    if abs(ring[-1, 0] - ring[0, 0]) < 180:
        return ring
    pole = np.copysign(90, ring[:, 1].mean())
    return np.vstack([ring, [ring[-1, 0], pole], [ring[0, 0], pole], ring[0]])


def _ticks(half_width: float, step: float, offset: float) -> Floats:
    count = np.ceil(half_width / step)
    ticks = (np.arange(-count, count + 1) + offset) * step
    return ticks[np.abs(ticks) <= half_width]
