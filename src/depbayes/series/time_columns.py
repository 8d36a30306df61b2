"""Which columns of a table of series give the time, and what is wrong with them if anything is."""

import re
from typing import Any

import numpy as np
import pandas as pd

from depbayes.arrays import Bools
from depbayes.errors import InputError, quoted
from depbayes.files.header import are_periods
from depbayes.files.names import name_key
from depbayes.files.numerals import is_gap, is_number
from depbayes.files.reading import Table
from depbayes.files.times import MONTHS, frequency_of, parse_times, utc_offset
from depbayes.series.timeline import counts_time, has_clock_name, is_dated, looks_like_years

NO_TIME = "none"
SAMPLED_CELLS = 2000  # from which the kind of a column is decided

_YEAR_NAME = re.compile(r"(fiscal|calendar)?(year|yr)|jahr|ann[ée]e|a[ñn]o|anno|jaar")
_DATE_NAME = re.compile(
    r"(obs(ervation)?|ref|sas|end)?date(time)?|datum|fecha|timeperiod|timestamp"
)
_ROW_NAME = re.compile(r"(?i)id|no|obs|row|index|(unnamed|column).*")
_DAY_NAME = re.compile(r"day|tag|jour|d[ií]a")
_HOUR_NAME = re.compile(r"hour|hr|time|uhrzeit|stunde|heure|hora")
# The letter that makes a bare number in such a column a part of a year.
_PART_NAMES = {
    "m": re.compile(r"month|mon?|monat|mois|mes|mese|maand"),
    "q": re.compile(r"quarter|qtr|q|quartal|trimestre|kwartaal"),
    "w": re.compile(r"week|wk|woche|kw|semaine|semana"),
}
# A year, numbers joined as in a date, a period's letter and number, or a month in any language.
_DATE_LIKE = re.compile(
    r"(?<!\d)(1[89]|20)\d\d(?!\d)|\d[/.:'-]\d|\b(q|h|w|m|fy|wk|week|day|month) ?\d|\d[qhw]\b"
    r"|^[^\W\d]{3,5}\.?[/'-]\d\d$|^\d\d?[ .-]+[^\W\d]+[ .-]+\d\d$"
    rf"|(?<![a-z])({'|'.join(MONTHS)})(\W*\d|\.?$)"
)
_IN_ORDER = "If the rows are consecutive periods, oldest first, say so with --time none."


def find_times(table: Table, time: str | None, taken: list[str]) -> tuple[list[str], pd.Index]:
    """The columns that give the time, and its values. Row numbers are the last resort.

    ``time`` is the column that the user named, and ``taken`` hold series, the target first.
    """
    row_numbers = pd.RangeIndex(1, len(table.rows) + 1)
    if time is not None:
        if name_key(time) == NO_TIME and NO_TIME not in map(name_key, table.names):
            return [], row_numbers[:: -1 if _is_newest_first(table, taken[0]) else 1]
        return [table.find(time)], table.times(time)
    # A date that is the same in every row is that of the download.
    free = [n for n in table.names if n not in taken and len(set(table.columns[n]) - {""}) > 1]
    dated = [name for name in free if holds_dates(table, name)]
    if dated:
        name = next(filter(has_clock_name, dated), dated[0])
        return _with_hours(table, name, free)
    for name in free:
        if (dates := _serial_dates(table, name)) is not None:
            return [name], dates
    years = [name for name in table.names if name not in taken and _holds_years(table, name)]
    if years and (combined := _with_parts(table, years[0], free)):
        return combined
    # A row number runs down the file whichever way time does, so it comes last.
    for is_time in (_holds_years, _seems_meant_as_time, _is_counter):
        if name := next((name for name in free if is_time(table, name)), ""):
            return [name], _read_times(table, name)
    if are_periods(table.names):
        raise InputError(
            "The periods run across the columns. Transpose the table, so that each period has a "
            f"row and each series a column. {_IN_ORDER}"
        )
    return [], row_numbers


