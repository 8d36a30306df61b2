"""Which columns of a station file are the id, the time and the series, if not named."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from depbayes.errors import InputError, quoted
from depbayes.files.names import find_name, name_key
from depbayes.files.reading import Table
from depbayes.stations.options import StationFileOptions

_ID_NAME = re.compile(
    r"(station|stn|site|object|f)?(id|code|name|no|number)|station|stn|site|index"
)
_TIME_NAME = re.compile(r"time|date|year|quarter|month|week|day|period")
_VARIABLE_NAME = re.compile(r"variable|var|band|element|parameter|pollutant|channel")
# What describes a station or sums up its series, with any unit after it.
_NOT_A_TIME = re.compile(
    r"(alt|altitude|elev|elevation|lon|long|longitude|lat|latitude|easting|northing"
    r"|total|sum|mean|average|avg|annual)(\W.*|m|ft)?"
)
_TIME_WORD = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?|spring|summer|autumn|fall|winter|djf|mam|jja|son|\d+"
)
_STEP = 4  # how far neighbouring times may differ: as a ratio of spreads, or in spreads of level
_FOOTNOTE = re.compile(r"(?<=\d)(\*+|\(\w{1,4}\.?\)|[pre])$")  # 2024*, 2024 (p)


def find_id_and_time(
    table: Table, place: list[str], taken: list[str], options: StationFileOptions
) -> tuple[str | None, str | None, str]:
    """The columns of the ids and of a long table's times, and a complaint if it lacks the ids."""

    rows, time = len(table.rows), options.time and table.find(options.time)

    def distinct(name: str | None) -> int:
        return len(set(table.text(name))) if name else rows

    named = [table.find(name) for name in (options.time, options.variable) if name]
    group = [table.find(options.group)] if options.group and distinct(options.group) < rows else []
    measured = [*(options.series or ()), *options.value, *named]
    id = table.find(options.id) if options.id else find_id(table, taken + group, measured)
    timed = list(filter(_is_named_time, table.names))
    time = time or (timed[0] if len(timed) == 1 and 2 * distinct(id) <= rows else None)
    if options.series and not time:
        return id, None, ""
    places = pd.DataFrame({name: table.numbers(name) for name in place})
    time = time or _time_at_places(table, places, [*taken, *group, id or ""])
    if time and not options.id and distinct(id) == rows:  # The id found so far numbers the rows.
        id = _id_of_places(table, places, [*taken, time, *named]) or id
    if not time or options.time or distinct(id) < rows:
        return id, time, ""
    fault = (
        f"Each row would be a station, but the places repeat and '{time}' changes. For a long"
        " table, name the stations' column with --id, and the times' with --time. If each row"
        " is a whole series, name its columns with --series."
    )
    return id, None, fault


def find_id(table: Table, taken: Sequence[str], measured: Sequence[str]) -> str | None:
    """The first column that is named like an id, or else that holds what ids do."""
    keys = set(map(name_key, measured))
    free = [name for name in table.names if name not in taken and name_key(name) not in keys]
    named = [name for name in free if _ID_NAME.fullmatch(name_key(name)) and any(table.text(name))]
    unique = [name for name in free if len(set(table.text(name)) - {None}) == len(table.rows)]
    labelling = [
        name for name in unique if not table.is_numeric(name) or _numbers_rows(table, name, taken)
    ]
    return next(iter([name for name in named if name in unique] + named + labelling), None)


def _time_at_places(table: Table, places: pd.DataFrame, taken: Sequence[str]) -> str | None:
    """The column that tells apart the rows of a place, if the places repeat as in a long table.

    It is named like a time, holds dates, or has the same few values once at most places.
    Whole years beside a run of times are no such column: each row is then one year's series.
    """
    place = places.groupby(list(places), dropna=False).ngroup().to_numpy()
    if 2 * (place.max() + 1) > len(place):
        return None
    free = [name for name in table.names if name not in taken]
    has_run = any(map(_is_run, by_variable(free)))
    found = []
    for name in free:
        values = pd.factorize(np.array(table.text(name), dtype=object))[0]
        count, pairs = values.max() + 1, len(np.unique([place, values], axis=1).T)
        if values.min() < 0 or not place.max() + 1 < pairs or 2 * count > len(values):
            continue
        times = _times_in(table, name)
        dated = isinstance(times, pd.DatetimeIndex | pd.PeriodIndex) or _is_named_time(name)
        crossed = pairs == len(place) >= (place.max() + 1) * count / 2
        if (dated or crossed) and not (has_run and _are_years(times)):
            found.append((not dated, name))
    return min(found, key=lambda pair: pair[0])[1] if found else None


def _id_of_places(table: Table, places: pd.DataFrame, taken: Sequence[str]) -> str | None:
    """The first column of text or whole numbers that has one value at each place, and no other."""
    count = len(places.drop_duplicates())
    for name in (name for name in table.names if name not in taken):
        cells = table.text(name)
        named = not table.is_numeric(name) or all(str(cell).isdecimal() for cell in cells)
        one_each = (
            len(set(cells)) == len(places.assign(_=np.array(cells)).drop_duplicates()) == count
        )
        if named and one_each and None not in cells:
            return name
    return None


def find_variable(table: Table, taken: Sequence[str]) -> str | None:
    """The column of a long table that is named as if it said what each row measures."""
    names = (name for name in table.names if _VARIABLE_NAME.fullmatch(name_key(name)))
    return next((name for name in names if name not in taken and any(table.text(name))), None)


