import numpy as np
import pandas as pd
import pytest

from depbayes import InputError
from depbayes.files.options import ReadingOptions
from depbayes.series.panel import Panel
from depbayes.series.reading import read_series

QUARTERS = pd.period_range("2001Q1", periods=16, freq="Q")
DAYS = pd.date_range("2019-12-25", periods=16)
HOURS = pd.date_range("2020-01-01 16:00", periods=16, freq="h")
VALUES = pd.DataFrame(np.random.default_rng(0).normal(size=(16, 2)).round(4), columns=["x", "y"])
CLOCKS = {
    "quarters": {"when": QUARTERS.astype(str)},
    "dates": {"when": QUARTERS.to_timestamp().strftime("%d.%m.%Y")},
    "years": {"Jahr": range(1990, 2006)},
    "year and quarter": {"year": QUARTERS.year, "quarter": QUARTERS.quarter},
    "packed months": {"when": QUARTERS.strftime("%Y%m")},
    "counter": {"t": range(16)},
    "month names beside row numbers": {
        "index": range(16, 0, -1),
        "when": QUARTERS.strftime("%b-%y"),
    },
    "fiscal years": {"when": [f"{year}/{(year + 1) % 100:02}" for year in range(1995, 2011)]},
    "flagged years": {"when": [*range(1990, 2005), "2005 p"]},
    "year and coded period": {"Year": QUARTERS.year, "Period": QUARTERS.strftime("Q0%q")},
    "year and month name": {"Jahr": QUARTERS.year, "Monat": QUARTERS.strftime("%B")},
    "year, month and day": {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day},
    "date and hour": {"Date": HOURS.date, "Time": HOURS.strftime("%I:%M %p")},
    "a spreadsheet's day numbers": {
        "when": (QUARTERS.start_time - pd.Timestamp("1899-12-30")).days
    },
    "a download date first": {"LAST UPDATE": "01/02/24", "when": QUARTERS.astype(str)},
    "business days with offsets": {
        "Date": pd.bdate_range("2021-03-03", periods=16, tz="US/Eastern")
    },
    "business days in UTC": {
        "Date": pd.bdate_range("2021-03-17", periods=16, tz="Europe/London").tz_convert("UTC")
    },
}


@pytest.fixture
def read(tmp_path):
    def read(frame, **options):
        frame.to_csv(tmp_path / "data.csv", index=False)
        return read_series(tmp_path / "data.csv", "y", **options)

    return read


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_the_time_is_found_sorted_and_its_skipped_period_is_a_gap(read, clock):
    table = read(VALUES.assign(**clock).drop(index=5)[::-1])
    np.testing.assert_array_equal(table.frame, VALUES.drop(index=5).reindex(range(16)))
    assert (table.places[0], table.places[5]) == ("row 16", "")


def test_counters_text_and_empty_columns_are_left_out_and_named(read):
    frame = VALUES.assign(when=QUARTERS, n=range(16), fy=QUARTERS.year, remark="ok", blank=None)
    table = read(frame)
    assert list(table.frame) == ["x", "y"]
    assert all(f"'{name}'" in " ".join(table.notes[2:]) for name in ("n", "fy", "remark", "blank"))
    assert list(read(frame, columns=["N", "y"]).frame) == ["n", "y"]


def test_a_falling_series_is_not_taken_for_the_time(read):
    table = read(VALUES.assign(stock=np.arange(16.0)[::-1]))
    np.testing.assert_array_equal(table.frame["y"], VALUES["y"])


def test_a_repeated_time_names_the_column_and_rows(read):
    frame = VALUES.assign(when=QUARTERS.insert(3, QUARTERS[2])[:16])
    with pytest.raises(InputError, match=r"'when'.*2001Q3 is repeated, in row 4 and row 5"):
        read(frame)
    assert len(read(frame, time="none").frame) == 16


@pytest.mark.parametrize(
    ("shape", "message"), [((3, 300), "100 series"), ((100_001, 1), "100,000")]
)
def test_a_table_past_a_limit_is_refused(read, shape, message):
    with pytest.raises(InputError, match=f"limit is {message}"):
        read(pd.DataFrame(np.ones(shape)).rename(columns={0: "y"}))


def test_a_year_printed_beside_its_first_quarter_only(read):
    years = [q.year if q.quarter == 1 else "" for q in QUARTERS]
    table = read(VALUES.assign(year=years, quarter=QUARTERS.strftime("Q%q")))
    assert list(table.frame.index) == list(QUARTERS)


@pytest.mark.parametrize(
    ("clock", "message"),
    [
        ({"when": QUARTERS.strftime("Kausi %q/%Y")}, "'when', row 2: 'Kausi 1/2001' is not a time"),
        ({"t": range(16), "when": QUARTERS.strftime("%Y. n%q")}, "'when', row 2"),
        ({"okres": QUARTERS.strftime("paź-%y")}, "'okres', row 2"),
        ({"period": list("abcdefghijklmnop")}, "'period', row 2: 'a' is not a time"),
        ({"when": DAYS.strftime("%m/%d")}, "'when', row 2"),
        ({"year": [*range(1990, 2005), "2oo5"]}, "'year', row 17: '2oo5'"),
        ({"year": QUARTERS.year}, "2001 is repeated"),
        (
            {
                "when": [
                    *QUARTERS[:6].to_timestamp(),
                    *pd.date_range("2002-05", periods=10, freq="MS"),
                ]
            },
            r"frequency changes: from 2001-01-01 \(row 2\)",
        ),
    ],
)
def test_a_time_that_cannot_be_read_is_never_left_out(read, clock, message):
    with pytest.raises(InputError, match=message):
        read(VALUES.assign(**clock))
    in_order = read(VALUES.assign(**clock), time="none", columns=["x"])
    np.testing.assert_array_equal(in_order.frame, VALUES)