def local_times(table: Table, columns: list[str], times: pd.Index) -> tuple[pd.Index, Bools]:
    """The times in their zone, or as typed if their offsets follow a clock change.

    The mask is of the typed times that such a change repeats.
    """
    if columns and (zone := table.zones.get(columns[0])):
        cells: Any = table.columns[columns[0]]
        times = pd.to_datetime(cells, utc=True, format="ISO8601").tz_convert(zone)
    elif isinstance(times, pd.DatetimeIndex) and times.tz and times.is_unique:
        offsets = pd.Series(map(utc_offset, map(str, table.columns[columns[-1]])), times)
        ordered = offsets.sort_index()
        changes = np.count_nonzero(np.diff(ordered))
        if 0 < changes <= 2 * times.year.nunique() and np.ptp(ordered) <= 3600:
            local = times.tz_localize(None) + pd.to_timedelta(offsets.to_numpy(), "s")
            return local, pd.Series(local, times).sort_index().duplicated()[times].to_numpy()
    return times, np.zeros(len(times), dtype=bool)


def check_not_long(table: Table, time_columns: list[str], times: pd.Index) -> None:
    """Name the layout if most times repeat, and another column tells their rows apart."""
    if 2 * np.count_nonzero(times.duplicated(keep=False)) <= len(times):
        return
    keys = [
        name
        for name in table.names
        if name not in time_columns
        and 2 * len(set(table.columns[name])) <= len(times)
        and len(set(zip(times, table.columns[name], strict=True))) > times.nunique()
    ]
    if keys:
        raise InputError(
            f"The times in {quoted(time_columns)} repeat for each value of {quoted(keys)}: this is "
            "a long table, with a row for each series and period. Pivot it, so that each series "
            "has a column, or keep the rows of one series."
        )


def holds_dates(table: Table, name: str) -> bool:
    """Also true with a few faulty cells, which are then reported."""
    cells = [str(cell) for cell in table.columns[name][:SAMPLED_CELLS]]
    try:
        times = parse_times(cells)
    except InputError:
        return True
    if 2 * len(times.dropna()) < len(times):
        return False
    if not all(map(is_number, filter(None, cells))):
        return True
    # Numbers such as 202001 or 2005.11 are times only if they run in even steps.
    known = times.dropna().unique().sort_values()
    steps = pd.Series(known[1:] - known[:-1])
    return has_clock_name(name) or 2 * steps.value_counts().max() >= len(steps) > 1


def _is_newest_first(table: Table, target: str) -> bool:
    """By the table's own dates or, if they cannot be read, by the years in them."""
    try:
        times = find_times(table, None, [target])[1]
        ranks = times.factorize(sort=True)[0] * is_dated(times)
    except InputError:
        dated = [name for name in table.names if _seems_meant_as_time(table, name)]
        cells = " ".join(str(cell) for name in dated[:1] for cell in table.columns[name])
        ranks = np.array(re.findall(r"(?<!\d)(?:1[6-9]|20)\d\d(?!\d)", cells), dtype=int)
    return bool(np.sign(np.diff(ranks)).sum() < 0)


def _read_times(table: Table, name: str) -> pd.Index:
    try:
        return table.times(name)
    except InputError as error:
        if any(frequency_of(str(cell)) for cell in table.columns[name][:SAMPLED_CELLS]):
            raise  # Taking years and quarters in order would be no remedy.
        raise InputError(f"{error} {_IN_ORDER}") from None


def _with_hours(table: Table, date: str, free: list[str]) -> tuple[list[str], pd.Index]:
    """Dates that repeat may have the time of day in a column of its own."""
    times = table.times(date)
    hours = [name for name in free if name != date and _HOUR_NAME.fullmatch(name_key(name))]
    if hours and times.has_duplicates:
        cells = zip(table.columns[date], table.columns[hours[0]], strict=True)
        joined = parse_times([f"{day} {hour}" for day, hour in cells])
        if not joined.hasnans:
            return [date, hours[0]], joined
    return [date], times


