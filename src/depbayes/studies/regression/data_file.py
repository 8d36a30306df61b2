"""A scenario's `data`: read as `nowcast` reads it, and then required to have no gap."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from depbayes.arrays import Floats
from depbayes.errors import InputError, quoted
from depbayes.files.ledger import checksum
from depbayes.macrodata import CONSUMPTION, CREDIT, MACRODATA, write_macrodata
from depbayes.series.checks import check_predictors
from depbayes.series.model.forecaster import useless_predictors
from depbayes.series.model.screening import constant_columns
from depbayes.series.panel import Panel
from depbayes.series.reading import SeriesTable, read_series
from depbayes.series.timeline import time_labels
from depbayes.studies.regression.config import DataKeys

FEWEST_PREDICTED = 2  # for a standard error

_TRANSFORMED = {
    "log": "Each series is taken as 100 times its logarithm.",
    "growth": "Each series is taken as 100 times the change in its logarithm.",
}


@dataclass(frozen=True)
class DataRows:
    """``values`` is ``(rows, q)``, oldest first and with y last. ``files`` has its checksum."""

    values: Floats
    times: list[str]
    notes: list[str]
    files: dict[str, str]


def read_data(keys: DataKeys, home: Path, largest: int, first: int) -> DataRows:
    """The first ``largest`` rows decide which predictors are used. Row ``first`` is predicted."""
    if keys.data == MACRODATA and not keys.target:
        given = {key: value for key, value in keys if value is not None}
        keys = keys.model_copy(update=CONSUMPTION | {"transform": "log"} | given)
    if not keys.target:
        raise InputError("target: is missing; name the column of the data to predict")
    path = home / str(keys.data)
    if keys.data != MACRODATA and not path.is_file():
        raise InputError(f"data: there is no file {path}")
    files = {} if keys.data == MACRODATA else {str(keys.data): checksum(path)}
    try:
        table = _read(keys.model_dump_json(include=set(DataKeys.model_fields)), path, repr(files))
        table = _transformed(_without_gaps(table), keys.transform)
        if keys.columns is not None:
            check_predictors(Panel.of(table.frame))
    except InputError as error:
        raise InputError(f"data: {_with_keys_for_flags(str(error))}") from None
    if (rows := len(table.frame)) < first + FEWEST_PREDICTED:
        raise InputError(
            f"sizes: the data have {rows:,} rows, which leaves too few to predict after the first"
            f" {first:,}; lower the largest size{' or the horizon' * (first > largest)}"
        )
    if keys.columns is None:
        table = _without_useless_predictors(table, largest)
    notes = list(map(_with_keys_for_flags, table.notes))
    return DataRows(table.frame.to_numpy(float), time_labels(table.frame.index), notes, files)


@lru_cache(maxsize=1)  # The settings of a sweep mostly share their file.
def _read(keys_as_json: str, path: Path, checksums: str) -> SeriesTable:
    keys = DataKeys.model_validate_json(keys_as_json)
    options = str(keys.target), keys.time, keys.columns, keys
    if keys.data != MACRODATA:
        return read_series(path, *options)
    with TemporaryDirectory() as folder:
        table = read_series(write_macrodata(Path(folder)), *options)
    return replace(table, notes=[CREDIT, *table.notes])


def _without_gaps(table: SeriesTable) -> SeriesTable:
    """Drops the last rows if they have no target yet, and refuses any other gap."""
    frame, notes, target = table.frame, table.notes, table.frame.columns[-1]
    if constant_columns(frame.to_numpy(float))[-1]:
        raise InputError(f"Column '{target}' is empty or constant, so there is nothing to predict.")
    known = int(np.flatnonzero(frame[target].notna())[-1]) + 1
    if known < len(frame):
        notes = [
            *notes,
            f"The last {len(frame) - known:,} row(s) have no target, and are not used.",
        ]
    table = SeriesTable(frame.iloc[:known], table.places[:known], notes)
    if (gaps := table.frame.isna().to_numpy()).any():
        row, column = np.argwhere(gaps)[0]
        gap = f"{_cell(table, row, column)} has no value"
        advice = ", or name the other predictors under columns" if not gaps[row, -1] else ""
        if not table.places[row]:
            gap = f"The file has no row for {time_labels(frame.index)[row]}"
            advice = ". If the rows follow each other all the same, set `time: none`"
        raise InputError(
            f"{gap}, and a study can have no gaps ({gaps.any(axis=1).sum():,} row(s) have one)."
            f" Fill them in, or keep a stretch of rows that has none{advice}."
        )
    return table


def _transformed(table: SeriesTable, transform: str | None) -> SeriesTable:
    if transform not in _TRANSFORMED:
        return table
    if (faulty := table.frame.to_numpy() <= 0).any():
        row, column = np.argwhere(faulty)[0]
        raise InputError(
            f"{_cell(table, row, column)} is {table.frame.iloc[row, column]:g}, which has no"
            " logarithm. Set transform to none, or name the other predictors under columns."
        )
    logs, notes = 100 * table.frame.apply(np.log), [*table.notes, _TRANSFORMED[transform]]
    if transform == "log":
        return SeriesTable(logs, table.places, notes)
    return SeriesTable(logs.diff().iloc[1:], table.places[1:], notes)


def _without_useless_predictors(table: SeriesTable, rows: int) -> SeriesTable:
    """Those that are constant in the first ``rows``, or that repeat other series there."""
    names = list(table.frame.columns)
    useless = useless_predictors(table.frame.to_numpy(float)[:rows], names, asked=False)
    notes = [
        f"In the first {rows:,} rows, {quoted([names[column]])} {reason}, so it is left out."
        for column, reason in useless.items()
    ]
    frame = table.frame.drop(columns=[names[column] for column in useless])
    return SeriesTable(frame, table.places, table.notes + notes)


def _cell(table: SeriesTable, row: int, column: int) -> str:
    time = time_labels(table.frame.index)[row]
    return f"Column '{table.frame.columns[column]}', {table.places[row]} ({time})"


def _with_keys_for_flags(text: str) -> str:
    """The reader's messages name the flags of `nowcast`, such as `--decimal comma`."""
    flags = "|".join(DataKeys.model_fields)
    text = text.replace("--accept-extremes", "`accept_extremes: true`")
    text = re.sub(rf"--({flags})(?:=| (?=point|comma|none))([^\s,]*\w)", r"`\1: \2`", text)
    return re.sub(rf"--({flags})\b", r"`\1`", text)
