"""The form in which series enter the VAR: their transforms, squares and seasons."""

from dataclasses import dataclass, replace

import numpy as np

from depbayes.arrays import Bools, Floats, Ints
from depbayes.series.model.annual import AnnualCycle
from depbayes.series.model.curves import Square
from depbayes.series.model.prediction import Prediction
from depbayes.series.model.seasons import seasonal_pattern
from depbayes.series.model.settings import Settings
from depbayes.series.model.transforms import LOGARITHM, Transform

# In logarithms, how far y may grow exponentially past its record, and past what is nearly certain.
PAST_RECORD, PAST_CERTAIN = 0.2, 0.4
CERTAIN = 3.0  # noise deviations below the mean
LONGEST_LAGGED_SEASON = 24
MOST_SEASONAL_TERMS = 160  # in an equation with lags past the season


@dataclass(frozen=True)
class Form:
    """With a ``gain`` of 0, each season has an intercept. Otherwise the pattern is subtracted."""

    logged: tuple[bool, ...]  # of the predictors
    target: Transform
    period: int = 1
    gain: float = 0.0
    brief: tuple[int, ...] = ()  # the columns that are too short for a pattern of their own
    squares: tuple[Square, ...] = ()  # further columns, between the predictors and y
    annual: AnnualCycle | None = None
    limits_growth: bool = True
    closed: tuple[bool, ...] = (False,)  # for each season, whether y has lately been 0 in it

    def transformed(self, series: Floats) -> Floats:
        """``series``, ``(..., q)``, as the VAR's columns; NaN for a value with no logarithm."""
        x = np.where(self.logged, LOGARITHM.apply(series[..., :-1]), series[..., :-1])
        others = [*(s.values(x) for s in self.squares), self.target.apply(series[..., -1])]
        return np.concatenate([x, np.stack(others, axis=-1)], axis=-1)

    def offsets(self, values: Floats) -> Floats:
        """The seasonal part of each cell of the `transformed` values, which the VAR never sees."""
        offsets = self.annual.values(len(values)) if self.annual else np.zeros(values.shape)
        if not self.gain:
            return offsets
        pattern = seasonal_pattern(values - offsets, self.period, self.gain)
        pattern[:, list(self.brief)] = 0
        return offsets + pattern

    def to_model(self, series: Floats) -> Floats:
        values = self.transformed(series)
        return values - self.offsets(values)

    def untransformed(self, values: Floats) -> Floats:
        x, logged = values[..., : len(self.logged)].copy(), np.array(self.logged, dtype=bool)
        x[..., logged] = np.exp(x[..., logged])
        return np.concatenate([x, self.target.invert(values[..., -1:])], axis=-1)

    def in_own_units(
        self, prediction: Prediction, rows: Ints, offsets: Floats, record: Floats | float
    ) -> Prediction:
        """Of these ``rows``, with y's ``offsets`` put back, and the way back from its transform.

        Exponential growth far past ``record``, the highest transformed y so far, is followed only
        as far as it is nearly certain.
        """
        prediction = prediction.rescaled(offsets[rows, -1], 1.0)
        certain = prediction.mean - CERTAIN * np.sqrt(prediction.noise)
        limit = np.maximum(record + PAST_RECORD, certain + PAST_CERTAIN)
        linear_above = limit if self.limits_growth else np.inf
        grows = (certain > record) & (self.target.power == 0)
        closed = np.take(self.closed, rows, mode="wrap")
        return replace(
            prediction, transform=self.target, linear_above=linear_above, grows=grows, closed=closed
        )

    @property
    def sources(self) -> list[int]:
        """The series from which each of the VAR's columns comes."""
        return [*range(len(self.logged)), *(s.column for s in self.squares), len(self.logged)]

    def names(self, series: list[str]) -> list[str]:
        """Of the VAR's columns, such as ``log(price)`` and ``(temperature - 20.5)^2``."""
        x = [f"log({name})" if self.logged[j] else name for j, name in enumerate(series[:-1])]
        squares = [f"({x[s.column]} - {s.mean:.6g})^2".replace("- -", "+ ") for s in self.squares]
        return [*x, *squares, self.target.label(series[-1])]

    def settings(self, base: Settings) -> Settings:
        """``base`` with this form's intercepts, and lags past the season, or a week's day."""
        cycle = self.period if self.period <= LONGEST_LAGGED_SEASON else base.calendar
        settings = replace(base, season=1 if self.gain else self.period, spread_cycle=cycle)
        terms = len(self.sources) * (cycle + 2)
        if self.period % cycle or cycle > LONGEST_LAGGED_SEASON or terms > MOST_SEASONAL_TERMS:
            return settings
        return replace(settings, usual_lags=max(base.usual_lags, cycle + 1))


@dataclass(frozen=True)
class Choices:
    """What is fixed before the data are seen. The rest of the form is learned."""

    settings: Settings
    logged: tuple[bool, ...] | None = None
    period: int = 1  # the seasons that the calendar or the user names
    is_seasonal: bool = False  # True if the user does
    week: int = 0  # the periods in a week, if the week and the year may be seasons too
    pattern: str = "learned"  # or "fixed" or "drifting"
    asked: bool = False  # True if the user names the predictors: they then stay if they can

    def of_columns(self, columns: Bools | Ints) -> "Choices":
        if self.logged is None:
            return self
        return replace(self, logged=tuple(np.array(self.logged)[columns].tolist()))
