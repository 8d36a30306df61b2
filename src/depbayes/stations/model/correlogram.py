"""The spatial correlation that the residuals show, to set beside the fitted one."""

import numpy as np
from scipy.spatial.distance import pdist

from depbayes.arrays import Floats, cholesky, solve_lower
from depbayes.stations.model.fitting import FittedModel


def correlogram(model: FittedModel, bands: int = 14) -> dict[str, Floats]:
    """One minus the semivariance of the residuals, whitened in time, to half the network's width.

    Products of residuals would be biased low, because the fitted means absorb what is shared.
    """
    network = model.network
    residuals = model.measurements - network.design @ model.coefficients
    whitened = solve_lower(cholesky(model.temporal_cov), residuals.T).T
    # A filled gap is smoother than a measurement, so complete stations are used where they suffice.
    complete = ~model.missing.any(axis=1)
    used = complete | (complete.mean() <= 0.5)
    distances = pdist(network.coordinates[used])
    semivariances = pdist(whitened[used], "sqeuclidean") / (2 * whitened.shape[1])
    # Narrow bands first: short distances decide the kriging.
    edges = max(distances.max() / 2, np.median(distances)) * np.linspace(0, 1, bands + 1) ** 1.5
    pairs = np.histogram(distances, edges)[0]
    distance, semivariance = (
        np.histogram(distances, edges, weights=values)[0][pairs > 0] / pairs[pairs > 0]
        for values in (distances, semivariances)
    )
    return {"distance": distance, "pairs": pairs[pairs > 0], "empirical": 1 - semivariance}
