from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_t
from sklearn.gaussian_process import kernels

from depbayes.spatial.correlation import Matern
from depbayes.spatial.error_rates import CovarianceNoise, Geometry, approximate_error, bayes_error
from depbayes.spatial.expected_error import ErrorDraws, expected_error
from depbayes.spatial.field import Field, estimate_field, simulate_field
from depbayes.spatial.network import Network, krige
from depbayes.spatial.priors import inverse_distance_prior
from depbayes.spatial.rules import actual_error, discriminant, predictive_log_densities
from tests.reference.draws import assert_mean_is, random_covariance
from tests.reference.sgts_paper import Paper

# class sizes, covariates, times
SHAPES = [((7, 9), 1, 1), ((8, 5), 2, 2), ((9, 12), 3, 5), ((6, 7), 1, 10)]


def problem(sizes, q, times):
    rng = np.random.default_rng([*sizes, q, times])
    n = sum(sizes)
    places = rng.uniform(0, 4, (n + 2, 2))
    covariates = np.column_stack([np.ones(n + 2), rng.normal(size=(n + 2, q - 1))])
    network = Network(places[:n], np.repeat([0, 1], sizes), Matern(0.9, 1.2, 0.15), covariates[:n])
    field = Field(rng.normal(0, 0.3, (2 * q, times)), random_covariance(rng, times))
    prior = inverse_distance_prior(cdist(places[n:], places[:n]), network.labels)

    joint = 0.85 * kernels.Matern(0.9 * np.sqrt(2.4), nu=1.2)(places) + 0.15 * np.eye(n + 2)
    inverse = 1 / np.linalg.norm(places[:n] - places[-1], axis=1)
    paper = Paper(
        x=block_diag(*np.split(covariates[:n], sizes[:1])),
        r=joint[:n, :n],
        r0=joint[-1, :n],
        x0=covariates[-1],
        pi1=inverse[: sizes[0]].sum() / inverse.sum(),
    )
    return rng, krige(network, places[n:], covariates[n:]), field, prior, paper


@pytest.mark.parametrize("shape", SHAPES)
def test_kernels_are_the_literal_equations(shape):
    rng, kriging, field, prior, paper = problem(*shape)
    network, truth = kriging.network, (field.coefficients, field.temporal_cov)
    samples = simulate_field(network, field, rng, 3)
    estimate, z0 = estimate_field(network, samples), rng.normal(size=field.times)
    rule = discriminant(kriging, samples, estimate, prior)
    geometry, delta = Geometry.of(kriging), field.separation(kriging)
    noise = CovarianceNoise.unstructured(field.times, network.freedom)

    m = samples[-1]
    pairs = [
        (estimate.coefficients[-1], paper.estimates(m)[0]),
        (estimate.temporal_cov[-1], paper.estimates(m)[1]),
        (rule(z0[None])[-1, -1], paper.discriminant(z0, m, *paper.estimates(m))),
        (actual_error(rule, kriging, samples, field, prior)[-1, -1], paper.actual_error(m, *truth)),
        (bayes_error(geometry, delta, prior)[-1], paper.bayes_error(*truth)),
        (approximate_error(geometry, delta, prior, field.times, noise)[-1], paper.aer(*truth)),
    ]
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("scale", [1, 0])
def test_eer_is_the_mean_actual_error(shape, known, scale):
    rng, kriging, field, prior, _ = problem(*shape)
    network, field = kriging.network, replace(field, coefficients=scale * field.coefficients)
    samples = simulate_field(network, field, rng, 20_000)
    estimate = estimate_field(network, samples)
    if known:
        estimate = replace(estimate, temporal_cov=field.temporal_cov)
    errors = actual_error(
        discriminant(kriging, samples, estimate, prior), kriging, samples, field, prior
    )
    draws = ErrorDraws.draw(rng, field.times, None if known else network.freedom, network.size)
    eer = expected_error(Geometry.of(kriging), field.separation(kriging), prior, draws)
    assert_mean_is(errors, eer.value, eer.standard_error)


def test_eer_standard_error_is_its_spread_over_seeds():
    rng, kriging, field, prior, _ = problem(*SHAPES[2])
    arguments = Geometry.of(kriging), field.separation(kriging), prior
    runs = [expected_error(*arguments, ErrorDraws.draw(rng, 5, 15, 21)) for _ in range(100)]
    values = np.array([run.value for run in runs])
    reported = np.mean([run.standard_error**2 for run in runs], axis=0)
    assert_mean_is((values - values.mean(axis=0)) ** 2, reported)


def test_field_has_the_separable_covariance():
    rng, kriging, field, _, paper = problem((2, 2), 1, 3)
    noise = simulate_field(kriging.network, field, rng, 20_000) - paper.x @ field.coefficients
    flat = noise.reshape(len(noise), -1)
    assert_mean_is(flat[:, :, None] * flat[:, None, :], np.kron(paper.r, field.temporal_cov))


def test_predictive_density_is_multivariate_t():
    rng, kriging, field, _, paper = problem(*SHAPES[2])
    m, z0 = simulate_field(kriging.network, field, rng, 1)[0], rng.normal(size=5)
    found = predictive_log_densities(kriging, m, estimate_field(kriging.network, m), z0[None, None])

    (b, sigma), freedom, expected = paper.estimates(m), 21 - 6 - 5 + 1, []
    for row in block_diag(paper.x0, paper.x0):
        h = row - paper.x.T @ paper.alpha
        shape = (paper.rho + h @ paper.r_b @ h) * 21 * sigma / freedom
        expected.append(multivariate_t(m.T @ paper.alpha + h @ b, shape, freedom).logpdf(z0))
    assert np.diff(found[-1, 0]) == pytest.approx(np.diff(expected))


@pytest.mark.parametrize("smoothness", [0.3, 0.5, 1.5, 2.5, 7.0])
def test_matern_matches_scikit_learn(smoothness):
    points = np.random.default_rng(0).uniform(0, 5, (12, 2))
    peer = kernels.Matern(1.3 * np.sqrt(2 * smoothness), nu=smoothness)(points)
    np.testing.assert_allclose(Matern(1.3, smoothness).between(cdist(points, points)), peer)


def test_on_a_station_the_paper_prior_is_certain_and_another_is_not():
    rng, kriging, *_ = problem(*SHAPES[0])
    network = replace(kriging.network, correlation=Matern(1.0), covariates=None)
    geometry = Geometry.of(krige(network, network.coordinates))
    certain = inverse_distance_prior(
        cdist(network.coordinates, network.coordinates), network.labels
    )
    draws, noise = ErrorDraws.draw(rng, 3, 14, 16), CovarianceNoise.unstructured(3, 14)

    assert (certain.argmax(axis=1) == network.labels).all()
    assert (bayes_error(geometry, 1.0, certain) == 0).all()
    assert (approximate_error(geometry, 1.0, certain, 3, noise) == 0).all()
    assert (expected_error(geometry, 1.0, certain, draws).value == 0).all()
    assert (expected_error(geometry, 1.0, np.array([0.5, 0.5]), draws).value > 0.01).all()


def test_without_separation_the_bayes_error_is_the_smaller_prior():
    _, kriging, _, prior, _ = problem(*SHAPES[0])
    geometry = Geometry.of(kriging)
    np.testing.assert_array_equal(bayes_error(geometry, 0.0, prior), prior.min(axis=1))
    assert np.isnan(approximate_error(geometry, 0.0, prior, 1, CovarianceNoise())).all()
