"""The cells of a file, whatever its format, before anything is known about their meaning."""

import csv
import io
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path

from depbayes.errors import InputError

MAX_MEGABYTES = 50
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
SNIFFED_LINES = 100

# A float was stored as a number, so no decimal mark has to be read from it. Blank is "".
Cell = str | float


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Cell]]
    delimiter: str = ""
    first_row: int = 1


def read_sheets(path: Path) -> list[Sheet]:
    """Every sheet of a workbook, or the one sheet of any other file."""
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{path.name} is larger than the limit of {MAX_MEGABYTES} MB.")
    if path.suffix.lower() in WORKBOOKS:
        return _workbook(path)
    return [_parquet(path) if path.suffix.lower() in PARQUET else _delimited(path)]


def _delimited(path: Path) -> Sheet:
    import charset_normalizer
    import clevercsv

    decoded = charset_normalizer.from_bytes(path.read_bytes()).best()
    if decoded is None:
        raise InputError(
            f"{path.name} is not text. A workbook's name must end in .xlsx, .xls or .ods, "
            "and a Parquet file's in .parquet."
        )
    text = str(decoded)
    sample = "".join(islice(io.StringIO(text, newline=None), SNIFFED_LINES))
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=",;\t|") if sample.strip() else None
    delimiter = (dialect.delimiter if dialect else "") or ","
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        return Sheet([[cell.strip() for cell in row] for row in reader], delimiter)
    except csv.Error as error:
        raise InputError(f"{path.name}, line {reader.line_num}: {error}.") from None


def _workbook(path: Path) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            grids = [
                book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in book.sheet_names
            ]
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}.") from None
    return [Sheet([[_cell(value) for value in row] for row in grid]) for grid in grids]


def _parquet(path: Path) -> Sheet:
    import pandas as pd
    import pyarrow

    try:
        frame = pd.read_parquet(path)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    if frame.index.names != [None] or frame.index.dtype.kind != "i":
        frame = frame.reset_index(allow_duplicates=True)
    values = frame.astype(object).where(frame.notna(), "").to_numpy()
    # The names are row 0, so that the first record is row 1.
    return Sheet([[_cell(value) for value in row] for row in (frame.columns, *values)], first_row=0)


def _cell(value: object) -> Cell:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else float(value)
    if isinstance(value, datetime) and value.timetz() == time():
        return value.date().isoformat()
    return str(value).strip()
