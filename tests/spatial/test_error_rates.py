import numpy as np
import pytest
from scipy.spatial.distance import cdist

from depbayes.spatial.correlation import Matern
from depbayes.spatial.error_rates import CovarianceNoise, Geometry, approximate_error, bayes_error
from depbayes.spatial.expected_error import ErrorDraws, expected_error, expected_excess
from depbayes.spatial.network import Network, krige
from depbayes.spatial.priors import inverse_distance_prior

# side, range, T, Δ, s₀, ρ, π₁, Bayes error, AER, EER
REFERENCE = [
    (4, 1, 3, 1, (1.5, 1.5), 0.508154, 0.500000, 0.241523, 0.339035, 0.3300),
    (4, 1, 10, 1, (0.5, 1.3), 0.489005, 0.693858, 0.204387, 0.555732, 0.3339),
    (6, 2, 1, 1, (1.5, 2.5), 0.269886, 0.661054, 0.154146, 0.165102, 0.1679),
    (6, 2, 2, 1, (1.5, 2.5), 0.269886, 0.661054, 0.154146, 0.190466, 0.1947),
    (6, 2, 12, 1, (1.5, 2.5), 0.269886, 0.661054, 0.154146, 0.444110, 0.2970),
    (6, 2, 24, 0.5, (1.5, 2.5), 0.269886, 0.661054, 0.277323, 1.530213, 0.3618),
    (12, 1, 3, 1, (3.5, 5.5), 0.508144, 0.671921, 0.214976, 0.232663, 0.2330),
]


def halves(side, spatial_range, location):
    coordinates = np.array([(x, y) for x in range(side) for y in range(side)], dtype=float)
    labels = (coordinates[:, 0] >= side / 2).astype(int)
    locations = np.array([location], dtype=float)
    kriging = krige(Network(coordinates, labels, Matern(spatial_range)), locations)
    return kriging, inverse_distance_prior(cdist(locations, coordinates), labels)


@pytest.mark.parametrize("row", REFERENCE)
def test_reference_values(row):
    side, spatial_range, times, delta, location, *closed_forms, eer = row
    kriging, prior = halves(side, spatial_range, location)
    geometry, network = Geometry.of(kriging), kriging.network
    noise = CovarianceNoise.unstructured(times, network.freedom)
    found = [
        kriging.variance,
        prior[:, 0],
        bayes_error(geometry, delta, prior),
        approximate_error(geometry, delta, prior, times, noise),
    ]
    assert np.ravel(found) == pytest.approx(closed_forms, abs=1e-6)

    draws = ErrorDraws.draw(np.random.default_rng(0), times, network.freedom, network.size)
    exact = expected_error(geometry, delta, prior, draws)
    # The reference is itself a simulation, with a standard error of about 1e-4.
    assert abs(exact.value[0] - eer) < 4 * np.hypot(exact.standard_error[0], 1e-4)


def large_network(stations, times, *, known, nudge=1.0):
    kriging, prior = halves(6, 2, (1.5, 2.5))
    rho, *terms = vars(Geometry.of(kriging)).values()
    geometry = Geometry(rho * nudge, *(term * 36 / stations for term in terms))
    freedom = None if known else stations - 2
    return geometry, prior, ErrorDraws.draw(np.random.default_rng(0), times, freedom, stations)


@pytest.mark.parametrize(("times", "known"), [(1, True), (1, False), (12, True), (12, False)])
@pytest.mark.parametrize("delta", [0.5, 3])
def test_the_excess_is_the_eer_minus_the_bayes_error(times, known, delta):
    """With 10⁵ stations the subtraction still has eight digits."""
    geometry, prior, draws = large_network(10**5, times, known=known)
    eer, bayes = expected_error(geometry, delta, prior, draws), bayes_error(geometry, delta, prior)
    excess = expected_excess(geometry, delta, prior, draws)
    assert excess == pytest.approx(eer.estimates[0] - bayes, rel=1e-8, abs=0)


def test_the_excess_keeps_its_digits_where_a_subtraction_would_lose_them():
    def excess(nudge):
        geometry, prior, draws = large_network(10**8, 1, known=True, nudge=nudge)
        return expected_excess(geometry, 0.1, prior, draws)

    assert excess(1 + 1e-15) == pytest.approx(excess(1.0), rel=1e-10, abs=0)
