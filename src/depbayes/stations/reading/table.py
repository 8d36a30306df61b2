"""A file of stations, wide or long, as one row a station."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.files.extremes import screen_stations
from depbayes.files.totals import check_no_totals
from depbayes.stations.columns import StationColumns
from depbayes.stations.guards import places as place_guards
from depbayes.stations.guards import refuse_unless_accepted
from depbayes.stations.guards.units import other_units
from depbayes.stations.options import StationFileOptions, is_gis_file
from depbayes.stations.reading.ids import check_unique, id_key, read_ids
from depbayes.stations.reading.labels import check_class_sizes, read_labels
from depbayes.stations.reading.long import LongLayout, per_station, read_long
from depbayes.stations.reading.roles import by_variable, find_id_and_time, find_series
from depbayes.stations.reading.sources import Coordinates, open_stations

_RESULT_COLUMN = re.compile(
    r"id|class|probability|novel(ty)?|patch"
    r"|(error|bayes|aer|eer|delta)(_(se|lower|upper|before|after))?"
)


@dataclass(frozen=True)
class StationTable:
    """Stations as the classifier takes them.

    Attributes
    ----------
    features : DataFrame
        One row a station, indexed by id: the coordinates, the covariates and the series.
    labels : Series
        Each station's class, and None where it is not known.
    notes : list of str
        How the file was read, and what was left out.
    groups : Series or None
        The patch of each labelled station, if the option ``group`` named their column.
    """

    features: pd.DataFrame
    labels: "pd.Series[Any]"
    coordinates: Coordinates
    covariates: list[str]
    notes: list[str] = field(default_factory=list)
    layout: LongLayout | None = None
    groups: "pd.Series[Any] | None" = None

    @property
    def place(self) -> list[str]:
        """The names of the two coordinates."""
        return self.coordinates.names

    @property
    def lonlat(self) -> bool:
        """Whether the coordinates are longitude and latitude."""
        return self.coordinates.lonlat

    @property
    def series(self) -> list[str]:
        """The names of the series' columns."""
        return list(self.features.columns.drop(self.place + self.covariates))

    @property
    def roles(self) -> dict[str, Any]:
        """The keyword arguments that name the columns to a classifier."""
        return {"lonlat" if self.lonlat else "coords": self.place, "covariates": self.covariates}

    @property
    def labelled(self) -> tuple[pd.DataFrame, "pd.Series[Any]"]:
        """X and y for a classifier's ``fit``: the stations that have a class."""
        return self.features[self.labels.notna()], self.labels.dropna()

    @property
    def unlabelled(self) -> pd.DataFrame:
        """The features of the stations that have no class."""
        return self.features[self.labels.isna()]

    @property
    def ignored(self) -> list[str]:
        """A note, for commands that use the labelled stations alone."""
        count = len(self.unlabelled)
        return [f"Stations left out for having no class: {count}."] if count else []

    @property
    def places(self) -> pd.DataFrame:
        """The coordinates and ``class`` of the labelled stations."""
        features, labels = self.labelled
        return features[self.place].assign(**{"class": labels})

    def faults_of(self, others: pd.DataFrame) -> list[str]:
        """Why ``others``, to be classified or mapped, seem unlike the labelled stations."""
        if others.empty:
            return []
        known, place = self.labelled[0], self.place
        self.in_space(others)
        measured = list(others.filter(self.series).columns)
        return [
            place_guards.at_origin(others[place], known[place], lonlat=self.lonlat),
            place_guards.away_from_network(others[place], known[place], lonlat=self.lonlat),
            *(other_units(others[run], known[run]) for run in by_variable(measured)),
        ]

    def in_space(self, places: pd.DataFrame) -> Floats:
        """Points whose Euclidean distances are the model's. A faulty coordinate is refused."""
        return StationColumns([*self.place], self.lonlat, []).coordinates(places)


def read_stations(path: str | os.PathLike[str], label: str, **options: Any) -> StationTable:
    """Read a file of stations, with the checks that the commands make.

    Parameters
    ----------
    path : path
        A CSV, TSV, Excel or Parquet file, or a GeoPackage, GeoJSON or shapefile.
    label : str
        The column of classes; empty where the class is not known.
    **options
        The commands' options for reading: ``coords`` or ``lonlat``, ``id``, ``group``,
        ``series``, ``covariates``, ``time``, ``value``, ``variable``, ``layer``, ``sheet``,
        ``decimal``, ``missing`` and ``accept_extremes``. ``series=[]`` reads no measurements.

    Returns
    -------
    StationTable
        Its ``labelled`` are X and y, its ``unlabelled`` are the stations to classify, and its
        ``roles`` name the columns to `SGTSClassifier`.
    """
    given = StationFileOptions.checked({"data": path, "label": label, **options})
    return read_station_file(given, to_classify=True)


