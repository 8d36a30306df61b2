"""A frame of series as the model takes it: whole periods of the target, each of equal rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError, quoted
from depbayes.series.calendar import Span, find_span, month_numbers
from depbayes.series.model.nowcaster import Frequencies
from depbayes.series.model.settings import Settings
from depbayes.series.timeline import even_grid, is_dated, on_even_grid, time_labels


@dataclass(frozen=True)
class Panel:
    """The target is the last series. Unless it is slower than the rows, a period is one row."""

    frame: pd.DataFrame  # as given, oldest row first and with no period skipped
    places: Sequence[str]  # where each of its rows came from, for messages
    spans: list[Span | None]  # of each series that is slower than the rows
    values: Floats  # (periods · rows, q)
    times: pd.Index  # of the periods
    frequencies: Frequencies
    lead_in: int  # the rows of the first period that come before the frame
    zone: tzinfo | None = None  # of the frame as given, if its times are now the local clock's
    asked: bool = False  # True if the user named the predictors

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        places: Sequence[str] = (),
        spans: list[Span | None] | None = None,
        asked: bool = False,
        zone: tzinfo | None = None,
    ) -> "Panel":
        """``spans`` and the ``zone`` are found in the frame, unless they are given."""
        Settings(lags=0).check_size(*frame.shape)
        checked_numeric(frame)
        zone, given = zone or getattr(frame.index, "tz", None), frame.index
        frame = on_even_grid(frame) if is_dated(frame.index) else frame
        zone = None if getattr(frame.index, "tz", None) else zone
        values = frame.to_numpy(dtype=float, na_value=np.nan, copy=True)
        frame = pd.DataFrame(values, frame.index, [str(name) for name in frame.columns])
        # Holidays come back as gaps, so that each day of the week keeps its place in the season.
        places = places and list(pd.Series(places, given).reindex(frame.index))
        places = places or [f"row {label}" for label in time_labels(frame.index)]
        months = month_numbers(frame.index)
        spans = spans or _find_spans(frame, months)
        if months is None or not any(spans):
            alike = Frequencies(1, np.zeros(len(spans), dtype=bool))
            return cls(frame, places, spans, values, frame.index, alike, 0, zone, asked)
        step, target = int(months[1] - months[0]), spans[-1]
        length = target.months if target else step
        whole = _whole_periods(months, target) if target else months
        lead_in, rows = int(months[0] - whole[0]) // step, length // step
        padded = pd.DataFrame(values, months).reindex(whole)
        columns = [_placed(padded[i], span, length, step) for i, span in enumerate(spans)]
        fast = np.array([(span.months if span else step) < length for span in spans])
        values = np.column_stack(columns)
        values[np.ix_(np.arange(1, len(whole) + 1) % rows != 0, ~fast)] = np.nan
        times = target.labels(whole[rows - 1 :: rows]) if target else frame.index
        frequencies = Frequencies(rows, fast, 12 // step)
        return cls(frame, places, spans, values, times, frequencies, lead_in, asked=asked)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    @property
    def zoned_times(self) -> pd.Index:
        """The `times` in the frame's own zone; NaT for an hour that a clock change skips."""
        if self.zone is None:
            return self.times
        local = pd.DatetimeIndex(self.times)
        return local.tz_localize(self.zone, ambiguous=True, nonexistent="NaT")

    @property
    def periods(self) -> Floats:
        """One row for each of the `times`, with the faster series averaged."""
        return self.frequencies.per_period(self.values)

    @property
    def target(self) -> pd.Series:
        return pd.Series(self.periods[:, -1], self.times, name=self.names[-1])

    @property
    def known(self) -> int:
        """The periods up to the target's last value."""
        seen = np.flatnonzero(self.target.notna())
        if not len(seen):
            raise InputError(f"Column '{self.names[-1]}' has no values.")
        return int(seen[-1]) + 1

    def extended(self, periods: int) -> "Panel":
        """With so many more periods, all empty. Those that a clock change skips do not count."""
        if not periods:
            return self
        empty = np.full((periods * self.frequencies.rows, len(self.spans)), np.nan)
        if is_dated(self.times):
            times = even_grid(self.times, extra=periods)[0]
        elif self.times.dtype.kind in "iuf" and len(self.times) > 1:
            before, last = self.times[-2:]
            times = self.times.append(pd.Index(last + (last - before) * np.arange(1, periods + 1)))
        else:
            times = self.times.append(pd.RangeIndex(len(self.times), len(self.times) + periods))
        panel = replace(self, values=np.vstack([self.values, empty]), times=times)
        return panel.extended(sum(panel.zoned_times[-periods:].isna()))

    def hiding(self, periods: int) -> "Panel":
        """Without the target in its last so many periods."""
        values = self.values.copy()
        values[max(len(values) - periods * self.frequencies.rows, 0) :, -1] = np.nan
        return replace(self, values=values)

    def notes(self) -> list[str]:
        """How series of different frequencies are put together."""
        notes, target = [], self.spans[-1]
        if target:
            notes.append(f"'{self.names[-1]}' has one value a {target.name}, and is predicted so.")
        if fast := np.compress(self.frequencies.fast, self.names).tolist():
            notes.append(
                f"Averaged over each {target and target.name}, with a model of their own for the "
                f"values not yet published: {quoted(fast)}."
            )
        slower = [
            name
            for name, span in zip(self.names, self.spans, strict=True)
            if span and span.months > (target.months if target else 0)
        ]
        if slower:
            notes.append(f"Slower than the target, and carried forward: {quoted(slower)}.")
        return notes


def checked_numeric(data: Any) -> Any:
    """``data`` itself. If it is a frame, its first cell that is not a number is refused by name."""
    if isinstance(data, pd.DataFrame | pd.Series):
        for name, column in pd.DataFrame(data).select_dtypes(exclude=np.floating).items():
            if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
                raise InputError(f"Column '{name}' holds times. Make it the index.")
            text = column[pd.to_numeric(column, "coerce").isna()].dropna()
            if len(text):
                raise InputError(
                    f"Column '{name}', row {text.index[0]}: {text.iloc[0]!r} is not a number."
                )
    return data


def _find_spans(frame: pd.DataFrame, months: Ints | None) -> list[Span | None]:
    if months is None:
        return [None] * frame.shape[1]
    spans = [find_span(values, months) for _, values in frame.items()]
    if spans[-1]:
        return spans
    # Beside a target with a value in each row, a predictor that fills its rows needs no help.
    fills_rows = (frame.notna() & frame.notna().shift(fill_value=False)).any()
    return [None if fills else span for span, fills in zip(spans, fills_rows, strict=True)]


def _whole_periods(months: Ints, span: Span) -> Ints:
    step = months[1] - months[0]
    around = np.arange(months[0] - 12, months[-1] + 13, step)
    numbers, (first, last) = span.of(around), span.of(months[[0, -1]])
    return np.asarray(around[(first <= numbers) & (numbers <= last)])


def _placed(values: pd.Series, span: Span | None, target_months: int, step: int) -> pd.Series:
    """A slow value in each row of its period; from its last row on if the target is faster."""
    if span is None:
        return values
    values = values.groupby(span.of(values.index.to_numpy())).transform("last")
    return values.shift(span.months // step - 1) if span.months > target_months else values
