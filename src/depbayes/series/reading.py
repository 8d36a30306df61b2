"""A table of time series: which column is the time, which are predictors, and what is left out."""

import os
import re
from dataclasses import dataclass
from datetime import tzinfo
from itertools import groupby

import numpy as np
import pandas as pd

from depbayes.arrays import Bools
from depbayes.errors import InputError, quoted
from depbayes.files.extremes import screen_series
from depbayes.files.numerals import is_gap, mostly_numbers
from depbayes.files.options import DEFAULT_READING, ReadingOptions
from depbayes.files.reading import Table, read_table
from depbayes.files.totals import check_no_totals
from depbayes.series.model.settings import MAX_ROWS, MAX_SERIES
from depbayes.series.time_columns import check_not_long, find_times, holds_dates, local_times
from depbayes.series.timeline import DAY, counts_time, is_dated, on_even_grid, time_labels

SAMPLED_ROWS = 20
MOST_TIME_COLUMNS = 5  # numeric columns that may turn out to be times, and so not count
LONGEST_STRIDE = 12  # periods covered in equal strides, beyond which the frequency has changed
LONGEST_CLOSURE = 11 * DAY  # between two trading days, as over the Chinese New Year
FEWEST_DAYS = 28  # to show which days of the week are closed
MOST_HOLIDAYS = 0.12  # of the trading days

_LEADING_NUMBER = re.compile(r"\W*(?:[A-Za-z]{1,3}\.? )?(\d[\d.,]*+)(?:\s.*|\D*)$")


@dataclass(frozen=True)
class SeriesTable:
    """``frame`` has the target last and one row per period, oldest first. Holidays have none."""

    frame: pd.DataFrame
    places: list[str]  # where each row is in the file, for messages
    notes: list[str]  # what was decided on the user's behalf
    zone: tzinfo | None = None  # of the times, which may be given on its local clock


def read_series(
    path: str | os.PathLike[str],
    target: str,
    time: str | None = None,
    columns: list[str] | None = None,
    options: ReadingOptions = DEFAULT_READING,
) -> SeriesTable:
    """Read the target and its predictors."""
    table = read_table(path, target, options, numeric=True, most_rows=MAX_ROWS)
    target = table.find(target)
    _check_size(table, columns)
    check_no_totals(table, [], dated=True)
    time_columns, times = find_times(table, time, taken=[target, *map(table.find, columns or [])])
    if target in time_columns:
        raise InputError(f"Column '{target}' cannot be both the time and the target.")
    if not is_dated(times):
        check_no_totals(table, time_columns)
    check_not_long(table, time_columns, times)
    predictors, left_out = _predictors(table, columns, taken=[target, *time_columns])
    names = [name for name in predictors if name != target] + [target]
    values = np.column_stack([*map(table.numbers, names), table.rows])
    times, is_repeat = local_times(table, time_columns, times)
    try:
        places = [f"row {row}" for row in table.rows[~is_repeat]]
        grid = on_even_grid(pd.DataFrame(values, index=times)[~is_repeat], places)
        _check_one_frequency(grid.iloc[:, -1])
    except InputError as error:
        raise InputError(f"Column {quoted(time_columns or [target])}: {error}") from None
    repeats = sorted(set(table.rows) - set(grid.iloc[:, -1]))
    is_holiday = _holidays(grid.iloc[:, :-1])
    grid = grid[~is_holiday]
    frame = grid.iloc[:, :-1].set_axis(names, axis=1)
    places = ["" if np.isnan(row) else f"row {row:.0f}" for row in grid.iloc[:, -1]]
    timed = [f"{p} ({t})" for p, t in zip(places, time_labels(frame.index), strict=True)]
    shocks = screen_series(frame, timed if time_columns else places, accept=options.accept_extremes)
    notes = [
        _time_note(time_columns, times),
        f"Predictors of '{target}': {quoted(names[:-1]) or 'only its own past'}.",
    ]
    if is_holiday.any():
        notes.append(f"Trading days: {is_holiday.sum()} day(s) without values count as holidays.")
    if repeats:
        listed = ", ".join(map(str, repeats))
        notes.append(f"Skipped, as a clock change repeats their times: row(s) {listed}.")
    return SeriesTable(
        frame, places, notes + left_out + table.notes + shocks, getattr(times, "tz", None)
    )


