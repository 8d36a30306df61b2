import numpy as np
import pytest
from scipy.spatial.distance import cdist

from depbayes.stations.error.empirical.siting import NearestStationDistance, spacing_power

STATIONS, REGION, CANDIDATES = np.random.default_rng(0).random((3, 30, 2))
ERRORS, RISKS = np.random.default_rng(1).uniform(0, 0.5, (2, 30))
DISTANCE = NearestStationDistance(STATIONS, REGION, ERRORS)


def weighted_distance(stations):
    return ERRORS @ cdist(REGION, stations).min(axis=1)


def test_each_addition_is_the_best_by_brute_force():
    stations = STATIONS
    for site in DISTANCE.additions(CANDIDATES, RISKS, 5):
        after = [weighted_distance(np.vstack([stations, each])) for each in CANDIDATES]
        assert site == np.argmax(RISKS * (weighted_distance(stations) - after))
        stations = np.vstack([stations, CANDIDATES[site]])


def test_candidates_that_shorten_nothing_are_taken_by_their_risk():
    assert list(DISTANCE.additions(CANDIDATES + 9, RISKS, 30)) == list(np.argsort(-RISKS))


def test_each_removal_is_the_cheapest_by_brute_force():
    kept = list(range(30))
    for station in DISTANCE.removals(np.zeros(30, dtype=int), 2, 20):
        after = {gone: weighted_distance(STATIONS[np.setdiff1d(kept, gone)]) for gone in kept}
        assert after[station] == pytest.approx(min(after.values()))
        kept.remove(station)


def test_every_class_keeps_its_fewest():
    labels = np.arange(30) % 3
    assert list(np.bincount(np.delete(labels, DISTANCE.removals(labels, 2, 24)))) == [2, 2, 2]


def test_the_error_follows_a_power_of_the_spacing_up_to_chance():
    distance = NearestStationDistance(
        np.arange(0.0, 9, 2)[:, None], np.array([[2.5], [5.5]]), np.full(2, 0.2)
    )
    halved, doubled = (np.arange(0.0, 9, step)[:, None] for step in (1, 4))
    assert distance.errors_with(halved, 0.5, 0.5) == pytest.approx(0.2 / np.sqrt(2))
    assert distance.errors_with(doubled, 2, 0.5) == pytest.approx(0.5)


def test_the_gains_interval_is_that_of_simulated_independent_stations():
    """Each of 9 new stations adds its own noise, and the network scales the whole gain."""
    rng, gain = np.random.default_rng(0), 0.05
    stations = rng.normal(0, 3.5 * ERRORS.mean() / len(STATIONS), (20_000, 9))
    gains = gain * rng.normal(1, 0.4, 20_000) + stations.sum(axis=1)
    covered = np.mean(np.abs(gains - gain) < DISTANCE.gain_margin(gain, 9))
    assert abs(covered - 0.9) < 3.5 * np.sqrt(0.9 * 0.1 / 20_000)


@pytest.mark.parametrize(
    ("stations", "skill", "change", "power"),
    [
        (800, 0.9, {"adding": True}, 0.4),
        (800, 0.9, {"adding": True, "series": 1}, 0.5),
        (800, 0.25, {"adding": False}, 0.45),
        (50, -0.1, {"adding": True}, 0),
    ],
)
def test_the_power_is_that_of_the_manuals_table(stations, skill, change, power):
    assert spacing_power(stations, skill, **change) == pytest.approx(power)
