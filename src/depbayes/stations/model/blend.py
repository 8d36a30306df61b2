"""The default rule: sources of evidence, weighted by how well they predict stations left out."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr, log_softmax, softmax

from depbayes.arrays import Floats, Ints
from depbayes.spatial.priors import inverse_distance_prior
from depbayes.stations.model.fitting import FittedModel, Sites, fit_uncorrelated
from depbayes.stations.model.forecast import Forecast
from depbayes.stations.model.probit import fit_probit
from depbayes.stations.model.similarity import FeatureScaler
from depbayes.stations.model.spacing import USUAL_SHARE, Spacing

# Each source, and its weight before any evidence.
SOURCES = {"kriging": 0.25, "probit": 0.75, "neighbours": 0.1, "nearest": 0.0, "similar": 0.1}
_NEIGHBOURS, _SIMILAR = slice(2, 4), 4  # positions in SOURCES
_NEIGHBOUR_POWERS, _SIMILAR_POWER = (2, 4), 8  # of the inverse distances, in space and in series
_SMALLEST_SHARE = 0.01  # added to each class's share, so that no neighbour is ever certain
# Log odds beyond this come from the tails of a Gaussian model, and grow only logarithmically.
_BELIEVABLE_LOG_ODDS = 3.0
# The weights are learned among the stations. Far from them, this share of the log probability
# comes from two scores of the series alone, each with this weight.
_FAR_SHARE, _FAR_WEIGHT = 0.25, 0.6
# A series is novel beyond this quantile of the labelled ones' novelty, times a margin that grows
# as the stations get fewer, and with remoteness, since every class changes from place to place.
_NOVEL_QUANTILE, _NOVEL_MARGIN, _MARGIN_STATIONS = 0.98, 1.1, 30


class Blend:
    """Class probabilities proportional to ``exp(Σ weight · log evidence)``.

    The weights are learned from ``members``: single series, each scored without the station of the
    model that ``owners`` names, which is the mean of its patch. By default they are the stations.
    """

    def __init__(
        self, model: FittedModel, members: Sites | None = None, owners: Ints | None = None
    ) -> None:
        self.model, network, each = model, model.network, np.arange(model.network.size)
        series = np.where(model.missing, np.nan, model.measurements)
        stations = Sites(network.coordinates, series, network.covariates)
        self.members, self.owners = members or stations, each if owners is None else owners
        self.left_out = Forecast.left_out(model, self.owners)
        # The model's own fill of the gaps depends on the class, and would reveal it.
        _, values = self._read(Forecast.left_out(model, each), stations)
        self._scaler = FeatureScaler(network.coordinates, values)
        self._features = self._scaler(network.coordinates, values)
        self.spacing = Spacing(network.coordinates)
        kernels = self._features.kernels(self._features)
        modelled = range(1 if network.classes == 2 else network.classes)
        self._probits = [fit_probit(kernels, network.labels == label) for label in modelled]
        del kernels  # They are the largest array of a fit.
        self._uncorrelated = fit_uncorrelated(stations, network.labels, "auto", model.within_cov)
        self._weights: dict[int, Floats] = {}
        self.weights = self._weights_without(0)

    def probabilities(self, sites: Sites, drawn_from: Ints | None = None) -> Floats:
        """``(L, K)``. A site with many gaps gets the weights that suit stations with as many.

        A series that was resampled from one of the members, which ``drawn_from`` names, is scored
        without that member's series. The fit would otherwise recognise it.
        """
        forecast, without = Forecast.at(self.model, sites), None
        if drawn_from is not None:
            forecast = replace(forecast, withdrawn=self.left_out.withdrawn[drawn_from])
            without = self.owners[drawn_from]
        in_space = cdist(sites.coordinates, self.model.network.coordinates)
        evidence = self._evidence(forecast, sites, in_space, without)
        nearness = self.spacing.remoteness(sites.coordinates)[:, None] ** -2.0
        evidence[..., _NEIGHBOURS] *= nearness[..., None]
        missing = np.isnan(sites.series).mean(axis=1, keepdims=True)
        levels, index = np.unique((4 * missing[:, 0]).astype(int), return_inverse=True)
        weights = np.array([self._weights_without(level) for level in levels.tolist()])[index]
        linear = _tempered(Forecast.at(self._uncorrelated, sites).log_densities(sites.series))
        far = _FAR_WEIGHT * (linear + evidence[..., _SIMILAR])
        share = _FAR_SHARE * (1 - nearness) * (1 - missing)
        return np.asarray(softmax((1 - share) * np.matvec(evidence, weights) + share * far, axis=1))

    def novelty(self, sites: Sites) -> Floats:
        """``(L,)``: each series' distance to the most similar station's, over the usual one."""
        distances = self._series_distances(Forecast.at(self._uncorrelated, sites), sites)
        return np.asarray(
            distances.min(axis=1) / np.quantile(self._labelled_distances, USUAL_SHARE)
        )

    def novelty_limit(self, sites: Sites) -> Floats:
        """``(L,)``: the novelty above which a site's series is unlike every class."""
        usual, rare = np.quantile(self._labelled_distances, [USUAL_SHARE, _NOVEL_QUANTILE])
        margin = _NOVEL_MARGIN + _MARGIN_STATIONS / self.model.network.size
        return np.asarray(rare / usual * margin * self.spacing.remoteness(sites.coordinates) ** 0.2)

    @cached_property
    def _labelled_distances(self) -> Floats:
        """From each labelled series to the most similar one of another station or patch."""
        distances = self._series_distances(self.left_out, self.members)
        distances[np.arange(len(distances)), self.owners] = np.inf
        distances[distances < 1e-6] = np.inf  # An identical series says nothing of the spread.
        return np.asarray(distances.min(axis=1))

    def _series_distances(self, forecast: Forecast, sites: Sites) -> Floats:
        features = self._scaler(sites.coordinates, self._read(forecast, sites)[1])
        return features.series_distances(self._features)

    def _weights_without(self, quarters: int) -> Floats:
        """The weights for a site that lacks so many quarters of its series."""
        if quarters not in self._weights:
            network, owners = self.model.network, self.owners
            rows, times = np.indices(self.members.series.shape)
            rank = np.lexsort(self.members.coordinates.T).argsort()  # The rows' order is arbitrary.
            series = np.where((rank[rows] + times) % 4 < quarters, np.nan, self.members.series)
            sites = Sites(network.coordinates[owners], series, self.members.covariates)
            in_space = cdist(sites.coordinates, network.coordinates)
            in_space[np.arange(len(owners)), owners] = np.inf
            evidence = self._evidence(self.left_out, sites, in_space, owners)
            testable = self.left_out.scales.max(axis=1) < 1e8  # Its class has a mean without it.
            shares = testable / np.bincount(owners)[owners]
            self._weights[quarters] = pooling_weights(evidence, network.labels[owners], shares)
        return self._weights[quarters]

    def _read(self, forecast: Forecast, sites: Sites) -> tuple[Floats, Floats]:
        """The kriging densities, and the probit's inputs: the series, filled blind to its class."""
        densities, filled = forecast.condition(sites.series)
        class_probs = softmax(densities + np.log(np.bincount(self.model.network.labels)), axis=1)
        values = np.where(np.isnan(sites.series), np.vecmat(class_probs, filled), sites.series)
        if sites.covariates is not None:
            values = np.hstack([values, sites.covariates[:, 1:]])
        return densities, values

    def _evidence(
        self, forecast: Forecast, sites: Sites, in_space: Floats, without: Ints | None
    ) -> Floats:
        """The log scores ``(L, K, sources)``; given the distances to the stations."""
        network = self.model.network
        densities, values = self._read(forecast, sites)
        features = self._scaler(sites.coordinates, values)
        kernels, variances = features.kernels(self._features), features.variances()
        scores = [probit.scores(kernels, variances, without) for probit in self._probits]
        probit = np.column_stack(scores if network.classes > 2 else [scores[0], -scores[0]])
        in_series = features.series_distances(self._features)
        if without is not None:
            in_series[np.arange(len(without)), without] = np.inf
        pairs = [*((in_space, power) for power in _NEIGHBOUR_POWERS), (in_series, _SIMILAR_POWER)]
        shares = [
            inverse_distance_prior(distances, network.labels, network.classes, power)
            for distances, power in pairs
        ]
        sources = [_tempered(densities), log_ndtr(probit), *np.log(np.add(shares, _SMALLEST_SHARE))]
        return np.stack(sources, axis=-1)


def _tempered(log_densities: Floats) -> Floats:
    odds = (log_densities - log_densities.max(axis=1, keepdims=True)) / _BELIEVABLE_LOG_ODDS
    return np.asarray(_BELIEVABLE_LOG_ODDS * np.arcsinh(odds))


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
