"""Δ as the data support it. The fitted Δ̂ is far too large, since noise also separates the means."""

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import fdtri, ncfdtr

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.spatial.field import Field
from depbayes.spatial.network import Kriging
from depbayes.stations.model.fitting import FittedModel
from depbayes.stations.model.intervals import TAILS
from depbayes.stations.model.shrinkage import is_invertible

_NEARLY_CERTAIN = 1e6  # a noncentrality past which the numerator's own noise is negligible


def estimate_separation(model: FittedModel, kriging: Kriging) -> Floats:
    """Δ at each location, and the two ends of its 90% interval: ``(3, L)``.

    The estimate of Δ² is unbiased but for its floor at 0, and the interval is from Hotelling's T².
    Both are exact for complete series and a known correlation.
    """
    df, times = separation_df(model), model.measurements.shape[1]
    fitted = Field(model.coefficients, model.scatter / model.network.freedom).separation(kriging)
    difference = kriging.difference
    noise = np.vecdot(difference @ model.network.coefficient_cov, difference)  # gᵀR_B g
    noise *= model.network.freedom / df
    squared = np.maximum((df - times - 1) / df * fitted**2 - times * noise, 0)

    df2 = df - times + 1
    ratio = df2 * fitted**2 / (df * times * noise)  # F(T, ν − T + 1; Δ²/gᵀR_B g)
    lower = _noncentrality(times, df2, ratio, TAILS[1])
    # A ratio below its median under Δ = 0 would shrink the interval to a point, on no evidence.
    upper = _noncentrality(times, df2, np.maximum(ratio, fdtri(times, df2, 0.5)), TAILS[0])
    return np.sqrt([squared, lower * noise, upper * noise])


def separation_df(model: FittedModel) -> int:
    """ν, less the gaps at the time that has most; refuses too few for the plug-in rule's error."""
    network, times = model.network, model.measurements.shape[1]
    gaps = int(model.missing.sum(axis=0).max())
    lacking = times + 2 - (network.freedom - gaps)
    if lacking > 0:
        raise InputError(
            f"Too few stations for the paper's plug-in rule. It estimates every covariance among"
            f" the {times} times, so its error rate needs {network.size - gaps + lacking} stations"
            f" observed at each time, and there are {network.size - gaps}. Use fewer times, or"
            " take the cross-validated error of the default rule, which has no such limit."
        )
    if not is_invertible(model.scatter, network.freedom):
        raise InputError(
            "The paper's plug-in rule cannot be fitted: one time is a combination of the others,"
            " such as their total. Leave it out."
        )
    return network.freedom - gaps


def _noncentrality(times: int, df2: int, ratio: Floats, probability: float) -> Floats:
    """The one at which F's distribution function at ``ratio`` falls to ``probability``, or 0."""
    ratios, index = np.unique(ratio, return_inverse=True)
    limit = times * ratios / fdtri(1e9, df2, probability)
    found = find_root(
        lambda noncentrality, ratio: ncfdtr(times, df2, noncentrality, ratio) - probability,
        (0.0, np.minimum(4 * limit + 100, 4 * _NEARLY_CERTAIN)),
        args=(ratios,),
        tolerances={"xrtol": 1e-9},
    )
    root = np.where(ncfdtr(times, df2, 0, ratios) > probability, found.x, 0)
    return np.where(limit > _NEARLY_CERTAIN, limit, root)[index]
