"""Files that go with the stations: points to map, candidate sites, and regions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from depbayes.arrays import Floats
from depbayes.errors import InputError, quoted
from depbayes.files.extremes import screen_stations
from depbayes.files.names import name_key
from depbayes.files.reading import Table, read_table
from depbayes.files.totals import check_no_totals
from depbayes.stations.guards import refuse_unless_accepted
from depbayes.stations.options import StationFileOptions, is_gis_file
from depbayes.stations.reading.gis import Layer, read_layer
from depbayes.stations.reading.ids import read_ids
from depbayes.stations.reading.labels import read_labels
from depbayes.stations.reading.long import per_station, read_long_like
from depbayes.stations.reading.roles import find_id
from depbayes.stations.reading.sources import layer_table
from depbayes.stations.reading.table import StationTable
from depbayes.stations.regions import Region

_MOST_ROWS = 200_000


@dataclass(frozen=True)
class Points:
    """``features`` has the stations' coordinate and covariate columns, and perhaps their series."""

    features: pd.DataFrame
    classes: list[str | None] | None = None
    notes: list[str] = field(default_factory=list)

    def notes_on(self, path: Path) -> list[str]:
        """The notes, told apart from those on the stations' file."""
        return [note if path.name in note else f"In {path.name}: {note}" for note in self.notes]


def read_points(path: Path, like: StationTable, options: StationFileOptions) -> Points:
    """Places to map."""
    with _naming(path):
        return _points(_table(path, _open(path, like, options), like, options), like, options)


def read_region(path: Path, like: StationTable, options: StationFileOptions) -> Region | Points:
    """Polygons, from a GIS file or from a table of closed rings; or else points."""
    with _naming(path):
        source = _open(path, like, options)
        if isinstance(source, Layer) and len(source.polygons):
            rings = source.rings(like.coordinates.working_crs)
        elif isinstance(source, Layer) and not source.has_only_points:
            raise InputError("A region is made of polygons or points, and these are lines.")
        else:
            table = _table(path, source, like, options)
            rings = _closed_rings(np.column_stack([table.numbers(name) for name in like.place]))
            if not rings:
                return _points(table, like, options)
        like.in_space(
            pd.DataFrame(np.vstack(rings), columns=like.place).rename(
                lambda row: f"vertex {row + 1}"
            )
        )
        return Region.of_rings(rings, lonlat=like.lonlat)


def read_candidates(path: Path, like: StationTable, options: StationFileOptions) -> Points:
    """Possible sites, with the classes and the series that the file gives for them."""
    with _naming(path):
        table = _table(path, _open(path, like, options), like, options)
        label = _if_present(table, options.label)
        time = _if_present(table, like.layout.time) if like.layout else None
        layout = like.layout if time else None
        rows, id = _places(table, like, options, time)
        if label:
            established = list(like.labels.dropna().unique())
            rows["class"] = pd.array(read_labels(table, label, established)[0], dtype=object)
        if layout and id is None:
            raise InputError("A long table needs a column that names the sites.")
        if layout:
            series = read_long_like(table, rows.index, layout, options.accept_extremes)
            series, rows = series.reindex(columns=like.series), per_station(rows)
        else:
            series = _wide_series(table, rows.index, like.series)
        classes = [None if pd.isna(name) else name for name in rows.pop("class")] if label else None
        features = pd.concat([rows, series.set_axis(rows.index)], axis=1)
        return Points(features, classes, table.notes + _screen(features, like, options))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None


def _open(path: Path, like: StationTable, options: StationFileOptions) -> Layer | Table:
    # A long table of candidates has a row for each time.
    most_rows = _MOST_ROWS * (len(like.layout.rounds.names) if like.layout else 1)
    if is_gis_file(path):
        besides = like.coordinates.layer if path == options.data else ""
        return read_layer(path, options.layer, besides=besides, most_rows=most_rows)
    reading = options.model_copy(update={"sheet": None})
    try:
        return read_table(path, like.place[0], reading, most_rows=most_rows)
    except InputError as error:
        crs = like.coordinates.crs
        if not (crs and crs.is_projected and like.lonlat):
            raise
        raise InputError(
            f"{error} A table goes with a GIS file by its lon and lat, in degrees. If its"
            f" coordinates are in {crs.name}, name them with --coords."
        ) from None


def _table(
    path: Path, source: Layer | Table, like: StationTable, options: StationFileOptions
) -> Table:
    if isinstance(source, Table):
        return source
    return layer_table(path, source, like.coordinates, options)


def _points(table: Table, like: StationTable, options: StationFileOptions) -> Points:
    places, _ = _places(table, like, options)
    return Points(places, None, table.notes + _screen(places, like, options))


def _places(
    table: Table, like: StationTable, options: StationFileOptions, time: str | None = None
) -> tuple[pd.DataFrame, str | None]:
    """The coordinates and covariates of each row, and the column of ids."""
    names = list(dict.fromkeys(like.place + like.covariates))
    others = [*map(table.find, names), *filter(None, [_if_present(table, options.label), time])]
    id = _if_present(table, options.id) or find_id(table, others, like.series)
    check_no_totals(table, [id] if id else [])
    return pd.DataFrame({name: table.numbers(name) for name in names}, read_ids(table, id)[0]), id


def _wide_series(table: Table, ids: pd.Index, names: list[str]) -> pd.DataFrame:
    present = [name for name in names if _if_present(table, name)]
    if present and (absent := [name for name in names if name not in present]):
        raise InputError(
            f"There are some of the stations' times, but not {quoted(absent)}. Add these, with"
            " empty cells if need be, or remove the others."
        )
    return pd.DataFrame({name: table.numbers(name) for name in present}, ids)


def _screen(features: pd.DataFrame, like: StationTable, options: StationFileOptions) -> list[str]:
    """Refuse what is unlike the labelled stations, and return notes."""
    accept = options.accept_extremes
    both = pd.concat([like.labelled[0], features], join="inner")
    notes = screen_stations(both.filter(like.series), both[like.covariates], accept=accept)
    return notes + refuse_unless_accepted(*like.faults_of(features), accept=accept)


def _closed_rings(places: Floats) -> list[Floats]:
    """The rings that the rows trace, each back to its start; none unless every row is in one."""
    rings = []
    while len(places):
        returns = np.flatnonzero((places == places[0]).all(axis=1))
        if len(returns) < 2 or returns[1] < 3:
            return []
        rings.append(places[: returns[1] + 1])
        places = places[returns[1] + 1 :]
    return rings


def _if_present(table: Table, name: str | None) -> str | None:
    return table.find(name) if name and name_key(name) in map(name_key, table.names) else None
