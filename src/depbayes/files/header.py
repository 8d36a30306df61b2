"""Which sheet holds the table, which of its rows is the header, and what the columns are called."""

from collections.abc import Sequence
from itertools import chain, islice, pairwise, zip_longest

from depbayes.errors import InputError, quoted
from depbayes.files.names import name_key, suggestion
from depbayes.files.numerals import is_number, is_word, mostly_numbers
from depbayes.files.sheets import SPARE_ROWS, Cell, RawSheet, Rows
from depbayes.files.times import frequency_of

SEARCHED_ROWS = 1000
SUGGESTION_ROWS = 20
FEWEST_RECORDS = 3  # A title or a list of notes can have a number or two below it.


def choose_sheet(
    sheets: list[RawSheet], name: str, file: str, *, numeric: bool
) -> tuple[RawSheet, int, list[str]]:
    """The sheet with the column ``name``, the number of its header row, and notes.

    ``numeric`` says that the column holds numbers.
    """
    visible = sheets if len(sheets) == 1 else [sheet for sheet in sheets if not sheet.hidden]
    mentions = [(sheet, row) for sheet in visible if (row := _header_row(sheet.rows, name)) >= 0]
    tables = [
        (sheet, row) for sheet, row in mentions if _heads_data(sheet.rows, row, name, numeric)
    ]
    if len(tables) > 1:
        names = quoted([sheet.name for sheet, _ in tables])
        raise InputError(f"The sheets {names} each have a column '{name}'. Choose with --sheet.")
    unread = [sheet for sheet in visible if sheet.defect and not sheet.rows]
    if not tables:
        _check_usable(unread, file)
        _check_not_hidden([sheet for sheet in sheets if sheet not in visible], name)
    if not mentions:
        raise _no_column(visible, name, file, numeric)
    sheet, row = (tables or mentions)[0]
    _check_usable([sheet], file)
    if numeric:
        _check_series_are_columns(sheet.rows, row, name)
    notes = [f"Sheet: '{sheet.name}'."] if sheet.name else []
    notes += [f"Not searched: the sheet '{other.name}' {other.defect}." for other in unread]
    return sheet, row, notes


def column_labels(rows: Rows, header: int) -> tuple[list[str], int]:
    """The names of the columns, and the last row of the header, which may have two."""
    above, labels, below = (list(map(str, rows.get(header + step, []))) for step in (-1, 0, 1))
    if _divides(labels, below):
        labels, header = _joined(labels, below), header + 1
    elif _repeats(labels) and _groups(above, len(labels)):
        labels = _joined(above, labels)
    return labels, header


def are_periods(cells: Sequence[Cell]) -> bool:
    """Whether a row is mostly times, as the header of a table with a column for each period is."""
    filled = [str(cell) for cell in cells if cell != ""][:SPARE_ROWS]
    periods = {cell for cell in filled if frequency_of(cell)}
    return len(periods) > max(FEWEST_RECORDS, len(filled) / 2)


def _place(row: list[Cell], name: str) -> int:
    """The position of the name in a row, or −1."""
    keys = [name_key(cell) if isinstance(cell, str) and cell else str(cell) for cell in row]
    return keys.index(name_key(name)) if name_key(name) in keys else -1


def _filled(row: list[Cell]) -> int:
    return len(row) - row.count("")


def _header_row(rows: Rows, name: str) -> int:
    """The first row with the name, or −1. A title or a list of contents above it gives way."""
    header, records = -1, 0
    for number, row in islice(rows.items(), SEARCHED_ROWS):
        place = _place(row, name)
        if place >= 0 and (header < 0 or _supersedes(row, rows[header], name)):
            header, records = number, 0
        elif header >= 0 and _filled(rows[header]) > 1:
            records += any(map(is_number, row))
        if records > FEWEST_RECORDS:
            break
    return header


def _supersedes(row: list[Cell], earlier: list[Cell], name: str) -> bool:
    """The name in the same column is a value or a second header row, unless it stood alone."""
    if _filled(earlier) == 1:
        return _filled(row) > 1
    return _filled(row) >= _filled(earlier) and _place(row, name) != _place(earlier, name)


def _heads_data(rows: Rows, header: int, name: str, numeric: bool) -> bool:
    """Whether there are numbers below: in the column itself, or else in a pair of coordinates."""
    below = list(islice((row for number, row in rows.items() if number > header), SEARCHED_ROWS))
    columns = list(zip_longest(*below, fillvalue=""))
    if numeric:
        columns = columns[_place(rows[header], name) :][:1]
    filled = (cells for cells in columns if sum(map(is_number, cells)) >= FEWEST_RECORDS)
    needed = 1 if numeric else 2
    return len(list(islice(filter(mostly_numbers, filled), needed))) == needed


