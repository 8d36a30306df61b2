"""The times of a long table, in which one round of measurements may take a few days."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from depbayes.arrays import Floats, Ints
from depbayes.files.names import name_key
from depbayes.files.reading import Table

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True)
class Rounds:
    """Each row's round, numbered from 0, and each round's name: its first time, as spelled.

    ``positions`` places the rounds on a line, in days for dates. It is None for mere names.
    """

    numbers: Ints
    names: list[str]
    positions: Floats | None

    def among(self, other: "Rounds") -> Ints:
        """For each round, the number of the same one in ``other``; −1 if it has none."""
        keys = {name_key(name): number for number, name in enumerate(other.names)}
        found = np.array([keys.get(name_key(name), -1) for name in self.names])
        if self.positions is None or other.positions is None or len(other.names) < 2:
            return found
        tolerance = np.diff(other.positions).min() / 3
        nearest = pd.Index(other.positions).get_indexer(
            pd.Index(self.positions), "nearest", tolerance=tolerance
        )
        return np.where(found < 0, nearest, found)


def distinct_times(table: Table, time: str) -> Rounds:
    """A round for each time that the column holds."""
    cells = [cell or "" for cell in table.text(time)]
    named = all(re.fullmatch(r"[^\W\d]+ ?[0-9]{0,3}", cell) for cell in cells)
    keys = _order_of_names(cells) if named else _on_a_line(table.times(time))
    positions, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return Rounds(
        numbers, [cells[row] for row in first], None if named else positions.astype(float)
    )


def match_rounds(times: Rounds, stations: Ints) -> tuple[Rounds, str]:
    """Join times that are much closer than a station's own, or say why that cannot be done.

    ``stations`` numbers the station of each row.
    """
    if times.positions is None or len(times.names) == 1:
        return times, ""
    rows = {"station": stations, "time": times.numbers, "at": times.positions[times.numbers]}
    visits = pd.DataFrame(rows).drop_duplicates().sort_values("time")
    intervals = visits.groupby("station")["at"].diff().groupby(visits["station"]).min().dropna()
    if intervals.empty:
        return times, _unmatched(times.names, "each station has only one of them")
    reach = intervals.median() / 2
    round_of = np.cumsum(np.diff(times.positions, prepend=-np.inf) >= reach) - 1
    first = np.flatnonzero(np.diff(round_of, prepend=-1))
    last = np.append(first[1:], len(round_of)) - 1

    visits["round"] = round_of[visits["time"]]
    twice = visits["round"][visits.duplicated(["station", "round"])]
    drawn_out = np.flatnonzero(times.positions[last] - times.positions[first] > reach)
    for faulty, reason in (
        (drawn_out, "they run into one another"),
        (twice.to_numpy(), "a station has two of them"),
    ):
        if len(faulty):
            return times, _unmatched(times.names[first[faulty[0]] : last[faulty[0]] + 1], reason)
    middles = (times.positions[first] + times.positions[last]) / 2
    return Rounds(round_of[times.numbers], [times.names[k] for k in first], middles), ""


def _unmatched(names: list[str], reason: str) -> str:
    return (
        f"The stations were measured at different times, and the {len(names)} from '{names[0]}' to"
        f" '{names[-1]}' cannot be matched, since {reason}. Give each round of measurements one"
        " time, such as its month."
    )


def _on_a_line(times: pd.Index) -> Floats:
    if isinstance(times, pd.PeriodIndex):
        return np.array([period.ordinal for period in times], dtype=float)
    if isinstance(times, pd.DatetimeIndex):
        days = (times.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return np.asarray(days, dtype=float)
    return times.to_numpy(dtype=float)


def _order_of_names(cells: list[str]) -> Ints:
    """Months go by the calendar, t2 and t10 by their numbers, and other names as they appear."""
    if all(cell.isalpha() and cell[:3].lower() in _MONTHS for cell in cells):
        return np.array([_MONTHS.index(cell[:3].lower()) for cell in cells])
    keys = list(map(name_key, cells))
    stems = {key.rstrip("0123456789") for key in keys}
    if len(stems) == 1 and not stems & set(keys):
        return np.array([int(key.removeprefix(*stems)) for key in keys])
    return pd.factorize(np.array(keys))[0]
