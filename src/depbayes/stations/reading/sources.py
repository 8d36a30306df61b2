"""A file of places as a table with two coordinate columns, be it a spreadsheet or a GIS layer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from depbayes.errors import InputError, quoted
from depbayes.files.names import name_key
from depbayes.files.reading import Table, read_table
from depbayes.files.sheets import MAX_ROWS, as_cell
from depbayes.stations.options import StationFileOptions, is_gis_file
from depbayes.stations.reading.gis import WGS84, Layer, read_layer


@dataclass(frozen=True)
class Coordinates:
    """The names and the kind of a network's coordinates.

    ``crs`` is the reference system of the GIS file that they came from, if it had one, and
    ``layer`` is the name of their layer there.
    """

    names: list[str]
    lonlat: bool
    crs: Any = None
    layer: str = ""

    @property
    def working_crs(self) -> Any:
        """The system in which the columns are, or None if it is not known."""
        return WGS84 if self.lonlat else self.crs


def open_stations(options: StationFileOptions) -> tuple[Table, Coordinates]:
    given = options.coords or options.lonlat
    if not is_gis_file(options.data):
        table = read_table(options.data, options.label, options)
        return table, Coordinates([table.find(name) for name in given or ()], bool(options.lonlat))
    layer = read_layer(options.data, options.layer, holding=options.label, most_rows=MAX_ROWS)
    _check_layer(options, layer)
    coordinates = Coordinates(
        list(given or ("lon", "lat")), not options.coords, layer.crs, layer.name
    )
    return layer_table(options.data, layer, coordinates, options), coordinates


def layer_table(
    path: Path, layer: Layer, coordinates: Coordinates, options: StationFileOptions
) -> Table:
    """The layer's attributes, with its geometry in place of any that are named as coordinates."""
    taken = set(map(name_key, coordinates.names))
    cells = layer.shapes.drop(columns=layer.shapes.geometry.name).astype(object).fillna("")
    columns = {
        name: list(map(as_cell, cells[name])) for name in cells if name_key(name) not in taken
    }
    places = layer.centres(coordinates.working_crs)
    columns |= dict(zip(coordinates.names, places.T.tolist(), strict=True))
    system = layer.crs.name if layer.crs else "no known reference system"
    kind = "points" if layer.has_only_points else "centroids"
    note = f"Places: the {kind} of the layer '{layer.name}' in {path.name} ({system})."
    return Table(columns, np.arange(1, len(places) + 1), options=options, layout=[note])


def _check_layer(options: StationFileOptions, layer: Layer) -> None:
    name = options.data.name
    alone = not any(dict(options).get(key) for key in ("region", "at", "candidates"))
    if options.layer and alone and name_key(layer.name) not in map(name_key, options.layer):
        raise InputError(f"{name} has no layer {quoted(options.layer)}; it has '{layer.name}'.")
    if layer.crs is None and not (options.coords or options.lonlat):
        raise InputError(
            f"{name} has no reference system that fits its coordinates. Give it one, or say what"
            " they are: --lonlat lon,lat for degrees, or --coords x,y."
        )
    if layer.crs and layer.crs.is_geographic and options.coords and not options.accept_extremes:
        raise InputError(
            f"{name} is in degrees ({layer.crs.name}), which are not planar. Leave out --coords"
            " or, if they are planar after all, add --accept-extremes."
        )
