"""The variance paths, the seasonal pattern and the backcasts, each by itself."""

import numpy as np
import pytest
from scipy import stats

from depbayes.series.model import seasons, volatility
from depbayes.series.model.screening import backcast
from depbayes.series.model.settings import Settings
from depbayes.series.model.volatility import variance_paths


def shocked(length=80):
    series = np.random.default_rng(0).normal(size=(length, 3)).cumsum(axis=0)
    series[40:] -= 30
    series[20, 0] = np.nan
    return series


@pytest.mark.parametrize("equation", ["x", "y"])
@pytest.mark.parametrize("season", [1, 4])
def test_a_variance_path_uses_no_later_row(equation, season):
    series = (
        shocked()
        + np.random.default_rng(1).normal(size=(80, 3)) * np.tile([0, 0, 0, 20], 20)[:, None]
    )
    settings = Settings(season=season, spread_cycle=season)
    whole = variance_paths(series, equation, settings)
    assert (np.ptp(whole.seasonal) > 0) == (season > 1 and equation == "y")
    for length in (1, 5, 9, 21, 40, 41, 50, 75):
        early = variance_paths(series[:length], equation, settings)
        np.testing.assert_allclose(early.fitted, whole.fitted[:, :length], atol=1e-12)
        np.testing.assert_allclose(early.expected, whole.expected[:, : length + 1], atol=1e-12)


def test_the_weight_of_a_shock_is_the_literal_recursion():
    y = np.sin(np.arange(60.0) ** 2).cumsum() - 30 * (np.arange(60) >= 40)
    changes = np.diff(y)
    squares = [(changes[n] - changes[:n].mean()) ** 2 * n / (n + 1) for n in range(1, 40)]
    before = np.array([np.mean(squares[:6])] * 6 + squares[6:-1])
    recent = np.average(before, weights=volatility.MEMORY ** np.arange(38)[::-1])
    running = 0.9 * recent + 0.1 * before.mean()
    paths = variance_paths(y[:, None], "y", Settings())
    assert paths.shocks[:40].max() == 1
    assert paths.shocks[40] == pytest.approx(np.pi / 2 * squares[-1] / running / 9, rel=1e-6)
    fading = np.log(paths.shocks[40]) * 0.5 ** np.arange(7)
    running = paths.fitted[2, 40:47] - fading
    is_shock = paths.shocks[40:47] > 1
    rises = [max([0, *(running[t] - running[:t][is_shock[:t]])]) for t in range(7)]
    assert max(rises) > 0.5
    np.testing.assert_allclose(paths.fitted[1, 40:47], fading + rises)


@pytest.mark.parametrize(("calendar", "span"), [(4, 6), (12, 20)])
def test_turbulence_counts_under_the_shocks_path_only_after_a_shock(calendar, span):
    changes = (-1.0) ** np.arange(100) * np.where(np.arange(100) < 60, 1, 2)
    without = variance_paths(changes.cumsum()[:, None], "y", Settings(calendar=calendar))
    changes[60] = 5
    after = variance_paths(changes.cumsum()[:, None], "y", Settings(calendar=calendar))
    assert not without.expected[1].any()
    assert 2 < np.exp(after.expected[1, 60 + span]) < 4  # on its way to the true ratio
    assert not after.expected[1, 62 + span :].any()


def test_the_variance_ahead_returns_after_a_shock_to_its_usual_level():
    changes = (-1.0) ** np.arange(66) * np.where(np.arange(66) < 60, 1, 2)
    changes[60] = 5
    paths = variance_paths(changes.cumsum()[:, None], "y", Settings())
    variances = np.exp(paths.expected[1, -1]) * paths.ahead(200)[1]
    assert variances[3] > 1.5
    assert variances[-1] == pytest.approx(1)


def test_the_seasonal_test_is_an_analysis_of_variance(monkeypatch):
    monkeypatch.setattr(seasons, "TRIMMED_SHARE", 0)
    series = shocked(47) + np.tile([0, 1.0, 0, 0], 12)[:47, None]
    changes = np.diff(series, axis=0)
    expected = stats.f_oneway(*(changes[season::4] for season in range(4)), nan_policy="omit")
    np.testing.assert_allclose(seasons.seasonal_p_values(series, 4), expected.pvalue)


def test_the_pattern_removes_a_fixed_season_and_uses_no_later_row():
    line = 0.7 * np.arange(30.0)[:, None]
    series = line + np.tile([3.0, -1, 0, -2], 8)[:30, None]
    adjusted = series - seasons.seasonal_pattern(series, 4, 0.4)
    np.testing.assert_allclose(np.diff(adjusted[5:], axis=0), 0.7)
    hidden = shocked()
    hidden[50:] = np.nan
    whole, early = (seasons.seasonal_pattern(values, 4, 0.4) for values in (shocked(), hidden))
    np.testing.assert_array_equal(early[:54], whole[:54])


def test_a_backcast_follows_the_other_predictors_and_never_y():
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(400, 3)) @ [[1, 2, 0], [0, 0.5, 3], [0, 0, 1]]
    series = steps.cumsum(axis=0)
    series[:100, 1] = np.nan
    filled, variances = backcast(series)
    np.testing.assert_array_equal(filled[100:], series[100:])
    np.testing.assert_allclose(np.diff(filled[:101, 1]), 2 * steps[1:101, 0], atol=0.3)
    assert variances[0, 1] == pytest.approx(0.25, abs=4 * 0.25 * np.sqrt(2 / 300))
    np.testing.assert_array_equal(
        backcast(np.c_[series[:, :2], steps[:, 0]])[0][:, 1], filled[:, 1]
    )


def test_the_variance_ahead_is_the_literal_recursion():
    """From the first row ahead, a tenth of the way to the long run in each period."""
    changes = (-1.0) ** np.arange(60) * np.where(np.arange(60) < 52, 1, 1.8)
    changes[[55, -1]] *= 2, 9
    paths = variance_paths(changes.cumsum()[:, None], "y", Settings())
    shock = np.sqrt(paths.shocks[-1])
    assert shock > 2
    squares = volatility._relative_squares(
        volatility._squared_residuals(changes.cumsum()[:, None], 1)
    )
    long_run = volatility._running_variances(squares, 1.0, volatility.SHOCK)[1].item(-1)
    for path, usual in ((1, 1.0), (2, long_run)):
        running, factor, variances = np.exp(paths.expected[path, -1]) / shock, shock, []
        assert abs(running / usual - 1) > 0.05
        for _ in range(8):
            variances.append(running * factor)
            running, factor = running + 0.1 * (usual - running), np.sqrt(factor)
        np.testing.assert_allclose(paths.ahead(8)[path], np.divide(variances, variances[0]))
