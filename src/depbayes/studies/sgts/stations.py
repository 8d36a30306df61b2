"""The stations of a spatial scenario, and their classes under each design."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.montecarlo import check_process_keys
from depbayes.montecarlo.blocks import stream
from depbayes.options import config_key
from depbayes.spatial.labelling import LABELLINGS
from depbayes.spatial.layouts import lattice, scatter
from depbayes.studies.sgts.config import MOST_STATIONS, SgtsScenario
from depbayes.studies.sgts.run import Run


def expand(common: dict[str, Any], home: Path) -> list[Run]:
    """A run for each design."""
    runs = [Run(**common, **stations) for stations in _designs(**common, home=home)]
    check_process_keys(runs[0], ("correlation",), ("delta", "coefficients", "variance"))
    return runs


def _designs(
    study: str, seed: int, name: str, scenario: SgtsScenario, home: Path, **_: Any
) -> Iterator[dict[str, Any]]:
    """Each design, with its coordinates and labels. An optimised one has its starting labels."""
    draw = [scenario.draw] if scenario.draw > 1 else []
    layout, given = scenario.layout, None
    chosen = scenario.designs or ["halves" if layout.file is None else "given"]
    if layout.file is not None:
        with config_key("layout.file"):
            path = home / layout.file
            version = checksum(path) if path.is_file() else ""
            coordinates, given = _read(path, version, labelled="given" in chosen)
    elif layout.scatter is not None:
        coordinates = scatter(stream(seed, study, name, "layout", *draw), layout.scatter)
    else:
        coordinates = lattice(layout.lattice or 0)

    for design in chosen:
        if design in ("checkerboard", "stripes") and layout.lattice is None:
            raise InputError(f"designs: '{design}' needs a lattice; choose another")
        if design != "given":
            labelling = LABELLINGS["random" if design == "optimised" else design]
            labels = labelling(coordinates, stream(seed, study, name, "labels", *draw))
        elif given is not None:
            labels = given
        else:
            raise InputError("designs: 'given' needs layout.file; choose another")
        yield {"design": design, "coordinates": coordinates.tolist(), "labels": labels.tolist()}


@lru_cache(maxsize=4)
def _read(path: Path, version: str, *, labelled: bool) -> tuple[Floats, Ints | None]:
    """Once for all the settings of a sweep. ``version`` tells an edited file from the last."""
    # pandas is slow to import.
    from depbayes.files.extremes import impossible_value
    from depbayes.files.reading import read_table
    from depbayes.files.totals import check_no_totals

    table = read_table(path, "x")
    try:
        check_no_totals(table, [name for name in table.names if not table.is_numeric(name)])
    except InputError as error:  # A config has no such option.
        raise InputError(str(error).replace(", or keep it with --accept-extremes", "")) from None
    names = ("x", "y", "label") if labelled else ("x", "y")
    values = np.column_stack([table.numbers(name) for name in names])
    if not 2 <= len(values) <= MOST_STATIONS:
        raise InputError(f"has {len(values):,} stations; it needs from 2 to {MOST_STATIONS:,}")
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        raise InputError(f"row {table.rows[row]} has no {names[column]}; fill it in")
    for name, column in zip("xy", values.T, strict=False):
        if fault := impossible_value(column):
            raise table.fault(table.find(name), fault.row, f"{fault.complaint}. Correct it")
    if not labelled:
        return values, None
    if not (allowed := np.isin(values[:, 2], (1, 2))).all():
        row = allowed.argmin()
        raise InputError(f"row {table.rows[row]} has the label {values[row, 2]:g}; use 1 or 2")
    return values[:, :2], values[:, 2].astype(np.int64) - 1
