"""The theorem says that (EER − Bayes) / (AER − Bayes) tends to 1. Here that limit is taken.

Lattices that fit in memory are far from it. But k independent copies of a network only divide its
geometry by k and multiply n by k, so k can be as large as we like.
"""

from dataclasses import replace

import numpy as np

from depbayes.arrays import Floats
from depbayes.spatial.error_rates import CovarianceNoise, Geometry, approximate_excess, bayes_error
from depbayes.spatial.expected_error import ErrorDraws, SobolPoints, expected_excess

STATIONS = 10**8
# A smaller excess, relative to the Bayes error, means that the prior alone decides.
_LEAST_EXCESS = 1e-11


def limiting_ratios(
    geometry: Geometry,
    n: int,
    delta: float,
    prior: Floats,
    times: int,
    sobol: SobolPoints,
    *,
    known: bool,
) -> Floats:
    """Each scramble's ratio at one location, or NaN if the excess error is negligible."""
    copies, df = STATIONS / n, STATIONS - 2
    copied = replace(
        geometry,
        centre_variance=geometry.centre_variance / copies,
        covariance=geometry.covariance / copies,
        difference_variance=geometry.difference_variance / copies,
    )
    noise = CovarianceNoise() if known else CovarianceNoise.unstructured(times, df)
    draws = ErrorDraws.at(sobol, times, None if known else df, STATIONS)
    approximate = approximate_excess(copied, delta, prior, times, noise)
    if not approximate > _LEAST_EXCESS * bayes_error(copied, delta, prior) + 1e-290:
        return np.full(len(draws.along), np.nan)
    return np.asarray(expected_excess(copied, delta, prior, draws) / approximate)
