"""Which columns of a table of stations say where each one is, and reading them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from depbayes.arrays import Bools, Floats
from depbayes.errors import InputError, quoted
from depbayes.stations.globe import on_globe

Names = Sequence[Hashable]


@dataclass(frozen=True)
class StationColumns:
    """The two coordinates and the covariates, which are standardised to keep X well conditioned."""

    place: list[Hashable]
    lonlat: bool
    covariates: list[Hashable]
    centres: Floats | float = 0.0
    spreads: Floats | float = 1.0

    @classmethod
    def of(
        cls,
        stations: pd.DataFrame,
        coords: Names | None,
        lonlat: Names | None,
        covariates: Names | None,
    ) -> "StationColumns":
        place = coords if lonlat is None else lonlat
        if place is None or (coords is not None and lonlat is not None):
            raise InputError(
                "Name the coordinate columns with either coords=(x, y) or lonlat=(lon, lat)."
            )
        if isinstance(place, str) or len(place) != 2 or len(set(place)) != 2:
            raise InputError(f"The coordinates are two different columns, not {place!r}.")
        names: Names = [] if covariates is None else covariates
        names = [names] if isinstance(names, str) else names
        values = read_numbers(stations, names)
        spreads = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
        return cls(list(place), lonlat is not None, list(names), values.mean(axis=0), spreads)

    def series_in(self, frame: pd.DataFrame) -> list[Hashable]:
        return [name for name in frame.columns if name not in (*self.place, *self.covariates)]

    def positions(self, frame: pd.DataFrame) -> Floats:
        """``(L, 2)``, as the user wrote them."""
        positions = read_numbers(frame, self.place)
        if self.lonlat:
            limit = "degrees. Are the columns longitude then latitude, and not projected?"
            _refuse(frame, self.place[1:], np.abs(positions[:, 1:]) > 90, f"is past 90 {limit}")
            _refuse(frame, self.place[:1], np.abs(positions[:, :1]) > 360, f"is past 360 {limit}")
        return positions

    def coordinates(self, frame: pd.DataFrame) -> Floats:
        """Points whose Euclidean distances are those of the model."""
        return on_globe(self.positions(frame)) if self.lonlat else self.positions(frame)

    def covariate_rows(self, frame: pd.DataFrame) -> Floats | None:
        """x(s), ``(L, q)`` with the constant first; None for the class means alone."""
        if not self.covariates:
            return None
        standardised = (read_numbers(frame, self.covariates) - self.centres) / self.spreads
        return np.column_stack([np.ones(len(frame)), standardised])


def read_numbers(frame: pd.DataFrame, names: Names, *, gaps: bool = False) -> Floats:
    """The columns as finite numbers, or NaN if ``gaps`` are allowed."""
    for name in names:
        if name not in frame.columns:
            raise InputError(f"There is no column {name!r} among {quoted(list(frame.columns))}.")
    cells = frame[list(names)]
    try:
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    except ValueError:
        text = cells.apply(pd.to_numeric, errors="coerce").isna() & cells.notna()
        _refuse(frame, names, text.to_numpy(), "is not a number.")
        raise
    _refuse(frame, names, np.isinf(values), "is not finite.")
    if not gaps:
        _refuse(
            frame, names, np.isnan(values), "is missing (NaN), and only a series may have gaps."
        )
    return values


def _refuse(frame: pd.DataFrame, names: Names, faulty: Bools, complaint: str) -> None:
    if faulty.any():
        row, column = np.argwhere(faulty)[0]
        cell = frame[names[column]].iloc[row]
        value = "the value" if pd.isna(cell) else f"'{cell}'"
        raise InputError(
            f"Station '{frame.index[row]}', column '{names[column]}': {value} {complaint}"
        )
