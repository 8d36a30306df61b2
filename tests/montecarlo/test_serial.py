from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.fft import dct
from scipy.signal import lfilter
from scipy.stats import t
from statsmodels.datasets import macrodata

from depbayes.montecarlo.moments import Moments, SerialMoments
from depbayes.montecarlo.verdicts import FAILS, HOLDS, MIXED, NO_VERDICT, Contrast
from depbayes.plotting.names import Names, with_errors_named
from depbayes.plotting.slices import View
from depbayes.publish.figures import notebook_figure
from depbayes.serial import ratio_interval, serial_mean


def autoregression(rho, rows, columns, seed=0):
    noise = np.random.default_rng(seed).normal(size=(rows + 200, columns))
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise, axis=0)[200:]


def verdicts(values):
    return [each.is_negative() for each in Contrast.of_columns(SerialMoments(values))]


@pytest.mark.parametrize("rho", [0, 0.5, 0.9])
def test_the_sampling_error_is_the_spread_of_the_mean(rho):
    errors = SerialMoments(autoregression(rho, 1000, 100)).standard_error
    assert 0.95 < np.median(errors) / np.sqrt((1 + rho) / (1 - rho) / 1000) < 1.15


def test_a_faint_slow_wave_is_measured_by_the_cosine_transforms():
    jitter = np.diff(autoregression(0, 401, 1)[:, 0])  # Its autocorrelations hide the wave.
    values = jitter + 0.6 * np.cos(np.arange(400) / 40)
    found = SerialMoments(values)
    powers = dct(values, norm="ortho")[1 : 1 + int(found.df)] ** 2
    assert found.standard_error == pytest.approx(np.sqrt(powers.mean() / 399))
    assert found.standard_error > Moments.of(values).standard_error


def test_noise_does_not_hide_a_persistent_component():
    values = autoregression(0.9, 1000, 100) + autoregression(0, 1000, 100, seed=1)
    errors = SerialMoments(values).standard_error
    assert 0.95 < np.median(errors) / np.sqrt((19 + 1) / 1000) < 1.2


@pytest.mark.parametrize("power", [1, 2])
def test_a_tie_of_persistent_scores_rarely_gets_a_verdict(power):
    found = verdicts(autoregression(0.85, 120, 1000, seed=2) ** power - (power - 1))
    assert np.mean([row["verdict"] in (HOLDS, FAILS, MIXED) for row in found]) <= 0.06


@pytest.mark.parametrize("season", [7, 12, 52])
def test_the_sampling_error_allows_for_a_season(season):
    cycles = autoregression(0.6, 100, season * 50, seed=3)  # Each month is a series of its own.
    errors = SerialMoments(cycles.reshape(100 * season, 50)).standard_error
    assert 0.95 < np.median(errors) / np.sqrt(1.6 / 0.4 / (100 * season)) < 1.2


@pytest.mark.parametrize("season", [4, 12])
def test_a_tie_of_seasonal_losses_rarely_gets_a_verdict(season):
    shape = 20 * season, -1
    first, second = (autoregression(0.9, 20, 1000 * season, seed).reshape(shape) for seed in (4, 5))
    found = verdicts(first**2 - second**2)
    assert np.mean([row["verdict"] in (HOLDS, FAILS) for row in found]) <= 0.06


def test_noise_does_not_hide_how_long_a_season_persists():
    cycles = autoregression(0.8, 200, 12 * 40, seed=12).reshape(2400, 40)
    errors = SerialMoments(cycles + autoregression(0, 2400, 40, seed=13)).standard_error
    assert 0.9 < np.median(errors) / np.sqrt((9 + 1) / 2400) < 1.2


def test_a_skewed_win_is_usually_found():
    """Using the lag of an AR(1) lowers the squared error from 1 to 0.36."""
    series = autoregression(0.8, 201, 400, seed=6)
    found = verdicts((series[1:] - 0.8 * series[:-1]) ** 2 - series[1:] ** 2)
    assert np.mean([row["verdict"] == HOLDS for row in found]) > 0.8


@pytest.mark.parametrize("sign", [1, -1])
def test_the_p_value_is_the_level_at_which_the_interval_reaches_zero(sign):
    for shift, values in enumerate(autoregression(0.3, 150, 40, seed=7).T):
        found = serial_mean(sign * (values**2 - 0.25 - shift / 20))
        lower, upper = found.interval()
        assert (found.p_value < 0.05) == (not lower < 0 < upper)
        if 1e-6 < found.p_value < 1:  # With this many tests, each has that level.
            ends = found.interval(tests=0.05 / found.p_value)
            assert min(map(abs, ends)) == pytest.approx(0, abs=1e-7)


def test_identical_losses_have_a_p_value_of_one_and_too_few_have_none():
    assert serial_mean(np.zeros(60)).p_value == 1
    assert np.isnan(serial_mean(autoregression(0, 49, 1)[:, 0]).p_value)


def test_the_error_has_every_lag_at_which_forecasts_overlap():
    noise = autoregression(0, 420, 1, seed=8)[:, 0]
    values = noise[20:] + sum(0.2 * noise[20 - k : -k] for k in range(9, 20))
    centred = values - values.mean()
    variance = sum(centred[abs(k) :] @ centred[: 400 - abs(k)] for k in range(-19, 20)) / 400**2
    assert serial_mean(values, horizon=20).se >= max(np.sqrt(variance), serial_mean(values).se)


