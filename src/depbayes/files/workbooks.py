"""The sheets of a workbook, as a spreadsheet shows them."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from depbayes.errors import InputError
from depbayes.files.markup import Address, Markup, Span, cell_name, ods_spans, xlsx_markup
from depbayes.files.names import find_name
from depbayes.files.sheets import SPARE_ROWS, RawSheet, Rows, as_cell, numbered

MAX_UNPACKED_MEGABYTES = 400
MAX_AREA = 10_000_000  # The library holds every cell up to the farthest, empty or not.


def read_workbook(path: Path, wanted: str | None, most_rows: int) -> list[RawSheet]:
    """The sheet named ``wanted``, or else every sheet."""
    try:
        _check_unpacked_size(path)
        with CalamineWorkbook.from_path(path) as book:
            hidden = {
                sheet.name: sheet.visible != SheetVisibleEnum.Visible
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
            }
            names = list(hidden) if wanted is None else [find_name(wanted, [*hidden], "sheet")]
            return [_sheet(path, book, name, hidden[name], most_rows) for name in names]
    except (CalamineError, BadZipFile, ParseError, KeyError, StopIteration) as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}.") from None


def _check_unpacked_size(path: Path) -> None:
    if path.suffix.lower() == ".xls":
        return
    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 1e6:
            raise InputError(
                f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES} MB."
            )


def _sheet(path: Path, book: CalamineWorkbook, name: str, hidden: bool, most_rows: int) -> RawSheet:
    kind, markup = path.suffix.lower(), Markup()
    if kind in (".xlsx", ".xlsm"):
        markup = xlsx_markup(path, name)
    if defect := _area_defect(markup.corner):
        return RawSheet({}, name=name, hidden=hidden, defect=defect)
    grid = book.get_sheet_by_name(name, load_merged_cells=kind != ".ods")
    if defect := _area_defect(grid.end or (0, 0)):
        return RawSheet({}, name=name, hidden=hidden, defect=defect)

    values = grid.to_python(skip_empty_area=False)
    values = [row if row.count("") < len(row) else [] for row in values]
    if sum(map(bool, values)) > most_rows + SPARE_ROWS:
        defect = f"has too many rows: the limit is {most_rows:,}"
        return RawSheet({}, name=name, hidden=hidden, defect=defect)
    rows = numbered(list(map(as_cell, row)) for row in values)
    _pad_with_zeros(rows, markup)
    _fill_down(rows, ods_spans(path, name) if kind == ".ods" else grid.merged_cell_ranges)
    return RawSheet(rows, name=name, hidden=hidden, defect=_formula_defect(markup))


def _area_defect(corner: Address) -> str:
    if (corner[0] + 1) * (corner[1] + 1) <= MAX_AREA:
        return ""
    return (
        f"reaches to cell {cell_name(corner)}, and the limit is {MAX_AREA:,} cells. "
        "Delete any stray cell far from the table"
    )


def _pad_with_zeros(rows: Rows, markup: Markup) -> None:
    for (row, column), digits in markup.digits.items():
        cells = rows.get(row + 1, [])
        if column < len(cells) and str(cells[column]).isdecimal():
            cells[column] = str(cells[column]).zfill(digits)


def _fill_down(rows: Rows, spans: Iterable[Span]) -> None:
    """Not across as well, which would make a title or a footnote look like a row of the table."""
    end = max(rows, default=0)
    for (top, column), (bottom, _) in spans:
        if column < len(rows.get(top + 1, [])):
            for number in rows.keys() & range(top + 2, min(bottom + 1, end) + 1):
                rows[number][column] = rows[top + 1][column]


def _formula_defect(markup: Markup) -> str:
    if not markup.uncomputed:
        return ""
    return (
        f"has formulas with no stored value, first in cell {cell_name(markup.uncomputed[0])}. "
        "Open the workbook in a spreadsheet and save it again"
    )