def read_station_file(options: StationFileOptions, *, to_classify: bool = False) -> StationTable:
    """The stations. Those without a class are checked only if they are ``to_classify``."""
    stations = _read(options)
    used = stations.features if to_classify else stations.labelled[0]
    accept = options.accept_extremes
    notes = screen_stations(used[stations.series], used[stations.covariates], accept=accept)
    notes += refuse_unless_accepted(*faults_of_places(stations), accept=accept)
    if to_classify:
        notes += refuse_unless_accepted(*stations.faults_of(stations.unlabelled), accept=accept)
    return replace(stations, notes=stations.notes + notes)


def _read(options: StationFileOptions) -> StationTable:
    table, coordinates = open_stations(options)
    label, covariates = table.find(options.label), [table.find(name) for name in options.covariates]
    fixed = list(dict.fromkeys(coordinates.names + covariates))
    named = [table.find(name) for name in (options.id, options.time, options.variable) if name]
    _check_names(coordinates.names, [label, *named], covariates)
    group = table.find(options.group) if options.group else None
    if group in (label, *fixed):
        raise InputError(f"Column '{group}' is named for two purposes.")
    id, time, fault = find_id_and_time(table, coordinates.names, [label, *fixed], options)
    check_no_totals(table, [name for name in (id, time) if name], dated=bool(time))

    ids, notes = read_ids(table, id)
    labels, label_notes = read_labels(table, label)
    notes += refuse_unless_accepted(fault, accept=options.accept_extremes)
    rows = pd.DataFrame({name: table.numbers(name) for name in fixed}, ids)
    rows[label] = pd.array(labels, dtype=object)
    if group:
        rows[group] = pd.array([cell and id_key(cell) for cell in table.text(group)], dtype=object)
    taken, layout = [*rows.columns, id or ""], None
    if time and id is None:
        raise InputError("A long table needs --id, the column that names the stations.")
    if not time and (options.value or options.variable):
        raise InputError("A column of values belongs to a long table; name its time column too.")
    if not time:
        check_unique(table, ids)
    series_notes: list[str] = []
    if options.series == []:
        series = pd.DataFrame(index=ids.unique())
    elif time:
        series, layout, series_notes = read_long(table, ids, taken, time, options)
    else:
        is_layer = is_gis_file(options.data)
        names, series_notes = find_series(table, taken, options.series, is_layer=is_layer)
        series = pd.DataFrame({name: table.numbers(name) for name in names}, ids)
    rows = per_station(rows) if time else rows
    check_class_sizes(rows[label], label)
    features = pd.concat([rows[fixed], series], axis=1)
    notes = table.notes + notes + series_notes + label_notes
    groups = rows[group][rows[label].notna()] if group else None
    return StationTable(features, rows[label], coordinates, covariates, notes, layout, groups)


def _check_names(place: list[str], others: list[str], covariates: list[str]) -> None:
    """Each column has one purpose, except that a coordinate may be a covariate too."""
    if clashing := [name for name in place if _RESULT_COLUMN.fullmatch(name)]:
        raise InputError(f"The coordinate '{clashing[0]}' is named like a result. Rename it.")
    names = place + others + [name for name in covariates if name not in place]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Column '{repeated[0]}' is named for two purposes.")


def faults_of_places(stations: StationTable) -> list[str]:
    """Why the coordinates of the labelled stations seem wrong."""
    known, lonlat = stations.places[stations.place], stations.lonlat
    # A GIS file says for itself what its coordinates are.
    kind = "" if stations.coordinates.crs else place_guards.wrong_kind(known, lonlat=lonlat)
    if kind and not place_guards.are_degrees(known.to_numpy()):
        raise InputError(kind)
    stations.in_space(known)
    return [
        kind,
        place_guards.at_origin(known, known, lonlat=lonlat),
        place_guards.stray_stations(known, lonlat=lonlat),
    ]
