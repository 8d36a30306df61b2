"""From series as they come to predictions: the columns to use, their form, and the VAR."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from depbayes.arrays import Bools, Floats
from depbayes.errors import quoted
from depbayes.series.model.forms import Choices, Form
from depbayes.series.model.gaps import present_count
from depbayes.series.model.learned import BayesianVAR, ConstantColumnError, fit_learned
from depbayes.series.model.prediction import MOST_DRAWS, Prediction, fill, predict
from depbayes.series.model.screening import (
    FEWEST_VALUES,
    backcast,
    constant_columns,
    end_rows,
    late_columns,
    redundant_columns,
)
from depbayes.series.model.selection import choose_form
from depbayes.series.model.smoothing import Smoother, smoothing_weight
from depbayes.series.model.transforms import IDENTITY

TOLERATED_NOISE = 2.5  # the ratio of its noise to the VAR's that halves the weight of smoothing
LONGEST_DELAY = 12  # periods by which a predictor may end before the target


@dataclass(frozen=True)
class Forecaster:
    """Its methods take whole series, ``(n, q)``, that start in the same period as those fitted."""

    used: Bools
    left_out: dict[int, str]  # the reason, by column
    form: Form
    var: BayesianVAR
    choices: Choices
    smoothing: float  # as from `smoothing_weight`

    @classmethod
    def fit(
        cls, series: Floats, known: int, choices: Choices, names: Sequence[str]
    ) -> "Forecaster":
        """Fit the first ``known`` rows. Of the others it matters only whether x is positive."""
        left_out = useless_predictors(series[:known], names, choices.asked)
        while True:
            used = np.array([column not in left_out for column in range(len(names))])
            form = choose_form(series[:, used], known, choices.of_columns(used))
            past = form.to_model(series[:known, used])
            # Least squares is fitted to what was observed, and to nothing else.
            past, backcast_variances = (past, 0.0) if choices.settings.is_flat else backcast(past)
            try:
                settings = form.settings(choices.settings)
                sources = np.flatnonzero(used)[form.sources]
                var = fit_learned(past, settings, [names[i] for i in sources], backcast_variances)
            except ConstantColumnError as error:
                column = int(sources[error.column])
                if column == len(used) - 1:
                    raise
                left_out[column] = error.reason
            else:
                smoothing = smoothing_weight(series[:known, used], form, choices)
                return cls(used, left_out, form, var, choices, smoothing)

    def predict(
        self, series: Floats, known: int, draws: int = MOST_DRAWS, edges: Floats | None = None
    ) -> Prediction:
        """y after the first ``known`` rows. ``edges`` are draws of those rows, if need be."""
        values, errors = self.form.transformed(series[:, self.used]), None
        offsets = self.form.offsets(values)
        if edges is not None:
            errors = np.nan_to_num(self.form.transformed(edges[..., self.used]) - values[known:])
        adjusted, y = values - offsets, series[:known, -1]
        prediction = predict(self.var, adjusted, known, draws, errors)
        shocks = self.var.latest_shocks
        blanks = np.where(np.isin(np.arange(len(series)), shocks), np.nan, 0)
        is_lone_zero = np.count_nonzero(y[shocks] == 0) == 1 and self.form.target.lowest == 0
        if len(shocks):
            blanked = predict(self.var, adjusted + blanks[:, None], known, draws=0)
            prediction = prediction.after_shock(blanked, is_lone_zero)
        record = np.nanmax(values[:known, -1])
        rows = np.arange(known, len(series))
        prediction = self.form.in_own_units(prediction, rows, offsets, record)
        # Even weak predictors help in the first row, and smoothing matters least there.
        weights = self.smoothing * ((rows > known) | (not self.form.logged))
        if not weights.any():
            return prediction
        smoother = Smoother.of(y, self.choices)
        if annual := self.form.annual:  # Smoothing knows only one season, so it gets the rest.
            cycle = annual.values(len(values))
            smoother, y = Smoother(IDENTITY, self.form.period), (values - cycle)[:known, -1]
        smoothed = smoother.predict(y, len(rows), self.var.shock_weights)
        if len(shocks):
            blanked = smoother.predict(y + blanks[:known], len(rows), self.var.shock_weights)
            smoothed = smoothed.after_shock(blanked, is_lone_zero)
        if annual:
            smoothed = self.form.in_own_units(smoothed, rows, cycle, record)
        # Smoothing cannot follow cycles or epidemics, and its noise is then far the larger.
        ratio = min(smoothed.first_spread / prediction.first_spread / TOLERATED_NOISE, 100)
        return replace(prediction, blend=(weights / (1 + ratio**8), smoothed))

    def fill(self, series: Floats, draws: int = 0) -> tuple[int, Floats]:
        """As `prediction.fill`, in the series' own units. Columns left out keep their gaps."""
        values = self.form.transformed(series[:, self.used])
        offsets = self.form.offsets(values)
        start, filled = fill(self.var, values - offsets, draws)
        paths = np.tile(series[start:], (len(filled), 1, 1))
        paths[..., self.used] = self.form.untransformed(filled + offsets[start:])
        return start, np.where(np.isnan(series[start:]), paths, series[start:])


def useless_predictors(series: Floats, names: Sequence[str], asked: bool) -> dict[int, str]:
    """The predictors from which nothing can be learned, each with words that follow its name.

    If they were ``asked`` for, only those that cannot be fitted.
    """
    counts, ends = present_count(series), end_rows(series)
    reasons: dict[int, str] = {}
    for faulty, reason in (
        (counts == 0, "has no values in the rows to be fitted"),
        (late_columns(series) & (counts < min(FEWEST_VALUES, counts[-1] / 2)), "starts too late"),
        (constant_columns(series), "is constant in the rows to be fitted"),
        ((ends < ends[-1] - LONGEST_DELAY) & (not asked), "ends long before the target"),
    ):
        reasons = dict.fromkeys(np.flatnonzero(faulty[:-1]).tolist(), reason) | reasons
    if asked:
        return reasons
    rest = [column for column in range(series.shape[1]) if column not in reasons]
    for place, sources in redundant_columns(series[:, rest]).items():
        listed = quoted([names[rest[source]] for source in sources])
        reasons[rest[place]] = f"is a {'multiple' if len(sources) == 1 else 'sum'} of {listed}"
    return reasons
