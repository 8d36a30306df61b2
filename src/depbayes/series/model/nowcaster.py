"""A target among predictors that may be published more often, such as quarters among months.

The faster predictors have a VAR of their own, which fills their unpublished rows. Their means over
each of the target's periods then enter the target's VAR.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Bools, Floats, Ints
from depbayes.series.model.forecaster import Forecaster
from depbayes.series.model.forms import Choices
from depbayes.series.model.gaps import is_complete, present_count
from depbayes.series.model.prediction import MOST_DRAWS, Prediction
from depbayes.series.model.settings import Settings


@dataclass(frozen=True)
class Frequencies:
    """A period has ``rows`` rows. A series that is not ``fast`` has its value in the last one."""

    rows: int
    fast: Bools  # (q,)
    season: int = 1  # the rows in the calendar's cycle

    def per_period(self, values: Floats) -> Floats:
        """``(..., periods · rows, q)`` as ``(..., periods, q)``; NaN for an incomplete mean."""
        blocks = values.reshape(*values.shape[:-2], -1, self.rows, values.shape[-1])
        return np.where(self.fast, blocks.mean(axis=-2), blocks[..., -1, :])


@dataclass(frozen=True)
class Nowcaster:
    """Its methods take whole periods of rows, which start in the same period as those fitted."""

    frequencies: Frequencies
    slow: Forecaster
    fast: Forecaster | None  # of the columns ``filled``
    filled: Ints

    @classmethod
    def fit(
        cls,
        values: Floats,
        known: int,
        frequencies: Frequencies,
        choices: Choices,
        names: Sequence[str],
    ) -> "Nowcaster":
        """Fit the target's first ``known`` periods, and all the rows of the faster predictors."""
        periods = frequencies.per_period(values)
        # Only the signs of the later rows count, and a period's mean could hide one.
        lowest = np.fmin.reduce(values, keepdims=True)
        slow = Forecaster.fit(np.vstack([periods[:known], lowest]), known, choices, names)
        filled = np.flatnonzero(frequencies.fast & slow.used)
        if not len(filled):
            return cls(frequencies, slow, None, filled)
        # The last series is the one whose start the others are backcast to.
        counts = present_count(values)
        filled = filled[np.lexsort((np.take(names, filled), counts[filled]))]
        own = Choices(
            Settings(keep_shocks=choices.settings.keep_shocks, calendar=frequencies.season),
            choices.of_columns(filled).logged,
            period=frequencies.season if choices.period > 1 or not choices.is_seasonal else 1,
        )
        complete = np.flatnonzero(is_complete(values[:, filled]))[-1] + 1
        fast = Forecaster.fit(values[:, filled], complete, own, np.take(names, filled).tolist())
        return cls(frequencies, slow, fast, filled)

    def predict(self, values: Floats, known: int, draws: int = MOST_DRAWS) -> Prediction:
        """The target after its first ``known`` periods."""
        periods = self.frequencies.per_period(values)
        first, completed = self._completed(values, known, draws)
        means = self.frequencies.per_period(completed)
        if np.array_equal(means[0], periods[first:], equal_nan=True):
            return self.slow.predict(periods, known, draws)
        periods[first:] = means[0]
        return self.slow.predict(periods, known, draws, means[1:, known - first :])

    def expected(self, values: Floats) -> Floats:
        """``values`` with what the model expects in each empty cell of their last rows."""
        values, rows = values.copy(), self.frequencies.rows
        first, completed = self._completed(values, len(values) // rows - 1, draws=0)
        values[first * rows :] = completed[0]
        start, periods = self.slow.fill(self.frequencies.per_period(values))
        last_rows = values[start * rows + rows - 1 :: rows]
        last_rows[:, ~self.frequencies.fast] = periods[0][:, ~self.frequencies.fast]
        return values

    def _completed(self, values: Floats, known: int, draws: int) -> tuple[int, Floats]:
        """A period, and the rows from there on with the faster predictors filled in.

        They are filled to the end of the first period to predict, or of the last with any value.
        The first of the ``1 + draws`` versions has the expected values.
        """
        rows = self.frequencies.rows
        if self.fast is None:
            return known, values[None, known * rows :]
        fast = values[:, self.filled]
        latest = np.flatnonzero(~np.isnan(fast).all(axis=1))[-1] // rows
        end = (max(known, latest) + 1) * rows
        start, paths = self.fast.fill(fast[:end], draws)
        first = min(start // rows, known)
        completed = np.tile(values[first * rows :], (len(paths), 1, 1))
        completed[:, start - first * rows : end - first * rows, self.filled] = paths
        return first, completed
