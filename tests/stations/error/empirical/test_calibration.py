import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, logit
from scipy.stats import bernoulli, binom, t

from depbayes.stations.error.empirical.calibration import Calibration, HeldOut, SiteErrors
from depbayes.stations.model.spacing import Neighbours, Spacing


def held_out(risk, errors, stations, remoteness=1.0):
    mistakes = np.arange(stations) < errors
    return HeldOut(np.full(stations, risk), mistakes, np.full(stations, remoteness))


def own_stations(count):
    return Neighbours(np.arange(count)[:, None], np.ones((count, 1)))


def test_the_shift_has_the_moments_of_its_posterior():
    risks, mistakes = np.linspace(0.02, 0.4, 30), np.arange(30) % 3 == 0

    def moment(power):
        def integrand(shift):
            likelihood = bernoulli.pmf(mistakes, expit(logit(risks) + shift)).prod()
            return 1e10 * shift**power * likelihood * t.pdf(shift, 3, scale=0.2)

        return quad(integrand, -4, 5)[0]

    mean, square = np.divide([moment(1), moment(2)], moment(0))
    found = HeldOut(risks, mistakes, np.ones(30)).shift
    assert found == pytest.approx([mean, np.sqrt(square - mean**2)], rel=1e-4)


def test_each_site_gets_the_error_of_stations_held_out_as_far_away():
    """The risks are ten and thirty times too low, and the mistakes overrule them."""
    calibration = Calibration(held_out(0.01, 200, 2000), held_out(0.01, 600, 2000, remoteness=9))
    found = calibration.errors(np.full(4, 0.01), np.array([1, 3, 9, 50]), own_stations(4))
    halfway = expit(logit([0.1, 0.3]).mean())
    assert found.rates == pytest.approx([0.1, halfway, 0.3, 0.3], rel=0.015)


@pytest.mark.parametrize(("remoteness", "shrinkage", "spread"), [(1, 0.05, 0.8), (9, 0.25, 1.3)])
def test_near_and_far_sites_get_their_own_shrinkage_and_spread(remoteness, shrinkage, spread):
    """Held-out risks of one half are right, so the log odds need no shift."""
    calibration = Calibration(held_out(0.5, 50, 100), held_out(0.5, 50, 100, remoteness=9))
    found = calibration.errors(np.array([0.1]), np.array([remoteness]), own_stations(1))
    assert found.rates == pytest.approx(0.1 + shrinkage * 0.4)
    assert found.local_spread == pytest.approx(spread)


def test_the_risks_shrink_towards_the_mean_of_stations_as_far_away():
    calibration = Calibration(held_out(0.1, 900, 9000), held_out(0.4, 3600, 9000, remoteness=9))
    found = calibration.errors(np.full(2, 0.2), np.array([1, 9]), own_stations(2))
    assert found.rates == pytest.approx(
        [0.95 * 0.2 + 0.05 * 0.1, 0.75 * 0.2 + 0.25 * 0.4], abs=1e-3
    )


def test_ten_copies_of_each_station_in_a_patch_say_no_more_than_one():
    once = held_out(0.1, 9, 30)
    copies = (np.repeat(values, 10) for values in (once.risks, once.mistakes, once.remoteness))
    assert HeldOut(*copies, np.full(300, 0.1)).shift == pytest.approx(once.shift)


def test_the_intervals_are_those_of_simulated_effects():
    """They match two moments, so the effects here are small enough to act linearly."""
    rng, shared, local = np.random.default_rng(0), 0.05, 0.15
    neighbours = Spacing(rng.random((40, 2))).neighbours(rng.random((60, 2)))
    rates = rng.uniform(0.2, 0.6, 60)
    errors = SiteErrors(rates, np.full(60, shared), np.full(60, local), neighbours)
    effects = np.vecdot(rng.normal(size=(5000, 40))[:, neighbours.stations], neighbours.weights)
    effects *= local / effects.std(axis=0)
    truths = expit(logit(rates) + effects + rng.normal(0, shared, (5000, 1)))
    for values, (lower, upper) in (
        (truths, errors.intervals()),
        (truths.mean(axis=1), errors.mean_interval()),
    ):
        covered = np.mean((lower <= values) & (values <= upper))
        assert abs(covered - 0.9) < 3.5 * np.sqrt(0.9 * 0.1 / 5000)


def test_with_a_known_rate_the_share_wrong_is_binomial():
    tiny = np.full(200, 1e-4)
    found = SiteErrors(np.full(200, 0.1), tiny, tiny, own_stations(200)).share_interval(200)
    assert 200 * found == pytest.approx(binom.interval(0.9, 200, 0.1))


def test_a_mistake_is_never_ruled_out():
    tiny = np.full(4, 1e-3)
    assert list(SiteErrors(tiny, tiny, tiny, own_stations(4)).share_interval(4)) == [0, 0.25]


def test_remoteness_is_in_spacings_and_ignores_repeated_stations():
    spacing = Spacing(np.repeat(np.arange(0.0, 40, 2)[:, None], 2, axis=0))
    assert spacing.remoteness(np.array([[1.0], [-2.0], [48.0]])) == pytest.approx([1, 1, 5])
