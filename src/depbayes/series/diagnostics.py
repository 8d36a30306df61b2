"""What a reader should know about a fit before trusting its predictions."""

import numpy as np
import pandas as pd

from depbayes.errors import quoted
from depbayes.series.fit import SeriesFit
from depbayes.series.model.forecaster import useless_predictors
from depbayes.series.model.gaps import is_complete
from depbayes.series.model.prediction import EXPLOSIVE_ROOT
from depbayes.series.model.replay import Replay
from depbayes.series.model.screening import constant_columns, first_rows, late_columns
from depbayes.series.model.selection import RUNNING_MEAN
from depbayes.series.panel import Panel
from depbayes.series.timeline import time_labels

FEW_ROWS = 20
MOST_SHOCKS = 8  # that are named


def describe_fit(fit: SeriesFit) -> list[str]:
    """What was left out, what was learned, and the rows that were fitted."""
    names, notes = fit.panel.names, _table_notes(fit.panel, fit.model.slow.left_out)
    late = late_columns(fit.panel.periods) & fit.model.slow.used
    if late.any() and not fit.var.settings.is_flat:
        listed = quoted(np.compress(late, names).tolist())
        notes.append(f"Starting late, and extended back from the other predictors: {listed}.")
    weights = ", ".join(f"{order}: {weight:.0%}" for order, weight in fit.lag_weights.items())
    return [
        *notes,
        f"Logarithms: {quoted(fit.logged) or 'none'}.",
        *_form_notes(fit),
        _rows_note(fit),
        f"Weight of each lag order: {weights}.",
        *_shock_notes(fit.shocks),
    ]


def describe_replay(panel: Panel, task: Replay) -> list[str]:
    """What a backtest leaves out, and what it knows of the predictors at each origin."""
    periods, rows = panel.periods[: panel.known], panel.frequencies.rows
    left_out = useless_predictors(periods, panel.names, panel.asked)
    notes = _table_notes(panel, left_out)
    used = [column for column in range(len(panel.names)) if column not in left_out]
    inside = periods[first_rows(periods[:, used]).max() :, used]
    if with_gaps := np.isnan(inside).any(axis=1).sum():
        notes.append(f"Gaps: {with_gaps} row(s) have an empty cell or are a skipped period.")
    if task.steps > 1 or (task.leads[used[:-1]] < rows).any():
        for lead in sorted(set(task.leads[used[:-1]]), reverse=True):
            listed = quoted([panel.names[c] for c in used[:-1] if task.leads[c] == lead])
            reach = f"{abs(lead)} row(s) {'further' if lead > 0 else 'less far'} than"
            notes.append(
                f"Known {reach if lead else 'as far as'} the target at each origin: {listed}."
            )
    return notes


def fit_warnings(fit: SeriesFit) -> list[str]:
    model, warnings = fit.var, []
    periods, known = fit.panel.periods, fit.panel.known
    for column in np.flatnonzero(constant_columns(periods[:known]) & ~constant_columns(periods)):
        warnings.append(
            f"'{fit.panel.names[column]}' changes only in the rows to predict. Its effect is "
            "unknown, and neither the prediction nor the interval allows for it."
        )
    if (root := model.largest_root) > EXPLOSIVE_ROOT:
        warnings.append(
            f"The fit is explosive: its largest root is {root:.3f}. Distrust predictions more "
            "than a few periods ahead."
        )
    if (count := model.fitted_rows.sum()) < FEW_ROWS:
        warnings.append(f"With only {count} fitted rows, the result leans on the prior.")
    return warnings


def gap_counts(fit: SeriesFit) -> tuple[int, int]:
    """The rows with a gap, and the rows that gaps kept out of the fit."""
    model, opening = fit.var, _opening_rows(fit)
    with_gap = ~is_complete(model.series[opening - model.layout.order :])
    return int(with_gap.sum()), int(np.sum(~model.fitted_rows[opening:]))


def _table_notes(panel: Panel, left_out: dict[int, str]) -> list[str]:
    return panel.notes() + [
        f"Left out: '{panel.names[column]}' {reason}, so it could not be used."
        for column, reason in sorted(left_out.items())
    ]


def _opening_rows(fit: SeriesFit) -> int:
    """The rows before the first that could be fitted if there were no gaps."""
    start = int(first_rows(fit.panel.periods)[-1])
    return start + fit.var.layout.order + (fit.form.period + 1 if fit.form.gain else 0)


def _rows_note(fit: SeriesFit) -> str:
    fitted, opening = fit.var.fitted_rows.sum(), _opening_rows(fit)
    with_gap, lost = gap_counts(fit)
    note = f"Fitted on {fitted} of {len(fit.var.series)} rows"
    note += f"; the first {opening} only start the model off." if opening else "."
    if with_gap:
        note += (
            f" Gaps: {with_gap} row(s) have an empty cell or are a skipped period, which kept "
            f"{lost} row(s) out of the fit, counting those that need them as lags."
        )
    return note


def _form_notes(fit: SeriesFit) -> list[str]:
    form, target = fit.form, fit.names[-1]
    seasons = []
    if form.gain > RUNNING_MEAN:
        latest = f"the latest cycle counts for {form.gain:.0%}"
        seasons.append(f"{form.period} periods, with a drifting pattern in which {latest}")
    elif form.period > 1:
        seasons.append(f"{form.period} periods, with a fixed pattern")
    if form.annual:
        seasons.append(f"an annual cycle of {len(form.annual.coefficients) // 2} harmonic(s)")
    notes = [f"Season: {', and '.join(seasons) or 'none'}."]
    if form.target.lowest == 0:
        notes.append(
            f"'{target}' is kept from going below 0, and fitted as {form.target.label(target)}."
        )
    if closed := sum(form.closed):
        notes.append(f"'{target}' has lately been 0 in {closed} season(s), and is predicted so.")
    if form.squares:
        notes.append(f"Curved effects: {quoted([fit.names[s.column] for s in form.squares])}.")
    if fit.model.slow.smoothing and (blend := fit.predict(fit.panel.extended(2), draws=0).blend):
        when = " after the first period, as no predictor clearly helps" * bool(form.logged)
        notes.append(
            f"Averaged with exponential smoothing, at a weight of {blend[0][-1]:.0%}{when}."
        )
    return notes


def _shock_notes(weights: pd.Series) -> list[str]:
    if weights.empty:
        return []
    least = weights[weights.rank(method="first") <= MOST_SHOCKS]
    pairs = zip(time_labels(least.index), least, strict=True)
    listed = ", ".join(f"{time} ({100 * weight:.2g}%)" for time, weight in pairs)
    more = f", and {len(weights) - len(least)} smaller ones" if len(least) < len(weights) else ""
    return [f"Shocks, with the weight that each kept: {listed}{more}."]
