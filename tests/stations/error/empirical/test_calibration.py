import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binom

from depbayes.stations.error.empirical import calibration
from depbayes.stations.error.empirical.calibration import Calibration, HeldOut, SiteErrors
from depbayes.stations.model.spacing import Spacing

LINE = np.arange(5000.0)[:, None]  # stations one spacing apart


def held_out(risk, share):
    mistakes = np.arange(5000) < 5000 * share
    return HeldOut(np.broadcast_to(risk, 5000), mistakes)


def own_stations(count):
    return np.arange(count)[:, None], np.ones((count, 1))


def test_each_site_gets_the_error_of_stations_held_out_as_far_away():
    """The risks are two and six times too low, and the mistakes overrule them."""
    near, far = held_out(0.05, 0.1), held_out(0.05, 0.3)
    found = Calibration(LINE, np.arange(5000) % 2, near, far)
    places, halfway = -np.array([[1], [2**0.5], [50]]), expit(logit([0.1, 0.3]).mean())
    # The ten mistakes that the risks are credited with move the result by up to 10 in 250.
    rates = found.errors(places, np.full(3, 0.05)).rates
    assert rates == pytest.approx([0.1, halfway, 0.3], rel=0.04)


def test_a_few_mistakes_move_the_risks_little():
    few = HeldOut(np.full(30, 0.1), np.zeros(30))
    assert 0.07 < expit(few.corrected(np.array([0.1]))[0, 0]) < 0.1


def test_a_place_has_the_risks_around_it_and_more_where_the_classes_mix():
    found = held_out(np.where(LINE[:, 0] < 2500, 0.02, 0.18), 0.1)
    rates = Calibration(LINE, np.arange(5000) // 50 % 2, found, found).errors(LINE + 0.5).rates
    assert rates[[25, 4025]] == pytest.approx([0.028, 0.092], abs=1e-3)  # well within one class
    assert rates[49] > 3 * rates[25]


def test_the_intervals_are_those_of_simulated_effects(monkeypatch):
    """They match two moments, so the effects here are small enough to act linearly."""
    rng, shared, local = np.random.default_rng(0), 0.05, 0.15
    monkeypatch.setattr(calibration, "_LOCAL_SPREAD", local)
    neighbours, weights = Spacing(rng.random((40, 2))).neighbours(rng.random((60, 2)))
    rates = rng.uniform(0.2, 0.6, 60)
    errors = SiteErrors(rates, np.full(60, shared), neighbours, weights)
    effects = np.vecdot(rng.normal(size=(5000, 40))[:, neighbours], weights)
    effects *= local / effects.std(axis=0)
    truths = expit(logit(rates) + effects + rng.normal(0, shared, (5000, 1)))
    for values, (lower, upper) in (
        (truths, errors.intervals()),
        (truths.mean(axis=1), errors.mean_interval()),
    ):
        covered = np.mean((lower <= values) & (values <= upper))
        assert abs(covered - 0.9) < 3.5 * np.sqrt(0.9 * 0.1 / 5000)


def test_with_a_known_rate_the_share_wrong_is_binomial(monkeypatch):
    monkeypatch.setattr(calibration, "_LOCAL_SPREAD", 1e-4)
    found = SiteErrors(np.full(200, 0.1), np.full(200, 1e-4), *own_stations(200))
    assert 200 * found.share_interval(200) == pytest.approx(binom.interval(0.9, 200, 0.1))


def test_a_mistake_is_never_ruled_out():
    tiny = np.full(4, 1e-3)
    assert list(SiteErrors(tiny, tiny, *own_stations(4)).share_interval(4)) == [0, 0.25]


def test_remoteness_is_in_spacings_and_ignores_repeated_stations():
    spacing = Spacing(np.repeat(np.arange(0.0, 40, 2)[:, None], 2, axis=0))
    assert spacing.remoteness(np.array([[1.0], [-2.0], [48.0]])) == pytest.approx([1, 1, 5])
