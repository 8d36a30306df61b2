"""What the default model learns, on simulated tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from depbayes import InputError, VARRegressor, backtest, nowcast
from depbayes.series.calendar import season_of
from tests.series.samples import dated, eventful, seasonal_walk


def widths(predictions):
    return (predictions["upper"] - predictions["lower"]).to_numpy()


def test_a_shock_is_named_and_does_not_blow_up_later_intervals():
    values = np.random.default_rng(0).normal(size=(120, 2))
    calm = nowcast(dated({"x": values[:, 0], "y": values.sum(axis=1)}), horizon=4)
    values[112] -= 40
    frame = dated({"x": values[:, 0], "y": values.sum(axis=1)})
    default, kept = nowcast(frame, horizon=4), nowcast(frame, horizon=4, keep_shocks=True)
    assert "kept: 2018Q1 (" in " ".join(default.notes)
    assert "Shocks" not in " ".join(calm.notes + kept.notes)
    assert np.all(widths(default.predictions) < 1.3 * widths(calm.predictions))
    assert np.all(widths(kept.predictions) > 3 * widths(calm.predictions))


def test_a_spike_that_a_predictor_explains_is_learned():
    rng, promotion = np.random.default_rng(0), 1.0 * np.isin(np.arange(81), [25, 50, 80])
    y = 30 * promotion + rng.normal(size=81)
    model = VARRegressor().fit(promotion[:-1, None], y[:-1])
    assert model.predict([[1.0]])[0] == pytest.approx(30, abs=4 * np.sqrt(1 / 2))


@pytest.mark.parametrize(
    ("times", "season"),
    [
        (pd.period_range("2000", periods=30, freq="M"), 12),
        (pd.period_range("2000", periods=30, freq="M")[::3], 4),
        (pd.period_range("2000", periods=30, freq="Y"), 1),
        (pd.date_range("2000", periods=30, freq="QS"), 4),
        (pd.date_range("2000", periods=30, freq="W"), 52),
        (pd.date_range("2000", periods=30, freq="D"), 7),
        (pd.date_range("2000", periods=30, freq="B"), 5),
        (pd.date_range("2000", periods=30, freq="h"), 24),
        (pd.date_range("2000", periods=30, freq="s"), 1),
        (pd.Index(2000 + np.arange(30) / 4), 4),
        (pd.RangeIndex(30), 1),
    ],
)
def test_the_time_axis_gives_the_season(times, season):
    assert season_of(times) == season


def learned(y, frequency="Q", **options):
    return VARRegressor(**options).fit(None, dated({"y": y}, frequency)["y"])


def test_seasons_are_found_where_they_are_and_seldom_elsewhere():
    rng = np.random.default_rng(0)
    for frequency, period in (("Q", 4), ("M", 12)):
        fixed, drifting = seasonal_walk(rng, 20, period), seasonal_walk(rng, 20, period, drift=3)
        assert f"{period} periods, with a fixed" in learned(fixed, frequency).summary()
        assert f"{period} periods, with a drifting" in learned(drifting, frequency).summary()
    assert sum(learned(rng.normal(size=60).cumsum()).season_ > 1 for _ in range(30)) <= 2


def test_the_options_force_each_choice():
    rng = np.random.default_rng(0)
    seasonal, walk = eventful()["y"].to_numpy(), 500 + rng.normal(size=72).cumsum()
    default = learned(seasonal)
    assert (default.season_, default.logged_, default.lag_weights_.index.max()) == (4, ["y"], 5)
    off = learned(seasonal, season=1, log=False, keep_shocks=True)
    assert (off.season_, off.logged_, len(off.shocks_)) == (1, [], 0)
    assert learned(seasonal, max_lags=2).lag_weights_.index.max() == 2
    assert "season 4" in learned(seasonal, pattern="fixed").equation_.index
    assert (learned(walk).season_, learned(walk).logged_) == (1, [])
    on = learned(walk, season=3, log=True, pattern="drifting")
    assert "3 periods, with a drifting" in on.summary()
    assert on.logged_ == ["y"]


def test_a_drifting_season_is_followed_with_honest_intervals():
    frame = dated({"y": seasonal_walk(np.random.default_rng(1), 60, 4, drift=1)})
    default, fixed = (
        backtest(frame, 120, methods=["depbayes"], **options)
        for options in ({}, {"pattern": "fixed", "lags": 2})
    )
    assert (default["actual"] - default["mean"]).std() < (fixed["actual"] - fixed["mean"]).std()
    held = default["actual"].between(default["lower"], default["upper"])
    assert abs(held.mean() - 0.9) < 3 * np.sqrt(0.09 / len(held))


def test_a_brief_predictor_does_not_stop_a_season_from_drifting():
    frame = eventful()
    frame.loc[:"2005Q4", "late"] = np.nan
    notes = " ".join(nowcast(frame, horizon=1).notes)
    assert "drifting" in notes
    assert "extended back from the other predictors: 'late'" in notes


def test_logarithms_are_learned_in_any_units():
    steps = np.random.default_rng(0).normal(1, 1, 120).cumsum()
    for unit in (1e-6, 1e6):
        assert learned(unit * np.exp(steps / 30)).logged_ == ["y"]
        assert learned(unit * (steps + 5)).logged_ == []


def test_a_new_value_without_a_logarithm_is_taken_as_it_is():
    frame = eventful()
    model = VARRegressor().fit(frame[["a"]], frame["y"])
    assert "a" in model.logged_
    assert np.isfinite(model.predict(pd.DataFrame({"a": [-1.0]}))).all()


def test_many_series_of_noise_are_forecast_by_their_mean():
    values = np.random.default_rng(0).normal(size=(80, 30))
    model = VARRegressor(lags=2).fit(values[:, :-1], values[:, -1])
    assert np.abs(model.predict(np.full((4, 29), np.nan)) - values[:, -1].mean()).max() < 0.25


def test_a_late_predictor_helps_and_costs_no_history():
    rng = np.random.default_rng(0)
    early, late = rng.normal(size=(2, 201)).cumsum(axis=1)
    frame = pd.DataFrame({"early": early, "late": late, "y": early + late})
    frame["y"] += rng.normal(0, 0.3, 201).cumsum()
    frame.loc[:99, "late"] = frame.loc[200, "y"] = np.nan
    result = nowcast(frame)
    assert "Fitted on 196 of 200 rows" in " ".join(result.notes)
    assert "extended back from the other predictors: 'late'" in " ".join(result.notes)
    for term, mean, deviation in result.equation[1:3].itertuples(index=False):
        assert abs(mean - 1) < 3.5 * deviation, term
    assert widths(result.predictions) < widths(nowcast(frame.drop(columns="late")).predictions)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (lambda frame: 7.0, "'extra' is constant"),
        (lambda frame: 1.0 * (frame.index == 59), "'extra' changes only in the rows to predict"),
        (lambda frame: 1.0 * (frame.index == 0), "'extra' is constant in the rows that can be"),
        (lambda frame: 3 - 2 * frame["a"], "'extra' is a multiple of 'a'"),
        (lambda frame: frame["y"] / 3, "'extra' is a multiple of 'y'"),
        (lambda frame: frame["a"] - frame["b"], "'extra' is a sum of 'a', 'b'"),
        (lambda frame: frame["a"][-4:] ** 2, "'extra' starts too late"),
        (lambda frame: frame["a"][:30] ** 2, "'extra' ends long before"),
    ],
)
def test_a_useless_predictor_is_left_out_and_named(column, words):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "y"])
    frame.loc[59, "y"] = np.nan
    result = nowcast(frame.assign(extra=column)[["a", "b", "extra", "y"]])
    assert words in " ".join(result.notes)
    pd.testing.assert_frame_equal(result.predictions, nowcast(frame).predictions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": -1}, "lags: .*greater than or equal to 0"),
        ({"lags": 1, "max_lags": 2}, "not both"),
        ({"max_lag": 2}, "did you mean 'max_lags'"),
        ({"log": ["z"]}, "There is no column 'z'"),
        ({"horizon": 0}, "nothing to predict"),
    ],
)
def test_faulty_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        nowcast(eventful(), **{"horizon": 1} | options)