def test_a_cycle_that_repeats_counts_as_one_cycle_of_rows():
    """Thirty identical years of weeks tell as much as one year does, and no less."""
    year = np.diff(autoregression(0, 53, 1, seed=9)[:, 0])
    assert serial_mean(np.tile(year, 30)).effective == pytest.approx(52, rel=0.01)


@pytest.mark.parametrize("ratio", [0.02, 1, 3])
def test_a_ratios_interval_holds_the_truth_and_is_never_negative(ratio):
    losses, others = (autoregression(0.5, 150, 150, seed).T ** 2 for seed in (10, 11))
    lower, upper = np.transpose([*map(ratio_interval, ratio * losses, others)])
    assert np.mean((lower < ratio) & (ratio < upper)) > 0.95 - 2 * np.sqrt(0.05 * 0.95 / 150)
    assert lower.min() >= 0 and np.median(lower / upper) > 0.2
    is_tie = [serial_mean(each).p_value > 0.05 for each in ratio * losses - others]
    np.testing.assert_array_equal((lower <= 1) & (upper >= 1), is_tie)


def test_a_ratios_interval_ends_at_the_nearest_ratio_that_is_rejected():
    """The recession of 2008 makes these losses so persistent that a ratio of 0 is not rejected."""
    levels = macrodata.load_pandas().data[["realinv", "realgdp", "realcons"]].to_numpy()
    growth = np.diff(np.log(levels), axis=0)
    lags, y = np.c_[np.ones(201), growth[:-1]], growth[1:, -1]
    forecasts = [lags[row] @ np.linalg.lstsq(lags[:row], y[:row])[0] for row in range(60, 201)]
    losses, others = (forecasts - y[60:]) ** 2, np.diff(y)[59:] ** 2
    ends = ratio_interval(losses, others)
    p_values = [serial_mean(losses - ratio * others).p_value for ratio in (0, *ends)]
    assert ends[0] > 0.3 and p_values[0] > 0.05
    assert p_values[1] == pytest.approx(0.05, abs=0.001)


def test_a_clear_win_holds_and_no_more_replicates_are_advised():
    noise = autoregression(0.5, 200, 50)
    assert {row["verdict"] for row in verdicts(noise - 2)} == {HOLDS}
    assert {row["replicates_needed"] for row in verdicts(noise)} == {None}


def test_the_interval_has_the_degrees_of_freedom_of_the_cosines():
    values = autoregression(0, 60, 1)
    (found,) = Contrast.of_columns(SerialMoments(np.vstack([values, -values])))
    assert 3 <= found.serial.df <= 1.4 * np.sqrt(120)
    assert found.interval()[1] == pytest.approx(t.ppf(0.975, found.serial.df) * found.se)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (autoregression(0, 49, 1) - 5, "50 predicted rows, not 49"),
        (np.linspace(-9, -8, 200)[:, None], "so persistent that 200 rows count as"),
        (np.ones((200, 1)), "every row has the same score"),
        (np.full((200, 1), np.nan), "not 0"),
    ],
)
def test_too_little_information_gets_no_verdict(values, reason):
    (row,) = verdicts(values)
    assert row["verdict"] == NO_VERDICT
    assert reason in row["withheld"]


def test_failures_and_units_change_nothing():
    values = autoregression(0.7, 300, 2)
    gappy = np.insert(1e200 * values, [5, 5, 170], np.nan, axis=0)
    found, plain = SerialMoments(gappy), SerialMoments(values)
    np.testing.assert_allclose(found.standard_error, 1e200 * plain.standard_error)
    np.testing.assert_array_equal(found.df, plain.df)


def test_a_persistent_near_tie_at_one_size_does_not_make_a_win_mixed():
    def verdict(values):
        whole, *parts = Contrast.of_columns(SerialMoments(np.c_[values.mean(axis=1), values]))
        return replace(whole, parts=dict(zip("ab", parts, strict=True))).is_negative()["verdict"]

    trials = autoregression(0.8, 300, 400).reshape(300, -1, 2).swapaxes(0, 1)
    assert np.mean([verdict(each - [20, 0]) == MIXED for each in trials]) <= 0.025
    assert verdict(trials[0] - [20, -5]) == MIXED


def test_a_figures_bars_have_the_degrees_of_freedom_of_each_row():
    rows = pd.DataFrame({"n": [20, 60], "value": 0.0, "value_se": 1.0, "value_df": [3, np.nan]})
    rows = rows.assign(study="s", method="m", measure="y", replicates=100, failures=0)
    names = {"s": Names(methods={"m": "m"})}
    (axes,) = notebook_figure(View(measure="y", x="n"), {"measures": rows}, names).axes
    tops = [segment[1, 1] for segment in axes.collections[0].get_segments()]
    np.testing.assert_allclose(tops, t.ppf(0.975, [3, 99]))


def test_a_caption_names_the_errors_of_what_it_shows():
    text = "Monte Carlo bands."
    assert with_errors_named(text, ["Monte Carlo"]) == text
    assert with_errors_named(text, ["sampling"]).startswith("Sampling bands. Sampling errors allow")
    assert "(or, on real data, sampling)" in with_errors_named(text, ["Monte Carlo", "sampling"])
