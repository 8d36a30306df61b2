"""Predicting the last periods of a frame, in which the target is not yet published."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from depbayes.errors import InputError
from depbayes.series.checks import checked_choices
from depbayes.series.diagnostics import describe_fit, fit_warnings
from depbayes.series.fit import SeriesFit, summary_table
from depbayes.series.news import describe_changes, explain_changes
from depbayes.series.options import PredictionOptions
from depbayes.series.panel import Panel

INNER_LEVELS = (0.5, 0.7)


@dataclass(frozen=True)
class Nowcast:
    """What `nowcast` returns.

    Attributes
    ----------
    predictions : DataFrame
        ``time, mean, lower, upper``, with a row for each period after the target's last value.
    fan : DataFrame
        The same for several levels, with a column ``level``.
    history : DataFrame
        ``time, actual``: the target up to its last value.
    equation : DataFrame
        ``term, mean, sd``: the target's coefficients on the current predictors and the lags.
    changes : DataFrame or None
        With ``previous``: ``time, series, kind, change, actual, expected``. The changes of one
        time add up to the change in its mean.
    notes : list of str
        What was learned and left out, and any reason for distrust.
    """

    fit: SeriesFit
    predictions: pd.DataFrame
    fan: pd.DataFrame
    history: pd.DataFrame
    equation: pd.DataFrame
    changes: pd.DataFrame | None
    notes: list[str]


def nowcast(
    frame: pd.DataFrame, *, previous: pd.DataFrame | None = None, **options: Any
) -> Nowcast:
    """Predict the last column of ``frame`` in the periods after its last value.

    Parameters
    ----------
    frame : DataFrame
        The series, with the target last and NaN for gaps. Unless the index holds times, the rows
        are consecutive periods, oldest first. A quarterly or annual target may stand among
        faster predictors. Constant and redundant predictors are left out.
    previous : DataFrame, optional
        An earlier version of ``frame``, from which the change in the nowcast is explained.
    level : float, default 0.9
        The probability of each interval.
    horizon : int, default 0
        Periods of the target to forecast past the end of the frame.
    log, season, pattern, lags, max_lags, prior, keep_shocks
        As for `VARRegressor`.

    Returns
    -------
    Nowcast
        The predictions and their intervals, in the target's own units, and notes on the fit.
    """
    checked = PredictionOptions.checked(options)
    return predict_edge(Panel.of(frame), checked, previous)


def predict_edge(
    panel: Panel, options: PredictionOptions, previous: pd.DataFrame | None
) -> Nowcast:
    """`nowcast` on a panel."""
    panel, known = panel.extended(options.horizon), panel.known
    if panel.zoned_times[known:].isna().all():
        raise InputError(
            f"There is nothing to predict: '{panel.names[-1]}' has a value in the latest period. "
            "Add rows that leave it empty, or ask for a forecast with --horizon."
        )
    fit = SeriesFit.of(panel, checked_choices(panel, options))
    prediction = fit.predict(panel)
    history = pd.DataFrame({"time": panel.zoned_times, "actual": panel.target.to_numpy()})
    levels = [options.level, *(inner for inner in INNER_LEVELS if inner < options.level)]
    bands = {level: summary_table(prediction, panel, level) for level in levels}
    notes = describe_fit(fit) + [f"Warning: {text}" for text in fit_warnings(fit)]
    predictions, changes = bands[options.level].rename_axis("time").reset_index(), None
    if previous is not None:
        changes = explain_changes(fit, previous)
        notes += describe_changes(changes, predictions["mean"].iloc[0])
    return Nowcast(
        fit,
        predictions=predictions,
        fan=pd.concat(bands, names=["level", "time"]).reset_index(),
        history=history.iloc[:known].dropna(subset="time"),
        equation=fit.equation.reset_index(),
        changes=changes,
        notes=notes,
    )
