"""Time axes that are not evenly spaced, each against the same values on a plain axis."""

import numpy as np
import pandas as pd
import pytest

from depbayes import InputError, VARRegressor, backtest, nowcast
from depbayes.series.calendar import season_of, week_of
from depbayes.series.commands import run_nowcast
from depbayes.series.options import NowcastOptions
from depbayes.series.reading import read_series
from depbayes.series.timeline import even_grid

HOURS = pd.date_range("2024-01-01", periods=5 * 168, freq="h")
OPEN = HOURS[(HOURS.hour >= 8) & (HOURS.hour < 18)]
DAYS = pd.date_range("2021-01-01", "2024-12-31")
AXES = {
    "opening hours": (OPEN, 10, 70),
    "office hours": (OPEN[OPEN.day_of_week < 5], 10, 50),
    "short Saturdays": (
        OPEN[OPEN.day_of_week + (OPEN.hour > 11) < 6].union(OPEN[OPEN.day_of_week < 5]),
        54,
        54,
    ),
    "three readings": (HOURS[HOURS.hour.isin([7, 14, 21])], 3, 21),
    "Mondays and Thursdays": (DAYS[DAYS.day_of_week.isin([0, 3])], 2, 2),
    "1st and 15th": (DAYS[DAYS.day.isin([1, 15])], 24, 0),
    "15th and last": (DAYS[(DAYS.day == 15) | DAYS.is_month_end], 24, 0),
    "ten days": (DAYS[DAYS.day.isin([1, 11, 21])], 36, 0),
    "fortnights": (DAYS[::14], 26, 0),
}


@pytest.mark.parametrize(("times", "season", "week"), AXES.values(), ids=AXES)
def test_times_that_never_occur_are_no_gap(times, season, week):
    grid, _ = even_grid(times[:-12].delete(17), extra=12)
    assert list(grid) == list(times)
    assert (season_of(grid), week_of(grid)) == (season, week)


def daily_peak(start, zone="Europe/Berlin"):
    times = pd.date_range(start, periods=300, freq="h", tz=zone, name="time")
    noise = np.random.default_rng(0).normal(size=300)
    return pd.DataFrame({"y": 50.0 * (times.hour == 8) + noise}, times)


@pytest.mark.parametrize("start", ["2022-03-16", "2022-03-14", "2022-10-19", "2022-10-17"])
def test_a_daily_pattern_follows_the_local_clock(start):
    """The clocks change late in the series, or in the rows to predict."""
    frame = daily_peak(start)
    result = nowcast(frame, horizon=48)
    ahead = VARRegressor().fit(None, frame["y"]).forecast(48)
    assert len(ahead) == 48
    for rows in (result.predictions.set_index("time"), ahead):
        assert rows.index.tz == frame.index.tz
        np.testing.assert_allclose(rows["mean"], 50.0 * (rows.index.hour == 8), atol=2)
    assert backtest(frame, 297, methods=["depbayes"])["time"].iloc[-1] == frame.index[-1]


def test_predictors_may_run_across_a_clock_change():
    frame = daily_peak("2022-10-18 12:00").assign(x=np.random.default_rng(1).normal(size=300))
    found = VARRegressor().fit(frame[["x"]][:-30], frame["y"][:-30]).predict(frame[["x"]][-30:])
    np.testing.assert_allclose(found, 50.0 * (frame.index[-30:].hour == 8), atol=2)


@pytest.mark.parametrize("form", ["offsets", "no offsets", "newest first", "parquet"])
def test_a_file_is_read_on_its_local_clock(tmp_path, form):
    frame, path = daily_peak("2022-10-20"), tmp_path / "hours.csv"
    local = frame.tz_localize(None)
    if form == "parquet":
        frame.to_parquet(path := path.with_suffix(".parquet"))
    else:
        {"offsets": frame, "no offsets": local, "newest first": frame[::-1]}[form].to_csv(path)
    table = read_series(path, "y")
    np.testing.assert_allclose(table.frame, local[~local.index.duplicated()])
    assert list(table.frame.index) == list(local.index.unique())
    assert "a clock change repeats" in " ".join(table.notes)


@pytest.mark.parametrize("start", ["2022-03-14", "2022-10-17", "2022-10-20"])
def test_a_parquet_file_keeps_its_zone(tmp_path, start):
    frame, path = daily_peak(start), tmp_path / "hours.parquet"
    frame.to_parquet(path)
    found = run_nowcast(NowcastOptions(data=path, target="y", horizon=48, lags=1)).parts[0].frame
    expected = nowcast(frame, horizon=48, lags=1).predictions
    pd.testing.assert_frame_equal(found, expected)


def test_an_hour_repeated_on_another_day_is_an_error():
    with pytest.raises(InputError, match="is repeated"):
        even_grid(HOURS.insert(50, HOURS[50]))


def read(tmp_path, header, rows, **options):
    lines = [f"{row},{np.sin(place**2):.3f}" for place, row in enumerate(rows)]
    (tmp_path / "table.csv").write_text("\n".join([f"{header},y", *lines]))
    return read_series(tmp_path / "table.csv", "y", **options).frame


@pytest.mark.parametrize(("year", "monday"), [(2014, "2014-12-29"), (2015, "2015-12-28")])
def test_week_53_is_the_cdcs_or_the_iso_calendars(tmp_path, year, monday):
    weeks = [f"{year},{week}" for week in range(45, 54)] + [f"{year + 1},{w}" for w in range(1, 6)]
    times = read(tmp_path, "year,week", weeks).index
    assert (len(times), times[8]) == (14, pd.Timestamp(monday))


@pytest.mark.parametrize("written", ["{:.0f}.{:02d}", "{:.0f}.{}"])
def test_october_as_a_number(tmp_path, written):
    months = pd.period_range("2010-01", periods=30, freq="M")
    cells = [written.format(month.year, month.month) for month in months]
    cells = [str(float(cell)) for cell in cells] if "02d" in written else cells
    assert list(read(tmp_path, "date", cells).index) == list(months)


def test_only_columns_that_are_used_need_a_name_of_their_own(tmp_path):
    rows = [f"{2000 + t},{t * t % 7},p,{t**3 % 11},r,{t**3 % 13}" for t in range(12)]
    header = "year,x,flag,z,flag,z"
    assert list(read(tmp_path, header, rows, columns=["x"])) == ["x", "y"]
    for columns in (None, ["z"]):
        with pytest.raises(InputError, match="2 columns are named 'z'"):
            read(tmp_path, header, rows, columns=columns)


@pytest.mark.parametrize(
    ("zone", "last", "freq", "expected"),
    [
        ("Europe/Berlin", "2022-10-23", "W", ["2022-10-30 00:00", "2022-11-06 00:00"]),
        ("America/Santiago", "2022-09-10", "D", ["2022-09-11 01:00", "2022-09-12 00:00"]),
        ("America/Havana", "2022-11-05", "D", ["2022-11-06 00:00", "2022-11-07 00:00"]),
        ("America/Asuncion", "2023-09-01", "MS", ["2023-10-01 01:00", "2023-11-01 00:00"]),
    ],
)
def test_dates_to_come_keep_their_day_across_a_clock_change(zone, last, freq, expected):
    """The last three zones change their clocks at midnight, which is then skipped or repeated."""
    grid, _ = even_grid(pd.date_range(end=last, periods=12, freq=freq, tz=zone), extra=2)
    assert grid[-2:].strftime("%Y-%m-%d %H:%M").tolist() == expected
    assert str(grid.tz) == zone
