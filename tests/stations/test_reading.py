from io import StringIO

import numpy as np
import pandas as pd
import pytest

from depbayes import InputError, read_stations

WIDE = """station,x,y,zone,jan,feb,mar
028468,0.5,1.5,dry,1.5,2.5,3.5
050109,1.5,1.5,dry,2.5,,1.5
050114,2.5,0.5,wet,0.5,1.5,2.5
050130,3.5,2.5,wet,4.5,3.5,0.5
050140,1.5,3.5,,2.5,2.5,1.5
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "stations.csv").write_text(text, encoding="utf-8")
        return read_stations(tmp_path / "stations.csv", "zone", coords=("x", "y"), **options)

    return read


def long(times=("2020-01", "2020-02", "2020-03")):
    wide = pd.read_csv(StringIO(WIDE), dtype=str).set_axis(
        ["station", "x", "y", "zone", *times], axis=1
    )
    rows = wide.melt(["station", "x", "y", "zone"], var_name="month", value_name="rain")
    return rows.dropna(subset="rain")[::-1].to_csv(index=False)


def test_a_wide_table(read):
    table = read(WIDE)
    assert list(table.features.columns) == ["x", "y", "jan", "feb", "mar"]
    assert table.labelled[1].to_dict() == {
        "028468": "dry",
        "050109": "dry",
        "050114": "wet",
        "050130": "wet",
    }
    assert list(table.unlabelled.index) == ["050140"]
    assert "Series (3 times): jan, feb, mar." in table.notes


@pytest.mark.parametrize(
    "times",
    [
        ("2020-01", "2020-02", "2020-03"),
        ("Jan", "Feb", "March"),
        ("t2", "t9", "t10"),
        ("8", "9", "10"),
    ],
)
def test_a_long_table_in_any_order_is_the_wide_one(read, times):
    expected, found = read(WIDE), read(long(times))
    assert list(found.features.columns[2:]) == list(times)
    np.testing.assert_array_equal(found.features.sort_index(), expected.features)
    assert found.labelled[1].to_dict() == expected.labelled[1].to_dict()


@pytest.mark.parametrize("header", ["station", "wmo", ""])
@pytest.mark.parametrize("prefix", ["0", ""])
def test_a_numeric_id_is_never_a_time(read, header, prefix):
    table = read(WIDE.replace("station", header).replace("\n0", f"\n{prefix}"))
    assert table.features.index[0] == f"{prefix}28468"
    assert list(table.features.columns[2:]) == ["jan", "feb", "mar"]


@pytest.mark.parametrize(
    ("series", "names"), [(["MAR", "jan"], ["mar", "jan"]), (["feb:mar"], ["feb", "mar"])]
)
def test_the_series_can_be_named(read, series, names):
    assert list(read(WIDE, series=series).features.columns[2:]) == names


def test_spellings_of_a_class_and_of_no_class_are_merged_and_reported(read):
    table = read(WIDE.replace("dry,2.5", " DRY ,2.5").replace("3.5,,", "3.5,NA,"))
    assert table.labels.nunique() == 2
    assert list(table.unlabelled.index) == ["050140"]
    assert "The labels 'DRY', 'dry' are one class." in table.notes
    assert any("'NA'" in note for note in table.notes)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (WIDE.replace("3.5,,", "3.5,damp,"), {}, "'damp'.*one station, '050140'"),
        (WIDE.replace("050109", "028468"), {}, "'028468' is in rows 2 and 3"),
        (WIDE.replace("4.5", "4.5x"), {}, "'jan', row 5"),
        (WIDE.replace("4.5", "-9999"), {}, "'050130', column 'jan'.*code for a missing value"),
        (WIDE, {"series": ["x", "jan"]}, "'x' is named twice"),
        (WIDE, {"series": ["janu"]}, "Did you mean 'jan'"),
        (WIDE, {"id": "zone"}, "two purposes"),
        (WIDE + WIDE.splitlines()[1], {}, "--time"),
        (WIDE, {"group": "zone"}, "two purposes"),
        (WIDE + "Total,9.5,9.5,,11.5,9.5,9.5\n", {}, "row 7: 'Total' is a total"),
        (WIDE + "Average (all),1.9,1.9,,2,2,2\n", {}, "row 7: 'Average"),
        (long() + "050114,2.5,0.5,wet,Total,9\n", {"time": "month"}, "'Total' is a total"),
        (WIDE.replace("050109", "a B").replace("050114", "Ab"), {}, "'a B' is in rows 3 and 4"),
        (WIDE.replace("050109", ""), {}, "row 3: no id"),
        (long() + "050114,2.5,0.5,wet,2020-02,9\n", {"time": "month"}, "repeated.*'050114'"),
        (long() + "050114,2.5,0.5,dry,2020-04,9\n", {"time": "month"}, "'050114'.*'zone'"),
        (long() + "050114,2.6,0.5,wet,2020-04,9\n", {"time": "month"}, "'050114'.*'x'"),
    ],
)
def test_faults_are_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def with_columns(names):
    frame = pd.read_csv(StringIO(WIDE), dtype=str).iloc[:, :4]
    values = np.random.default_rng(0).normal(5, 1, (5, len(names))).round(2)
    return frame.join(pd.DataFrame(values, columns=names)).to_csv(index=False)


@pytest.mark.parametrize(
    ("names", "left_out"),
    [
        ("t1,t2,t3,altitude", "altitude"),
        ("slope,aspect,2001,2002,1991-2020", "slope,aspect,1991-2020"),
        ("Jan,Feb,March,Annual,dist_coast", "Annual,dist_coast"),
        ("red_01,red_02,red_max,nir_01,nir_02,pm10", "red_max,pm10"),
        ("2020-01-05,2020-01-21,2020-02-06,depth", "depth"),
        ("2021,2022,2023,2024 (p),area", "area"),
        ("a,b,Elevation (m),c,Total", "Elevation (m),Total"),
        ("Mean (Jan),Mean (Feb),Mean (year)", "Mean (year)"),
        ("pm10,pm25,ozone,soot", ""),
        ("clay,silt,sand,depth1,depth2", ""),
        ("Jan,Feb,Mär,Apr,Mai,Jun,Dez", ""),
    ],
)
def test_only_the_times_join_the_series(read, names, left_out):
    names, left_out = names.split(","), list(filter(None, left_out.split(",")))
    table = read(with_columns(names))
    assert table.series == [name for name in names if name not in left_out]
    assert all(f"'{name}'" in " ".join(table.notes) for name in left_out)


def test_an_altitude_can_be_asked_for(read):
    assert read(with_columns(["t1", "t2", "altitude"]), series="t1:altitude").series[2:] == [
        "altitude"
    ]


def test_ids_that_differ_in_case_or_spaces_are_one_station(read):
    text = long().replace("050114", "Mt Isa").replace("050130", "1 11").replace("050140", "11 1")
    table = read(text.replace("Mt Isa", "MT\u00a0isa ", 1))
    assert sorted(table.features.index) == ["028468", "050109", "1 11", "11 1", "Mt Isa"]
    assert list(table.features.loc["Mt Isa", table.series]) == [0.5, 1.5, 2.5]


def two_bands():
    rows = pd.read_csv(StringIO(long()), dtype={"station": str})
    return rows.assign(red=rows["rain"], nir=rows["rain"] + 0.25).drop(columns="rain")


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (two_bands().assign(altitude=lambda rows: 100 * rows["x"]), {}),
        (two_bands().assign(cloud=np.arange(14) / 7), {"value": "red,nir"}),
        (two_bands().melt(["station", "x", "y", "zone", "month"], var_name="band"), {}),
        (two_bands().melt(["station", "x", "y", "zone", "month"], None, "a"), {"variable": "a"}),
    ],
)
def test_a_long_table_may_have_several_variables(read, rows, options):
    table, wide = read(rows.to_csv(index=False), **options), read(WIDE).features.iloc[:, 2:]
    assert len(table.series) == 6
    for band, shift in (("red", 0), ("nir", 0.25)):
        names = [f"{band}_2020-0{month}" for month in (1, 2, 3)]
        np.testing.assert_array_equal(table.features.loc[wide.index, names], wide + shift)


def test_a_long_table_with_no_ids_is_not_taken_for_a_wide_one(read):
    with pytest.raises(InputError, match="places repeat and 'month' changes"):
        read(two_bands().drop(columns="station").to_csv(index=False))
    wide = pd.read_csv(StringIO(WIDE)).drop(columns="station")
    site_years = pd.concat([wide.assign(year=2001), wide.assign(year=2002)])
    assert read(site_years.to_csv(index=False)).features.shape == (10, 5)


@pytest.mark.parametrize("times", [("2020-01-05", "2020-01-21", "2020-02-06"), ("5", "21", "37")])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_long_table_is_known_by_its_structure_whatever_its_names(read, times, numbered):
    rows = pd.read_csv(StringIO(long(times)), dtype={"station": str})
    rows = rows.assign(B2=rows["rain"], B3=rows["rain"] + 1, B4=rows.pop("rain") + 2)
    rows = rows.rename(columns={"station": "parcel_ref", "month": "acquired"})
    table = read(rows.to_csv(index=numbered, index_label="fid"))
    assert table.features.shape == (5, 2 + 9)
    assert list(table.features.loc["050114", [f"B3_{time}" for time in times]]) == [1.5, 2.5, 3.5]
    nameless = rows.drop(columns="parcel_ref").to_csv(index=numbered, index_label="fid")
    with pytest.raises(InputError, match="places repeat and 'acquired' changes"):
        read(nameless)
    assert len(read(nameless, series="B2:B4").features) == 14


def test_ids_and_areas_are_not_fitted_as_a_series(read):
    rng = np.random.default_rng(0)
    parcels = pd.DataFrame({"x": rng.random(12), "y": rng.random(12), "zone": ["a", "b"] * 6})
    text = parcels.assign(ref=rng.choice(9000, 12), size=rng.uniform(1, 9, 12)).to_csv(index=False)
    with pytest.raises(InputError, match=r"'ref', 'size' may be ids.*--series"):
        read(text)
    assert read(text, series="size").series == ["size"]


@pytest.mark.parametrize(
    "columns",
    [
        "Shape_Area",
        "Shape_Leng Shape_Area",
        "Shape_Leng Shape_Area blue green red nir",
        "blue green red ph",
        "Shape_Leng Shape_Area ph t1 t2",
        "t1 Shape_Area t2 t3",
    ],
)
def test_attributes_are_not_fitted_as_a_series(read, columns):
    rng, names = np.random.default_rng(0), columns.split()
    laws = {"Shape_Leng": (700, 200), "Shape_Area": (24e3, 9e3), "ph": (6.5, 0.05)}
    parcels = pd.DataFrame({"x": rng.random(30), "y": rng.random(30), "zone": ["a", "b"] * 15})
    values = {name: rng.normal(*laws.get(name, (0.2, 0.03)), 30) for name in names}
    text = parcels.assign(**values).to_csv(index=False)
    with pytest.raises(InputError, match="--series"):
        read(text)
    assert read(text, series=names).series == names


def test_bands_are_not_fitted_as_a_series_where_each_visit_has_its_own_place(read):
    rng = np.random.default_rng(0)
    visits = pd.DataFrame(rng.random((12, 5)), columns=["x", "y", "red", "nir", "swir"])
    visits = visits.assign(zone=["a", "b"] * 6, parcel=list("pqrs") * 3)
    text = visits.assign(seen=np.repeat(["2021-03-01", "2021-03-17", "2021-04-02"], 4)).to_csv
    with pytest.raises(InputError, match=r"'red', 'nir', 'swir' may be .* bands.*--id and --time"):
        read(text(index=False))
    assert len(read(text(index=False), series="red:swir").features) == 12


def test_groups_are_read_for_the_labelled_stations_and_are_no_part_of_the_series(read):
    rows = pd.read_csv(StringIO(WIDE)).assign(field=["F1", "f1 ", "7", None, "7"])
    table = read(rows.to_csv(index=False), group="field")
    assert table.series == ["jan", "feb", "mar"]
    assert list(table.groups.fillna("")) == ["f1", "f1", "7", ""]
    assert read(long(), group="station").groups.is_unique


def dated(times, delays):
    """Each station is measured late by its own number of days."""
    rows = pd.read_csv(StringIO(long(times)), dtype={"station": str})
    days = rows["station"].map(dict(zip(sorted(set(rows["station"])), delays, strict=True)))
    dates = pd.to_datetime(rows["month"]) + pd.to_timedelta(days, "D")
    return rows.assign(month=dates).to_csv(index=False)


@pytest.mark.parametrize(
    ("times", "delays"),
    [
        (("2020-01-30", "2020-02-28", "2020-03-30"), (0, 1, 2, 3, 1)),
        (("2020-01-01", "2020-01-09", "2020-06-01"), (0, 2, 1, 0, 1)),
        (("2020-01-01", "2020-01-02", "2020-01-03"), (0.3, 0.4, 0.35, 0.5, 0.3)),
        (("2020-01-01", "2020-01-02", "2020-06-01"), (0, 0, 0, 0, 0)),
    ],
)
def test_measurements_a_little_apart_are_matched(read, times, delays):
    table = read(dated(times, delays))
    np.testing.assert_array_equal(table.features.sort_index(), read(WIDE).features)
    assert ("matched into 3 rounds" in " ".join(table.notes)) == any(delays)


def test_times_that_cannot_be_matched_are_refused_unless_accepted(read):
    text = dated(("2020-01-01", "2020-01-11", "2020-01-21"), (0, 2, 4, 6, 8))
    with pytest.raises(InputError, match=r"from '2020-01-01'.*cannot be matched"):
        read(text)
    assert len(read(text, accept_extremes=True).series) == 14
