"""The cells of a text or Parquet file, before anything is known about their meaning."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, time, tzinfo
from itertools import islice
from pathlib import Path

from depbayes.errors import InputError
from depbayes.files.names import name_key

MAX_MEGABYTES = 50
MAX_ROWS = 5_000_000
MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 30_000_000
SPARE_ROWS = 200  # for titles, the header and footnotes

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
DELIMITERS = "\t;,|"

# A float was stored as a number, so no decimal mark has to be read from it. Blank is "".
Cell = str | float
# The rows that are not empty, under the numbers that a spreadsheet shows for them.
Rows = dict[int, list[Cell]]


@dataclass(frozen=True)
class RawSheet:
    """``defect`` says why the sheet cannot be used, which matters only if it holds the table."""

    rows: Rows
    delimiter: str = ""
    name: str = ""
    hidden: bool = False
    defect: str = ""
    zones: dict[str, tzinfo | None] = field(default_factory=dict)  # of Parquet's columns of times


def check_file(path: Path) -> None:
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{path.name} is larger than the limit of {MAX_MEGABYTES} MB.")


def check_size(name: str, rows: int, columns: int, most_rows: int) -> None:
    for size, limit, what in (
        (rows - SPARE_ROWS, most_rows, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(f"{name} has too many {what}: the limit is {limit:,}.")


def read_delimited(path: Path, header_holds: str, most_rows: int) -> RawSheet:
    text = _decoded(path)
    lines = text.split("\n", SPARE_ROWS)[:SPARE_ROWS]
    rows = text.count("\n")
    if most_rows < rows <= MAX_ROWS:  # Spreadsheets pad with lines of bare delimiters.
        rows = sum(1 for _ in islice(re.finditer(r"\w.*", text), most_rows + SPARE_ROWS + 1))
    check_size(path.name, rows, 1, most_rows)
    delimiter = _delimiter(lines, header_holds)
    check_size(path.name, 1, 1 + max((line.count(delimiter) for line in lines), default=0), 1)
    return RawSheet(_split(text, delimiter, path.name), delimiter)


def read_parquet(path: Path, most_rows: int) -> RawSheet:
    import pandas as pd
    import pyarrow.parquet

    try:
        footer = pyarrow.parquet.read_metadata(path)
        check_size(path.name, footer.num_rows, footer.num_columns, most_rows)
        frame = pd.read_parquet(path)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    # Whole numbers in an index without a name are row numbers, unless they are years.
    index = frame.index
    if index.names != [None] or index.dtype.kind != "i" or index.isin(range(1600, 2200)).all():
        frame = frame.reset_index(allow_duplicates=True)
    values = frame.astype(object).where(frame.notna(), "").to_numpy()
    # The names are row 0, so that the first record is row 1.
    rows = numbered((list(map(as_cell, row)) for row in (frame.columns, *values)), 0)
    zones = {str(as_cell(name)): getattr(kind, "tz", None) for name, kind in frame.dtypes.items()}
    return RawSheet(rows, zones=zones)


def numbered(rows: Iterable[list[Cell]], first: int = 1) -> Rows:
    return {number: row for number, row in enumerate(rows, first) if any(row)}


def as_cell(value: object) -> Cell:
    """Whole numbers become text, since they may be ids or years."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else float(value)
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()
    return str(value).strip()


def _decoded(path: Path) -> str:
    import chardet

    data = path.read_bytes()
    encoding = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)[
        "encoding"
    ]
    try:
        # Fixed-width exports pad with NUL.
        return io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8").read().replace("\0", "")
    except UnicodeError:
        raise InputError(
            f"{path.name} is not text in a known encoding. Save it as UTF-8. A workbook's name "
            "must end in .xlsx, .xls or .ods, and a Parquet file's in .parquet."
        ) from None


def _delimiter(lines: list[str], name: str) -> str:
    """The mark beside the column's name. Titles and decimal commas would mislead a sniffer."""
    whole_cell = re.compile(rf'(^|[\t;,|])"?{re.escape(name_key(name))}"?($|[\t;,|])')
    keys = ("\t".join(map(name_key, line.split("\t"))) for line in reversed(lines))
    mention = next(filter(None, map(whole_cell.search, keys)), None)
    marks = [mark for mark in DELIMITERS if not mention or mark in mention.groups()]
    return max(marks, key="".join(lines).count, default="\t")


def _split(text: str, delimiter: str, name: str) -> Rows:
    # An open quote would silently swallow the later rows, and with them this last one.
    lines = io.StringIO(text + "\n\0")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = numbered(list(map(str.strip, row)) for row in reader)
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}: {error}. Is a quote open?") from None
    number, last = rows.popitem()
    if last != ["\0"]:
        raise InputError(f"{name}, row {number}: a quote is opened and never closed.")
    return rows
