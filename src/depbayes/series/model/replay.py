"""What the model would have predicted at each origin in the past, with every choice made afresh."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError
from depbayes.series.model.forecaster import useless_predictors
from depbayes.series.model.forms import Choices, Form
from depbayes.series.model.nowcaster import Frequencies, Nowcaster
from depbayes.series.model.prediction import FEWEST_DRAWS, Prediction
from depbayes.series.model.screening import end_rows, late_columns
from depbayes.series.model.selection import choose_form
from depbayes.series.model.sequential import one_step_predictions
from depbayes.series.model.smoothing import smoothing_weight

# The origin and the step ahead, from 0, of each row of a prediction.
Batch = tuple[Ints, Ints, Prediction]
Used = tuple[bool, ...]  # for each column


@dataclass(frozen=True)
class Replay:
    """At an origin, the target is known before that period and is predicted for ``steps``."""

    values: Floats  # whole periods of rows, with the target last
    names: list[str]
    frequencies: Frequencies
    origins: Ints
    steps: int
    leads: Ints  # how many rows further than the target each series is known, (q,)
    window: int | None  # in periods
    asked: bool  # as in `Choices`

    @cached_property
    def periods(self) -> Floats:
        return self.frequencies.per_period(self.values)

    def start_of(self, origin: int) -> int:
        return max(origin - self.window, 0) if self.window else 0

    def known_at(self, origin: int) -> tuple[Floats, int]:
        """The rows as they stood then, through the last step, and their periods with a target."""
        rows, start = self.frequencies.rows, self.start_of(origin)
        values = np.full(((origin + self.steps - start) * rows, len(self.names)), np.nan)
        actual = self.values[start * rows : (origin + self.steps) * rows]
        values[: len(actual)] = actual
        values[np.arange(len(values))[:, None] >= (origin - start) * rows + self.leads] = np.nan
        return values, origin - start

    def predict_at(self, origin: int, choices: Choices) -> Prediction:
        values, known = self.known_at(origin)
        # As in a nowcast, the fit ends with the target's last value.
        fitted = int(end_rows(self.frequencies.per_period(values)[:known])[-1])
        model = Nowcaster.fit(values, fitted, self.frequencies, choices, self.names)
        return model.predict(values, known, FEWEST_DRAWS)

    def predictions(self, choices: Choices) -> Iterator[Batch]:
        """An origin whose rows cannot be fitted is left out."""
        left = set(self.origins)
        for origins, prediction in self._in_batches(choices):
            left -= set(origins)
            yield origins, np.zeros_like(origins), prediction
        for origin in sorted(left):
            try:
                prediction = self.predict_at(origin, choices)
            except InputError:
                continue
            yield np.full(self.steps, origin), np.arange(self.steps), prediction

    def _in_batches(self, choices: Choices) -> Iterator[tuple[Ints, Prediction]]:
        """The origins that need only y's equation. Those with the same form are solved together."""
        if self.steps > 1 or (self.leads[:-1] < self.frequencies.rows).any():
            return
        for (used, form), origins in self._by_form(choices).items():
            rows = self.periods[: origins[-1] + 1, list(used)]
            values, settings = form.transformed(rows), form.settings(choices.settings)
            offsets = form.offsets(values)
            for done, prediction in one_step_predictions(
                values - offsets, settings, np.array(origins), self.window
            ):
                records = np.array([np.fmax.reduce(values[self.start_of(t) : t, -1]) for t in done])
                yield done, form.in_own_units(prediction, done, offsets, records)

    def _by_form(self, choices: Choices) -> dict[tuple[Used, Form], list[int]]:
        """The origins by their columns and form, except those that need a fit of their own."""
        origins = defaultdict(list)
        for origin, (used, has_late) in self._screened.items():
            if choices.settings.is_flat or not has_late:
                rows, columns = self.periods[self.start_of(origin) : origin + 1], np.array(used)
                form = choose_form(rows[:, columns], len(rows) - 1, choices.of_columns(columns))
                needs_own_rows = form.annual or (self.window and (form.gain or any(form.closed)))
                past, is_alone = rows[:-1, columns], not form.logged
                if not (needs_own_rows or (is_alone and smoothing_weight(past, form, choices))):
                    origins[used, form].append(origin)
        return origins

    @cached_property
    def _screened(self) -> dict[int, tuple[Used, bool]]:
        """By origin, the columns that are used, and whether any of them starts late."""
        screened = {}
        for origin in self.origins:
            past = self.periods[self.start_of(origin) : origin]
            if not np.isnan(past[-1, -1]):
                left_out = useless_predictors(past, self.names, self.asked)
                used = tuple(column not in left_out for column in range(len(self.names)))
                screened[origin] = used, bool((late_columns(past) & used).any())
        return screened
