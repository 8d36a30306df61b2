"""The code of the study that `estimation.py` times, written as a researcher would."""

from math import isqrt

import numpy as np
from statsmodels.regression.linear_model import OLS

SIZES = [50, 250]


def walks(rng, n):
    x, y = rng.standard_normal((2, n)).cumsum(axis=1)
    return (x, y), 0.0


def ols_statsmodels(data, **covariance):
    x, y = data
    fit = OLS(y, np.column_stack([np.ones(len(x)), x])).fit(**covariance)
    return {"estimate": fit.params[1], "se": fit.bse[1], "df": fit.df_resid}


def hac_statsmodels(data):
    return ols_statsmodels(data, cov_type="HAC", cov_kwds={"maxlags": isqrt(len(data[0]))})


def ols_numpy(data):
    x, slope, residuals = _fitted(*data)
    df = len(x) - 2
    return {"estimate": slope, "se": np.sqrt(residuals @ residuals / df / (x @ x)), "df": df}


def hac_numpy(data):
    x, slope, residuals = _fitted(*data)
    scores, lags = x * residuals, isqrt(len(x))
    total = scores @ scores
    for lag in range(1, lags + 1):
        total += 2 * (1 - lag / (lags + 1)) * (scores[lag:] @ scores[:-lag])
    return {"estimate": slope, "se": np.sqrt(total) / (x @ x)}


def _fitted(x, y):
    x = x - x.mean()
    slope = x @ y / (x @ x)
    return x, slope, y - y.mean() - slope * x


def loop(library, replicates):
    rng, methods = np.random.default_rng(1), [globals()[f"{m}_{library}"] for m in ("ols", "hac")]
    found = []
    for n in SIZES:
        for _ in range(replicates):
            data, truth = walks(rng, n)
            for method in methods:
                result = method(data)
                found.append((result["estimate"] - truth, result["se"]))
    return found
