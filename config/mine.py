"""The process and the methods that config.yaml names."""

import numpy as np


def series(rng, n, rho):
    """Return the data and the truth: y = x + error, where x and the error are AR(1) series."""
    draws = rng.standard_normal((n, 2))
    draws[0] /= np.sqrt(1 - rho**2)  # a stationary start
    for t in range(1, n):
        draws[t] += rho * draws[t - 1]
    x, error = draws.T
    return (x, x + error), 1.0


def ols(data):
    """Least squares, as if the errors were independent. `se` and `df` give the interval."""
    x, y = data
    (slope, _), covariance = np.polyfit(x, y, 1, cov=True)
    return {"estimate": slope, "se": np.sqrt(covariance[0, 0]), "df": len(x) - 2}


def gls(data):
    """Cochrane and Orcutt's method: estimate the errors' autocorrelation, and filter it out."""
    x, y = data
    residuals = y - np.polyval(np.polyfit(x, y, 1), x)
    rho = residuals[1:] @ residuals[:-1] / (residuals @ residuals)
    return ols((x[1:] - rho * x[:-1], y[1:] - rho * y[:-1]))
