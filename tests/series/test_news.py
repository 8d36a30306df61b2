import numpy as np
import pandas as pd
import pytest

from depbayes import InputError, nowcast
from tests.series.samples import eventful, monthly_economy


def vintages(frame, rows):
    """The newer has one more value of the first series, and a revised one of the second."""
    new = frame.copy()
    new.iloc[-rows:, -1] = new.iloc[-1, 1] = np.nan
    old = new.copy()
    old.iloc[-1, 0] = np.nan
    old.iloc[-2, 1] *= 1.01
    return old, new


@pytest.mark.parametrize(
    ("old", "new"),
    [vintages(eventful(), 2), vintages(monthly_economy(np.random.default_rng(0), 40), 3)],
    ids=["logs and seasons", "months"],
)
def test_the_parts_add_up_to_the_change(old, new):
    result = nowcast(new, previous=old)
    change = result.predictions["mean"] - nowcast(old).predictions["mean"]
    np.testing.assert_allclose(result.changes.groupby("time")["change"].sum(), change, atol=1e-10)
    parts = result.changes[["series", "kind"]].drop_duplicates().to_numpy().tolist()
    assert parts == [["a", "release"], [new.columns[1], "revision"], ["", "refit"]]
    assert f"moved by {change[0]:+.4g}" in " ".join(result.notes)


def test_a_release_counts_by_its_surprise_times_its_coefficient():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 3)) @ [[1, 0.5, 1], [0, 1, -2], [0, 0, 1]]
    new = pd.DataFrame(values, columns=["a", "b", "y"])
    new.loc[59, "y"] = np.nan
    result = nowcast(new, previous=new[:-1], lags=0, prior="flat")
    slopes = np.linalg.lstsq(np.c_[np.ones(59), values[:59, :2]], values[:59, 2])[0][1:]
    means = values[:59, :2].mean(axis=0)
    np.testing.assert_allclose(result.changes["expected"][:2], means)
    expected = [*(slopes * (values[59, :2] - means)), 0]
    np.testing.assert_allclose(result.changes["change"], expected, atol=1e-10)


def test_the_targets_own_release_is_news_and_no_change_is_none():
    old, new = vintages(eventful(), 1)
    changes = nowcast(new, previous=new.assign(y=new["y"][:-2])).changes
    assert list(changes["series"]) == ["y", ""]
    assert changes["actual"][0] == new["y"].iloc[-2]
    assert nowcast(old, previous=old).changes["change"].abs().max() < 1e-12


def test_tables_that_do_not_match_are_refused():
    _, new = vintages(eventful(), 2)
    for previous, message in (
        (eventful(), "wrong way round"),
        (new.drop(columns="y"), "no column 'y'"),
        (new.reset_index(drop=True), "times do not match"),
    ):
        with pytest.raises(InputError, match=message):
            nowcast(new, previous=previous)


def test_the_changes_have_the_times_of_the_predictions_across_a_clock_change():
    hours = pd.date_range(end="2021-03-28 03:00", periods=62, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"y": np.random.default_rng(0).normal(size=60)}, hours[:60])
    result = nowcast(frame, horizon=2, previous=frame[:-1])
    assert result.changes["time"].unique().tolist() == hours[60:].tolist()
