import numpy as np
import pytest
from scipy.stats import sem

from depbayes.spatial.network import Network, krige
from depbayes.spatial.reml import Known
from depbayes.stations.error.empirical.risk import Risk
from depbayes.stations.model.blend import Blend
from depbayes.stations.model.fitting import fit_model
from tests.station_samples import FIXED, fit_known, measured, scattered


def test_a_places_risk_averages_over_the_neighbours_rescaled_residuals():
    """Each residual here comes from a refit without its station."""
    rng = np.random.default_rng(0)
    network = scattered(rng, 14)
    sites, place = measured(rng, network, 3, 1.0), measured(rng, scattered(rng, 2), 3, 1.0)[:1]

    def forecast(rows, at, label):
        part = Network(sites.coordinates[rows], network.labels[rows], network.correlation)
        kriging, series = krige(part, at), sites.series[rows]
        mean = kriging.class_means(series, part.gls.fit(series)[0])[0, label]
        return mean, np.sqrt(kriging.predictive_variance[0, label])

    drawn = place[np.zeros(14, dtype=int)]
    for station, label in enumerate(network.labels):
        mean, deviation = forecast(np.arange(14) != station, sites.coordinates[[station]], label)
        here, scale = forecast(np.arange(14), place.coordinates, label)
        drawn.series[station] = here + scale * (sites.series[station] - mean) / deviation

    blend = Blend(fit_known(network, sites))
    distances = np.linalg.norm(sites.coordinates - place.coordinates, axis=1)
    risks = 1 - blend.probabilities(drawn, np.arange(14)).max(axis=1)
    expected = np.average(risks, weights=(distances + blend.spacing.usual) ** -2)
    assert Risk(blend).given_place(place) == pytest.approx(expected)


def test_a_long_series_does_not_make_the_map_too_hopeful():
    """With as many times as stations, a fit recognises the residuals that it has seen."""
    rng, excess = np.random.default_rng(1), []
    for _ in range(8):
        network = scattered(rng, 100)
        sites = measured(rng, network, 36, 2.0)
        risk = Risk(Blend(fit_model(sites[:40], network.labels[:40], Known(**FIXED))))
        excess.append(np.mean(risk.given_place(sites[40:]) - risk.given_series(sites[40:])))
    assert np.mean(excess) > -3 * sem(excess)
