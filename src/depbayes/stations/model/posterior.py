"""Class probabilities under the model's own two rules, for any number of classes and any gaps."""

import numpy as np
from scipy.special import softmax

from depbayes.arrays import Floats
from depbayes.spatial.network import Network, krige
from depbayes.spatial.priors import class_prior
from depbayes.stations.model.fitting import FittedModel, Sites
from depbayes.stations.model.forecast import Forecast
from depbayes.stations.model.gaps import Gaps


def plugin_probabilities(model: FittedModel, sites: Sites, temporal_cov: Floats) -> Floats:
    """``(L, K)`` with B̂ and ``temporal_cov`` taken as true. Two classes' log odds are (5)."""
    kriging = krige(model.network, sites.coordinates, sites.covariates)
    means = kriging.class_means(model.measurements, model.coefficients)
    gaps = Gaps(np.isnan(sites.series), temporal_cov)
    residuals = gaps.fill(sites.series[:, None] - means)
    squares = np.vecdot(residuals, residuals @ gaps.precision)
    variance = kriging.variance[:, None] + model.within_scale
    return _with_prior(model.network, sites, -squares / (2 * variance))


def predictive_probabilities(model: FittedModel, sites: Sites) -> Floats:
    """``(L, K)`` with B and Σ integrated out."""
    return _with_prior(model.network, sites, Forecast.at(model, sites).condition(sites.series)[0])


def _with_prior(network: Network, sites: Sites, log_densities: Floats) -> Floats:
    with np.errstate(divide="ignore"):  # On a station the other classes have probability 0.
        log_prior = np.log(class_prior(network, sites.coordinates))
    return np.asarray(softmax(log_densities + log_prior, axis=1))
