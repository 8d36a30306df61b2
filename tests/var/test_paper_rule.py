import numpy as np
import pytest
from statsmodels.tsa.vector_ar.var_model import VAR
from statsmodels.tsa.vector_ar.var_model import VARProcess as StatsmodelsProcess

from depbayes import InputError
from depbayes.var.posterior import GaussianPrior, posterior
from depbayes.var.process import CrossProducts, VARProcess
from depbayes.var.rules import (
    Density,
    LinearRule,
    effective_density,
    least_squares,
    optimal_bayesian_regression,
)
from tests.reference import var_paper
from tests.reference.draws import assert_mean_is, random_covariance

SHAPES = [(2, 0), (2, 1), (3, 1), (3, 2), (4, 3), (5, 1)]


def random_process(rng, q, p, **options):
    coefficients = np.column_stack([rng.normal(size=q), rng.normal(0, 0.3 / q, (q, p * q))])
    return VARProcess(coefficients, random_covariance(rng, q), **options)


@pytest.mark.parametrize(("q", "p"), SHAPES)
@pytest.mark.parametrize("one_truth", [True, False])
def test_simulation_is_the_recursion(q, p, one_truth):
    process = random_process(np.random.default_rng(1), q, p)
    truths = process.coefficients * (1 if one_truth else np.arange(1, 4)[:, None, None] / 3)
    paths = VARProcess(truths, process.noise_cov).simulate(np.random.default_rng(2), 9, 3)
    noise = process.draw_noise(np.random.default_rng(2), (9, 3))
    for index, truth in enumerate(np.broadcast_to(truths, (3, q, 1 + p * q))):
        np.testing.assert_allclose(paths[index].T, var_paper.recursion(truth, noise[:, index].T, p))


@pytest.mark.parametrize("tail_freedom", [None, 9])
def test_noise_has_its_covariance_and_a_longer_path_starts_alike(tail_freedom):
    process = random_process(np.random.default_rng(3), 3, 2, tail_freedom=tail_freedom)
    noise = process.draw_noise(np.random.default_rng(4), (50_000,))
    assert_mean_is(noise[:, :, None] * noise[:, None, :], process.noise_cov)
    short, long = (process.simulate(np.random.default_rng(5), n, 4) for n in (10, 25))
    np.testing.assert_array_equal(short, long[:, :10])


def test_stationary_moments_match_statsmodels():
    process = random_process(np.random.default_rng(6), 3, 2)
    lags = np.stack(np.split(process.coefficients[:, 1:], 2, axis=1))
    peer = StatsmodelsProcess(lags, process.coefficients[:, 0], process.noise_cov)
    mean, cov = process.stationary_moments()
    np.testing.assert_allclose(mean, peer.mean())
    np.testing.assert_allclose(cov, peer.acf()[0])


@pytest.mark.parametrize(("q", "p"), SHAPES)
@pytest.mark.parametrize("form", ["diagonal", "kronecker", "full"])
@pytest.mark.parametrize("replicates", [None, 3, 40])
def test_rule_is_the_literal_equations(q, p, form, replicates):
    rng = np.random.default_rng([q, p])
    k, sizes = 1 + p * q, [25, 31]
    paths = random_process(rng, q, p).simulate(rng, 31, replicates or 1)
    cov = np.diag(rng.uniform(0.1, 2, k))
    if form != "diagonal":
        cov = random_covariance(rng, k * q if form == "full" else k)
    prior, z, x = (
        GaussianPrior(rng.normal(size=(q, k)), cov),
        rng.normal(size=k),
        rng.normal(size=q - 1),
    )

    data = CrossProducts.of(paths, p, sizes) if replicates else CrossProducts.of(paths[0, :25], p)
    noise_cov = least_squares(data)[1]
    belief = posterior(data, prior, noise_cov)
    predicted = effective_density(belief, noise_cov, z).regression().predict(x[None])

    at, v = ((-1, 0), paths[-1, :25].T) if replicates else ((), paths[0, :25].T)
    sigma = var_paper.sigma_hat(v, p)
    precision = np.linalg.inv(cov if form == "full" else np.kron(cov, np.eye(q)))
    m_bar, precision_bar = var_paper.posterior(v, p, prior.mean.flatten("F"), precision, sigma)
    density = var_paper.effective_density(m_bar, precision_bar, sigma, z)
    np.testing.assert_allclose(noise_cov[at], sigma, rtol=1e-8)
    np.testing.assert_allclose(belief.mean[at].flatten("F"), m_bar, atol=1e-8)
    np.testing.assert_allclose(predicted[at], var_paper.conditional_mean(*density, x), rtol=1e-7)


def test_least_squares_matches_statsmodels():
    rng = np.random.default_rng(7)
    series = random_process(rng, 4, 2).simulate(rng, 60, 1)[0]
    peer = VAR(np.vstack([np.zeros((2, 4)), series])).fit(2)
    coefficients, noise_cov = least_squares(CrossProducts.of(series, 2))
    np.testing.assert_allclose(coefficients.T, peer.params)
    np.testing.assert_allclose(noise_cov, peer.sigma_u)


def test_one_row_is_enough_with_a_known_covariance():
    # With no past, the row informs the intercept alone: 0.1 / (0.1 + 0.2) of the way.
    prior = GaussianPrior(np.zeros((2, 3)), 0.1 * np.eye(3))
    rule = optimal_bayesian_regression([[0.3, 0.9]], prior, 0.2 * np.eye(2))
    assert rule.intercept == pytest.approx(0.3)
    with pytest.raises(InputError, match="at least 5 rows"):
        optimal_bayesian_regression([[0.3, 0.9]], prior)


def test_risk_is_the_mean_squared_error():
    rng = np.random.default_rng(8)
    points, rule = rng.normal(2, 1, (50, 4)), LinearRule(np.array(0.4), rng.normal(size=3))
    squared = (rule.predict(points[:, :-1]) - points[:, -1]) ** 2
    assert rule.risk(Density.of_sample(points)) == pytest.approx(squared.mean())


def test_prior_draws_have_the_prior_covariance():
    rng = np.random.default_rng(9)
    prior = GaussianPrior(rng.normal(size=(2, 3)), random_covariance(rng, 3))
    stacked = (prior.draw(rng, 20_000) - prior.mean).reshape(-1, 6, order="F")
    assert_mean_is(stacked[:, :, None] * stacked[:, None, :], np.kron(prior.cov, np.eye(2)))
