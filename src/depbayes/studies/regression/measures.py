"""The built-in measures of the regression study: one function and one line in `MEASURES` each.

Arrays are ``(replicates, m)``. A prediction with an ``sd`` is scored as a normal distribution.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo import delta
from depbayes.montecarlo.contracts import RELATIVE_MSE, SAMPLED, SECONDS, Derived, Measure
from depbayes.montecarlo.statements import Pair

LEVEL = 0.9
Z = NormalDist().inv_cdf((1 + LEVEL) / 2)


def bias(y: Floats, predicted: Floats) -> Floats:
    return np.asarray((predicted - y).mean(axis=-1))


def coverage(y: Floats, predicted: Floats, sd: Floats) -> Floats:
    inside = np.where(np.isfinite(sd), np.abs(y - predicted) <= Z * sd, np.nan)
    return np.asarray(inside.mean(axis=-1))


def width(y: Floats, predicted: Floats, sd: Floats) -> Floats:
    return np.asarray(2 * Z * sd.mean(axis=-1))


def crps(y: Floats, predicted: Floats, sd: Floats) -> Floats:
    """As in Gneiting and Raftery, "Strictly Proper Scoring Rules, Prediction, and Estimation"."""
    from scipy.special import erf

    z = (y - predicted) / sd
    scores = z * erf(z / np.sqrt(2)) + np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) - 1 / np.sqrt(np.pi)
    return np.asarray((sd * scores).mean(axis=-1))


def log_score(y: Floats, predicted: Floats, sd: Floats) -> Floats:
    """Minus the log density, so that smaller is better."""
    scores = np.log(sd * np.sqrt(2 * np.pi)) + ((y - predicted) / sd) ** 2 / 2
    return np.asarray(scores.mean(axis=-1))


def relative_mse(results: Any, pair: Pair, others: Any) -> Floats:
    first = results.run.methods_in(pair[1])[0], pair[1]
    losses = (results.whole(each, SAMPLED, others) for each in (pair, first))
    return delta.at_each_point(delta.ratio, *losses)


MEASURES = {
    "bias": Measure(bias, "Bias", ideal=0),
    "coverage": Measure(coverage, "Coverage of the 90% interval", ideal=LEVEL, margin=0.02),
    "width": Measure(width, "Width of the 90% interval"),
    "crps": Measure(crps, "CRPS"),
    "log_score": Measure(log_score, "Log score"),
    RELATIVE_MSE: Measure(
        Derived(relative_mse, of_first=(SAMPLED,)),
        "MSE relative to the first method",
        on_request=True,
    ),
    "seconds": SECONDS,
}
