"""Prior class probabilities from the neighbours' classes."""

import numpy as np
from scipy.spatial.distance import cdist

from depbayes.arrays import Floats, Ints
from depbayes.spatial.network import Network


def inverse_distance_prior(
    distances: Floats, labels: Ints, classes: int = 2, power: float = 1.0
) -> Floats:
    """π, ``(L, K)``: each class's share of the inverse ``distances`` ``(L, n)`` to the stations.

    On a station the prior is certain of that station's class. An infinite distance leaves a
    station out.
    """
    nearest = distances.min(axis=1, keepdims=True)
    weights = np.divide(nearest, distances, out=np.ones(distances.shape), where=distances > 0)
    shares = weights**power @ np.eye(classes)[labels]
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def class_prior(network: Network, locations: Floats) -> Floats:
    """The paper's inverse-distance prior, ``(L, K)``."""
    distances = cdist(locations, network.coordinates)
    return inverse_distance_prior(distances, network.labels, network.classes)


def prior_log_odds(prior: Floats) -> Floats:
    """γ = ln(π₁/π₂) from ``(..., 2)``; infinite where the prior is certain."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(prior[..., 0]) - np.log(prior[..., 1]))