def _check_size(table: Table, columns: list[str] | None) -> None:
    """From the last few rows alone, since parsing a huge table only to refuse it is slow."""
    if len(table.rows) > MAX_ROWS:
        raise InputError(f"There are {len(table.rows):,} rows, and the limit is {MAX_ROWS:,}.")
    numeric = sum(mostly_numbers(cells[-SAMPLED_ROWS:]) for cells in table.columns.values())
    count = numeric if columns is None else len(columns)
    if count > MAX_SERIES + MOST_TIME_COLUMNS:
        raise InputError(
            f"There are {count:,} numeric columns, and the limit is {MAX_SERIES} series. "
            "Choose fewer with --columns."
        )


def _check_one_frequency(rows: pd.Series) -> None:
    """Quarterly dates that run on into monthly ones are not months with gaps.

    ``rows`` has the row number of each period, or NaN if the file skips it.
    """
    present, start = np.flatnonzero(rows.notna()), 0
    for stride, run in groupby(np.diff(present)):
        length = len(list(run))
        if stride > 1 and length >= 3 and stride * length > LONGEST_STRIDE:
            first, last = (
                f"{time_labels(rows.index)[i]} (row {rows.iloc[i]:.0f})"
                for i in present[[start, start + length]]
            )
            raise InputError(
                f"The frequency changes: from {first} to {last} each step is {stride} times the "
                "step elsewhere. Keep the rows of one frequency, or add the others as empty rows."
            )
        start += length


def _holidays(frame: pd.DataFrame) -> Bools:
    """The empty days among daily rows that skip weekends, if they are few and in short runs."""
    times, has_value = frame.index, frame.notna().any(axis=1)
    is_empty = ~has_value & has_value.cummax() & has_value[::-1].cummax()
    if len(times) >= FEWEST_DAYS and isinstance(times, pd.DatetimeIndex):
        steps = times[has_value].to_series().diff().dt.round("D")
        shares = is_empty.groupby(times.day_of_week).mean()
        trading = shares[shares < 0.5]  # A rare session on a Saturday does not count.
        is_daily = steps.min() == DAY and steps.max() <= LONGEST_CLOSURE
        if is_daily and len(trading) < 7 and trading.mean() <= MOST_HOLIDAYS:
            return is_empty.to_numpy()
    return np.zeros(len(frame), dtype=bool)


def _predictors(
    table: Table, columns: list[str] | None, taken: list[str]
) -> tuple[list[str], list[str]]:
    """The columns that the user named, or else the usable ones, with notes on the others."""
    if columns is not None:
        return list(dict.fromkeys(map(table.find, columns))), []
    reasons = {name: _why_left_out(table, name) for name in table.names if name not in taken}
    notes = [
        f"Left out as {reason}: {quoted([name for name in reasons if reasons[name] == reason])}."
        for reason in dict.fromkeys(filter(None, reasons.values()))
    ]
    return [name for name in reasons if not reasons[name]], notes


def _why_left_out(table: Table, name: str) -> str:
    if all(map(is_gap, table.columns[name])):
        return "empty"
    if not table.is_numeric(name) and not _starts_with_numbers(table, name):
        return "text"
    if holds_dates(table, name) or counts_time(name, table.numbers(name)):
        return "a time or a counter (name it in --columns to use it)"
    return ""


def _starts_with_numbers(table: Table, name: str) -> bool:
    """As in "1,250 thousand persons": a series, though its cells cannot be read."""
    cells = [str(cell) for cell in table.columns[name] if not is_gap(cell)]
    found = filter(None, map(_LEADING_NUMBER.match, cells))
    leading = np.array([float(re.sub(r"\D", "", number[1])) for number in found])
    varied = 2 * len(np.unique(leading)) > len(cells)
    return varied and not holds_dates(table, name) and not counts_time(name, leading)


def _time_note(columns: list[str], times: pd.Index) -> str:
    if not columns:
        order = "oldest first" if times[0] == 1 else "newest first, as the file's dates show"
        return f"No time column: the rows are taken as consecutive periods, {order}."
    first, last = time_labels(times.sort_values()[[0, -1]])
    return f"Time: {quoted(columns)}, from {first} to {last}."
