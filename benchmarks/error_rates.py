"""The exact EER, against brute-force simulation and against GSTools' kriging."""

import numpy as np

from benchmarks.timing import best_seconds, show_ratio
from depbayes.spatial.correlation import Matern
from depbayes.spatial.error_rates import Geometry
from depbayes.spatial.expected_error import ErrorDraws, expected_error
from depbayes.spatial.field import Field, estimate_field, simulate_field
from depbayes.spatial.labelling import halves
from depbayes.spatial.layouts import lattice, region_grid, scatter
from depbayes.spatial.network import Network, krige
from depbayes.spatial.priors import class_prior
from depbayes.spatial.rules import actual_error, discriminant

TIMES, RANGE, GOAL = 12, 2.0, 1e-4


def problem(stations, locations):
    """From scratch, as a user's one call would be."""
    network = Network(stations, halves(stations, None), Matern(RANGE))
    return krige(network, locations), class_prior(network, locations)


def error_map(stations, locations, **size):
    kriging, prior = problem(stations, locations)
    network = kriging.network
    draws = ErrorDraws.draw(np.random.default_rng(0), TIMES, network.freedom, network.size, **size)
    return kriging, expected_error(Geometry.of(kriging), 1.0, prior, draws)


def against_brute_force():
    stations, place, rng = lattice(6), np.array([[1.5, 2.5]]), np.random.default_rng(1)
    locations = np.vstack([place, region_grid(stations, 100)])
    kriging, prior = problem(stations, place)
    truth = Field(np.outer([1, 0], np.full(TIMES, TIMES**-0.5)), np.eye(TIMES))

    def brute_force():
        samples = simulate_field(kriging.network, truth, rng, 1000)
        rule = discriminant(kriging, samples, estimate_field(kriging.network, samples), prior)
        return actual_error(rule, kriging, samples, truth, prior)

    errors, eer = (
        np.concatenate([brute_force() for _ in range(50)]),
        error_map(stations, locations)[1],
    )
    assert eer.standard_error[0] <= GOAL
    assert abs(errors.mean() - eer.value[0]) < 4 * np.hypot(errors.std() / 50_000**0.5, GOAL)
    mine, batch = best_seconds(lambda: error_map(stations, locations), brute_force)
    needed = errors.var() / GOAL**2
    show_ratio("EER to 1e-4, per location", mine / len(locations), batch * needed / 1000)
    print(f"  Ours has a standard error of {eer.standard_error[0]:.1e} there.")
    print(f"  Brute force needs {needed:,.0f} samples; its time is scaled up from 1,000.")


def against_gstools():
    import gstools

    stations = scatter(np.random.default_rng(2), 500)
    locations = region_grid(stations, 100)

    def theirs():
        model = gstools.Exponential(dim=2, len_scale=RANGE)
        return gstools.krige.Simple(model, stations.T, np.zeros(500))(locations.T)[1]

    np.testing.assert_allclose(error_map(stations, locations)[0].variance, theirs(), atol=1e-7)
    mine, peer = best_seconds(lambda: error_map(stations, locations), theirs, rounds=2)
    show_ratio("A 100 × 100 EER map for 500 stations", mine, peer)


if __name__ == "__main__":
    against_brute_force()
    against_gstools()
