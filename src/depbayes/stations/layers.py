"""Results as layers of points, for a GIS: GeoJSON (RFC 7946) and GeoPackage."""

import json
import warnings
from pathlib import Path

import pandas as pd

from depbayes.files.atomic import atomic
from depbayes.stations.globe import unwrapped
from depbayes.stations.reading.gis import transform
from depbayes.stations.reading.sources import Coordinates


def write_geojson(table: pd.DataFrame, lonlat: list[str], path: Path) -> None:
    """One point a row, at the columns ``lonlat``; the other columns are its properties."""
    properties = table.drop(columns=lonlat).astype(object)
    records = properties.where(properties.notna(), None).to_dict("records")
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": point},
            "properties": record,
        }
        for point, record in zip(
            unwrapped(table[lonlat].to_numpy(float)).tolist(), records, strict=True
        )
    ]
    text = json.dumps(
        {"type": "FeatureCollection", "features": features}, ensure_ascii=False, allow_nan=False
    )
    with atomic(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def write_geopackage(table: pd.DataFrame, coordinates: Coordinates, path: Path) -> None:
    """One point a row, in the reference system of the stations' file, with the other columns."""
    import geopandas
    import pyogrio

    crs = coordinates.crs or coordinates.working_crs
    places = table[coordinates.names].to_numpy(float)
    if coordinates.lonlat:
        places = unwrapped(places)
    points = geopandas.points_from_xy(*transform(places, coordinates.working_crs, crs).T)
    layer = geopandas.GeoDataFrame(table.drop(columns=coordinates.names), geometry=points, crs=crs)
    # With a fixed date in it, the same result is the same file.
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": "2000-01-01T00:00:00.000Z"})
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            pyogrio.write_dataframe(layer, path, layer=path.stem, driver="GPKG")
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": None})
