from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import multivariate_normal, multivariate_t

from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import estimate_field
from depbayes.spatial.network import Network, krige
from depbayes.spatial.priors import class_prior
from depbayes.spatial.rules import discriminant, predictive_log_densities
from depbayes.stations.model.fitting import Sites
from depbayes.stations.model.forecast import Forecast
from depbayes.stations.model.gaps import Completion
from depbayes.stations.model.posterior import plugin_probabilities, predictive_probabilities
from tests.station_samples import fit_known, halves, measured, scattered, separated


def test_leaving_out_in_closed_form_equals_refitting():
    rng = np.random.default_rng(0)
    network = scattered(rng, 22, classes=3, covariates=2)
    sites = measured(rng, network, 4, 1.0)
    series = np.where(rng.random((22, 4)) < 0.2, np.nan, sites.series)
    closed = Forecast.left_out(fit_known(network, sites), np.arange(22)).condition(series)[0]
    for station in range(0, 22, 3):
        rest = np.arange(22) != station
        smaller = Network(
            sites.coordinates[rest],
            network.labels[rest],
            network.correlation,
            sites.covariates[rest],
        )
        refit = Forecast.at(fit_known(smaller, sites[rest]), sites[~rest]).condition(series[~rest])[
            0
        ]
        assert closed[station] == pytest.approx(refit[0])


@pytest.fixture
def problem():
    rng = np.random.default_rng(1)
    network = scattered(rng, 20, covariates=2)
    targets = measured(rng, scattered(rng, 7, covariates=2), 5, 1.0)
    return network, measured(rng, network, 5, 1.0), targets


def test_the_two_rules_are_those_of_the_papers_kernels(problem):
    network, sites, targets = problem
    model, estimate = fit_known(network, sites), estimate_field(network, sites.series)
    kriging = krige(network, targets.coordinates, targets.covariates)
    prior, series = class_prior(network, targets.coordinates), targets.series[:, None]

    plugin = np.log(plugin_probabilities(model, targets, estimate.temporal_cov))
    rule = discriminant(kriging, sites.series, estimate, prior)
    assert plugin[:, 0] - plugin[:, 1] == pytest.approx(rule(series)[:, 0])
    densities = predictive_log_densities(kriging, sites.series, estimate, series)[:, 0]
    expected = log_softmax(densities + np.log(prior), axis=1)
    assert np.log(predictive_probabilities(model, targets)) == pytest.approx(expected)


def test_three_classes_have_scipys_gaussian_and_t_densities():
    rng = np.random.default_rng(3)
    network = scattered(rng, 20, classes=3)
    sites, target = measured(rng, network, 4, 1.0), measured(rng, scattered(rng, 2), 4, 1.0)[:1]
    model, kriging = fit_known(network, sites), krige(network, target.coordinates)
    means, df = kriging.class_means(sites.series, model.coefficients)[0], network.freedom - 3
    gaussian = [multivariate_normal(mean, kriging.variance * model.temporal_cov) for mean in means]
    student = [
        multivariate_t(mean, scale * model.scatter / df, df)
        for mean, scale in zip(means, kriging.predictive_variance[0], strict=True)
    ]
    for found, laws in (
        (plugin_probabilities(model, target, model.temporal_cov), gaussian),
        (predictive_probabilities(model, target), student),
    ):
        joint = class_prior(network, target.coordinates) * [law.pdf(target.series) for law in laws]
        assert found == pytest.approx(joint / joint.sum())


def test_a_gap_in_a_target_is_integrated_out(problem):
    network, sites, targets = problem
    model, grid = fit_known(network, sites), np.linspace(-60, 60, 4001)
    target = targets[np.zeros(len(grid), dtype=int)]
    target.series[:, 2] = grid
    forecast = Forecast.at(model, target)
    weights = np.exp(forecast.condition(target.series)[0])
    target.series[:, 2] = np.nan
    densities, filled = forecast.condition(target.series)
    assert log_softmax(densities[0]) == pytest.approx(np.log(weights.sum(axis=0) / weights.sum()))
    assert filled[0, :, 2] == pytest.approx(grid @ weights / weights.sum(axis=0))


def test_the_plugin_rule_with_a_gap_is_the_rule_of_the_other_times(problem):
    network, sites, targets = problem
    model, short = (fit_known(network, replace(sites, series=sites.series[:, :t])) for t in (5, 4))
    expected = plugin_probabilities(
        short, replace(targets, series=targets.series[:, :4]), short.temporal_cov
    )
    targets.series[:, 4] = np.nan
    assert plugin_probabilities(model, targets, model.temporal_cov) == pytest.approx(expected)


def test_the_predictive_rule_has_its_reference_error():
    """The 4 × 4 lattice with T = 10: 0.324, against the plug-in rule's 0.334."""
    rng, network, field = np.random.default_rng(2), halves(4, Matern(1.0)), separated(10, 1.0)
    places = np.tile([0.5, 1.3], (400, 1))
    kriging, prior = krige(network, places), class_prior(network, places)[0]
    labels, errors = np.arange(400) % 2, []
    model = fit_known(network, measured(rng, network, 10, 1.0))
    for _ in range(300):
        sites = measured(rng, network, 10, 1.0)
        model = replace(model, completion=Completion(sites.series))
        noise = rng.multivariate_normal(np.zeros(10), kriging.variance[0] * field.temporal_cov, 400)
        means = kriging.class_means(sites.series, field.coefficients)[np.arange(400), labels]
        targets = Sites(places, means + noise)
        rules = (
            predictive_probabilities(model, targets),
            plugin_probabilities(model, targets, model.scatter / 16),
        )
        errors.append([(2 * prior[labels] * (p.argmax(axis=1) != labels)).mean() for p in rules])
    found = np.column_stack([errors, np.diff(errors)])
    allowed = 3.5 * found.std(axis=0) / np.sqrt(len(found)) + 0.001  # The figures are rounded.
    assert (np.abs(found.mean(axis=0) - [0.324, 0.334, 0.010]) < allowed).all()
