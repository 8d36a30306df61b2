from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ncf, sem

from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import simulate_field
from depbayes.spatial.network import krige
from depbayes.stations.error.plugin.separation import estimate_separation
from depbayes.stations.model.gaps import Completion
from tests.station_samples import fit_known, halves, measured, separated

NETWORK = halves(6, Matern(1.0))
PLACE = np.array([[1.5, 2.5]])


def covers_nine_in_ten(found, delta):
    covered = np.mean([each[1][0] <= delta <= each[2][0] for each in found])
    return abs(covered - 0.9) < 3 * np.sqrt(0.9 * 0.1 / len(found))


def test_delta_squared_is_unbiased_and_its_interval_covers():
    """At this Δ the estimate is never floored at 0, which would bias it."""
    rng, kriging, delta = np.random.default_rng(0), krige(NETWORK, PLACE), 6.0
    model = fit_known(NETWORK, measured(rng, NETWORK, 12, delta))
    found = [
        estimate_separation(replace(model, completion=Completion(sample)), kriging)
        for sample in simulate_field(NETWORK, separated(12, delta), rng, 200)
    ]
    squares = [each[0][0] ** 2 for each in found]
    assert abs(np.mean(squares) - delta**2) < 3 * sem(squares)
    assert covers_nine_in_ten(found, delta)


def test_the_interval_never_shrinks_to_a_point():
    sites = measured(np.random.default_rng(3), NETWORK, 5, 0.0)
    model = fit_known(NETWORK, sites)
    same_means = Completion(sites.series - NETWORK.design @ model.coefficients)
    found = estimate_separation(replace(model, completion=same_means), krige(NETWORK, PLACE))
    assert found[1] == found[0] == 0 < found[2]


@pytest.mark.parametrize("delta", [3.0, 40.0, 900.0])
def test_the_estimate_and_interval_invert_the_noncentral_f(delta):
    model = fit_known(NETWORK, measured(np.random.default_rng(1), NETWORK, 5, delta))
    found = estimate_separation(model, krige(NETWORK, PLACE))
    difference, contrast = np.subtract(*model.coefficients), np.array([1, -1])
    noise = contrast @ NETWORK.coefficient_cov @ contrast
    ratio = 30 / 5 * difference @ np.linalg.solve(model.scatter, difference) / noise
    ends = np.array([found[1][0], found[2][0]])
    assert ncf.cdf(ratio, 5, 30, ends**2 / noise) == pytest.approx([0.95, 0.05], abs=1e-4)
    assert ncf.mean(5, 30, found[0][0] ** 2 / noise) == pytest.approx(ratio)
    assert found[1] < found[0] < found[2]


def test_the_interval_covers_with_gaps():
    rng, kriging, found = np.random.default_rng(2), krige(NETWORK, PLACE), []
    for _ in range(60):
        sites = measured(rng, NETWORK, 4, 2.0)
        sites.series[rng.random(sites.series.shape) < 0.12] = np.nan
        found.append(estimate_separation(fit_known(NETWORK, sites), kriging))
    assert covers_nine_in_ten(found, 2.0)
