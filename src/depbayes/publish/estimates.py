"""Every estimate in the tables, with its key for a manuscript and its place in a typeset table."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from depbayes.montecarlo.contracts import Row, TableSpec
from depbayes.montecarlo.statements import STATEMENT, Statement
from depbayes.plotting.names import HANDED, UNRELIABLE, Names, mode_label
from depbayes.publish.reading import matching
from depbayes.publish.typesetting import SOME_FAILED, Estimate, Place

Cells = tuple[tuple[str, str], ...]


def estimates(
    tables: Mapping[str, pd.DataFrame],
    names: Mapping[str, Names],
    quoted: Mapping[str, Sequence[TableSpec]],
) -> Iterator[Estimate]:
    """Of the claims, and of each study that ``names`` lists."""
    for row in _rows(tables["claims"]):
        place = Place("claims", "", (("Claim", row["statement"]),), "Contrast")
        yield _judged(f"claims/{row['claim']}", row, place)
    for study, labels in names.items():
        own = _Study(study, labels, tables)
        yield from (*own.by_size(), *own.averages(), *own.findings())
        for spec in quoted[study]:
            yield from own.quoted(spec)


@dataclass(frozen=True)
class _Study:
    name: str
    names: Names
    tables: Mapping[str, pd.DataFrame]

    def by_size(self) -> Iterator[Estimate]:
        for row in self._rows("measures"):
            measure, n = row["measure"], str(row["n"])
            place = self._place(row, measure, self.names.measures[measure], (("n", n),))
            key = self._key(row, row["method"], row["sigma_mode"], measure, f"n={n}")
            yield Estimate(key, row["value"], row["value_se"], self._marks(row, measure), place)

    def averages(self) -> Iterator[Estimate]:
        """Over the sizes or locations. Where there is one size, `by_size` has their table."""
        sizes = self._table("measures").groupby("scenario")["n"].nunique()
        loss = next(iter(self.names.measures))
        losses = self._rows(f"{self.name}_averages")
        others = self._rows("measure_averages")
        for row, column in [*((row, "loss") for row in losses), *((row, "mean") for row in others)]:
            measure = row.get("measure", loss)
            key = self._key(row, row["method"], row["sigma_mode"], measure)
            title = f"{self.names.measures[measure]}, averaged over n"
            place = self._place(row, f"{measure}.average", title)
            shown = place if sizes[row["scenario"]] > 1 else None
            yield Estimate(key, row[column], row[f"{column}_se"], self._marks(row, measure), shown)
        for row in (row for row in losses if row["method"] != row["against"]):
            key = self._key(row, row["method"], row["sigma_mode"], loss, "difference")
            first = self.names.methods[row["against"]]
            title = f"{self.names.measures[loss]} minus that of {first}, on average"
            place = self._place(row, f"{loss}.difference", title)
            marks = self._difference_marks(row)
            yield Estimate(key, row["difference"], row["difference_se"], marks, place)

    def findings(self) -> Iterator[Estimate]:
        for row in self._rows("findings"):
            table, words = f"findings.{self.name}.{row['scenario']}", self._words(row["statement"])
            if where := self._where(row):
                place = Place(table, words, where, "Contrast")
            else:
                place = Place(table, "", (("Statement", words),), "Contrast")
            yield _judged(self._key(row, row["statement"]), row, place)

    def quoted(self, spec: TableSpec) -> Iterator[Estimate]:
        if spec.table not in self.tables:
            return
        table = matching(self.tables[spec.table], spec.rows)
        shown = table.assign(**{key: _shortest(table[key]) for key in spec.keys})
        for row in _rows(shown):
            mode = row.get("sigma_mode", "")
            path = [row["method"]] if "method" in spec.keys else []
            path += [mode, *(f"{key}={row[key]}" for key in spec.keys if key != "method")]
            cells = self._where(row) + tuple((text, row[key]) for key, text in spec.keys.items())
            for column, label in spec.values.items():
                marks = ""
                if column == "difference":
                    if row["method"] == row["against"]:
                        continue
                    marks = self._difference_marks(row)
                elif "method" in row and column in self.names.measures:
                    marks = self._marks(row)
                elif math.isnan(row[column]):
                    continue
                name = f"{spec.name}.{self.name}.{row['scenario']}"
                place = Place(name, mode_label(mode), cells, label) if spec.typeset else None
                key = self._key(row, spec.name, *path, column)
                yield Estimate(key, row[column], row.get(f"{column}_se"), marks, place)

    def _table(self, name: str) -> pd.DataFrame:
        return matching(self.tables[name], {"study": self.name})

    def _rows(self, name: str) -> list[Row]:
        return _rows(self._table(name)) if name in self.tables else []

    def _key(self, row: Row, *parts: str) -> str:
        where = row["scenario"], row.get("setting"), row.get("design")
        return "/".join(filter(None, (self.name, *where, *parts)))

    def _place(self, row: Row, kind: str, title: str, cells: Cells = ()) -> Place:
        """Methods side by side, in a block for each Σ mode; or, with no rows, one under another."""
        table = f"{self.name}.{row['scenario']}.{kind}"
        block = f"{title}; {mode_label(row['sigma_mode'])}"
        cells = self._where(row) + cells or (("", self.names.scenarios[row["scenario"]]),)
        return Place(table, block, cells, self._method(row["method"]))

    def _method(self, name: str) -> str:
        """Two columns with one heading would become one, so a shared label gets the name too."""
        label = self.names.methods[name]
        return label if list(self.names.methods.values()).count(label) == 1 else f"{label} ({name})"

    def _where(self, row: Row) -> Cells:
        cells = []
        if pairs := self.names.pairs(row.get("setting", "")):
            labels, values = zip(*pairs, strict=True)
            cells.append((", ".join(labels), ", ".join(values)))
        if row.get("design"):
            cells.append(("Design", row["design"]))
        return tuple(cells)

    @cached_property
    def _failed(self) -> dict[tuple[str, ...], str]:
        """The mark of each method that failed, and of each measure that did on its own."""
        return {
            (*_who(row), row["measure"]): UNRELIABLE if row["unreliable"] else SOME_FAILED
            for row in self._rows("failures")
            if row["failures"]
        }

    @cached_property
    def _handed(self) -> set[tuple[str, ...]]:
        return {_who(row) for row in self._rows(f"{self.name}_averages") if row["handed"]}

    def _marks(self, row: Row, measure: str = "") -> str:
        who = _who(row)
        failed = self._failed.get((*who, measure)) or self._failed.get((*who, ""), "")
        return HANDED + failed if who in self._handed else failed

    def _difference_marks(self, row: Row) -> str:
        """The failures of either method count."""
        marks = self._marks(row) + self._marks(row | {"method": row["against"]}).strip(HANDED)
        marks = marks.replace(SOME_FAILED, "") if UNRELIABLE in marks else marks
        return "".join(dict.fromkeys(marks))

    def _words(self, text: str) -> str:
        """A statement, with each `method/mode` by its label."""
        if re.fullmatch(STATEMENT, text):
            statement = Statement.parse(text)
            label = self.names.measures[statement.measure] if statement.measure else ""
            text = "{}/{} beats {}/{}".format(*statement.left, *statement.right)
            ending = f" on {label}" if label else ""
        else:
            text, ending = text[0].upper() + text[1:], ""
        methods = "|".join(map(re.escape, self.names.methods))

        def labelled(match: re.Match[str]) -> str:
            return f"{self._method(match[1])} ({mode_label(match[2])})"

        return re.sub(rf"(?<!\S)({methods})/(\w+)", labelled, text) + ending


def _judged(key: str, row: Row, place: Place) -> Estimate:
    marks = UNRELIABLE if "failed" in row["withheld"] else SOME_FAILED if row["failures"] else ""
    interval = row["lower"], row["upper"]
    return Estimate(key, row["estimate"], row["se"], marks, place, interval, row["verdict"])


def _who(row: Row) -> tuple[str, ...]:
    keys = ("scenario", "setting", "design", "sigma_mode", "method")
    return tuple(row.get(key, "") for key in keys)


def _rows(table: pd.DataFrame) -> list[Row]:
    rows: list[Any] = table.to_dict("records")
    return rows


def _shortest(values: pd.Series) -> pd.Series:
    """As text. Numbers get four digits, or as many more as tell them apart."""
    if values.dtype.kind != "f":
        return values.astype(str)
    distinct = values.map("{:.12g}".format).nunique()
    for digits in range(4, 13):
        texts = values.map(lambda value, digits=digits: f"{float(f'{value:.{digits}g}'):z.12g}")
        if texts.nunique() == distinct:
            break
    return texts
