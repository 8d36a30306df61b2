"""Replaying history: each period is predicted from what would have been known by then."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.series.checks import checked_choices
from depbayes.series.fit import SUMMARY
from depbayes.series.model.forms import Choices
from depbayes.series.model.gaps import present_count
from depbayes.series.model.naive import naive_predictions
from depbayes.series.model.replay import Batch, Replay
from depbayes.series.model.screening import end_rows
from depbayes.series.model.selection import calendar_periods, is_seasonal
from depbayes.series.model.settings import SPARE_ROWS, Settings, usable_counts
from depbayes.series.model.smoothing import Smoother
from depbayes.series.model.transforms import IDENTITY, LOGARITHM
from depbayes.series.options import ReplayOptions
from depbayes.series.panel import Panel

DEFAULT_METHOD = "depbayes"
SEASONAL_NAIVE = "seasonal_naive"
SMOOTHING = "exp_smoothing"
ARDL_LAGS = 2


def backtest(
    frame: pd.DataFrame,
    start: int,
    *,
    methods: Sequence[str] | None = None,
    progress: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Predict the last column of ``frame`` in each period after the first ``start`` rows.

    Every choice that is learned is learned again at each origin. If the predictors end in a
    ragged edge, each is as far behind or ahead of the target at every origin.

    Parameters
    ----------
    frame : DataFrame
        The series, as for `nowcast`.
    start : int
        The rows before the first prediction.
    methods : list of str, optional
        Some of "depbayes", "last_value", "seasonal_naive", "ols", "ardl" and "exp_smoothing". By
        default all, with "seasonal_naive" only for a seasonal target.
    progress : bool, default False
        Show a progress bar on a terminal.
    window : int, optional
        Fit the last so many rows only. By default, all earlier rows.
    horizon : int, default 0
        Predict this many periods from each origin. Predictors are then known only as far as they
        run ahead of the target in ``frame``. With 0, each period is predicted from its own.
    level : float, default 0.9
        The probability of each interval.
    log, season, pattern, lags, max_lags, prior, keep_shocks
        As for `VARRegressor`. The baselines take ``log`` and ``season`` where they are given.

    Returns
    -------
    DataFrame
        ``time, method, actual, mean, lower, upper`` and, with a horizon, ``step`` from 1 up.
        There is no row where a method cannot predict.
    """
    checked = ReplayOptions.checked({"start": start, **options})
    return replay(Panel.of(frame), checked, methods, progress=progress)


def replay(
    panel: Panel,
    options: ReplayOptions,
    methods: Sequence[str] | None = None,
    *,
    progress: bool = False,
) -> pd.DataFrame:
    """`backtest` on a panel."""
    choices = checked_choices(panel, options)
    task, target = plan_replay(panel, options), panel.target
    methods = _checked_methods(methods, target.to_numpy(), choices)
    try:
        task.predict_at(task.origins[0], choices)
    except InputError as error:
        advice = "Start later, or use a longer window" if task.window else "Start later"
        raise InputError(f"The first fit fails. {error} {advice}.") from None
    summaries = np.full((len(methods), task.steps, len(target) + task.steps, 3), np.nan)
    for method, summary in zip(methods, summaries, strict=True):
        total, hidden = len(task.origins) * task.steps, None if progress else True
        with tqdm(desc=method, total=total, delay=1, leave=False, disable=hidden) as bar:
            for origins, steps, prediction in METHODS[method](task, choices):
                summary[steps, origins + steps] = prediction.summary(options.level)
                bar.update(len(origins))
    table = _table(target.set_axis(panel.zoned_times), methods, summaries[:, :, : len(target)])
    return table if options.horizon else table.drop(columns="step")


def plan_replay(panel: Panel, options: ReplayOptions) -> Replay:
    """The origins, and how far each series is known at them."""
    rows, known, steps = panel.frequencies.rows, panel.known, max(options.horizon, 1)
    start = -(-(options.start + panel.lead_in) // rows)
    if start >= known:
        last = known * rows - panel.lead_in
        raise InputError(
            f"The start, {options.start}, leaves nothing to predict: the target ends at row {last}."
        )
    origins = np.arange(start, known)
    if not options.horizon:
        origins = origins[panel.target.notna().to_numpy()[origins]]
    leads = end_rows(panel.values) - known * rows
    if known == len(panel.times) and not options.horizon:  # The last period stands for the edge.
        leads[:-1] += rows
    window = options.window and -(-options.window // rows)
    leads = np.minimum(leads, steps * rows)
    return Replay(
        panel.values, panel.names, panel.frequencies, origins, steps, leads, window, panel.asked
    )


def _last_value(task: Replay, choices: Choices) -> Iterator[Batch]:
    return _seasonal_naive(task, replace(choices, period=1, week=0))


def _seasonal_naive(task: Replay, choices: Choices) -> Iterator[Batch]:
    y = task.periods[:, -1]
    transform = LOGARITHM if choices.logged and choices.logged[-1] else IDENTITY
    origins, steps = (grid.ravel() for grid in np.meshgrid(task.origins, np.arange(task.steps)))
    period = calendar_periods(y[: task.origins[0], None], choices)[-1]
    prediction = naive_predictions(transform.apply(y), origins, steps, period, task.window)
    yield origins, steps, replace(prediction, transform=transform)


def _smoothing(task: Replay, choices: Choices) -> Iterator[Batch]:
    for origin in task.origins:
        past = task.periods[task.start_of(origin) : origin, -1]
        if present_count(past) > SPARE_ROWS:
            prediction = Smoother.of(past, choices).predict(past, task.steps)
            yield np.full(task.steps, origin), np.arange(task.steps), prediction


def _ols(task: Replay, choices: Choices) -> Iterator[Batch]:
    """A flat prior gives least squares and its textbook prediction interval."""
    return task.predictions(replace(choices, settings=Settings(lags=0, prior="flat")))


def _ardl(task: Replay, choices: Choices) -> Iterator[Batch]:
    """With two lags, or with one if the first fit has too few rows for two."""
    first = task.periods[task.start_of(task.origins[0]) : task.origins[0]]
    flat = Settings(ARDL_LAGS, prior="flat", season=choices.period if choices.is_seasonal else 1)
    if usable_counts(first, ARDL_LAGS)[-1, -1] < flat.rows_needed(first.shape[1]):
        flat = replace(flat, lags=1)
    return task.predictions(replace(choices, settings=flat))


METHODS: dict[str, Callable[[Replay, Choices], Iterator[Batch]]] = {
    DEFAULT_METHOD: Replay.predictions,
    "last_value": _last_value,
    SEASONAL_NAIVE: _seasonal_naive,
    "ols": _ols,
    "ardl": _ardl,
    SMOOTHING: _smoothing,
}


def _checked_methods(methods: Sequence[str] | None, target: Floats, choices: Choices) -> list[str]:
    if unknown := set(methods or ()) - set(METHODS):
        raise InputError(f"There is no method {unknown.pop()!r}. Choose among {list(METHODS)}.")
    usual = (name for name in METHODS if name != SEASONAL_NAIVE or is_seasonal(target, choices))
    return list(methods or usual)


def _table(target: pd.Series, methods: Sequence[str], summaries: Floats) -> pd.DataFrame:
    actual = target.to_numpy()
    method, step, time = np.nonzero(~np.isnan(summaries[..., 0] + actual))
    labels = {"time": target.index[time], "method": np.array(methods)[method]}
    numbers = dict(zip(SUMMARY, summaries[method, step, time].T, strict=True))
    return pd.DataFrame(labels | {"actual": actual[time]} | numbers | {"step": step + 1})
