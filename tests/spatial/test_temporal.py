import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.optimize import minimize
from statsmodels.tsa.arima_process import arma_acovf

from depbayes import InputError
from depbayes.spatial.error_rates import CovarianceNoise, Geometry, approximate_error
from depbayes.spatial.temporal import Autoregression, fit_autoregression
from tests.reference.draws import random_covariance
from tests.spatial.test_error_rates import halves

COEFFICIENTS = [[], [0.6], [0.5, -0.3], [0.9, -0.5, 0.3]]


def peer_covariance(theta, times):
    """From the log innovation variance and the coefficients."""
    return toeplitz(arma_acovf(np.r_[1, -theta[1:]], [1], times, np.exp(theta[0])))


@pytest.mark.parametrize("phi", COEFFICIENTS)
def test_covariance_and_tangents_match_statsmodels(phi):
    theta = np.array([0.3, *phi])
    expected = peer_covariance(theta, 7)
    model = Autoregression.from_coefficients(np.array(phi), expected[0, 0])
    slopes = [
        (peer_covariance(theta + step, 7) - peer_covariance(theta - step, 7)) / 2e-6
        for step in 1e-6 * np.eye(len(theta))
    ]
    np.testing.assert_allclose(model.coefficients, phi)
    np.testing.assert_allclose(model.covariance(7), expected, atol=1e-12)
    np.testing.assert_allclose(model.covariance(2), expected[:2, :2], atol=1e-12)
    np.testing.assert_allclose(model.covariance_tangents(7), slopes, atol=1e-6)


@pytest.mark.parametrize("phi", COEFFICIENTS)
def test_fit_maximises_the_likelihood(phi):
    start = np.array([0.0, *phi])
    series = np.random.default_rng(1).multivariate_normal(
        np.zeros(6), peer_covariance(start, 6), 40
    )
    sample = series.T @ series / 40

    def deviance(theta):
        cov = peer_covariance(theta, 6)
        return np.linalg.slogdet(cov)[1] + np.trace(np.linalg.solve(cov, sample))

    best = minimize(deviance, start, method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-13})
    fitted = fit_autoregression(np.stack([np.eye(6), sample]), len(phi)).covariance(6)
    np.testing.assert_allclose(fitted, [np.eye(6), peer_covariance(best.x, 6)], atol=1e-5)


@pytest.mark.parametrize("phi", [[1.0], [0.5, 0.6], [-1.2]])
def test_unstable_coefficients_are_refused(phi):
    with pytest.raises(InputError, match="not stationary"):
        Autoregression.from_coefficients(np.array(phi))


def test_ar_approximation_reference_value():
    kriging, prior = halves(10, 0.5, (2.5, 4.5))
    model = Autoregression.from_coefficients(np.array([0.5]))
    noise = CovarianceNoise.parametric(
        model.covariance(8), model.covariance_tangents(8), np.ones(8), 98
    )
    assert approximate_error(Geometry.of(kriging), 2, prior, 8, noise) == pytest.approx(
        0.1334, abs=5e-5
    )


def test_with_every_entry_free_the_parametric_term_is_the_papers():
    rng, eye = np.random.default_rng(2), np.eye(4)
    tangents = [
        np.outer(eye[i], eye[j]) + np.outer(eye[j], eye[i]) for i in range(4) for j in range(i + 1)
    ]
    found = CovarianceNoise.parametric(
        random_covariance(rng, 4), np.array(tangents), rng.normal(size=4), 30
    )
    assert (found.along, found.across) == pytest.approx((2 / 30, 3 / 30))
