"""A long table, with a row for each station and time, made wide."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from depbayes.errors import InputError, quoted
from depbayes.files.names import name_key
from depbayes.files.reading import Table
from depbayes.stations.guards import refuse_unless_accepted
from depbayes.stations.options import StationFileOptions
from depbayes.stations.reading.ids import filled_cells
from depbayes.stations.reading.roles import expand, find_measurements, find_variable, series_note
from depbayes.stations.reading.rounds import Rounds, distinct_times, match_rounds

_MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class LongLayout:
    """The columns that hold a long table's times, measurements and names of variables."""

    time: str
    values: list[str]
    variable: str | None
    rounds: Rounds


def per_station(rows: pd.DataFrame) -> pd.DataFrame:
    """A station's place and class may be on any of its rows, but must not change."""
    grouped = rows.groupby(level=0, sort=False)
    for row, column in np.argwhere(grouped.nunique() > 1):
        station, name = rows.index.unique()[row], rows.columns[column]
        found = list(rows.loc[station, name].dropna().astype(str).unique())
        raise InputError(
            f"The station '{station}' has several values of '{name}': {quoted(found)}."
        )
    return grouped.first()


def read_long(
    table: Table, ids: pd.Index, taken: list[str], time: str, options: StationFileOptions
) -> tuple[pd.DataFrame, LongLayout, list[str]]:
    """The series, with a row for each of the distinct ``ids``; their layout; and notes.

    ``taken`` are the columns that have another purpose.
    """
    taken = [*taken, time]
    values = _named_values(table, options.value)
    variable = table.find(options.variable) if options.variable else None
    rounds, notes = _rounds(table, ids, time, options.accept_extremes)
    if variable is None and pd.MultiIndex.from_arrays([ids, rounds.numbers]).has_duplicates:
        variable = find_variable(table, taken + values)
    taken += filter(None, [variable])
    values = values or _changing(table, ids, find_measurements(table, taken))
    layout = LongLayout(time, values, variable, rounds)
    wanted = [name for item in options.series or () for name in expand(item, rounds.names)]
    series = _widen(table, ids, layout, wanted or rounds.names)
    notes += [
        f"A long table: the times are in '{time}' and the values in {quoted(values)}"
        + (f", for each '{variable}'." if variable else "."),
        series_note(list(series.columns)),
    ]
    if unused := [name for name in table.names if name not in taken + values]:
        notes.append(f"Columns not used: {quoted(unused)}.")
    return series, layout, notes


def read_long_like(table: Table, ids: pd.Index, like: LongLayout, accept: bool) -> pd.DataFrame:
    """The series of another long table, at the times of ``like``."""
    own, _ = _rounds(table, ids, table.find(like.time), accept)
    numbers = own.among(like.rounds)
    if (numbers < 0).all():
        raise InputError(f"None of the times in '{like.time}' is among those of the stations.")
    layout = replace(like, rounds=replace(like.rounds, numbers=numbers[own.numbers]))
    return _widen(table, ids, layout, like.rounds.names)


def _named_values(table: Table, names: list[str]) -> list[str]:
    whole = ",".join(names)  # One column may be named "rain, mm".
    is_one = name_key(whole) in map(name_key, table.names)
    return [table.find(name) for name in ([whole] if names and is_one else names)]


def _changing(table: Table, ids: pd.Index, names: list[str]) -> list[str]:
    """Those columns that change within a station, as a measurement does and an altitude not."""
    changing = [
        name for name in names if pd.Series(table.numbers(name)).groupby(ids).nunique().max() > 1
    ]
    if not changing and len(names) != 1:
        choice = f" It could be {quoted(names)}." if names else ""
        raise InputError(f"Name the column of measurements with --value.{choice}")
    return changing or names


def _rounds(table: Table, ids: pd.Index, time: str, accept: bool) -> tuple[Rounds, list[str]]:
    times = distinct_times(table, time)
    rounds, fault = match_rounds(times, ids.factorize()[0])
    notes = refuse_unless_accepted(fault, accept=accept)
    if len(rounds.names) < len(times.names):
        notes.append(
            f"The stations were measured at slightly different times. The {len(times.names)} in"
            f" '{time}' are matched into {len(rounds.names)} rounds, each named by its first."
        )
    return rounds, notes


def _widen(table: Table, ids: pd.Index, layout: LongLayout, times: list[str]) -> pd.DataFrame:
    """A column for each variable at each of ``times``. A row whose round is −1 is passed over."""
    steps, names, stations = layout.rounds.numbers, layout.rounds.names, ids.unique()
    kinds = [""] * len(ids)
    if layout.variable:
        kinds = list(map(name_key, filled_cells(table, layout.variable, "variable")))
    variables = sorted(set(kinds))
    if len(stations) * len(variables) * len(names) * len(layout.values) > _MOST_CELLS:
        raise InputError(
            f"Column '{layout.time}' has {len(names):,} times. Do the stations share times?"
        )
    cells, used = pd.MultiIndex.from_arrays([ids, kinds, np.take(names, steps)]), steps >= 0
    for row in np.flatnonzero(used)[cells[used].duplicated()]:
        hint = "" if layout.variable else ". If a column names the variable, give it as --variable"
        raise table.fault(
            table.find(layout.time), row, f"is repeated for the station '{ids[row]}'{hint}"
        )
    rows = pd.DataFrame({value: table.numbers(value) for value in layout.values}, cells)[used]
    columns = pd.MultiIndex.from_product([layout.values, variables, times])
    wide = pd.DataFrame(rows.unstack([1, 2])).reindex(index=stations, columns=columns)
    wide.columns = [
        "_".join(filter(None, [variable, value if layout.values[1:] else "", time]))
        for value, variable, time in columns
    ]
    return wide
