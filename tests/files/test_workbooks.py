import re
from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from depbayes import InputError
from depbayes.files.options import ReadingOptions
from depbayes.files.reading import read_table

DATA = [["t", "x", "y"], *([2000 + i, i + 0.5, 10 + i] for i in range(5))]
OLD = [["t", "x", "y"], *([2000 + i, i + 0.5, -i] for i in range(5))]
NOTES = [["series", "since", "until"], *([name, 1990, 2020] for name in ("y", "a", "b", "c"))]


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def read(book, numeric=True, stored=None, **options):
        """``stored`` rewrites the sheets' XML, as another program would have saved it."""
        book.save(tmp_path / "first.xlsx")
        with ZipFile(tmp_path / "first.xlsx") as old, ZipFile(tmp_path / "data.xlsx", "w") as new:
            for part in old.namelist():
                xml = old.read(part).decode()
                new.writestr(part, re.sub(*stored, xml) if stored else xml)
        return read_table(tmp_path / "data.xlsx", "y", ReadingOptions(**options), numeric=numeric)

    return read


def test_hidden_sheets_and_notes_give_way_and_the_sheet_is_named(read):
    book = workbook(old=OLD, Notes=NOTES, Data=DATA)
    book["old"].sheet_state = "hidden"
    assert (read(book).numbers("y")[1], read(book).notes) == (11, ["Sheet: 'Data'."])
    assert read(book, sheet="OLD").numbers("y")[1] == -1
    book.remove(book["Data"])
    with pytest.raises(InputError, match=r"hidden 'old'.*--sheet"):
        read(book)


def test_two_sheets_that_could_be_meant(read):
    book = workbook(old=OLD, new=DATA)
    with pytest.raises(InputError, match=r"'old', 'new'.*--sheet"):
        read(book)
    with pytest.raises(InputError, match=r"no sheet 'newer'. Did you mean 'new'"):
        read(book, sheet="newer")


def test_a_stray_cell_is_never_loaded(read):
    book = workbook(scratch=[["notes"]], Data=DATA)
    book["scratch"]["XFD1048576"] = "x"
    book["Data"]["H40"] = 3.5
    assert read(book).names == ["t", "x", "y"]
    assert len(read(book).rows) == 5
    with pytest.raises(InputError, match="'scratch' reaches to cell XFD1048576"):
        read(book, sheet="scratch")


def test_formulas_need_their_stored_values(read):
    book = workbook(Data=DATA)
    book["Data"]["B4"] = "=B3+1"
    empty = r"</f><v ?/>|</f><v></v>"
    for stored in (None, (empty, "</f><v>0</v>")):
        with pytest.raises(InputError, match=r"cell B4.*save it again"):
            read(book, stored=stored)
    assert read(book, stored=(empty, "</f><v>2.5</v>")).numbers("x")[2] == 2.5
    assert read(book, stored=('<c r="B4"', '<c r="B4" t="str"')).text("x")[2] is None


def test_merged_cells_a_merged_header_and_padded_ids(read):
    rows = [["Survey"], ["id", "y", "Rain"], [None, None, 2001, 2002]]
    book = workbook(Data=rows + [[28468 + i, "sand" if i == 0 else None, 1.5, i] for i in range(4)])
    for cells in ("A1:D1", "A2:A3", "B2:B3", "C2:D2", "B4:B6"):
        book["Data"].merge_cells(cells)
    book["Data"]["A4"].number_format = "000000"
    table = read(book, numeric=False)
    assert table.names == ["id", "y", "2001", "2002"]
    assert table.text("y") == ["sand", "sand", "sand", None]
    assert table.text("id")[:2] == ["028468", "28469"]


def test_merged_cells_in_an_open_document(tmp_path):
    def cell(text, more=""):
        opening = f'<table:table-cell office:value-type="string" {more}>'
        return f"{opening}<text:p>{text}</text:p></table:table-cell>"

    rows = [
        cell("a") + cell("b") + cell("y"),
        cell(1, 'table:number-columns-repeated="2"')
        + cell("sand", 'table:number-rows-spanned="2"'),
        cell(2) + cell(3) + "<table:covered-table-cell/>",
        cell(4) + cell(5),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(tmp_path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="Data">{body}'
            "</table:table></office:document-content>",
        )
    assert read_table(tmp_path / "data.ods", "y").text("y") == ["sand", "sand", None]
