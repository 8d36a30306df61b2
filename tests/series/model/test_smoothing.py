"""Exponential smoothing against its literal recursion, and on series whose truth is known."""

import numpy as np
import pytest
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from depbayes.series.model import smoothing
from depbayes.series.model.smoothing import Smoother
from depbayes.series.model.transforms import IDENTITY, Transform

Y = np.random.default_rng(0).normal(0.3, 1, 40).cumsum()
STEPS = np.arange(1, 7)


def noise_of(errors):
    return max(errors @ errors / 38, np.average(errors**2, weights=0.85 ** np.arange(40)[::-1]))


def only_model(monkeypatch, alpha, beta, drift=0.0, persistence=1.0):
    names = "LEVEL_GAIN", "TREND_GAIN", "DRIFT_SHARE", "PERSISTENCE"
    for name, value in zip(names, (alpha, beta, drift, persistence), strict=True):
        monkeypatch.setattr(smoothing, name, np.array([value]))
    return Smoother(IDENTITY, 1).predict(Y, len(STEPS))


@pytest.mark.parametrize(("alpha", "beta", "drift"), [(0.5, 0.15, 0), (0.9, 0.09, 1), (0.3, 0, 1)])
def test_one_model_is_statsmodels_damped_trend(monkeypatch, alpha, beta, drift):
    found = only_model(monkeypatch, alpha, beta, drift)
    slope = drift * np.diff(Y).mean()
    moves = Y - slope * np.arange(40)
    start = np.average(moves[:20], weights=(1 - alpha) ** np.arange(20))
    fit = ETSModel(moves, trend="add", damped_trend=True).smooth([alpha, beta, 0.9, start, 0])
    np.testing.assert_allclose(found.mean, fit.forecast(6) + slope * (39 + STEPS))
    responses = np.append(1, alpha + beta * np.cumsum(0.9 ** STEPS[:-1]))
    from_drift = (STEPS * (alpha + 9 * beta)) ** 2 / 40
    expected = noise_of(fit.resid) * (np.cumsum(responses**2) + from_drift)
    np.testing.assert_allclose(found.noise, expected)


def test_a_level_that_reverts_is_an_autoregression(monkeypatch):
    found, centred = only_model(monkeypatch, 1.0, 0.0, persistence=0.8), Y - Y.mean()
    np.testing.assert_allclose(found.mean, Y.mean() + 0.8**STEPS * centred[-1])
    noise = noise_of(centred - 0.8 * np.append(0, centred[:-1]))
    np.testing.assert_allclose(found.noise, noise * np.cumsum(0.64 ** (STEPS - 1)))


@pytest.mark.parametrize("period", [4, 7])
def test_a_season_keeps_its_phase_across_gaps(period):
    rng, times = np.random.default_rng(period), np.arange(70)
    truth = 100 * np.exp(rng.normal(0, 0.3, period)[times % period])
    y = truth[:61] * np.exp(rng.normal(0, 0.002, 61))
    y[[0, 1, 9, 60]] = np.nan
    found = Smoother(Transform(0.5), period).predict(y, 9)
    np.testing.assert_allclose(found.point, truth[61:], rtol=0.02)


@pytest.mark.parametrize("persistence", [0.0, 1.0])
def test_intervals_hold_for_noise_and_for_a_walk(persistence):
    noise = np.random.default_rng(0).normal(size=(300, 66))
    held = []
    for y in noise.cumsum(axis=1) if persistence else noise:
        _, lower, upper = Smoother(IDENTITY, 4).predict(y[:60], 6).summary(0.9)[-1]
        held.append(lower < y[-1] < upper)
    assert abs(np.mean(held) - 0.9) < 3.5 * np.sqrt(0.09 / 300)


def test_the_variance_follows_a_recent_rise():
    y = ((-1.0) ** np.arange(100) * np.repeat([1, 3], [80, 20])).cumsum()
    calm, turbulent = (Smoother(IDENTITY, 1).predict(y[:rows], 1).noise for rows in (80, 100))
    assert turbulent / calm > 7
