"""The random walk without drift, over one period or over a seasonal cycle."""

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.series.model.mixture import Mixture
from depbayes.series.model.prediction import Prediction


def naive_predictions(
    values: Floats, origins: Ints, steps: Ints, period: int, window: int | None
) -> tuple[Ints, Ints, Prediction]:
    """Row ``origin + step`` as its season's last value before the origin, where there is one.

    The variance is the mean squared change over a cycle so far, for each cycle that has passed.
    """
    changes = np.full(len(values), np.nan)
    changes[period:] = values[period:] - values[:-period]
    squares = np.append(0, np.cumsum(np.nan_to_num(changes) ** 2))
    counts = np.append(0, np.cumsum(~np.isnan(changes)))
    start = np.maximum(origins - window, 0) if window else np.zeros_like(origins)
    first = np.minimum(start + period, origins)
    total, count = squares[origins] - squares[first], counts[origins] - counts[first]

    latest = np.where(np.isnan(values), -1, np.arange(len(values)))
    for season in range(period):
        latest[season::period] = np.maximum.accumulate(latest[season::period])
    last = latest[np.maximum(origins - period + steps % period, 0)]

    able = (total > 0) & (last >= start)
    origins, steps, last, count = origins[able], steps[able], last[able], count[able]
    noise = (origins + steps - last) / period * total[able] / count
    distribution = Mixture.student(values[last], noise, count)
    return origins, steps, Prediction(values[last], noise, distribution)