def find_measurements(table: Table, taken: Sequence[str]) -> list[str]:
    """The numeric columns that have no other purpose, and do not number the rows."""
    free = [name for name in table.names if name not in taken]
    return [
        name for name in free if table.is_numeric(name) and not _numbers_rows(table, name, taken)
    ]


def time_pattern(name: str) -> str:
    """A column's name with # for each number, month or season in it; "" if it has none."""
    pattern, count = _TIME_WORD.subn("#", _FOOTNOTE.sub("", name_key(name)))
    return pattern if count else ""


def by_variable(names: Sequence[str]) -> list[list[str]]:
    """The names in groups of one pattern, such as rain_01 to rain_12."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(time_pattern(name), []).append(name)
    return list(groups.values())


def find_series(
    table: Table, taken: Sequence[str], wanted: Sequence[str] | None, *, is_layer: bool
) -> tuple[list[str], list[str]]:
    """The series' columns in order, and notes that list them."""
    free = [name for name in table.names if name not in taken]
    if wanted is None:
        names = _times_among(table, find_measurements(table, taken), is_layer)
    else:
        names = [name for item in wanted for name in expand(item, table.names)]
    for name in names:
        if name in taken or names.count(name) > 1:
            raise InputError(f"Column '{name}' is named twice, or for two purposes.")
    if not names:
        raise InputError("There is no numeric column left to be the series. Name it with --series.")
    notes = [series_note(names)]
    if unused := [name for name in free if name not in names]:
        left_out = wanted is None and any(map(table.is_numeric, unused))
        advice = " To use one, name it in --covariates or --series." if left_out else ""
        notes.append(f"Columns not used: {quoted(unused)}.{advice}")
    return names, notes


def expand(item: str, names: list[str]) -> list[str]:
    """The one of ``names`` that ``item`` means, or all of them from FIRST to LAST."""
    if item.count(":") != 1 or name_key(item) in map(name_key, names):
        return [find_name(item, names)]
    first, last = (names.index(find_name(end, names)) for end in item.split(":"))
    if first > last:
        raise InputError(f"'{names[first]}' comes after '{names[last]}', so '{item}' is empty.")
    return names[first : last + 1]


def series_note(names: list[str]) -> str:
    shown = names if len(names) <= 40 else [*names[:20], "…", *names[-20:]]
    return f"Series ({len(names)} times): {', '.join(shown)}."


def _is_named_time(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name_key(name)))


def _times_in(table: Table, name: str) -> pd.Index:
    try:
        return table.times(name)
    except InputError:
        return pd.Index([])


def _are_years(times: pd.Index) -> bool:
    """Whether the times are all in different years."""
    distinct = times.unique()
    if isinstance(distinct, pd.DatetimeIndex | pd.PeriodIndex):
        return distinct.year.is_unique
    return len(distinct) > 0 and bool(((distinct > 1600) & (distinct < 2300)).all())


def _times_among(table: Table, names: list[str], is_layer: bool) -> list[str]:
    """The runs of columns that are named as times or else all that might be, if they look so."""
    runs = [group for group in by_variable(names) if _is_run(group)]
    timed = {name for run in runs for name in run}
    possible = [
        name for name in names if name in timed or not _NOT_A_TIME.fullmatch(name_key(name))
    ]
    # Other names within a run are times that are spelled otherwise, as in Apr, Mai, Jun.
    spans = (possible[possible.index(run[0]) : possible.index(run[-1])] for run in runs)
    too_few = len(timed) < min(3, len(possible) / 2) and not any(map(str.isdecimal, timed))
    if not too_few and all(timed.issuperset(span) for span in spans):
        return [name for name in possible if name in timed]
    # A layer's other columns are usually attributes, and those beside dates one day's bands.
    dated = [_times_in(table, name) for name in table.names if not table.is_numeric(name)]
    has_dates = any(times.dtype.kind == "M" and times.nunique() > 1 for times in dated)
    if ((is_layer or has_dates) and not runs) or not _measure_one_thing(table, possible):
        raise InputError(
            f"The columns {quoted(possible)} may be ids, areas or bands, and no run of times. Name"
            " the series' columns with --series, or a long table's --id and --time."
        )
    return possible


def _measure_one_thing(table: Table, names: list[str]) -> bool:
    """Whether there are three columns or more, each with about the last one's level and spread."""
    values = pd.DataFrame({name: table.numbers(name) for name in names})
    spreads = values.std()
    limits = _STEP * spreads.rolling(2).min()
    jumps = (values.mean().diff().abs() > limits) | (spreads.rolling(2).max() > limits)
    return len(names) > 2 and not jumps.any()


def _is_run(names: list[str]) -> bool:
    """Three names of one pattern are times. Two may be pm10 and pm25, unless they count."""
    if not time_pattern(names[0]) or len(names) < 2:
        return False
    first, second = (int(re.sub(r"\D", "", name) or 0) for name in names[:2])
    return len(names) > 2 or second - first in (0, 1) or min(first, second) > 1600


def _numbers_rows(table: Table, name: str, taken: Sequence[str]) -> bool:
    """Whether a numeric column labels the rows, and measures nothing."""
    cells = list(filter(None, table.text(name)))
    if _ID_NAME.fullmatch(name_key(name)):
        return True
    if not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
        return False
    padded = any(len(cell) > 1 and cell[0] == "0" for cell in cells)
    counts = np.ptp(np.array(cells, dtype=float)) == len(cells) - 1
    # A first column of whole numbers is a measurement only if the next is one too.
    leads = name == table.names[0] and table.names[1] in taken
    return bool(padded or counts or leads)