def test_an_exchange_rate_is_not_taken_for_months(read):
    rate = 1.19 + np.random.default_rng(0).integers(1, 99, 16) / 1e4
    table = read(VALUES.assign(rate=[f"{value:.4f}" for value in rate]))
    assert list(table.frame) == ["x", "rate", "y"]


@pytest.mark.parametrize(
    "mark", ["{} kg", "~{}", "{}k", "USD {}", "({})", "{} (est.)", "{} bn persons", "{} ± 1"]
)
def test_numbers_with_unknown_marks_are_never_left_out(read, mark):
    with pytest.raises(InputError, match="Column 'x', row 2"):
        read(VALUES.assign(x=VALUES["x"].abs().map(mark.format)))


@pytest.mark.parametrize("clock", [{}, {"t": range(17)}])
@pytest.mark.parametrize("summary", ["sum", "mean"])
def test_a_summary_without_a_name_is_refused(read, clock, summary):
    frame = pd.concat([VALUES, VALUES.agg([summary]).round(4)]).assign(**clock)
    with pytest.raises(InputError, match=r"Row 18.* of the other rows"):
        read(frame)


def test_an_impossible_cell_is_named_and_can_be_kept_or_made_a_gap(read):
    frame = VALUES.assign(when=QUARTERS, x=VALUES["x"].mask(VALUES.index == 4, -999))
    with pytest.raises(InputError, match=r"'x', row 6 \(2002Q1\): -999 looks like a code"):
        read(frame)
    assert np.isnan(read(frame, options=ReadingOptions(missing=-999)).frame["x"].iloc[4])
    assert read(frame, options=ReadingOptions(accept_extremes=True)).frame["x"].iloc[4] == -999


def test_other_layouts_are_named(read):
    wide = VALUES.set_axis(QUARTERS.astype(str)).T.reset_index()
    long = VALUES.assign(when=QUARTERS).melt("when")
    for frame, layout in (
        (wide, "periods run across the columns"),
        (wide.assign(index=["Q,x,DE", "Q,y,DE"]), "periods run across the columns"),
        (long, "'y' is not a column but a value.*long table"),
        (
            long.replace({"y": "z"}).rename(columns={"value": "y"}),
            "'variable': this is a long table",
        ),
    ):
        with pytest.raises(InputError, match=layout):
            read(frame)


def test_late_starts_quarterly_columns_and_a_ragged_edge_stay_as_they_are(read):
    frame = VALUES.assign(late=VALUES["x"][9:], held=VALUES["x"][::3], dummy=[0] * 15 + [1])
    frame = frame.assign(held=frame["held"].ffill(), y=frame["y"][2:-1:3])
    table = read(frame.assign(when=pd.period_range("2001-01", periods=16, freq="M")))
    np.testing.assert_array_equal(table.frame[list(frame)], frame)


@pytest.mark.parametrize(
    "when",
    [
        QUARTERS.astype(str),
        range(1990, 2006),
        DAYS.repeat(2)[:16],
        QUARTERS.strftime("Kausi %q/%Y"),
    ],
)
def test_time_none_never_runs_a_file_backwards(read, when):
    for step, said in ((1, "oldest first"), (-1, "newest first")):
        table = read(VALUES.assign(when=when)[::step], time="none")
        np.testing.assert_array_equal(table.frame, VALUES)
        assert said in table.notes[0]


def test_time_none_ignores_row_numbers_that_fall(read):
    table = read(VALUES.assign(index=range(16, 0, -1)), time="none")
    np.testing.assert_array_equal(table.frame, VALUES)


def on_days(days):
    values = np.random.default_rng(0).normal(size=(len(days), 2)).round(4)
    return pd.DataFrame(values, columns=["x", "y"]).assign(date=days)


WEEKDAYS = pd.bdate_range("2021-01-04", periods=200)
HOLIDAYS = [10, 30, 31, 100, 101, 102, 103, 104, 105, 198]


@pytest.mark.parametrize(
    "days",
    [WEEKDAYS, WEEKDAYS - pd.Timedelta(days=1), WEEKDAYS.union([pd.Timestamp("2021-03-06")])],
    ids=["Monday to Friday", "Sunday to Thursday", "one Saturday"],
)
def test_trading_days_are_consecutive_rows_and_a_nowcast_keeps_their_weekdays(read, days):
    whole = on_days(days)
    traded = whole.drop(index=HOLIDAYS)
    for frame in (traded, traded[::-1], whole.assign(x=traded["x"], y=traded["y"])):
        table = read(frame)
        np.testing.assert_array_equal(table.frame, traded[["x", "y"]])
        assert "holidays" in " ".join(table.notes)
    panel = Panel.of(table.frame, table.places)
    assert set(panel.times) >= set(days)
    assert panel.places[-1] == table.places[-1]


@pytest.mark.parametrize(
    ("days", "absent"),
    [
        (WEEKDAYS, range(50, 60)),
        (WEEKDAYS, np.random.default_rng(0).choice(range(1, 199), 40, replace=False)),
        (pd.date_range("2021-01-04", periods=200), [10]),
        (pd.date_range("2021-01-04", periods=200, freq="W"), [10]),
        (pd.date_range("2021-01-04", periods=100, freq="h"), [10]),
    ],
)
def test_other_gaps_are_no_holidays(read, days, absent):
    assert read(on_days(days).drop(index=absent)).frame["y"].isna().sum() == len(absent)
