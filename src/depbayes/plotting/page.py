"""The parts of a page, and the template that turns them into one offline HTML file."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:  # The studies' report needs no Matplotlib, which is slow to load.
    from depbayes.plotting.result import Chart, ResultTable

ROWS_LISTED = 50


@dataclass(frozen=True)
class Picture:
    png: Path
    caption: str

    @property
    def address(self) -> str:
        return "data:image/png;base64," + b64encode(self.png.read_bytes()).decode()


@dataclass(frozen=True)
class Listing:
    """A table; floats are shown to four significant digits."""

    table: pd.DataFrame
    caption: str = ""
    folded: bool = False

    @property
    def rows(self) -> list[list[str]]:
        return [[_cell_text(cell) for cell in row] for row in self.table.itertuples(index=False)]


@dataclass(frozen=True)
class Nested:
    """A table with an index and nested headings. Its `attrs` have a `title` and `notes`."""

    frame: pd.DataFrame
    opening: str = ""

    @property
    def caption(self) -> str:
        title, notes = self.frame.attrs.get("title"), self.frame.attrs.get("notes", ())
        return " ".join(filter(None, [self.opening, title and f"{title}.", *notes]))

    @property
    def html(self) -> str:
        return self.frame.to_html(na_rep="–", border=0, max_rows=ROWS_LISTED)

    def __str__(self) -> str:
        return f"{self.frame.to_string(na_rep='–', max_rows=ROWS_LISTED)}\n{self.caption}"


@dataclass(frozen=True)
class Verbatim:
    """Preformatted text, folded under its title."""

    title: str
    text: str


@dataclass(frozen=True)
class Link:
    """To a file beside the page."""

    file: str
    text: str


Part = str | Picture | Listing | Nested | Verbatim | Link


@dataclass(frozen=True)
class Section:
    """A heading and its parts; a plain string is a paragraph. All text is escaped."""

    heading: str
    parts: Sequence[Part]


def shown(part: "ResultTable | Chart", folder: Path) -> Listing | Picture:
    """Write a part of a command's result into ``folder``, and return it as a part of a page."""
    from depbayes.plotting.result import Chart

    part.write(folder)
    if isinstance(part, Chart):
        return Picture(folder / f"{part.name}.png", part.caption)
    if len(part.frame) <= ROWS_LISTED:
        return Listing(part.frame, part.caption)
    caption = f"{part.caption} The first {ROWS_LISTED} rows of {part.name}.csv."
    return Listing(part.frame.head(ROWS_LISTED), caption.strip())


def render_page(templates: Path, title: str, sections: Sequence[Section]) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # A notebook needs none.

    environment = Environment(
        loader=FileSystemLoader(templates),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(title=title, sections=sections)


def _cell_text(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    return f"{cell:.4g}".replace("-", "−") if isinstance(cell, float) else str(cell)
