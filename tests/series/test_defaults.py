"""Forecasts stay sensible with zeros, growth, a second season, curves and shocks."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, signal, stats
from statsmodels.datasets import co2

from depbayes import VARRegressor, backtest, nowcast, score_backtest
from depbayes.series.model.annual import fit_annual_cycle
from depbayes.series.model.curves import curved_columns
from depbayes.series.model.prediction import Prediction
from depbayes.series.model.seasons import closed_seasons
from depbayes.series.model.transforms import Transform
from tests.series.samples import dated

SUMMARY = ["mean", "lower", "upper"]


def forecast(frame, horizon=0, **options):
    return nowcast(frame, horizon=horizon, **options).predictions[SUMMARY].to_numpy().T


def hiding(frame, rows):
    return frame.assign(y=frame["y"][:-rows])


def timed(columns, frequency):
    frame = pd.DataFrame(columns)
    return frame.set_axis(pd.date_range("2021-01-04", periods=len(frame), freq=frequency))


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_mean_and_the_jacobian_of_a_transform(power):
    transform = Transform(power, shift=float(power < 1), lowest=0.0)
    found = Prediction(np.array([0.9]), np.array([0.5]), transform=transform).point
    inverse = {0: np.expm1, 0.5: lambda z: max(z, 0) ** 2 - 1, 1: lambda z: z}[power]
    law = stats.norm(0.9, np.sqrt(0.5))
    lowest = -1 if power == 0.5 else 0  # After a root only the mean itself is kept from below 0.
    expected = integrate.quad(lambda z: max(inverse(z), lowest) * law.pdf(z), -8, 10)[0]
    assert found == pytest.approx(expected, rel=0.01)
    y = np.array([0.0, 2, 7])
    slopes = (transform.apply(y + 1e-7) - transform.apply(y)) / 1e-7
    assert transform.log_jacobian(y) == pytest.approx(np.log(slopes).sum(), abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"log": False}, {"lags": 1}])
@pytest.mark.parametrize("kind", ["rare", "dwindling", "rain"])
def test_nothing_is_negative(kind, options):
    rng = np.random.default_rng(0)
    y = {
        "rare": rng.poisson(0.4, 60),
        "dwindling": np.arange(121, 1, -2) + rng.integers(-1, 2, 60),
        "rain": np.maximum(rng.normal(0.3, 1, 60), 0),
    }[kind]
    for frame in (dated({"y": y}), dated({"x": rng.normal(size=60), "y": y})):
        mean, lower, upper = forecast(frame, 8, **options)
        assert np.all((lower >= 0) & (lower <= mean) & (mean <= upper))


def test_a_series_that_has_been_negative_may_be_so_again():
    y = np.random.default_rng(0).poisson(1, 60) - 1
    assert forecast(dated({"y": y}), 1)[1] < 0


def test_rare_counts_get_their_rate_and_intervals_that_hold_the_zeros():
    y = np.random.default_rng(0).poisson(1.0, 200)
    mean, lower, upper = forecast(dated({"y": y}), 3)
    np.testing.assert_allclose(mean, 1, atol=4 / np.sqrt(200))
    np.testing.assert_array_equal([lower, upper], np.tile(stats.poisson.interval(0.9, 1), (3, 1)).T)


@pytest.mark.parametrize("row", [5, 45, 58, 59])
def test_one_zero_changes_a_forecast_little(row):
    y = 100 + 5 * np.random.default_rng(0).normal(size=60)
    before = forecast(dated({"y": y}), 2)
    y[row] = 0
    assert np.abs(forecast(dated({"y": y}), 2)[0] - before[0]).max() < 5


def test_an_epidemic_that_ends_in_a_zero_keeps_its_logarithms():
    noise = np.random.default_rng(0).normal(0, 0.4, 60)
    y = np.append(np.round(np.exp(np.linspace(11, 1.5, 60) + noise)), 0)
    assert forecast(dated({"y": y}, "Y"), 2)[2].max() < 10 * y[-6:].max()


@pytest.mark.parametrize("options", [{}, {"log": True}, {"log": False}])
@pytest.mark.parametrize("columns", [["y"], ["x", "y"]])
def test_rising_growth_does_not_explode(columns, options):
    rng = np.random.default_rng(0)
    y = 100 * np.exp(np.cumsum(np.linspace(0.03, 0.4, 15) + rng.normal(0, 0.12, 15)))
    frame = dated({"x": rng.normal(9, size=15), "y": y}, "Y")[columns]
    mean, _, upper = forecast(frame, 6, **options)[:, -1] / y[-1]
    assert 1 < mean < np.exp(6 * 0.4) / 2
    assert upper < 30


def test_steady_exponential_growth_is_followed():
    y = np.exp(0.1 * np.arange(80) + np.random.default_rng(0).normal(0, 0.002, 80))
    mean, lower, upper = forecast(dated({"y": y[:60]}, "Y"), 20)
    np.testing.assert_allclose(mean, y[60:], rtol=0.05)
    assert lower[-1] < y[-1] < upper[-1]


def test_the_intervals_of_noisy_exponential_growth_hold():
    held = []
    for seed in range(100, 120):
        y = np.exp(np.cumsum(np.random.default_rng(seed).normal(0.2, 0.05, 25)))
        _, lower, upper = forecast(dated({"y": y[:20]}, "Y"), 5)
        held.append((lower < y[20:]) & (y[20:] < upper))
    assert np.mean(held) > 0.85


def test_the_mean_of_intermittent_demand_is_not_inflated():
    means, pasts = [], []
    for rng in map(np.random.default_rng, range(100, 120)):
        y = rng.poisson(0.3, 60) * rng.integers(1, 30, 60)
        means.append(forecast(dated({"y": y}, "M"), 6)[0].mean())
        pasts.append(y.mean())
    assert np.mean(means) == pytest.approx(np.mean(pasts), rel=0.15)


@pytest.mark.parametrize("annual", [0, 15])
@pytest.mark.parametrize("move", [-20, 20])
def test_a_long_series_is_followed_to_a_new_level(move, annual):
    days = np.arange(1028)
    truth = 100 + move * (days >= 970) + annual * np.sin(2 * np.pi * days / 365.25)
    y = truth + np.random.default_rng(0).normal(0, 5, len(days))
    mean, lower, upper = forecast(timed({"y": y[:1000]}, "D"), 28)
    assert np.abs(mean - truth[1000:]).max() < abs(move) / 3
    assert np.mean((lower < y[1000:]) & (y[1000:] < upper)) > 0.8


def test_a_backtest_follows_a_new_level_as_the_nowcast_does():
    y = np.random.default_rng(0).normal(100, 5, 620) + 20 * (np.arange(620) >= 600)
    frame = timed({"y": y}, "D")
    replayed = backtest(frame, 595, methods=["depbayes"])["mean"].to_numpy()
    afresh = [forecast(frame[:end], 1)[0, 0] for end in (595, 605, 619)]
    np.testing.assert_allclose(replayed[[0, 10, 24]], afresh)


def test_a_long_series_that_keeps_its_level_is_not_smoothed():
    y = np.random.default_rng(0).normal(100, 5, 1000)
    assert "smoothing" not in "".join(nowcast(timed({"y": y}, "D"), horizon=1).notes)


def test_the_season_of_decades_of_weeks_does_not_slip():
    """52 weeks are a day short of a year, which makes two months in 45 years."""
    weeks = co2.load_pandas().data.interpolate()
    errors = [
        forecast(weeks[:-back], 26)[0] - weeks["co2"].to_numpy()[-back:][:26]
        for back in (26, 39, 52, 65)
    ]
    last_year = weeks["co2"].diff(52)[-104:].std()  # the error of last year's value plus the trend
    assert np.sqrt(np.mean(np.square(errors))) < 1.5 * last_year


@pytest.mark.parametrize(("frequency", "horizon"), [("h", 1), ("h", 3), ("15min", 1)])
def test_a_horizon_does_not_count_the_times_that_a_clock_change_skips(frequency, horizon):
    times = pd.date_range(end="2021-03-28 06:00", periods=90, freq=frequency, tz="Europe/Berlin")
    known = np.count_nonzero(times < pd.Timestamp("2021-03-28 01:00", tz="UTC"))
    frame = pd.DataFrame({"y": np.random.default_rng(0).normal(size=known)}, times[:known])
    expected = times[known : known + horizon].tolist()
    assert nowcast(frame, horizon=horizon).predictions["time"].tolist() == expected
    assert VARRegressor().fit(None, frame["y"]).forecast(horizon).index.tolist() == expected


def test_an_explosive_root_is_scaled_down_and_the_first_step_kept():
    y = 1.06 ** np.arange(80) + np.random.default_rng(0).normal(0, 0.05, 80)
    model = VARRegressor(lags=1, log=False).fit(None, y)
    steps = np.diff(model.forecast(5)["mean"], prepend=y[-1])
    assert y[-1] + steps[0] == pytest.approx(model.coefficients_["y"] @ [1, y[-1]])
    np.testing.assert_allclose(steps[1:] / steps[:-1], 1.005)


def test_smoothing_joins_short_series_without_a_useful_predictor():
    def said(rows, x=None, **options):
        values = np.random.default_rng(0).normal(size=(rows, 1 + (x is not None))).cumsum(axis=0)
        values[:, -1] += (x or 0) * values[:, 0]
        return "smoothing" in " ".join(nowcast(pd.DataFrame(values), horizon=1, **options).notes)

    assert all([said(50), said(50, x=0)])
    assert not any([said(600), said(600, x=0), said(50, x=1), said(50, lags=2)])


def test_a_column_of_noise_costs_little():
    """On a drifting level under noise, which smoothing follows and an autoregression does not."""
    errors = []
    for rng in map(np.random.default_rng, range(30)):
        y = 100 + rng.normal(0, 1, 36).cumsum() + rng.normal(0, 1.5, 36)
        frame = hiding(dated({"x": rng.normal(size=36), "y": y}, "Y"), 6)
        errors.append([forecast(frame[names])[0] - y[-6:] for names in (["y"], ["x", "y"])])
    alone, beside = np.abs(errors).mean(axis=(0, 2))
    assert beside < 1.05 * alone


@pytest.mark.parametrize("lag", [0, 1])
def test_a_predictor_that_acts_at_once_or_later_is_not_smoothed_away(lag):
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    frame = dated({"x": x, "y": 2 * np.roll(x, lag) + noise})
    assert "smoothing" not in " ".join(nowcast(hiding(frame, 4)).notes)


def test_smoothing_gives_way_to_a_cycle():
    y = np.sin(0.7 * np.arange(110)) + np.random.default_rng(0).normal(0, 0.02, 110)
    np.testing.assert_allclose(forecast(pd.DataFrame({"y": y[:100]}), 10)[0], y[100:], atol=0.15)


def test_hours_get_the_week_only_if_they_have_one():
    rng, hours = np.random.default_rng(0), np.arange(5 * 168)
    day = 10 * np.sin(hours * np.pi / 12)
    noise, week = rng.normal(size=len(hours)), np.where(hours // 24 % 7 >= 5, -day, day)
    assert VARRegressor().fit(None, timed({"y": day + noise}, "h")["y"]).season_ == 24
    mean = forecast(hiding(timed({"y": week + noise}, "h"), 48))[0]
    assert np.sqrt(np.mean((mean - week[-48:]) ** 2)) < 1  # the noise of a single value


@pytest.mark.parametrize(("frequency", "week"), [("D", 7), ("B", 5)])
def test_days_get_the_year_beside_the_week(frequency, week):
    rng, days = np.random.default_rng(0), np.arange(1000)
    truth = 10 * np.cos(2 * np.pi * days / week * 7 / 365.25 + 1) + 3 * (days % week == 2)
    result = nowcast(hiding(timed({"y": truth + rng.normal(size=1000)}, frequency), 120))
    assert f"{week} periods, with a fixed pattern, and an annual cycle of 1" in " ".join(
        result.notes
    )
    np.testing.assert_allclose(result.predictions["mean"], truth[-120:], atol=0.6)


@pytest.mark.parametrize("days", [588, 730, 1826])
@pytest.mark.parametrize("roots", [[0], [1], [1, 0.97], [0.985, 0.985]], ids=str)
def test_noise_walks_and_waves_of_growth_seldom_get_a_year(roots, days):
    series = signal.lfilter([1], np.poly(roots), np.random.default_rng(0).normal(size=(60, days)))
    assert sum(fit_annual_cycle(y[:, None], 7) is not None for y in series) <= 0.05 * 60


def test_the_annual_cycle_of_a_walk_is_recovered():
    cycle = 30 * np.sin(2 * np.pi * np.arange(1800) / 365.25 + 1)
    y = cycle + np.random.default_rng(0).normal(0, 0.5, 1800).cumsum()
    np.testing.assert_allclose(fit_annual_cycle(y[:, None], 7).values(1800)[:, 0], cycle, atol=5)


@pytest.mark.parametrize("minutes", [5, 10])
def test_minutes_get_their_day(minutes):
    day = 1440 // minutes
    truth = 100 + 30 * np.sin(2 * np.pi * np.arange(9 * day) / day) ** 3
    y = truth + np.random.default_rng(0).normal(0, 2, len(truth))
    result = nowcast(hiding(timed({"y": y}, f"{minutes}min"), 60))
    assert f"Season: {day} periods" in " ".join(result.notes)
    assert np.sqrt(np.mean((result.predictions["mean"] - truth[-60:]) ** 2)) < 2


def sunshine(days):
    """Every three hours, under clouds that persist."""
    clear = np.tile([0, 0, 100, 600, 900, 600, 100, 0], days)
    clouds = signal.lfilter([0.7], [1, -0.7], np.random.default_rng(0).normal(size=8 * days))
    return timed({"y": clear * stats.norm.cdf(clouds + 0.5)}, "3h")


def test_the_spread_follows_the_season_and_nights_are_zero():
    frame = sunshine(90)
    rows = backtest(frame, 8 * 40, methods=["depbayes"], lags=2)
    hours = rows["time"].dt.hour
    held = rows["actual"].between(rows["lower"], rows["upper"]).groupby(hours).mean()
    assert held.min() > 0.9 - 2.5 * np.sqrt(0.09 / 50)
    assert not rows.loc[hours.isin([0, 3, 21]), SUMMARY].any(axis=None)
    np.testing.assert_allclose(rows[SUMMARY][-5:-4].T, forecast(frame[:-5], 1, lags=2), rtol=1e-7)
    _, lower, upper = forecast(frame, 16)
    assert (upper - lower)[12] > 2 * (upper - lower)[10] > 0


def test_a_predictor_that_explains_the_busy_seasons_leaves_the_spread_even():
    x, noise = np.random.default_rng(0).normal(size=(2, 700))
    x *= 30 * (np.arange(700) % 7 == 4)
    frame = timed({"x": x, "y": x + noise + 20 * (np.arange(700) % 7 == 1)}, "D")
    _, lower, upper = forecast(hiding(frame, 7))
    np.testing.assert_allclose(upper - lower, 2 * 1.645, rtol=0.25)


@pytest.mark.parametrize("rate", [0.05, 0.3, 1])
def test_rare_counts_have_no_closed_season(rate):
    counts = np.random.default_rng(0).poisson(rate, (100, 7 * 15))
    assert not any(any(closed_seasons(y, 7)) for y in counts)


def test_a_curved_effect_is_learned_and_goes_on_as_a_line():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"heat": rng.uniform(-10, 30, 300), "other": rng.normal(size=300)})
    model = VARRegressor().fit(x, 0.1 * (x["heat"] - 15) ** 2 - 5 + rng.normal(size=300))
    assert "Curved effects: 'heat'." in model.summary()
    square = model.equation_.loc[f"(heat - {x['heat'].mean():.6g})^2"]
    assert square["mean"] == pytest.approx(0.1, abs=4 * square["sd"])
    new = pd.DataFrame({"heat": [15, -5, 30, 40, 50], "other": 0})
    np.testing.assert_allclose(model.predict(new), [-5, 35, 17.5, 47.5, 77.5], atol=1.5)


def test_an_outlier_a_dummy_or_a_trend_is_no_curve():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=300), rng.random(300) < 0.3, np.arange(300.0) ** 0.7])
    x[150, 0] = 30
    y = x.sum(axis=1) + x[:, 2] ** 2 + rng.normal(size=300) + 500 * (x[:, 0] == 30)
    assert curved_columns(np.column_stack([x, y]), 1) == []


@pytest.mark.parametrize("lasts", [0, 1])
def test_the_interval_after_a_shock_holds_whether_it_lasts_or_not(lasts):
    rng, held = np.random.default_rng(lasts), []
    for _ in range(40):
        values = rng.normal(size=(61, 2)).cumsum(axis=0)
        values[-2:, -1] += 15 * np.array([1, lasts])
        _, lower, upper = forecast(hiding(pd.DataFrame(values, columns=["x", "y"]), 1))
        held.append(lower[0] < values[-1, -1] < upper[0])
    assert np.mean(held) > 0.9 - 3 * np.sqrt(0.09 / 40)


@pytest.mark.parametrize("kind", ["counts", "curve", "shock", "alone"])
def test_a_backtest_predicts_as_a_fresh_nowcast(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = {"counts": rng.poisson(np.exp(x)), "curve": x**2 + 0.1 * rng.normal(size=200)}.get(
        kind, x.cumsum() + rng.normal(size=200) + 30 * (np.arange(200) == 198) * (kind == "shock")
    )
    frame = dated({"y": y} if kind == "alone" else {"x": x, "y": y})
    found = backtest(frame, 196, methods=["depbayes"])[SUMMARY]
    np.testing.assert_allclose(found[-1:].T, forecast(hiding(frame, 1)), rtol=1e-7)


def test_the_smoothing_baseline_finds_the_week_and_can_win():
    rng, hours = np.random.default_rng(0), np.arange(4 * 168)
    y = 10 * np.sin(hours * np.pi / 12) * np.where(hours // 24 % 7 >= 5, -1, 1)
    frame = timed({"y": y + rng.normal(size=len(y))}, "h")
    rmse = {}
    for method, options in (
        ("exp_smoothing", {}),
        ("seasonal_naive", {}),
        ("depbayes", {"season": 1}),
    ):
        rows = backtest(frame, len(y) - 60, methods=[method], **options)
        rmse[method] = score_backtest(rows)["rmse"].item()
    assert rmse["exp_smoothing"] < rmse["seasonal_naive"] < min(rmse["depbayes"], 2)