def _check_usable(sheets: list[RawSheet], file: str) -> None:
    if sheets and sheets[0].defect:
        raise InputError(f"In {file}, the sheet '{sheets[0].name}' {sheets[0].defect}.")


def _check_not_hidden(hidden: list[RawSheet], name: str) -> None:
    if holders := [sheet.name for sheet in hidden if _header_row(sheet.rows, name) >= 0]:
        raise InputError(
            f"No visible sheet has a table with the column '{name}', but it is in the hidden "
            f"{quoted(holders)}. To read a hidden sheet, name it with --sheet."
        )


def _check_series_are_columns(rows: Rows, header: int, name: str) -> None:
    """Name the layout if the series was found among the data, and not in a header."""
    if not any(map(is_number, rows[header])) or _heads_data(rows, header, name, numeric=True):
        return
    _check_no_periods_across({number: rows[number] for number in rows if number < header})
    place = _place(rows[header], name)
    below = islice((row for number, row in rows.items() if number > header), 10 * SEARCHED_ROWS)
    if any(row[place : place + 1] == [rows[header][place]] for row in below):
        raise InputError(
            f"'{name}' is not a column but a value, first in row {header}: this is a long table, "
            "with a row for each series and period. Pivot it, so that each series has a column."
        )


def _check_no_periods_across(rows: Rows) -> None:
    for number, row in islice(rows.items(), SUGGESTION_ROWS):
        if are_periods(row):
            raise InputError(
                f"The periods run across the columns, in row {number}. Transpose the table, so "
                "that each period has a row and each series a column."
            )


def _no_column(sheets: list[RawSheet], name: str, file: str, numeric: bool) -> InputError:
    top = [row for sheet in sheets for row in islice(sheet.rows.values(), SUGGESTION_ROWS)]
    if not top:
        return InputError(f"{file} is empty.")
    for sheet in sheets:
        headers = {
            n: row for n, row in islice(sheet.rows.items(), SUGGESTION_ROWS) if is_word(row[0])
        }
        if numeric and not any(frequency_of(str(row[0])) for row in top):
            _check_no_periods_across(headers)
    words = [str(cell) for cell in islice(chain(*top), 10 * SEARCHED_ROWS) if is_word(cell)]
    hint = suggestion(name, words) or f"It starts with {quoted(words)}."
    return InputError(f"{file} has no column '{name}'. {hint if words else ''}".strip())


def _repeats(labels: list[str]) -> bool:
    return len(set(filter(None, labels))) < len(list(filter(None, labels)))


def _groups(upper: list[str], width: int) -> list[range]:
    """The runs of columns under one label, which is repeated over them or followed by blanks."""
    starts = [i for i, label in enumerate(upper) if label and (i == 0 or label != upper[i - 1])]
    return [range(start, end) for start, end in pairwise([*starts, width]) if end - start > 1]


def _divides(upper: list[str], lower: list[str]) -> bool:
    """Whether ``lower`` names the columns under a label of ``upper``, and holds no data."""
    width = max((i + 1 for i, cell in enumerate(lower) if cell), default=0)
    groups = [group for group in _groups(upper, width) if all(lower[i] for i in group if i < width)]
    grouped = set(chain(*groups))
    others = [
        cell for i, cell in enumerate(lower) if i not in grouped and [cell] != upper[i : i + 1]
    ]
    if not groups or any(is_number(cell) or frequency_of(cell) for cell in others):
        return False
    return all(_are_labels(lower[group.start : group.stop]) for group in groups)


def _are_labels(cells: list[str]) -> bool:
    """Words, or numbers that count up in even steps, as years and months do."""
    if all(map(str.isdecimal, cells)):
        steps = {int(second) - int(first) for first, second in pairwise(cells)}
        return len(steps) == 1 and min(steps) > 0
    return all(map(is_word, cells)) and len({bool(frequency_of(cell)) for cell in cells}) == 1


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """Within a group the lower label, led by the upper one if there are several groups."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    labels = [top or bottom for top, bottom in pairs]
    groups = [group for group in _groups(upper, len(pairs)) if pairs[group[1]][1]]
    for group in groups:
        for i in group:
            lead = upper[group.start] if len(groups) > 1 and pairs[i][1] else ""
            labels[i] = f"{lead} {pairs[i][1]}".strip()
    return labels
