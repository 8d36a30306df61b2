"""The one reader behind every command: CSV, TSV, Excel and Parquet, as people save them."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError, quoted
from depbayes.files import numerals
from depbayes.files.header import choose_sheet, column_labels
from depbayes.files.names import find_name
from depbayes.files.options import DEFAULT_READING, ReadingOptions
from depbayes.files.records import records_below
from depbayes.files.sheets import MAX_ROWS, Cell, check_file, read_delimited, read_parquet
from depbayes.files.times import frequency_of, parse_times

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STRAY_SHARE = 0.1  # of the rows, which the cells of a column without a name must exceed

_DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Table:
    """Named columns of cells, each read as text, numbers or times on request.

    ``rows`` holds the row numbers that a spreadsheet shows for the file, and ``layout`` the notes
    on where in the file the table was found.
    """

    columns: dict[str, list[Cell]]
    rows: Ints
    delimiter: str = ""
    options: ReadingOptions = DEFAULT_READING
    layout: list[str] = field(default_factory=list)
    repeated: dict[str, str] = field(default_factory=dict)  # the label, of columns that share one
    zones: dict[str, tzinfo | None] = field(default_factory=dict)  # as in `RawSheet`
    _parsed: dict[str, Floats] = field(default_factory=dict, init=False, repr=False, compare=False)
    _remarks: dict[str, list[str]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def notes(self) -> list[str]:
        """What was decided on the user's behalf, about the file and the columns read so far."""
        remarks = [f"{remark}: {quoted(names)}." for remark, names in self._remarks.items()]
        return self.layout + remarks

    def find(self, name: str) -> str:
        """The column's name in the file, ignoring case and spaces. No other column may have it."""
        name = name if name in self.columns else find_name(name, self.names)
        if label := self.repeated.get(name):
            count = list(self.repeated.values()).count(label)
            raise InputError(f"{count} columns are named '{label}'. Give each its own name.")
        return name

    def text(self, name: str) -> list[str | None]:
        """The cells as typed. Only a blank one is None, since ``NA`` can be an id or a class."""
        return [str(cell) or None for cell in self.columns[self.find(name)]]

    def is_numeric(self, name: str) -> bool:
        """Whether at least half the filled cells are meant as numbers."""
        name = name if name in self.columns else self.find(name)
        return numerals.mostly_numbers(self._cells(name))

    def numbers(self, name: str) -> Floats:
        """The cells as finite numbers, with NaN for gaps."""
        name = self.find(name)
        if name not in self._parsed:
            self._parsed[name] = self._parse(name)
        return self._parsed[name].copy()

    def times(self, name: str) -> pd.Index:
        """One sortable time per row: periods, dates, or plain numbers such as years."""
        name = self.find(name)
        cells = [str(cell) for cell in self.columns[name]]
        if "" in cells:
            raise InputError(f"Column '{name}', row {self.rows[cells.index('')]}: no time.")
        try:
            times = parse_times(cells)
        except InputError as error:
            raise InputError(f"Column '{name}': {error}") from None
        if not times.hasnans:
            return times
        self._check_one_frequency(name, cells)
        if self.is_numeric(name):
            values = Table({name: self.columns[name]}, self.rows, self.delimiter).numbers(name)
            whole = np.all((values % 1 == 0) & (np.abs(values) < 2**63))
            times = pd.Index(values.astype(np.int64) if whole else values)
        if times.hasnans:
            forms = "all in one form, such as 2020, 2020Q1, 2020-01 or 2020-01-31"
            raise self.fault(name, int(times.isna().argmax()), f"is not a time. Write them {forms}")
        return times

    def fault(self, name: str, index: int, complaint: str) -> InputError:
        """The error for one cell, which it names and quotes."""
        cell = self.columns[name][index]
        return InputError(f"Column '{name}', row {self.rows[index]}: '{cell}' {complaint}.")

    def _check_one_frequency(self, name: str, cells: list[str]) -> None:
        if all(map(numerals.is_number, set(cells))):
            return
        kinds = {cell: kind for cell in dict.fromkeys(cells) if (kind := frequency_of(cell))}
        counts = Counter(kinds.values())
        if len(counts) > 1:
            usual = counts.most_common(1)[0][0]
            odd = next(cell for cell in kinds if kinds[cell] != usual)
            mixture = f"mixes {kinds[odd]} with {usual}. Keep the rows of one frequency"
            raise self.fault(name, cells.index(odd), mixture)

    def _cells(self, name: str) -> list[Cell]:
        """The cells, blank where they hold a value that the user declared to be a gap."""
        if not self.options.missing:
            return self.columns[name]
        texts = {code.casefold() for code in self.options.missing}
        declared = {
            cell
            for cell in set(self.columns[name])
            if str(cell).casefold() in texts
            or numerals.parse_number(cell, numerals.proven_mark(cell) or ".") in self._codes
        }
        return ["" if cell in declared else cell for cell in self.columns[name]]

    def _parse(self, name: str) -> Floats:
        cells = self._cells(name)
        mark = self._decimal_mark(name, cells)
        parsed = [numerals.parse_number(cell, mark) for cell in cells]
        if None in parsed:
            index = parsed.index(None)
            if numerals.proven_mark(cells[index]):
                raise self.fault(
                    name, index, f"does not have the decimal mark '{mark}' of the others"
                )
            raise self.fault(name, index, "is not a number. Correct it, or leave it empty")
        values = np.array(parsed, dtype=float)
        values[np.isin(values, self._codes)] = np.nan
        if np.isinf(values).any():
            index = int(np.isinf(values).argmax())
            raise self.fault(name, index, "is not finite. Correct it, or leave it empty")
        self._note_marks(name, cells, values)
        return values

    def _note_marks(self, name: str, cells: list[Cell], values: Floats) -> None:
        known = np.flatnonzero(~np.isnan(values))
        if cells == self.columns[name] and not re.search(r"[^\d.,+-]", "".join(map(str, cells))):
            return
        marks = [numerals.split_marks(cells[index]) for index in known]
        units = np.array([unit for _, unit, _ in marks], dtype=str)
        self._check_one_unit(name, units, known, np.abs(values[known]))
        remarks = {
            "Read without the percent or currency sign": np.any(units != ""),
            "Read without the flags on some numbers": any(flags for _, _, flags in marks),
            "Cells that --missing makes gaps are in": cells != self.columns[name],
            "Spreadsheet errors are read as gaps in": any(
                str(cells[index]).startswith("#") for index in np.flatnonzero(np.isnan(values))
            ),
        }
        for remark in filter(remarks.get, remarks):
            self._remarks.setdefault(remark, []).append(name)

    def _check_one_unit(self, name: str, units: np.ndarray, known: Ints, sizes: Floats) -> None:
        """Some cells may lack the sign, but 0.049 beside 5.1% is on another scale."""
        signs = list(dict.fromkeys(units[(units != "") | (sizes > 0)]))
        if len(signs) < 2:
            return
        first, second = (np.median(sizes[units == sign]) for sign in signs[:2])
        if len(set(signs) - {""}) > 1 or max(first, second) > 10 * min(first, second):
            odd = min(signs, key=lambda sign: np.count_nonzero(units == sign))
            index = known[np.argmax(units == odd)]
            raise self.fault(name, index, "is not in the unit of the others. Write them all alike")

    def _decimal_mark(self, name: str, cells: list[Cell]) -> str:
        """From the option, else from the column itself, else from the rest of the file."""
        if self.options.decimal:
            return _DECIMAL_MARKS[self.options.decimal]
        if mark := numerals.first_proven_mark(cells):
            return mark
        doubtful = next((i for i, cell in enumerate(cells) if numerals.is_ambiguous(cell)), None)
        if doubtful is None:
            return "."
        mark = self._file_mark
        if mark is None or numerals.stands_beside_hundreds(cells, mark):
            raise self.fault(
                name,
                doubtful,
                "has either a decimal mark or a thousands separator, and the file does not show "
                "which. Name the decimal mark with --decimal point or --decimal comma",
            )
        if mark not in str(cells[doubtful]):
            self._remarks.setdefault("Read with a thousands separator", []).append(name)
        return mark

    @cached_property
    def _file_mark(self) -> str | None:
        """The decimal mark of the columns that do not show their own, or None if in doubt."""
        columns = [cells for cells in map(self._cells, self.names) if _holds_quantities(cells)]
        proven = set(filter(None, map(numerals.first_proven_mark, columns)))
        if len(proven) == 1:
            return proven.pop()
        unproven = [cells for cells in columns if not numerals.first_proven_mark(cells)]
        commas = any("," in str(cell) for cells in unproven for cell in cells)
        if self.delimiter == ";" or (commas and (proven or self.delimiter != ",")):
            return None
        return None if any(numerals.stands_beside_hundreds(c, ".") for c in unproven) else "."

    @cached_property
    def _codes(self) -> list[float]:
        values = (numerals.parse_number(code, ".") for code in self.options.missing)
        return [value for value in values if value is not None]


