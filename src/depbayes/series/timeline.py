"""Placing times on an even grid, so that a skipped period becomes a gap."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from depbayes.arrays import Bools, Floats, Ints
from depbayes.errors import InputError
from depbayes.files.times import frequency_of, parse_times

# How far a time may sit from the grid, in steps: a weekly figure can move for a holiday.
SLACK = 0.3
DAY, WEEK = pd.Timedelta(days=1), pd.Timedelta(days=7)
HOUR_SLACK = DAY / 6  # of daily times: a clock change, or a market that closes early
CLOCK_NAMES = re.compile(
    r"(year|yr|quarter|qtr|month|week|day|date|time|period|index|idx|id|obs|row|t|trend|no"
    r"|time[ _]?(period|stamp)|(observation|ref)[ _]?date|datum|zeit|jahr|monat|quartal"
    r"|(unnamed:|column) ?\d+)",
    re.IGNORECASE,
)

# Times as numbers that should be evenly spaced, and the way back.
Clock = tuple[Floats, Callable[[Floats], pd.Index]]


def even_grid(
    times: pd.Index, places: Sequence[str] | None = None, extra: int = 0
) -> tuple[pd.Index, Ints]:
    """Every period from the first time to ``extra`` past the last, and each time's position.

    ``places`` says where each time came from, for messages.
    """
    places = places or [f"row {number}" for number in range(1, len(times) + 1)]
    given, is_repeat = on_local_clock(times)
    times, places = given[~is_repeat], np.compress(~is_repeat, places).tolist()
    _check_distinct(times, places)
    if len(times) < 2:
        raise InputError("One row is too few for a series.")
    order = np.argsort(times)
    ticks, to_times = _clock(times[order])
    step, positions = _positions(ticks, lambda i: f"{times[order[i]]} ({places[order[i]]})")
    everywhere = np.arange(positions[-1] + 1 + extra)
    before = np.searchsorted(positions, everywhere, side="right") - 1
    grid = pd.Series(to_times(ticks[before] + step * (everywhere - positions[before])))
    grid.iloc[positions] = times[order]
    return pd.Index(grid, name=times.name), positions[times[order].get_indexer(given)]


def on_even_grid(frame: pd.DataFrame, places: Sequence[str] | None = None) -> pd.DataFrame:
    """Oldest row first, with an empty row for each skipped period."""
    grid, positions = even_grid(as_times(frame.index), places)
    kept = ~pd.Index(positions).duplicated("first" if positions[0] < positions[-1] else "last")
    return frame.set_axis(positions)[kept].reindex(range(len(grid))).set_axis(grid)


def on_local_clock(times: pd.Index) -> tuple[pd.Index, Bools]:
    """Times of day as the local clock shows them, and those that a clock change repeats."""
    if not isinstance(times, pd.DatetimeIndex) or not times.normalize().has_duplicates:
        return times, np.zeros(len(times), dtype=bool)
    local = times.tz_localize(None)
    if times.tz is None:
        at_change = (times.day_of_week == 6) & times.hour.isin([1, 2, 3])
        return times, times.duplicated() & at_change & times.month.isin([4, 10, 11])
    is_fixed = times.tz.utcoffset(None) is not None
    return times if is_fixed else local, local.duplicated() & ~times.duplicated()


def days_of_month(times: pd.DatetimeIndex) -> Ints | None:
    """The few days of the month to which dates keep, if they do. 28 stands for any from there."""
    days, months = np.minimum(times.day, 28), np.asarray(12 * times.year + times.month)
    count, is_distinct = len(np.unique(days)), len(np.unique(28 * months + days)) == len(times)
    is_filled = len(times) > max(2, 0.6 * (np.ptp(months) + 1)) * count
    return np.unique(days) if 1 < count <= 4 and is_distinct and is_filled else None


def as_times(index: pd.Index) -> pd.Index:
    """An index of date strings or date objects as times. Any other index is returned as it is.

    Labels that are mostly times must all be, and in one form.
    """
    if index.dtype.kind != "O" or isinstance(index, pd.PeriodIndex | pd.MultiIndex):
        return index
    labels = [str(label).strip() for label in index]
    kinds = list(map(frequency_of, labels))
    if set(kinds) == {"years"} and all(map(str.isdecimal, labels)):
        return pd.Index(list(map(int, labels)), name=index.name)
    times = parse_times(labels)
    if not times.hasnans:
        return times.rename(index.name)
    if 2 * kinds.count(None) > len(kinds):
        return index
    odd = labels[kinds.index(None) if None in kinds else int(times.isna().argmax())]
    raise InputError(
        f"The index holds times, but '{odd}' is not one in the form of the others. Correct it, or "
        "drop the index if the rows are consecutive periods, oldest first."
    )


def is_dated(index: object) -> bool:
    """Whether an index places its rows in time: by periods, dates, date strings or years."""
    if not isinstance(index, pd.Index) or index.empty:
        return isinstance(index, pd.PeriodIndex | pd.DatetimeIndex)
    times = as_times(index)
    if times.dtype.kind in "iuf":
        return looks_like_years(times.to_numpy(float, na_value=np.nan))
    return isinstance(times, pd.PeriodIndex | pd.DatetimeIndex)


def time_labels(times: pd.Index | pd.Series) -> list[str]:
    """As they are printed: a date has no clock time unless one of them needs it."""
    return list(pd.Index(times).astype(str))


def counts_time(name: str, values: Floats) -> bool:
    """Whether a column of numbers is a year, a row number or a calendar cycle."""
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if len(steps) < 3 or not steps.any():
        return False
    whole, one_way = np.all(values % 1 == 0), np.all(steps >= 0) or np.all(steps <= 0)
    usual = np.median(steps)
    even = usual != 0 and np.mean(np.abs(steps - usual) <= 0.02 * abs(usual)) >= 0.7
    years = looks_like_years(values) and np.abs(steps).max() == 1
    cycle = np.ptp(values) + 1
    cycles = cycle >= 4 and any(np.mean(steps % cycle == s % cycle) >= 0.9 for s in (1, -1))
    named = has_clock_name(name)
    return bool((one_way and (even or named or (whole and years))) or (whole and (cycles or named)))


def has_clock_name(name: str) -> bool:
    return bool(CLOCK_NAMES.fullmatch(name.strip()))


def looks_like_years(values: Floats) -> bool:
    return bool(np.nanmin(values) >= 1600 and np.nanmax(values) <= 2200)


def _check_distinct(times: pd.Index, places: Sequence[str]) -> None:
    if times.hasnans:
        raise InputError(f"There is no time in {places[int(np.argmax(times.isna()))]}.")
    if times.has_duplicates:
        again = int(times.duplicated().argmax())
        first = int((times == times[again]).argmax())
        raise InputError(
            f"The time {time_labels(times)[again]} is repeated, "
            f"in {places[first]} and {places[again]}."
        )


def _positions(ticks: Floats, describe: Callable[[int], str]) -> tuple[float, Ints]:
    distances = np.diff(ticks)
    step = float(np.quantile(distances[distances < 1.5 * distances.min()], 0.5, method="lower"))
    strides = np.rint(distances / step)
    off_grid = np.abs(distances / step - strides) > SLACK
    if off_grid.any() or strides.sum() > 2 * len(ticks):
        odd = int(np.abs(np.log(distances / np.median(distances))).argmax())
        raise InputError(
            "The times are not evenly spaced, or most periods are skipped: see the step from "
            f"{describe(odd)} to {describe(odd + 1)}."
        )
    return step, np.concatenate([[0], np.cumsum(strides)]).astype(np.int64)


def _clock(times: pd.Index) -> Clock:
    if isinstance(times, pd.PeriodIndex):
        return _period_clock(times)
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(float), lambda ticks: pd.Index(ticks.round(9)).astype(times.dtype)
    if times.tz is None:
        return _date_clock(times)
    # The local clock keeps the dates across a clock change, which may skip or repeat a midnight.
    ticks, to_local = _date_clock(times.tz_localize(None))
    return ticks, lambda ticks: pd.DatetimeIndex(to_local(ticks)).tz_localize(
        times.tz, ambiguous=True, nonexistent="shift_forward"
    )


def _date_clock(times: pd.DatetimeIndex) -> Clock:
    shortest, days = (times[1:] - times[:-1]).min(), days_of_month(times)
    if days is not None or (shortest >= 25 * DAY and times.to_period("M").is_unique):
        return _month_clock(times, np.array([1]) if days is None else days)
    snapped = times[-1] + (times - times[-1]).round("D")
    if abs(shortest - DAY) <= HOUR_SLACK and (np.abs(times - snapped) <= HOUR_SLACK).all():
        # A few weeks must pass before a missing Friday is more than a holiday.
        is_brief = snapped[-1] - snapped[0] < 20 * DAY
        weekdays = pd.bdate_range(snapped[-1], periods=5 if is_brief else 0, normalize=False)
        return _cycle_clock(snapped, WEEK, snapped.union(weekdays))
    seconds = (times - times[0]).total_seconds().to_numpy()
    clock: Clock = seconds, lambda t: (times[0] + pd.to_timedelta(t, "s")).as_unit(times.unit)
    # Hours that never occur are no gap, if leaving them out evens most of the longer steps.
    skipped = np.sum(np.ceil(np.diff(seconds) / np.diff(seconds).min()) - 1)
    for cycle in (DAY, WEEK):
        ticks, to_times = _cycle_clock(times, cycle, times)
        gaps = np.ptp(ticks) + 1 - len(ticks)
        if times[-1] - times[0] >= 2 * cycle and gaps < min(skipped / 2, len(ticks) / 4):
            clock, skipped = (ticks, to_times), gaps
    return clock


def _cycle_clock(times: pd.DatetimeIndex, cycle: pd.Timedelta, usual: pd.Index) -> Clock:
    """It counts only those times of the day, or of the week, that occur among the ``usual``."""
    first, length = times.to_numpy()[0], cycle.to_timedelta64()
    cycles, within = np.divmod(times.to_numpy() - first, length)
    slots = np.unique((usual.to_numpy() - first) % length)

    def to_times(ticks: Floats) -> pd.Index:
        cycle, place = np.divmod(ticks.astype(int), len(slots))
        return pd.DatetimeIndex(first + cycle * length + slots[place]).as_unit(times.unit)

    return cycles * len(slots) + np.searchsorted(slots, within).astype(float), to_times


def _period_clock(times: pd.PeriodIndex) -> Clock:
    if times.freqstr in ("D", "h", "min"):
        counts, to_dates = _clock(times.to_timestamp())
        return counts, lambda ticks: pd.DatetimeIndex(to_dates(ticks)).to_period(times.freqstr)
    ordinals, freq = np.array([period.ordinal for period in times], dtype=float), times[0].freq
    return ordinals, lambda ticks: pd.PeriodIndex.from_ordinals(ticks.astype(int), freq=freq)


def _month_clock(times: pd.DatetimeIndex, starts: Ints) -> Clock:
    """Each month has a period from each of the days ``starts`` on."""
    last, places = times[-1], np.searchsorted(starts, times.day, side="right") - 1
    months = (12 * (times.year - last.year) + times.month - last.month).to_numpy(float)
    # The 30th of February is its last day, so the latest date that is no month's end gives the day.
    days = np.full(len(starts), 31)
    days[places[~times.is_month_end]] = times.day[~times.is_month_end]

    def to_times(ticks: Floats) -> pd.Index:
        pairs = (divmod(int(tick), len(days)) for tick in ticks)
        dates = [last + pd.DateOffset(months=month, day=days[place]) for month, place in pairs]
        return pd.DatetimeIndex(dates).as_unit(times.unit)

    return months * len(days) + places, to_times
