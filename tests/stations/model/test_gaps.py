from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from depbayes.spatial.correlation import Matern
from depbayes.spatial.reml import Known
from depbayes.stations.model import gaps
from depbayes.stations.model.fitting import fit_model
from tests.station_samples import ar1, measured, scattered


@pytest.fixture
def gappy():
    rng = np.random.default_rng(0)
    network = scattered(rng, 24)
    sites = measured(rng, network, 3, 1.0)
    missing = rng.random(sites.series.shape) < 0.2
    return network, replace(sites, series=np.where(missing, np.nan, sites.series)), missing


def completed(network, sites, missing):
    precision, cells = network.gls.precision, gaps.Gaps(missing, ar1(3))
    completion = gaps.Completion(np.nan_to_num(sites.series))
    for _ in range(6):
        completion = gaps.complete(completion.values, cells, precision)
    return completion, precision


def test_the_fills_are_the_means_of_the_dense_normal(gappy):
    network, sites, missing = gappy
    # A huge variance for B stands in for its flat prior.
    cov = np.kron(
        network.factor @ network.factor.T + 1e7 * network.design @ network.design.T, ar1(3)
    )
    seen, values = ~missing.ravel(), sites.series.ravel()
    mean = cov[:, seen] @ np.linalg.solve(cov[seen][:, seen], values[seen])
    assert completed(*gappy)[0].values.ravel() == pytest.approx(mean, abs=1e-5)


def test_each_series_is_conditioned_as_the_textbook_says(gappy):
    _, sites, missing = gappy
    missing[0], cov, total = True, ar1(3), np.zeros((3, 3))
    cells = gaps.Gaps(missing, cov)
    filled = cells.fill(sites.series[:, None])[:, 0]
    for series, seen, found in zip(sites.series, ~missing, filled, strict=True):
        gain = cov[:, seen] @ np.linalg.inv(cov[seen][:, seen])
        assert found == pytest.approx(gain @ series[seen])
        total += cov - gain @ cov[seen]
    assert cells.total_cov == pytest.approx(total)


def test_em_nearly_maximises_the_likelihood_of_what_was_observed(gappy):
    network, sites, missing = gappy
    seen, lower = ~missing.ravel(), np.tril_indices(3)
    basis = null_space(np.kron(network.design, np.eye(3))[seen].T)

    def deviance(point):
        root = np.zeros((3, 3))
        root[lower] = point[1:]
        factor = replace(network, correlation=Matern(np.exp(point[0]), 0.5, 0.1)).factor
        cov = basis.T @ np.kron(factor @ factor.T, root @ root.T)[seen][:, seen] @ basis
        return -2 * multivariate_normal(cov=cov).logpdf(basis.T @ sites.series.ravel()[seen])

    model = fit_model(sites, network.labels, Known(None, 0.5, 0.1), "unstructured")
    found = [
        np.log(model.network.correlation.range),
        *np.linalg.cholesky(model.temporal_cov)[lower],
    ]
    assert deviance(found) < minimize(deviance, found).fun + 0.05
