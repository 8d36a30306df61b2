import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from depbayes import InputError, read_stations
from depbayes.plotting.result import File
from depbayes.stations.commands import classify, design, map_errors
from depbayes.stations.layers import write_geojson
from depbayes.stations.options import ClassifyOptions, DesignOptions, ErrorMapOptions
from depbayes.stations.reading import gis
from tests.station_samples import rain_gauges

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")

GAUGES = rain_gauges(30, 4)
POINTS = geopandas.GeoDataFrame(
    GAUGES.drop(columns=["lon", "lat"]).reset_index(),
    geometry=geopandas.points_from_xy(GAUGES["lon"], GAUGES["lat"]),
    crs=4326,
)
UTM, LAEA, MERCATOR, PARIS_GRADS = 25830, 3035, 3857, 4807
PLAN = {"label": "zone", "times": 3, "delta": 2, "range": 100}
# Two boxes that overlap, and a hole in one.
SHAPES = [
    shapely.box(-6, 38, -4, 41) - shapely.box(-5.5, 39, -5, 40),
    shapely.box(-4.5, 38, -2, 39),
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def layers(result):
    """The result's GeoPackages, written and read back."""
    files = [part for part in result.parts if isinstance(part, File) and ".gpkg" in part.name]
    for part in files:
        part.write(Path())
    return {part.name: geopandas.read_file(part.name) for part in files}


@pytest.mark.parametrize(
    ("name", "crs"),
    [
        ("a.gpkg", LAEA),
        ("a.shp", UTM),
        ("a.geojson", 4326),
        ("a.gpkg", MERCATOR),
        ("a.gpkg", PARIS_GRADS),
    ],
)
def test_a_layer_in_any_system_is_the_same_stations(name, crs):
    POINTS.to_crs(crs).to_file(name)
    table = read_stations(name, "zone")
    expected = GAUGES.drop(columns="zone").rename_axis("id")
    pd.testing.assert_frame_equal(table.features, expected, atol=1e-7, rtol=0)
    assert table.lonlat and list(table.unlabelled.index) == list(GAUGES.index[:4])


def test_a_projected_layer_can_stay_planar_and_polygons_stand_at_their_centroids():
    projected = POINTS.to_crs(UTM)
    projected.set_geometry(projected.buffer(500)).assign(x=1.0).to_file("a.gpkg")
    table = read_stations("a.gpkg", "zone", coords="x,y")
    np.testing.assert_allclose(table.features[["x", "y"]], projected.get_coordinates())
    assert "centroids" in table.notes[0]


def test_a_long_layer_with_dates():
    dates = {f"t{month}": pd.Timestamp(2020, month, 1) for month in (1, 2, 3)}
    rows = POINTS.melt(["station", "zone", "geometry"], var_name="date")
    geopandas.GeoDataFrame(rows.assign(date=rows["date"].map(dates))).to_file("a.gpkg")
    np.testing.assert_allclose(
        read_stations("a.gpkg", "zone").features, GAUGES.drop(columns="zone")
    )


def test_classes_are_written_in_the_system_of_the_input():
    POINTS.to_crs(LAEA).to_file("a.gpkg")
    result = classify.run(ClassifyOptions(data="a.gpkg", label="zone", folds="none"))
    found = layers(result)["classes.gpkg"]
    assert found.crs.to_epsg() == LAEA
    assert found.distance(POINTS.to_crs(LAEA)[:4]).max() < 0.01
    pd.testing.assert_frame_equal(found.drop(columns="geometry"), result.parts[0].frame)
    first = Path("classes.gpkg").read_bytes()
    Path("classes.gpkg").unlink()
    layers(result)
    assert Path("classes.gpkg").read_bytes() == first


def test_a_map_fills_polygons_that_are_in_another_system_and_draws_them():
    POINTS.to_crs(UTM).to_file("a.gpkg", layer="gauges")
    dense = geopandas.GeoSeries(shapely.segmentize(SHAPES, 0.05), crs=4326)
    dense.to_crs(LAEA).to_file("a.gpkg", layer="outline")
    result = map_errors.run(ErrorMapOptions(data="a.gpkg", region="a.gpkg", **PLAN))
    found, union = layers(result)["error_rates.gpkg"], shapely.union_all(SHAPES)
    assert found.crs.to_epsg() == UTM
    assert list(found["eer"]) == list(result.parts[0].frame["eer"])
    cells = found.to_crs(4326)
    assert cells.within(union.buffer(1e-4)).all()
    overlap = shapely.intersection(*SHAPES)
    assert cells.within(overlap).mean() == pytest.approx(overlap.area / union.area, abs=0.01)
    drawn = result.parts[1].figure.axes[0].collections[1].get_segments()
    assert sum(shapely.LineString(line).length for line in drawn) == pytest.approx(
        union.length, 1e-3
    )


def test_a_design_takes_candidates_from_a_layer():
    GAUGES.to_csv("a.csv")
    POINTS[:4].to_crs(MERCATOR).to_file("sites.shp")
    given = {"lonlat": "lon,lat", "candidates": "sites.shp", "region": "sites.shp", "add": 2}
    found = layers(design.run(DesignOptions(data="a.csv", **given, **PLAN)))["design.gpkg"]
    assert found.crs.to_epsg() == 4326
    np.testing.assert_allclose(found.get_coordinates(), GAUGES.loc[found["id"], ["lon", "lat"]])


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize(
    ("layer", "name", "options", "cause"),
    [
        (POINTS.set_crs(None, allow_override=True), "a.shp", {}, "no reference system"),
        (POINTS.to_crs(UTM).set_crs(4326, allow_override=True), "a.geojson", {}, "no reference"),
        (POINTS, "a.gpkg", {"coords": "x,y"}, "in degrees"),
        (POINTS, "a.gpkg", {"layer": "b"}, "no layer 'b'"),
        (POINTS.set_geometry(POINTS.geometry.mask(POINTS.index == 2)), "a.gpkg", {}, "feature 3"),
    ],
)
def test_faults_are_named(layer, name, options, cause):
    layer.to_file(name)
    with pytest.raises(InputError, match=cause):
        read_stations(name, "zone", **options)


def test_a_table_of_projected_points_needs_coords():
    projected = POINTS.to_crs(UTM)
    projected.to_file("a.gpkg")
    projected.get_coordinates()[:4].to_csv("points.csv", index=False)
    options = {"data": "a.gpkg", "at": "points.csv", **PLAN}
    with pytest.raises(InputError, match="UTM zone 30N, name them with --coords"):
        map_errors.run(ErrorMapOptions(**options))
    found = layers(map_errors.run(ErrorMapOptions(**options, coords="x,y")))["error_rates.gpkg"]
    assert found.distance(projected[:4]).max() < 1e-6


def test_of_two_layers_one_must_be_chosen():
    POINTS.to_file("a.gpkg", layer="old")
    POINTS[1:].to_file("a.gpkg", layer="new")
    with pytest.raises(InputError, match="'old', 'new'"):
        read_stations("a.gpkg", "zone")
    assert len(read_stations("a.gpkg", "zone", layer="New").labels) == 29


def test_a_broken_file_and_a_missing_extra_are_explained(monkeypatch):
    Path("a.gpkg").write_text("station,zone")
    with pytest.raises(InputError, match="cannot be read as a GIS file"):
        read_stations("a.gpkg", "zone")
    monkeypatch.setattr(gis, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"depbayes\[gis\]"):
        read_stations("a.gpkg", "zone")


def test_geojson_has_longitude_first_and_within_180():
    table = pd.DataFrame({"id": ["007"], "lat": [10.0], "lon": [350.0], "p": [np.nan]})
    write_geojson(table, ["lon", "lat"], Path("points.geojson"))
    (feature,) = json.loads(Path("points.geojson").read_text())["features"]
    assert feature["geometry"] == {"type": "Point", "coordinates": [-10, 10]}
    assert feature["properties"] == {"id": "007", "p": None}


def test_a_layers_attributes_are_not_fitted_as_a_series():
    POINTS.rename(columns={"t1": "area", "t2": "perimeter", "t3": "slope"}).to_file("a.gpkg")
    with pytest.raises(InputError, match="--series"):
        read_stations("a.gpkg", "zone")
    assert read_stations("a.gpkg", "zone", series="area:slope").series[-1] == "slope"


def test_a_region_across_the_date_line_is_read_the_short_way_round():
    POINTS.set_geometry(POINTS.translate(184)).to_file("a.gpkg")
    box = geopandas.GeoSeries([shapely.box(177, 37, -177, 43)], crs=4326)
    box.to_file("box.geojson")
    options = ErrorMapOptions(data="a.gpkg", region="box.geojson", **PLAN)
    longitudes = map_errors.run(options).parts[0].frame["lon"]
    assert longitudes.abs().min() > 177 and longitudes.min() < 0 < longitudes.max()

    box.to_crs(MERCATOR).to_file("box.gpkg")  # There its edges do go the long way.
    with pytest.raises(InputError, match="354° of longitude, and holds no station"):
        map_errors.run(ErrorMapOptions(data="a.gpkg", region="box.gpkg", **PLAN))
