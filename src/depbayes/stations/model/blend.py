"""The default rule: sources of evidence, weighted by how well they predict stations left out."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr, log_softmax, softmax

from depbayes.arrays import Floats, Ints
from depbayes.spatial.priors import inverse_distance_prior
from depbayes.stations.model.fitting import FittedModel, Sites
from depbayes.stations.model.forecast import Forecast
from depbayes.stations.model.probit import fit_probit
from depbayes.stations.model.similarity import Kernels

# Each source, and its weight before any evidence.
SOURCES = {"kriging": 0.25, "probit": 0.75, "neighbours": 0.0, "similar": 0.0}
_NEIGHBOUR_POWER, _SIMILAR_POWER = 2, 8  # of the inverse distances, in space and in series
_SMALLEST_SHARE = 0.01  # added to each class's share, so that no neighbour is ever certain
# Log odds beyond this come from the tails of a Gaussian model, and grow only logarithmically.
_BELIEVABLE_LOG_ODDS = 3.0


class Blend:
    """Class probabilities proportional to ``odds · exp(Σ weight · log evidence)``.

    The weights are learned from ``members``: single series, each scored without the station of the
    model that ``owners`` names, which is the mean of its patch. The ``odds`` ``(K,)`` turn the
    classes' shares of the patches into those that are to be assumed.
    """

    def __init__(self, model: FittedModel, members: Sites, owners: Ints, odds: Floats) -> None:
        self.model, self._members, self._owners, self._odds = model, members, owners, odds
        network = model.network
        # The model's own fill of the gaps depends on the class, and would reveal it.
        series = np.where(model.missing, np.nan, model.measurements)
        stations = Sites(network.coordinates, series, network.covariates)
        _, values = self._read(Forecast.left_out(model, np.arange(network.size)), stations)
        self._kernels = Kernels(network.coordinates, values)
        kernels = self._kernels.at(network.coordinates, values)[0]
        modelled = range(1 if network.classes == 2 else network.classes)
        self._probits = [fit_probit(kernels, network.labels == label) for label in modelled]
        del kernels  # They are the largest array of a fit.
        self._weights: dict[int, Floats] = {}
        self.weights = self._weights_without(0)

    def probabilities(self, sites: Sites) -> Floats:
        """``(L, K)``. A site with many gaps gets the weights that suit stations with as many."""
        evidence = self._evidence(Forecast.at(self.model, sites), sites)
        quarters = (4 * np.isnan(sites.series).mean(axis=1)).astype(int)
        weights = np.array(list(map(self._weights_without, quarters)))
        return np.asarray(softmax(np.matvec(evidence, weights) + np.log(self._odds), axis=1))

    def _weights_without(self, quarters: int) -> Floats:
        """The weights for a site that lacks so many quarters of its series."""
        if quarters not in self._weights:
            network, members, owners = self.model.network, self._members, self._owners
            rows, times = np.indices(members.series.shape)
            rank = np.lexsort(members.coordinates.T).argsort()  # The rows' order is arbitrary.
            series = np.where((rank[rows] + times) % 4 < quarters, np.nan, members.series)
            sites = Sites(network.coordinates[owners], series, members.covariates)
            forecast = Forecast.left_out(self.model, owners)
            evidence = self._evidence(forecast, sites, owners)
            testable = forecast.scales.max(axis=1) < 1e8  # Its class has a mean without it.
            shares = testable / np.bincount(owners)[owners]
            self._weights[quarters] = pooling_weights(evidence, network.labels[owners], shares)
        return self._weights[quarters]

    def _read(self, forecast: Forecast, sites: Sites) -> tuple[Floats, Floats]:
        """The kriging densities, and the probit's inputs: the series, filled blind to its class."""
        densities, filled = forecast.condition(sites.series)
        class_probs = softmax(densities + np.log(np.bincount(self.model.network.labels)), axis=1)
        values = np.vecmat(class_probs, filled)
        if sites.covariates is not None:
            values = np.hstack([values, sites.covariates[:, 1:]])
        return densities, values

    def _evidence(self, forecast: Forecast, sites: Sites, without: Ints | None = None) -> Floats:
        """The log scores ``(L, K, sources)``, ``without`` one station for each site."""
        network = self.model.network
        densities, values = self._read(forecast, sites)
        kernels, variances, in_series = self._kernels.at(sites.coordinates, values)
        scores = [probit.scores(kernels, variances, without) for probit in self._probits]
        probit = np.column_stack(scores if network.classes > 2 else [scores[0], -scores[0]])
        odds = (densities - densities.max(axis=1, keepdims=True)) / _BELIEVABLE_LOG_ODDS
        sources = [_BELIEVABLE_LOG_ODDS * np.arcsinh(odds), log_ndtr(probit)]
        in_space = cdist(sites.coordinates, network.coordinates)
        for distances, power in ((in_space, _NEIGHBOUR_POWER), (in_series, _SIMILAR_POWER)):
            if without is not None:
                distances[np.arange(len(without)), without] = np.inf
            shares = inverse_distance_prior(distances, network.labels, network.classes, power)
            sources.append(np.log(shares + _SMALLEST_SHARE))
        return np.stack(sources, axis=-1)


def pooling_weights(evidence: Floats, labels: Ints, shares: Floats) -> Floats:
    """The most probable non-negative weights, under a unit normal prior about `SOURCES`.

    Each row of ``evidence`` counts as its share of one station.
    """
    centre, stations, classes = np.array(list(SOURCES.values())), shares.sum(), evidence.shape[1]
    # Label smoothing with a pseudo-count of ½, as in Platt scaling: a few stations that are all
    # classified correctly are no ground for certainty.
    truth = (stations * np.eye(classes)[labels] + 0.5) / (stations + classes / 2)
    truth *= shares[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_probabilities, away = log_softmax(evidence @ weights, axis=1), weights - centre
        slope = np.tensordot(shares[:, None] * np.exp(log_probabilities) - truth, evidence)
        return float(away @ away / 2 - np.vdot(truth, log_probabilities)), slope + away

    return np.asarray(minimize(loss, centre, jac=True, bounds=[(0, None)] * len(centre)).x)
