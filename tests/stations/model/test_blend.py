from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import sem
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from depbayes.spatial.correlation import Matern
from depbayes.spatial.network import Network
from depbayes.spatial.reml import Known
from depbayes.stations.model.blend import SOURCES, Blend
from depbayes.stations.model.fitting import Sites, fit_model
from depbayes.stations.model.posterior import predictive_probabilities
from depbayes.stations.model.probit import fit_probit
from depbayes.stations.model.similarity import Kernels
from tests.station_samples import CORRELATION, FIXED, measured, scattered


def test_the_probit_agrees_with_importance_sampling():
    rng = np.random.default_rng(0)
    places, values = rng.random((7, 2)), rng.normal(size=(7, 2))
    kernels, variances, _ = Kernels(places, values).at(places, values)
    members = np.arange(7) % 3 == 0
    assert variances == pytest.approx(kernels.diagonal(axis1=1, axis2=2))
    probit = fit_probit(kernels[:, :6, :6], members[:6])

    cov = np.tensordot(probit.kernel_weights, kernels, 1) + 4
    chances = ndtr(rng.multivariate_normal(np.zeros(7), cov, 400_000))
    likelihoods = np.where(members, chances, 1 - chances)[:, :6]
    new = ndtr(probit.scores(kernels[:, 6:, :6], variances[:, 6:]))
    # EP is an approximation, good to about a hundredth here.
    assert new[0] == pytest.approx(
        np.average(chances[:, 6], weights=likelihoods.prod(axis=1)), abs=0.015
    )
    left_out = ndtr(probit.scores(kernels[:, :6, :6], variances[:, :6], np.arange(6)))
    for station in range(6):
        others = np.delete(likelihoods, station, axis=1).prod(axis=1)
        assert left_out[station] == pytest.approx(
            np.average(chances[:, station], weights=others), abs=0.015
        )


def blend_of(sites, labels, model=None):
    model = model or fit_model(sites, labels, Known(**FIXED), "unstructured")
    return Blend(model, sites, np.arange(len(labels)), np.ones(labels.max() + 1))


def patchy(rng, size, classes):
    places = rng.random((size, 2))
    height = np.sin(6 * places[:, 0]) * np.cos(5 * places[:, 1]) + 0.4 * rng.normal(size=size)
    labels = np.digitize(height, np.quantile(height, np.arange(1, classes) / classes))
    return Network(places, labels, CORRELATION)


@pytest.mark.parametrize(
    ("layout", "classes", "delta", "gaps"),
    [(scattered, 2, 1.0, 0), (patchy, 3, 1.0, 0), (patchy, 2, 1.5, 0.4)],
)
def test_probabilities_are_calibrated(layout, classes, delta, gaps):
    rng, excess = np.random.default_rng(1), []
    for _ in range(12):
        network = layout(rng, 240, classes)
        sites = measured(rng, network, 3, delta)
        sites.series[rng.random(sites.series.shape) < gaps] = np.nan
        probabilities = blend_of(sites[:80], network.labels[:80]).probabilities(sites[80:])
        right = probabilities.argmax(axis=1) == network.labels[80:]
        excess.append(probabilities.max(axis=1).mean() - right.mean())
    assert abs(np.mean(excess)) < 3.5 * sem(excess)


def test_with_nothing_to_learn_the_blend_is_less_sure_than_lda():
    """Neither is calibrated here, since a finite sample always seems to show something."""
    rng, margins = np.random.default_rng(4), []
    for _ in range(12):
        network = scattered(rng, 120)
        sites, labels = measured(rng, network, 8, 0.0), network.labels[:60]
        rival = LinearDiscriminantAnalysis().fit(sites.series[:60], labels)
        ours = blend_of(sites[:60], labels).probabilities(sites[60:])
        margins.append(np.mean(rival.predict_proba(sites.series[60:]).max(1) - ours.max(1)))
    assert np.mean(margins) > 3 * sem(margins)


def test_far_from_the_network_its_nearest_class_does_not_decide():
    """The west is one class and the east the other, but a series can tell them apart too."""
    rng = np.random.default_rng(5)
    places = rng.random((60, 2))
    network = Network(places, (places[:, 0] > 0.5).astype(int), CORRELATION)
    sites = measured(rng, network, 3, 4.0)
    far_east = Sites(np.add(sites.coordinates, [30, 0]), sites.series)
    probabilities = blend_of(sites, network.labels).probabilities(far_east)
    assert np.mean(probabilities.argmax(axis=1) == network.labels) > 0.9
    assert np.mean(1 - probabilities.max(axis=1)) < 0.15


def test_kriging_is_trusted_where_the_model_holds_and_not_where_classes_cut_a_gradient():
    rng = np.random.default_rng(2)
    network = scattered(rng, 150, correlation=Matern(0.5, 1.5, 0.01))
    sites = measured(rng, network, 4, 0.25)
    holds = blend_of(sites, network.labels, fit_model(sites, network.labels)).weights

    sites = measured(rng, network, 4, 0.0)
    labels = (sites.series[:, 0] > np.median(sites.series[:, 0])).astype(int)
    cuts = blend_of(sites, labels, fit_model(sites, labels)).weights
    kriging, probit = (list(SOURCES).index(name) for name in ("kriging", "probit"))
    assert holds[kriging] > holds[probit]
    assert cuts[kriging] < cuts[probit]


def test_the_blend_beats_the_predictive_rule_off_the_model():
    rng, gains = np.random.default_rng(3), []
    for _ in range(8):
        network = replace(patchy(rng, 200, 2), correlation=Matern(0.5, 1.5, 0.02))
        sites = measured(rng, network, 4, 0.0)
        labels = (sites.series[:, 0] > np.median(sites.series[:, 0])).astype(int)
        model = fit_model(sites[:80], labels[:80])
        blend = blend_of(sites[:80], labels[:80], model)
        both = predictive_probabilities(model, sites[80:]), blend.probabilities(sites[80:])
        gains.append(np.subtract(*(np.mean((p[:, 1] - labels[80:]) ** 2) for p in both)))
    assert np.mean(gains) > 3 * sem(gains)