def _serial_dates(table: Table, name: str) -> pd.Index | None:
    """A spreadsheet's day numbers, if the column is named as dates or keeps to a month's edge."""
    if not all(re.fullmatch(r"[1-6]\d{4}(\.0)?", str(cell)) for cell in table.columns[name]):
        return None
    dates = pd.to_datetime(table.numbers(name), unit="D", origin="1899-12-30")
    monthly = len(dates) > 3 and (dates.is_month_start.all() or dates.is_month_end.all())
    return dates if monthly or _DATE_NAME.fullmatch(name_key(name)) else None


def _with_parts(table: Table, year: str, free: list[str]) -> tuple[list[str], pd.Index] | None:
    """A year with a quarter, a month, a week, or a month and a day, each in its own column."""
    # Publishers often print the year beside its first period only.
    years = list(pd.Series([cell or None for cell in _whole(table, year)]).ffill())
    if len(set(years)) == len(years):
        return None
    readings = []
    for name in free:
        letter = "".join(key for key, part in _PART_NAMES.items() if part.fullmatch(name_key(name)))
        if name == year or not (letter or not table.is_numeric(name)):
            continue
        parts = [letter + part if part.isdigit() else part for part in _whole(table, name)]
        times = parse_times([f"{y} {part}" for y, part in zip(years, parts, strict=True)])
        if 2 * len(times.dropna()) > len(times):
            readings.append((name, times))
    if not readings:
        return None
    name, times = max(readings, key=lambda reading: reading[1].nunique())
    names = [year, name]
    days = [name for name in free if _DAY_NAME.fullmatch(name_key(name))]
    if days and times.has_duplicates and not times.hasnans:
        names.append(days[0])
        dates = zip(times, _whole(table, days[0]), strict=True)
        times = parse_times([f"{month}-{day}" for month, day in dates])
    if times.hasnans:
        raise table.fault(names[-1], int(times.isna().argmax()), f"and '{year}' do not make a time")
    return names, times


def _whole(table: Table, name: str) -> list[str]:
    return [str(cell).removesuffix(".0") for cell in table.columns[name]]


def _holds_years(table: Table, name: str) -> bool:
    """Named as years, or running through them in any order. Also true with a few faulty cells."""
    cells = _whole(table, name)
    years = [cell for cell in cells if re.match(r"(1[6-9]|2[01])\d\d(?!\d)", cell)]
    if _YEAR_NAME.fullmatch(name_key(name)):
        return 2 * len(years) > len(cells) - cells.count("")
    if 5 * len(years) < 4 * len(cells):
        return False
    values = np.array([float(re.sub(r"^(\d+\.?\d*).*", r"\1", year)) for year in years])
    whole = np.all(values % 1 == 0) and len(set(years)) == len(years)
    return looks_like_years(values) and counts_time(name, np.sort(values) if whole else values)


def _seems_meant_as_time(table: Table, name: str) -> bool:
    """Leaving such a column out could run the series backwards, so it is read or refused."""
    cells = [str(cell).lower() for cell in table.columns[name][:SAMPLED_CELLS] if not is_gap(cell)]
    if not cells or 2 * len(cells) < min(len(table.rows), SAMPLED_CELLS):
        return False
    if _DATE_NAME.fullmatch(name_key(name)) or _YEAR_NAME.fullmatch(name_key(name)):
        return True
    if all(map(is_number, cells)):
        return False
    dated = sum(bool(_DATE_LIKE.search(cell)) for cell in cells if not is_number(cell))
    named = has_clock_name(name) and not _ROW_NAME.fullmatch(name)
    return named or 2 * dated > len(cells)


def _is_counter(table: Table, name: str) -> bool:
    """Named as one, and running one way."""
    if not (has_clock_name(name) and table.is_numeric(name)):
        return False
    try:
        values = table.numbers(name)
    except InputError:  # It is reported if the column is used.
        return False
    values = values[~np.isnan(values)]
    if len(np.unique(values)) < 0.8 * len(table.rows) or not counts_time(name, values):
        return False
    steps = np.diff(values)
    return not steps.min() < 0 < steps.max()
