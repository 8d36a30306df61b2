"""Where a map or a design is evaluated: at the user's points, or on a grid over a region."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from depbayes.arrays import Floats
from depbayes.stations.error.contract import grid_table
from depbayes.stations.guards import refuse_unless_accepted
from depbayes.stations.guards.places import away_from_network
from depbayes.stations.options import RegionOptions
from depbayes.stations.reading.points import Points, read_region
from depbayes.stations.reading.table import StationTable
from depbayes.stations.regions import Region


@dataclass(frozen=True)
class Area:
    """The ``points``, the ``region`` of which they are a grid if they are one, and ``notes``."""

    points: pd.DataFrame
    region: Region | None
    notes: list[str]

    @classmethod
    def of_points(cls, path: Path, points: Points) -> "Area":
        note = f"Region: the {len(points.features):,} points of {path.name}, with equal weights."
        return cls(points.features, None, [note, *points.notes_on(path)])

    @property
    def outline(self) -> list[Floats]:
        return self.region.outline() if self.region else []


def find_area(options: RegionOptions, table: StationTable, size: int) -> Area:
    """The area of ``--region``, or the default one. A grid has about ``size`` points."""
    path = options.region
    grid_over = partial(grid_table, place=table.place, covariates=table.covariates, points=size)
    if path is None:
        region = default_region(table)
        return Area(grid_over(region), region, [f"Region: {describe(region)}."])
    given = read_region(path, table, options)
    if isinstance(given, Points):
        return Area.of_points(path, given)
    points, stations = grid_over(given), table.places[table.place]
    fault = ""
    if not given.overlaps(stations.to_numpy()):
        if away_from_network(points, stations, lonlat=table.lonlat):
            fault = f"The region in {path} is far from the stations. Is it in other coordinates?"
        elif table.lonlat and (width := np.ptp(given.bounds[:, 0])) > 90:
            fault = (
                f"The region in {path} spans {width:.0f}° of longitude, and holds no station. Does"
                " it go the wrong way round the globe? Keep each of its edges under 180° long."
            )
    warnings = refuse_unless_accepted(fault, accept=options.accept_extremes)
    return Area(points, given, [f"Region: the polygons of {path.name}.", *warnings])


def default_region(table: StationTable) -> Region:
    return Region.around(table.places[table.place].to_numpy(), lonlat=table.lonlat)


def describe(hull: Region) -> str:
    if hull.land_only:
        return "the land within the stations' convex hull"
    return "the stations' convex hull" + (", with any sea in it" if hull.lonlat else "")
