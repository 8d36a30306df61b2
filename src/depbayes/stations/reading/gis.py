"""GeoPackage, GeoJSON and shapefiles, through the extra ``gis``."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.errors import InputError, quoted
from depbayes.files.names import name_key
from depbayes.files.sheets import check_file, check_size
from depbayes.stations.guards.places import are_degrees

WGS84 = "EPSG:4326"
_SEGMENTS = 200  # along a region's extent, so that its edges bend as the projection does


@dataclass(frozen=True)
class Layer:
    """A GeoDataFrame of ``shapes``, and its name. ``crs`` is None if the file gives none."""

    name: str
    shapes: Any
    crs: Any

    @property
    def polygons(self) -> Any:
        return self.shapes.geometry[self.shapes.geom_type.str.endswith("Polygon")]

    @property
    def has_only_points(self) -> bool:
        return bool(self.shapes.geom_type.str.endswith("Point").all())

    def centres(self, crs: Any) -> Floats:
        """``(n, 2)`` in ``crs``: each point, or the centroid of any other shape."""
        import shapely

        centroids = shapely.centroid(self.shapes.geometry.to_numpy())
        return transform(shapely.get_coordinates(centroids), self.crs, crs)

    def rings(self, crs: Any) -> list[Floats]:
        """The boundaries, in ``crs``, of the union of the polygons and of its holes."""
        import shapely

        polygons = self.polygons.to_numpy()
        if self.crs.is_geographic if self.crs else crs == WGS84:
            polygons = list(map(_the_short_way, shapely.get_parts(polygons)))
        valid = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
        union = shapely.union_all(valid)
        if union.is_empty:
            raise InputError("The polygons have no area.")
        west, south, east, north = union.bounds
        union = shapely.segmentize(union, max(east - west, north - south) / _SEGMENTS)
        rings = shapely.get_rings(shapely.get_parts(union))
        return [transform(shapely.get_coordinates(ring), self.crs, crs) for ring in rings]


def read_layer(
    path: Path, named: list[str], *, holding: str = "", besides: str = "", most_rows: int
) -> Layer:
    """The file's one layer or, of several, the one that these narrow it down to.

    ``named`` are the user's choices, ``holding`` is a column that the layer should have, and
    ``besides`` is a layer that is already used for something else.
    """
    check_file(path)
    if not all(map(find_spec, ("geopandas", "pyogrio"))):
        raise InputError(
            f"{path.name} is a GIS file. To read it, install the extra: pip install 'depbayes[gis]'"
        )
    import pyogrio

    with _gdal_errors(path):
        names = [name for name, kind in pyogrio.list_layers(path) if kind is not None]
        layers = {name: pyogrio.read_info(path, layer=name) for name in names}
        name = _choose(path, layers, named, holding, besides)
        check_size(path.name, layers[name]["features"], len(layers[name]["fields"]), most_rows)
        shapes = pyogrio.read_dataframe(path, layer=name)
    if shapes.empty:
        raise InputError(f"The layer '{name}' of {path.name} is empty.")
    blank = (shapes.geometry.isna() | shapes.geometry.is_empty).to_numpy()
    if blank.any():
        raise InputError(f"{path.name}, feature {blank.argmax() + 1}: there is no geometry.")
    crs = shapes.crs
    # GeoJSON with no reference system is reported as degrees, whatever its coordinates.
    in_degrees = are_degrees(shapes.total_bounds.reshape(2, 2).round(3))
    usable = crs and (crs.is_projected or (crs.is_geographic and in_degrees))
    return Layer(name, shapes, crs if usable else None)


def transform(places: Floats, source: Any, target: Any) -> Floats:
    """``(n, 2)`` places, x or longitude first. Without both systems they stay as they are."""
    if source is None or target is None:
        return places
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        transformer = Transformer.from_crs(source, target, always_xy=True)
        return np.column_stack(transformer.transform(places[:, 0], places[:, 1], errcheck=True))
    except ProjError as error:
        raise InputError(f"The coordinates do not fit their reference system: {error}") from None


def _the_short_way(polygon: Any) -> Any:
    """The polygon with longitudes from 0 to 360, if one of its edges crosses 180°."""
    import shapely

    steps = np.abs(np.diff(shapely.get_coordinates(polygon.exterior)[:, 0]))
    if not ((steps > 180) & (steps < 360)).any():  # A step of 360° goes round the whole world.
        return polygon
    return shapely.transform(polygon, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]]))


def _choose(
    path: Path, layers: dict[str, Any], named: list[str], holding: str, besides: str
) -> str:
    if not layers:
        raise InputError(f"{path.name} has no layer with geometry.")
    left = [name for name in layers if name != besides] or list(layers)
    left = [name for name in left if name_key(name) in map(name_key, named)] or left
    left = [
        name for name in left if name_key(holding) in map(name_key, layers[name]["fields"])
    ] or left
    if len(left) > 1:
        raise InputError(f"{path.name} has the layers {quoted(left)}. Choose one with --layer.")
    return left[0]


@contextmanager
def _gdal_errors(path: Path) -> Iterator[None]:
    from pyogrio.errors import DataLayerError, DataSourceError
    from shapely.errors import ShapelyError

    try:
        with warnings.catch_warnings():
            # GDAL's remarks on a file that it can read, such as on ids that repeat.
            warnings.simplefilter("ignore", RuntimeWarning)
            yield
    except (DataSourceError, DataLayerError, ShapelyError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name} cannot be read as a GIS file: {error}") from None
