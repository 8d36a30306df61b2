"""A manuscript's LaTeX: tables that need only `booktabs`, and a macro that quotes any number.

That package cannot scale or break a table, so one that is too wide is set in parts, one under the
other, and one that is too long goes on in further files. Lengths are in ems of `\\small` type.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from depbayes.plotting.names import (
    MONTE_CARLO,
    NOTES,
    UNRELIABLE,
    USES_TRUTH,
    with_errors_named,
    wrapped,
)
from depbayes.publish.latex import ems, escaped, rounded, rounded_interval

SOME_FAILED = "*"

_NOTES = NOTES | {SOME_FAILED: "* Some replicates failed; the estimate uses the others."}
_MARKS = {USES_TRUTH: r"\dagger", UNRELIABLE: r"\ddagger", SOME_FAILED: r"\ast"}
_WIDEST, _EMS_IN_AN_INCH = 35.0, 7.8  # The first is the text's width in the class `article`.
MOST_LINES = 34
COLUMN_GAP, _NARROWEST_COLUMN, _VERDICT_WIDTH = 0.8, 5.0, 4.8
_FIELDS = ("estimate", "se", "lower", "upper", "verdict")

_MACRO = r"""% Written by depbayes. Quote a number as \depbayes{KEY}, or as \depbayes[FIELD]{KEY},
% where FIELD is se, lower, upper or verdict. The keys are listed in keys.txt.
\begingroup
\makeatletter
\long\gdef\depbayes@field@estimate#1#2#3#4#5{#1}
\long\gdef\depbayes@field@se#1#2#3#4#5{#2}
\long\gdef\depbayes@field@lower#1#2#3#4#5{#3}
\long\gdef\depbayes@field@upper#1#2#3#4#5{#4}
\long\gdef\depbayes@field@verdict#1#2#3#4#5{#5}
% Reading from the terminal in batch mode ends the run, so that no PDF has a gap in it.
\gdef\depbayes@stop#1{%
  \PackageError{depbayes}{#1}{The keys are listed in keys.txt.}\batchmode\read-1 to\depbayes@end}
\gdef\depbayes@none{\depbayes@stop{The key `\depbayes@key' has no \depbayes@field}}
\protected\gdef\depbayes{\@ifnextchar[\depbayes@quote{\depbayes@quote[estimate]}}
\gdef\depbayes@quote[#1]#2{\begingroup
  \edef\depbayes@key{\detokenize{#2}}\edef\depbayes@field{\detokenize{#1}}%
  \ifcsname depbayes@@\depbayes@key\endcsname\else
    \depbayes@stop{Unknown key `\depbayes@key'}\fi
  \ifcsname depbayes@field@\depbayes@field\endcsname\else\depbayes@none\fi
  \expandafter\let\expandafter\depbayes@row\csname depbayes@@\depbayes@key\endcsname
  \csname depbayes@field@\depbayes@field\expandafter\endcsname\depbayes@row
  \endgroup}
\def\set#1{\expandafter\gdef\csname depbayes@@\detokenize{#1}\endcsname}
"""


@dataclass(frozen=True)
class Place:
    """Where a table shows an estimate.

    ``row`` has the heading and text of each leading column. A ``remark`` goes under the row, and a
    ``note`` under the table.
    """

    table: str
    block: str
    row: tuple[tuple[str, str], ...]
    column: str
    note: str = ""
    remark: str = ""
    errors: str = MONTE_CARLO


@dataclass(frozen=True)
class Estimate:
    """A number, which a formula gives if ``se`` is None, with any verdict that rests on it."""

    key: str
    value: float
    se: float | None
    marks: str = ""
    place: Place | None = None
    interval: tuple[float, float] = (math.nan, math.nan)
    verdict: str = ""

    @cached_property
    def fields(self) -> dict[str, str]:
        """The LaTeX of those of `_FIELDS` that it has."""
        found = {"verdict": self.verdict}
        if not math.isnan(self.value):
            found["estimate"], found["se"] = rounded(self.value, self.se)
            if self.se is not None and all(map(math.isfinite, (self.value, *self.interval))):
                ends = rounded_interval(self.value, self.se, *self.interval)
                found["lower"], found["upper"] = ends
        return {name: text for name, text in found.items() if text}

    @property
    def cell(self) -> str:
        text = self.fields.get("estimate", "failed" if UNRELIABLE in self.marks else "--")
        se = f" ({self.fields['se']})" if "se" in self.fields else ""
        return text + se + _superscript(self.marks.replace(USES_TRUTH, ""))


def typeset(estimates: Iterable[Estimate], width: float) -> dict[str, str]:
    """The text of each file, by its name, for a journal's column of ``width`` inches."""
    estimates = list(estimates)
    tables: dict[str, dict[str, _Block]] = {}
    notes: dict[str, dict[str, None]] = {}
    errors: dict[str, str] = {}
    for estimate in estimates:
        if place := estimate.place:
            notes.setdefault(place.table, {})[escaped(place.note)] = None
            errors[place.table] = place.errors
            blocks = tables.setdefault(place.table, {})
            blocks.setdefault(place.block, _Block(place.block)).add(place, estimate)
    room, files = room_in(width), _quotations(estimates)
    for name, blocks in tables.items():
        parts = [part for block in blocks.values() for part in block.parts(room)]
        opening = with_errors_named(
            "Monte Carlo standard errors are in parentheses.", [errors[name]]
        )
        files |= table_files(name, parts, room, [opening, *notes[name]])
    return files


def room_in(width: float) -> float:
    """The ems that a table may fill, in a column of ``width`` inches."""
    return min(_WIDEST, _EMS_IN_AN_INCH * width)


def table_files(
    name: str, parts: Sequence["Part"], room: float, notes: Sequence[str]
) -> dict[str, str]:
    """A file for each page. The notes on any marks follow the first of the ``notes``."""
    files, pages = {}, list(_pages(parts))
    for number, page in enumerate(pages, start=1):
        part = f"Part {number} of {len(pages)}." if len(pages) > 1 else ""
        file = f"{name}.tex" if number == 1 else f"{name}.{number}.tex"
        files[file] = _page(page, room, [*notes, part])
    return files


def first_page(file: str) -> str:
    """The name of the first of the `table_files` that this one belongs to."""
    return re.sub(r"\.\d+\.tex$", ".tex", file)


def _quotations(estimates: Sequence[Estimate]) -> dict[str, str]:
    """A key that two estimates share is left out, so that it can never quote the wrong one."""
    keys = [_tex_key(estimate.key) for estimate in estimates]
    counts, definitions, listed = Counter(keys), [], []
    for key, estimate in zip(keys, estimates, strict=True):
        if counts[key] == 1 and estimate.fields:
            fields = dict(estimate.fields)
            if UNRELIABLE in estimate.marks and "estimate" in fields:
                fields["estimate"] += _superscript(UNRELIABLE)
            texts = (fields.get(name, r"\depbayes@none") for name in _FIELDS)
            definitions.append(rf"\set{{{key}}}{{{{{'}{'.join(texts)}}}}}")
            listed.append(f"{key}\t{plain(estimate.cell)}\t{estimate.verdict}".rstrip())
    return {
        "numbers.tex": _MACRO + "\n".join([*definitions, r"\endgroup", ""]),
        "keys.txt": "\n".join([*listed, ""]),
    }


def _tex_key(key: str) -> str:
    """A character that TeX would not pass on as it is becomes its code, such as U+0025 for %."""
    unsafe = r"[^A-Za-z0-9_./=,+<>()\[\]:'\" -]| (?= |$)"
    return re.sub(unsafe, lambda match: f"U+{ord(match[0]):04X}", key)


@dataclass(frozen=True)
class Part:
    """One `tabular`, with its height in lines and the marks that it uses."""

    latex: str
    lines: int
    marks: str


@dataclass
class _Block:
    """The estimates that a table shows under one title."""

    title: str
    headings: tuple[str, ...] = ()
    columns: dict[str, dict[tuple[str, ...], Estimate]] = field(default_factory=dict)
    rows: dict[tuple[str, ...], None] = field(default_factory=dict)

    def add(self, place: Place, estimate: Estimate) -> None:
        self.headings, row = zip(*place.row, strict=True)
        self.rows[row] = None
        self.columns.setdefault(place.column, {})[row] = estimate

    def parts(self, room: float) -> Iterator[Part]:
        """As many columns side by side as fit, and as many rows as a page holds."""
        widths = {name: self._width(name) for name in self.columns}
        leading = self._leading_widths(room, widths)
        free, group = room - sum(leading) - COLUMN_GAP * (len(leading) - 1), dict[str, float]()
        for name, width in widths.items():
            if group and sum(group.values()) + width > free:
                yield from self._tabulars(leading, group, room)
                group = {}
            group[name] = width
        yield from self._tabulars(leading, group, room)

    def _width(self, column: str) -> float:
        """With its gap, and with that of any verdicts beside it."""
        cells = [ems(plain(estimate.cell)) for estimate in self.columns[column].values()]
        word = min(max(map(ems, column.split())) + 1, 2 * _NARROWEST_COLUMN)
        heading = min(ems(column) + 1, max(word, _NARROWEST_COLUMN + ems(column) / 15))
        verdicts = _VERDICT_WIDTH + COLUMN_GAP if self._has_verdicts else 0
        return max(*cells, heading) + COLUMN_GAP + verdicts

    @property
    def _has_verdicts(self) -> bool:
        return any(each.verdict for cells in self.columns.values() for each in cells.values())

    def _leading_widths(self, room: float, widths: dict[str, float]) -> list[float]:
        """The widest of the leading columns wrap, to leave room for the numbers."""
        columns = list(zip(self.headings, *self.rows, strict=True))
        natural = [max(map(ems, texts)) for texts in columns]
        words = [max(map(ems, " ".join(texts).split()), default=0) for texts in columns]
        gaps = COLUMN_GAP * (len(columns) - 1)
        wanted = max(0.4 * room, sum(min(width, max(words)) for width in natural) + gaps + 0.3)
        spare = max(room - sum(widths.values()), min(wanted, room - max(widths.values()))) - gaps
        cap = max(natural)
        while cap > 2 and sum(min(width, cap) for width in natural) > spare:
            cap -= 0.1
        return [min(width, cap) for width in natural]

    def _tabulars(
        self, leading: list[float], group: dict[str, float], room: float
    ) -> Iterator[Part]:
        verdicts = _VERDICT_WIDTH + COLUMN_GAP if self._has_verdicts else 0
        head = [text_cell(*pair, "b") for pair in zip(self.headings, leading, strict=True)]
        for name, width in group.items():
            used = "".join(estimate.marks for estimate in self.columns[name].values())
            marks = "".join(mark for mark in (USES_TRUTH, UNRELIABLE) if mark in used)
            head.append(text_cell(name, width - COLUMN_GAP - verdicts, "b", marks, right=True))
            head += [text_cell("Verdict", _VERDICT_WIDTH, "b")] if verdicts else []
        align = "l" * len(leading) + "".join("rl" if verdicts else "r" for _ in group)
        opening, lines = [rf"\begin{{tabular}}{{@{{}}{align}@{{}}}}", r"\toprule"], 2
        total = sum(leading) + COLUMN_GAP * (len(leading) - 1) + sum(group.values())

        def across(text: str, side: str, font: str = "") -> tuple[str, int]:
            width = min(room, max(total, 0.6 * room))
            latex, height = text_cell(text, width, "t", right=side == "r")
            return rf"\multicolumn{{{len(align)}}}{{@{{}}{side}@{{}}}}{{{font}{latex}}} \\", height

        if self.title:
            title, height = across(self.title, "l")
            opening, lines = [*opening, title, r"\midrule"], lines + height
        opening += [row_line(head), r"\midrule"]
        lines += max(height for _, height in head)
        body, height, marks = list[str](), lines, ""
        for row in self.rows:
            cells = [text_cell(*pair, "t") for pair in zip(row, leading, strict=True)]
            shown = [self.columns[name].get(row) for name in group]
            for estimate in shown:
                cells.append((estimate.cell if estimate else "--", 1))
                if verdicts and estimate:
                    cells.append(text_cell(estimate.verdict, _VERDICT_WIDTH, "t"))
            places = (estimate.place for estimate in shown if estimate and estimate.place)
            remarks = [
                across(place.remark, "r", r"\footnotesize ") for place in places if place.remark
            ]
            tall = max(height for _, height in cells) + sum(height for _, height in remarks)
            if body and height + tall > MOST_LINES:
                yield Part(closed(opening + body), height, marks)
                body, height = [], lines
            body += [row_line(cells), *(latex for latex, _ in remarks)]
            height += tall
            marks += "".join(estimate.marks for estimate in shown if estimate)
        yield Part(closed(opening + body), height, marks)


def text_cell(
    text: str, room: float, anchor: str, marks: str = "", *, right: bool = False
) -> tuple[str, int]:
    """A cell's LaTeX and its number of lines. Text that is too wide goes in a box that wraps it."""
    inner = room - 0.5 * len(marks)
    if ems(text) <= inner + 1e-9:
        return escaped(text) + _superscript(marks), 1
    ragged = r"\raggedleft" if right else r"\raggedright"
    body = rf"{ragged}\strut {escaped(text, inner)}{_superscript(marks)}\strut"
    return rf"\parbox[{anchor}]{{{room:.1f}em}}{{{body}}}", len(wrapped(text, inner, ems))


def row_line(cells: Sequence[tuple[str, int]]) -> str:
    line = " & ".join(latex for latex, _ in cells) + r" \\"
    return "{}" + line if line.startswith("(") else line  # `\midrule` would read `(` as its own.


def closed(lines: list[str]) -> str:
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _pages(parts: Sequence[Part]) -> Iterator[list[Part]]:
    page: list[Part] = []
    for part in parts:
        if page and sum(each.lines for each in page) + part.lines > MOST_LINES:
            yield page
            page = []
        page.append(part)
    yield page


def _page(parts: Sequence[Part], room: float, endings: Sequence[str]) -> str:
    used = "".join(part.marks for part in parts)
    notes = [
        f"{_superscript(mark)}{escaped(note[2:])}" for mark, note in _NOTES.items() if mark in used
    ]
    note = " ".join(filter(None, [endings[0], *notes, *endings[1:]]))
    return "\n".join(
        [
            "% Written by depbayes. It needs the package booktabs.",
            rf"\begingroup\small\centering\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2}em}}",
            "\n\\par\\medskip\n".join(part.latex for part in parts),
            rf"\par\smallskip\parbox{{{room:.1f}em}}{{\centering\footnotesize {note}}}\par",
            "\\endgroup\n",
        ]
    )


def _superscript(marks: str) -> str:
    return rf"\ensuremath{{^{{{''.join(_MARKS[mark] for mark in marks)}}}}}" if marks else ""


def plain(cell: str) -> str:
    """A cell as a reader sees it, near enough to measure it or to list it."""
    for mark, command in _MARKS.items():
        cell = cell.replace(command, mark)
    cell = cell.replace(r"{\times}10^", "×10^").replace(r"\infty", "∞").replace("{-}", "−")
    return re.sub(r"\\ensuremath|\^(?=\{[†‡*])|[{}]", "", cell)
