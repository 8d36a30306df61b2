from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, logit
from scipy.stats import matrix_normal

from depbayes.errors import InputError
from depbayes.spatial.correlation import Matern
from depbayes.spatial.pairs import Pairs
from depbayes.spatial.reml import Known, RestrictedLikelihood, fit_range
from depbayes.stations.model.correlogram import correlogram
from depbayes.stations.model.fitting import Sites, fit_model
from tests.station_samples import fit_known, measured, scattered


def literal_deviance(network, series, correlation):
    """−2 log density of contrasts that the means cannot affect, at their own best Σ."""
    basis = null_space(network.design.T)
    among = basis.T @ correlation.among(cdist(network.coordinates, network.coordinates)) @ basis
    contrasts = basis.T @ series
    cov = contrasts.T @ np.linalg.solve(among, contrasts) / len(contrasts)
    return -2 * matrix_normal(rowcov=among, colcov=cov).logpdf(contrasts)


def test_the_fit_is_the_maximum_of_the_literal_likelihood():
    rng = np.random.default_rng(0)
    network = scattered(rng, 45, 3, Matern(0.2, 1.0, 0.15), covariates=2)
    sites = measured(rng, network, 5, 1.0)
    found = fit_model(sites, network.labels, structure="unstructured").network.correlation
    best = minimize(
        lambda p: literal_deviance(network, sites.series, Matern(*np.exp(p[:2]), expit(p[2]))),
        [np.log(0.2), 0, logit(0.15)],
        bounds=[(-5, 2), np.log([0.2, 4]), (-13, 6)],
    )
    assert literal_deviance(network, sites.series, found) < best.fun + 0.05


def test_the_range_alone_is_the_maximum_and_ignores_the_given_one():
    rng = np.random.default_rng(1)
    network = scattered(rng, 36, correlation=Matern(0.2, 1.5, 0.05))
    series = measured(rng, network, 6, 1.0).series
    found = fit_range(network, series)
    ranges = np.geomspace(0.05, 1, 100)
    literal = [literal_deviance(network, series, replace(found, range=value)) for value in ranges]
    assert literal_deviance(network, series, found) <= min(literal) + 1e-3
    assert found == fit_range(replace(network, correlation=Matern(9.0, 1.5, 0.05)), series)


def test_the_parameters_are_recovered():
    rng, truth = np.random.default_rng(2), Matern(0.12, 1.0, 0.2)
    errors = []
    for _ in range(12):
        network = scattered(rng, 120, correlation=truth)
        found = fit_model(measured(rng, network, 12, 1.0), network.labels).network.correlation
        errors.append(np.log(list(vars(found).values())) - np.log(list(vars(truth).values())))
    spread = np.std(errors, axis=0, ddof=1)
    assert (np.abs(np.mean(errors, axis=0)) < 3.5 * spread / np.sqrt(len(errors))).all()
    assert (spread < np.log(2)).all()  # or any wild estimate would pass


def test_the_gradient_is_that_of_the_deviance():
    rng = np.random.default_rng(3)
    network = scattered(rng, 25, covariates=2)
    likelihood = RestrictedLikelihood(network.coordinates, network.design, 3, Known())
    point, whitened = np.array([-1.0, 0.3, -2.0]), rng.normal(size=(25, 3))
    slopes = [
        (likelihood.deviance(point + h, whitened)[0] - likelihood.deviance(point - h, whitened)[0])
        / 2e-5
        for h in 1e-5 * np.eye(3)
    ]
    assert likelihood.deviance(point, whitened)[1] == pytest.approx(slopes, rel=1e-4)


@pytest.mark.parametrize("smoothness", [0.2, 0.8, 4.0])
def test_interpolation_gives_the_correlation_matrix(smoothness):
    places = np.random.default_rng(4).random((40, 2))
    places[1], places[2] = places[0], places[3] + 1e-7
    pairs, correlation = Pairs(places), Matern(0.1, smoothness, 0.01)
    exact = correlation.among(cdist(places, places))
    assert pairs.matrix(correlation.between(pairs.knots)) == pytest.approx(exact, abs=5e-8)


def test_a_field_with_no_noise_ends_on_bounds_and_stays_invertible():
    rng = np.random.default_rng(5)
    places = rng.random((60, 2))
    series = np.sin(places @ rng.normal(size=(2, 4)) + rng.random(4))
    model = fit_model(Sites(places, series), np.arange(60) % 2)
    assert model.bounds["nugget"] == "lower"
    assert model.bounds["smoothness"] == "upper"
    assert np.isfinite(model.coefficients).all()


def test_a_singular_correlation_that_was_insisted_on_is_refused():
    rng = np.random.default_rng(6)
    network = scattered(rng, 60)
    with pytest.raises(InputError, match="nugget"):
        fit_model(measured(rng, network, 3, 1.0), network.labels, Known(50.0, 4.0, 0.0))


def test_the_empirical_correlation_estimates_the_true_one():
    rng = np.random.default_rng(7)
    network = scattered(rng, 80)
    bands = [correlogram(fit_known(network, measured(rng, network, 8, 1.0)), 5) for _ in range(20)]
    errors = [band["empirical"] - network.correlation.between(band["distance"]) for band in bands]
    # Within a band the correlation is not quite linear in the distance.
    allowed = 4 * np.std(errors, axis=0) / np.sqrt(len(bands)) + 0.005
    assert (np.abs(np.mean(errors, axis=0)) < allowed).all()
