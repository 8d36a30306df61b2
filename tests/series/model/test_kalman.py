"""The smoother against conditioning one large normal distribution."""

import numpy as np
import pytest

from depbayes.series.model.kalman import VARParameters, smooth_cells, smooth_target


def conditioned(intercepts, lags, noise_cov, path, order, first_time, factors):
    q, length = path.shape[1], len(path) - order
    means, loadings = list(path[:order]), [np.zeros((q, length * q))] * order
    for t in range(length):
        means.append(intercepts[:, (first_time + order + t) % intercepts.shape[1]].copy())
        loadings.append(np.eye(q, length * q, t * q))
        for back in range(1, order + 1):
            matrix = lags[:, (back - 1) * q : back * q]
            means[-1] += matrix @ means[-1 - back]
            loadings[-1] += matrix @ loadings[-1 - back]
    mean, loading = np.concatenate(means[order:]), np.vstack(loadings[order:])
    cov, values = loading @ np.kron(np.diag(factors), noise_cov) @ loading.T, path[order:].ravel()
    seen = ~np.isnan(values)
    gain = cov[:, seen] @ np.linalg.inv(cov[np.ix_(seen, seen)])
    mean, cov = mean + gain @ (values - mean)[seen], cov - gain @ cov[seen]
    return mean, cov


@pytest.mark.parametrize("order", [0, 1, 2, 3])
@pytest.mark.parametrize("dimension", [1, 2, 4])
@pytest.mark.parametrize("share_missing", [0.2, 0.6, 1.0])
def test_any_pattern_of_gaps(order, dimension, share_missing):
    rng = np.random.default_rng([order, dimension, int(10 * share_missing)])
    roots = rng.normal(size=(3, dimension, dimension + 2))
    lags = rng.normal(0, 0.3, (3, dimension, order * dimension))
    parameters = VARParameters(rng.normal(size=(3, dimension, 4)), lags, roots @ roots.mT)
    path = rng.normal(size=(order + 7, dimension))
    path[order:][rng.random((7, dimension)) < share_missing] = np.nan
    path[-2:], factors = np.nan, rng.uniform(0.5, 2, 7)
    means, variances = smooth_target(parameters, path[None], 5, factors)
    for draw, drawn in enumerate(zip(*vars(parameters).values(), strict=True)):
        mean, cov = conditioned(*drawn, path, order, 5, factors)
        expected = np.array([mean, np.diag(cov)])[:, dimension - 1 :: dimension]
        np.testing.assert_allclose([means[draw], variances[draw]], expected, atol=1e-8)

    # Unit vectors in place of normal draws give a root of the cells' joint covariance.
    missing = np.isnan(path[order:]).ravel()
    cells = smooth_cells(
        parameters, path[None], 5, factors, np.eye(missing.sum(), missing.sum() + 1)
    )[0][-1]
    root = cells[:, :-1] - cells[:, -1:]
    np.testing.assert_allclose(cells[:, -1], mean[missing], atol=1e-8)
    np.testing.assert_allclose(root @ root.T, cov[np.ix_(missing, missing)], atol=1e-8)