def read_table(
    path: str | os.PathLike[str],
    header_holds: str,
    options: ReadingOptions = DEFAULT_READING,
    *,
    numeric: bool = False,
    most_rows: int = MAX_ROWS,
) -> Table:
    """Read the table that has a column named ``header_holds``.

    ``numeric`` says that the column is a series of numbers. A file with more than ``most_rows``
    rows is refused before it is parsed.
    """
    path = Path(path)
    check_file(path)
    if path.suffix.lower() in WORKBOOKS:
        from depbayes.files.workbooks import read_workbook

        sheets = read_workbook(path, options.sheet, most_rows)
    elif path.suffix.lower() in PARQUET:
        sheets = [read_parquet(path, most_rows)]
    else:
        sheets = [read_delimited(path, header_holds, most_rows)]
    sheet, header, notes = choose_sheet(sheets, header_holds, path.name, numeric=numeric)
    labels, header = column_labels(sheet.rows, header)
    records, skipped = records_below(sheet.rows, header, labels)
    notes += skipped
    columns, repeated, counts = {}, {}, Counter(labels)
    last_named = max(place for place, label in enumerate(labels) if label)
    transposed = zip_longest(*records.values(), fillvalue="")
    blank = ("",) * len(records)
    for place, label in enumerate(labels):
        cells = list(next(transposed, blank))
        filled = len(cells) - cells.count("")
        if label or filled > (STRAY_SHARE * len(cells) if place > last_named else 0):
            numbered = f"{label} column {place + 1}".strip()
            name = label if label and label not in columns else numbered
            columns[name] = cells
            if label and counts[label] > 1:
                repeated[name] = label
        elif filled:
            notes.append(f"Skipped as not data: the stray cells in column {place + 1}.")
    rows = np.array(list(records))
    return Table(columns, rows, sheet.delimiter, options, notes, repeated, sheet.zones)


def _holds_quantities(cells: list[Cell]) -> bool:
    """The point in a month such as 01.2020 or 2020.01 says nothing about decimals."""
    months = all(re.fullmatch(r"\d\d\.\d{4}|\d{4}\.\d\d?", str(cell)) for cell in cells)
    return numerals.mostly_numbers(cells[:100] + cells[-100:]) and not (
        months and not parse_times(list(map(str, cells))).hasnans
    )
