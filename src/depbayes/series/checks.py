"""Checking a panel against the options, before a model sees it."""

import warnings

import numpy as np

from depbayes.errors import InputError
from depbayes.files.names import find_name, name_key
from depbayes.series.calendar import season_of, week_of
from depbayes.series.model.forecaster import useless_predictors
from depbayes.series.model.forms import Choices
from depbayes.series.model.gaps import present_count
from depbayes.series.model.screening import constant_columns, redundant_columns
from depbayes.series.model.settings import Settings
from depbayes.series.options import ModelOptions
from depbayes.series.panel import Panel


def checked_choices(panel: Panel, options: ModelOptions, *, allow_leak: bool = False) -> Choices:
    """What ``options`` fix for this panel. ``allow_leak`` is as in `check_predictors`."""
    calendar = season_of(panel.times)
    settings = Settings(
        options.lags,
        options.max_lags,
        options.prior,
        keep_shocks=options.keep_shocks,
        calendar=calendar if calendar > 1 else options.season or 1,
    )
    settings.check_size(len(panel.times), len(panel.names))
    logged = _logged(options.log, panel.names)
    check_cells(panel, logged)
    target = panel.periods[: panel.known, -1:]
    if constant_columns(target).all() and present_count(target) > 1:
        raise InputError(
            f"Column '{panel.names[-1]}' is constant, so nothing can be learned from it."
        )
    if panel.asked:
        check_predictors(panel, allow_leak=allow_leak)
    period = options.season or calendar
    is_given = options.season is not None
    week = 0 if is_given else week_of(panel.times)
    return Choices(settings, logged, period, is_given, week, options.pattern, panel.asked)


def check_cells(panel: Panel, logged: tuple[bool, ...] | None) -> None:
    """Refuse an infinite cell, and one without the logarithm that was asked for."""
    values = panel.frame.to_numpy()
    no_log = (values <= 0) & np.array(logged or False)
    for faulty, complaint in ((np.isinf(values), "is not finite"), (no_log, "has no logarithm")):
        for row, column in np.argwhere(faulty):
            cell = f"Column '{panel.names[column]}', {panel.places[row]}"
            raise InputError(f"{cell}: {values[row, column]:g} {complaint}.")


def check_predictors(panel: Panel, *, allow_leak: bool = False) -> None:
    """Refuse a predictor that is empty, constant, or another series in different units.

    A copy of the target is a leak, but it fits soundly: with ``allow_leak`` it is only a warning.
    """
    series, names = panel.periods[: panel.known], panel.names
    if useless := useless_predictors(series, names, asked=True):
        column = min(useless)
        raise InputError(f"Column '{names[column]}' {useless[column]}. Leave it out.")
    for column, (source, *others) in redundant_columns(series).items():
        if others:
            continue
        first, second = sorted([column, source])
        message = (
            f"Columns '{names[first]}' and '{names[second]}' are the same series: one is a "
            "multiple of the other, give or take a constant. Leave one out."
        )
        if not (allow_leak and second == len(names) - 1):
            raise InputError(message)
        warnings.warn(message, stacklevel=4)


def _logged(log: bool | list[str] | None, names: list[str]) -> tuple[bool, ...] | None:
    """``all`` and ``none`` mean what they say, unless a series has that name."""
    if log is None:
        return None
    if isinstance(log, bool):
        return (log,) * len(names)
    keys = list(map(name_key, log))
    if keys in (["all"], ["none"]) and keys[0] not in map(name_key, names):
        return (keys == ["all"],) * len(names)
    wanted = [find_name(name, names) for name in log]
    return tuple(name in wanted for name in names)
