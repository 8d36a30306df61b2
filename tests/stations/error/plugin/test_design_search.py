from itertools import combinations, product

import numpy as np
import pytest

from depbayes.spatial.error_rates import Geometry
from depbayes.spatial.expected_error import ErrorDraws, expected_error
from depbayes.spatial.network import Network, krige
from depbayes.spatial.priors import class_prior
from depbayes.stations.error.plugin import design_search
from depbayes.stations.error.plugin.design_error import DesignError, DesignProblem, rescore
from depbayes.stations.error.plugin.design_search import search_design
from depbayes.stations.error.plugin.moves import Moves
from tests.station_samples import scattered

TIMES, DELTA = 3, 1.5


class Setting:
    """A design problem, and the same problem solved by building each changed network anew."""

    def __init__(self, seed, stations, candidates, count, covariates=1, locations=40):
        rng = np.random.default_rng(seed)
        self.network = scattered(rng, stations, covariates=covariates)
        self.region = scattered(rng, locations, covariates=covariates)
        kriging = krige(self.network, self.region.coordinates, self.region.covariates)
        self.prior = class_prior(self.network, self.region.coordinates)
        if candidates:
            self.sites = sites = scattered(rng, candidates, covariates=covariates)
            class_probs = class_prior(self.network, sites.coordinates)
            class_probs[::3] = np.eye(2)[sites.labels[::3]]
            at_sites = krige(self.network, sites.coordinates, sites.covariates)
            places = self.region.coordinates, sites.coordinates
            self.moves = Moves.additions(kriging, at_sites, places, class_probs)
        else:
            self.moves = Moves.removals(kriging)
        self.problem = DesignProblem(
            self.moves, count, np.full(locations, DELTA), self.prior, TIMES, stations
        )
        size = stations + self.moves.sign * count
        self.draws = ErrorDraws.draw(rng, TIMES, size - 2 * covariates, size, scrambles=8)

    def geometry(self, chosen, classes):
        def changed(name, added=None):
            old = getattr(self.network, name)
            if old is None or self.moves.sign < 0:
                return old if old is None else np.delete(old, chosen, axis=0)
            return np.concatenate(
                [old, getattr(self.sites, name)[chosen] if added is None else added]
            )

        labels = changed("labels", classes)
        network = Network(
            changed("coordinates"), labels, self.network.correlation, changed("covariates")
        )
        return Geometry.of(krige(network, self.region.coordinates, self.region.covariates))

    def estimates(self, chosen):
        total, chosen = 0, np.array(chosen)
        for classes in product((0, 1), repeat=len(chosen)):
            if weight := self.moves.class_probs[chosen, classes].prod():
                error = expected_error(
                    self.geometry(chosen, classes), DELTA, self.prior, self.draws
                )
                total += weight * error.estimates.mean(axis=0)
        return total


@pytest.mark.parametrize("candidates", [9, 0])
@pytest.mark.parametrize("covariates", [1, 3])
def test_updates_equal_a_new_network(candidates, covariates):
    setting, chosen = Setting(0, 20, candidates, 4, covariates), np.array([5, 0, 7, 2])
    classes = setting.moves.class_probs[chosen].argmax(axis=1)
    expected = vars(setting.geometry(chosen, classes))
    at_once = setting.moves.geometry(chosen, classes)
    in_turn = setting.moves.after(chosen[:3]).geometry(chosen[3:], classes[3:])
    for found, name in product((at_once, in_turn), expected):
        assert getattr(found, name) == pytest.approx(expected[name])


@pytest.mark.parametrize(("seed", "candidates", "count"), [(1, 9, 3), (2, 16, 2), (3, 0, 2)])
def test_small_cases_reach_the_exhaustive_optimum(monkeypatch, seed, candidates, count):
    setting = Setting(seed, 15, candidates, count)
    choices = combinations(range(len(setting.moves)), count)
    best = min(choices, key=lambda choice: setting.estimates(choice).mean())
    assert sorted(search_design(setting.problem, np.random.default_rng(0))) == list(best)
    monkeypatch.setattr(design_search, "_EXHAUSTIVE_WORK", 0)
    greedy = search_design(setting.problem, np.random.default_rng(0))
    assert setting.estimates(greedy).mean() < 1.01 * setting.estimates(best).mean()


@pytest.mark.parametrize("candidates", [150, 0])
def test_large_cases_beat_200_random_choices(candidates):
    setting, rng = Setting(4, 50, candidates, 6, locations=100), np.random.default_rng(5)
    found, judge = search_design(setting.problem, rng), DesignError(setting.problem, rng, 128, 8)
    others = [rng.choice(len(setting.moves), 6, replace=False) for _ in range(200)]
    assert judge.mean(found) < min(map(judge.mean, others))


def test_rescoring_averages_over_the_classes():
    setting, chosen = Setting(6, 15, 9, 5), np.array([1, 2, 4, 5, 7])
    found = rescore(setting.problem, chosen, [7]).mean(axis=0)
    exact = setting.estimates(chosen)
    noise = np.hypot(*(values.std(ddof=1) / np.sqrt(len(values)) for values in (found, exact)))
    assert abs(found.mean() - exact.mean()) < 4 * noise


def test_a_class_is_never_removed_whole():
    setting = Setting(8, 12, 0, 6)
    first_class = np.flatnonzero(setting.network.labels == 0)
    assert DesignError(setting.problem, np.random.default_rng(0), 32, 8).mean(first_class) == np.inf
