"""One-step predictions along a series, each from a fit to earlier rows only.

The fits differ only in their cross-products, so many are solved as one batch.
"""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.series.model.conjugate import EquationPosterior
from depbayes.series.model.design import RowLayout, RowSums
from depbayes.series.model.gaps import is_complete
from depbayes.series.model.prediction import Prediction
from depbayes.series.model.settings import Settings, complete_runs, usable_counts
from depbayes.series.model.shrinkage import PRIORS, prior_grid
from depbayes.series.model.volatility import NAMED_SHOCK, variance_paths

BATCH_FLOATS = 200_000  # per variance path: small enough to stay in the cache


class _Step(NamedTuple):
    time: int
    sums: RowSums
    regressors: Floats
    log_variance: Floats
    centre: float
    last_shock: float  # of the row before, as in `VariancePaths.shocks`


def one_step_predictions(
    series: Floats, settings: Settings, times: Ints, window: int | None = None
) -> Iterator[tuple[Ints, Prediction]]:
    """Batches of rising ``times``, each y predicted from its x and the ``window`` rows before.

    A time is left out if its x or its lags have a gap, if it follows a shock, or if the rows before
    cannot be fitted.
    """
    settings.check_size(*series.shape)
    orders = _orders(series, settings, times, window)
    for order, group in groupby(np.flatnonzero(orders >= 0), key=orders.__getitem__):
        layout, chosen = RowLayout(series.shape[1], int(order), settings.season), times[list(group)]
        steps = _steps(series, layout, chosen, window, settings)
        size = max(1, BATCH_FLOATS // (layout.width**2 * (1 if settings.is_flat else len(PRIORS))))
        while batch := list(islice(steps, size)):
            yield _predict_batch(batch, layout, settings)


def _orders(series: Floats, settings: Settings, times: Ints, window: int | None) -> Ints:
    """The greatest order at each time, as `fit_learned` chooses it; −1 to leave the time out."""
    counts, lags = usable_counts(series, settings.order_limit), np.arange(settings.order_limit + 1)
    starts = np.maximum(times - window, 0) if window else np.zeros_like(times)
    usable = counts[times] - counts[np.minimum(starts[:, None] + lags, times[:, None]), lags]
    orders = np.array([settings.greatest_order(row) for row in usable], dtype=np.int64)
    ready = usable[:, settings.least_order] >= settings.rows_needed(series.shape[1])
    ready &= complete_runs(series)[times - 1] >= orders
    return np.where(ready & is_complete(series[times, :-1]), orders, -1)


def _steps(
    series: Floats, layout: RowLayout, times: Ints, window: int | None, settings: Settings
) -> Iterator[_Step]:
    if window:  # Each is summed afresh: subtracting old rows from a running sum would lose digits.
        for time in times:
            rows = series[max(time - window, 0) : time + 1]
            (step,) = _steps(rows, layout, np.array([len(rows) - 1]), None, settings)
            yield step._replace(time=time)
        return
    centres = np.nanmean(series[: times[0]], axis=0)
    series = series[: times[-1] + 1]
    rows, paths = layout.rows(series - centres), variance_paths(series, "y", settings)
    total, done = RowSums.of(rows[:0], paths.fitted[:, :0]), 0
    for time in times:
        total, done = total + RowSums.of(rows[done:time], paths.fitted[:, done:time]), time
        expected, last_shock = paths.expected[:, time], paths.shocks[time - 1]
        yield _Step(time, total, rows[time, :-1], expected, centres[-1], last_shock)


def _predict_batch(
    steps: list[_Step], layout: RowLayout, settings: Settings
) -> tuple[Ints, Prediction]:
    times, _, regressors, variances, centres, shocks = map(np.array, zip(*steps, strict=True))
    sums = RowSums.stack([step.sums for step in steps])
    scales = layout.spread(sums.noise_scales(layout))
    posterior = EquationPosterior.fit(prior_grid(layout, settings, "y"), sums, scales, variances)
    sound = posterior.is_sound & sums.has_every_season(layout) & np.isfinite(scales).all(axis=1)
    sound &= ~(posterior.discounts_shocks & (shocks >= NAMED_SHOCK))
    mixture = posterior.predictive(regressors / scales[:, :-1])[sound]
    prediction = Prediction(mixture.mean, posterior.noise_cov[sound, 0, 0], mixture)
    return times[sound], prediction.rescaled(centres[sound], scales[sound, -1])
