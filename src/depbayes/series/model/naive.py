"""The random walk without drift, over one period or over a seasonal cycle."""

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.series.model.mixture import Mixture
from depbayes.series.model.prediction import Prediction


def naive_predictions(
    values: Floats, origins: Ints, steps: Ints, period: int, window: int | None
) -> Prediction:
    """Row ``origin + step`` as its season's last value before the origin, or NaN if there is none.

    The variance is the mean squared change over a cycle so far, for each cycle that has passed.
    """
    changes = np.pad(values[period:] - values[:-period], (period + 1, 0), constant_values=np.nan)
    sums = np.nancumsum([changes**2, ~np.isnan(changes)], axis=1)
    start = np.maximum(origins - (window or len(values)), 0)
    total, count = sums[:, origins] - sums[:, np.minimum(start + period, origins)]

    latest = np.where(np.isnan(values), -1, np.arange(len(values)))
    for season in range(period):
        latest[season::period] = np.maximum.accumulate(latest[season::period])
    last = latest[np.maximum(origins - period + steps % period, 0)]

    count[(total <= 0) | (last < start)] = np.nan
    noise = (origins + steps - last) / period * total / count
    return Prediction(values[last], noise, Mixture.student(values[last], noise, count))
