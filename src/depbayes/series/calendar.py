"""What the time axis says: the length of a season, and how often each series is published."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from depbayes.arrays import Ints
from depbayes.series.timeline import DAY, days_of_month, is_dated

DAYS_IN_YEAR = 365.25
LONGEST_YEAR, LONGEST_DAY, LONGEST_WEEK = 96, 24 * 60, 7 * 24 * 12  # in periods, as a season
FEWEST_PERIODS = 3  # with a value, to tell a series' frequency
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


@dataclass(frozen=True)
class Span:
    """Quarters or years, which begin ``shift`` months after the calendar's."""

    months: int
    shift: int = 0

    @property
    def name(self) -> str:
        return "quarter" if self.months == 3 else "year"

    def of(self, months: Ints) -> Ints:
        """The number of the period that holds each month."""
        return (months - self.shift) // self.months

    def labels(self, months: Ints) -> pd.PeriodIndex:
        """The period that holds each month. A year that is not the calendar's goes by its end."""
        frequency = f"{'Q' if self.months == 3 else 'Y'}-{_MONTHS[self.shift - 1]}"
        return pd.PeriodIndex.from_ordinals(months, freq="M").asfreq(frequency)


# The longest first, since an annual series also has at most one value in each quarter.
_SPANS = [Span(months, shift) for months in (12, 3) for shift in range(months)]


def season_of(times: pd.Index) -> int:
    """The periods in a year; in a week for daily times, and in a day for faster ones. Else 1."""
    if len(times) < 2 or not is_dated(times):
        return 1
    times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    if not isinstance(times, pd.DatetimeIndex):
        return _cycle_length(DAYS_IN_YEAR * float(np.median(np.diff(times))))
    days = float(np.median((times[1:] - times[:-1]) / DAY))
    if 0.9 < days < 1.1:
        return times.day_of_week.nunique()
    if (fixed := days_of_month(times)) is not None:
        return 12 * len(fixed)
    if days < 1 and (rows := _rows_in(times, "D")):
        return rows if rows <= LONGEST_DAY else 1
    return (days < 6 and week_of(times)) or _cycle_length(days)


def _cycle_length(days: float) -> int:
    """The steps of so many days in a year, or in a day if they are shorter. 1 if too many."""
    season = round(DAYS_IN_YEAR / days if days > 1 else 1 / days)
    return season if 1 <= season <= (LONGEST_YEAR if days > 1 else LONGEST_DAY) else 1


def week_of(times: pd.Index) -> int:
    """The periods in a week, for weekly and faster times. Else 0."""
    times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    rows = _rows_in(times, "W") if isinstance(times, pd.DatetimeIndex) else 0
    is_weekly = rows and np.median(times[1:] - times[:-1]) < 8 * DAY
    return rows if is_weekly and rows <= LONGEST_WEEK else 0


def _rows_in(times: pd.DatetimeIndex, unit: str) -> int:
    """The rows that nearly every whole day or week has, if it has any. 0 if they differ."""
    counts = times.tz_localize(None).to_period(unit).value_counts().sort_index().iloc[1:-1]
    usual = counts.median()
    return int(usual) if (counts == usual).mean() >= 0.9 else 0


def month_numbers(times: pd.Index) -> Ints | None:
    """Months since January 1970, if the times are months or quarters."""
    if season_of(times) not in (4, 12):
        return None
    if isinstance(times, pd.PeriodIndex | pd.DatetimeIndex):
        months = np.asarray(12 * (times.year - 1970) + times.month - 1, dtype=np.int64)
    else:
        months = np.floor(12 * (times.to_numpy(float) - 1970) + 0.1).astype(np.int64)
    return months if set(np.diff(months)) in ({1}, {3}) else None


def find_span(values: pd.Series, months: Ints) -> Span | None:
    """The quarter or year of a series that has one value for each; None for any other series.

    The value may stand in one row of its period, or be repeated in several.
    """
    seen = values.notna().to_numpy()
    step, months = months[1] - months[0], months[seen]
    changes = np.diff(values.to_numpy(float)[seen]) != 0
    for span in _SPANS:
        if span.months <= step or span.shift % step:
            continue
        crosses = np.diff(span.of(months)) != 0
        if crosses.sum() < FEWEST_PERIODS - 1 or changes[~crosses].any():
            continue
        # A dummy, or a rate that is seldom reset, is repeated too, but most periods leave it alone.
        if crosses.all() or changes[crosses].mean() > 0.5:
            return span
    return None
