"""Every estimate in the tables, with its key for a manuscript and its place in a typeset table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.study import TableSpec
from depbayes.montecarlo.sweeps import keys_that_matter
from depbayes.plotting.names import (
    MONTE_CARLO,
    UNRELIABLE,
    USES_TRUTH,
    Names,
    one_draw_note,
    with_mode,
)
from depbayes.publish.reading import matching
from depbayes.publish.typesetting import SOME_FAILED, Estimate, Place
from depbayes.publish.wording import records, remark, worded_findings

Cells = tuple[tuple[str, str], ...]

_CONTRAST = (
    "For two methods, the contrast is the first's mean minus the second's or, if the measure has an"
    " ideal, the same for their distances from it."
)


def estimates(
    tables: Mapping[str, pd.DataFrame],
    names: Mapping[str, Names],
    quoted: Mapping[str, Sequence[TableSpec]],
) -> Iterator[Estimate]:
    """Of the claims, and of each study that ``names`` lists."""
    note = one_draw_note(tables["claims"])
    for row in records(tables["claims"]):
        place = Place("claims", "", (("Claim", row["statement"]),), "Contrast", note)
        yield _with_verdict(f"claims/{row['claim']}", row, place)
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
            title, estimand = self.names.measures[measure], row["estimand"]
            cells: Cells = (("Estimand", self.names.estimand(estimand)),) if estimand else ()
            if self._several(row, "n"):
                place = self._place(row, measure, measure, title, (*cells, ("n", n)))
            else:
                place = self._place(row, measure, measure, f"{title} at n = {n}", cells)
            key = self._key(row, row["method"], row["sigma_mode"], estimand, measure, f"n={n}")
            yield Estimate(key, row["value"], row["value_se"], self._marks(row, measure), place)

    def averages(self) -> Iterator[Estimate]:
        """Over the sizes or locations. Where there is one size, `by_size` has their table."""
        loss = next(iter(self.names.measures))
        losses = self._rows(f"{self.name}_averages")
        others = self._rows("measure_averages")
        for row, column in [*((row, "loss") for row in losses), *((row, "mean") for row in others)]:
            measure = row.get("measure", loss)
            key = self._key(row, row["method"], row["sigma_mode"], measure)
            title = f"{self.names.measures[measure]}, averaged over n"
            place = self._place(row, measure, f"{measure}.average", title)
            shown = place if self._several(row, "n") else None
            yield Estimate(key, row[column], row[f"{column}_se"], self._marks(row, measure), shown)
        for row in (row for row in losses if row["method"] != row["against"]):
            key = self._key(row, row["method"], row["sigma_mode"], loss, "difference")
            first = self.names.method(row["against"])
            title = f"{self.names.measures[loss]} minus that of {first}, on average"
            place = self._place(row, loss, f"{loss}.difference", title, against=row["against"])
            marks = self._difference_marks(row)
            yield Estimate(key, row["difference"], row["difference_se"], marks, place)

    def findings(self) -> Iterator[Estimate]:
        """A finding has a key at each setting that it stands for, and one place at most.

        If a scenario has `compare`, only those statements are typeset.
        """
        findings = worded_findings(self.tables, self.name, self.names)
        for scenario, rows in findings.groupby("scenario", sort=False):
            table, compares = f"findings.{self.name}.{scenario}", rows["in_config"].any()
            shown = rows[rows["in_config"]] if compares else rows
            note = " ".join([_CONTRAST if any(shown["against"]) else "", one_draw_note(shown)])
            for row in records(rows):
                values = self.names.values(row["setting"])
                if where := self._where(row, values):
                    place = Place(table, row["words"], where, "Contrast", note)
                else:
                    place = Place(table, "", (("Statement", row["words"]),), "Contrast", note)
                place = replace(place, errors=_errors(row))
                for setting, whole in self._settings[row["scenario"]].items():
                    if values.items() <= whole.items():
                        key = self._key(row | {"setting": setting}, row["statement"])
                        yield _with_verdict(
                            key, row, place if row["in_config"] == compares else None
                        )

    def quoted(self, spec: TableSpec) -> Iterator[Estimate]:
        if spec.table not in self.tables:
            return
        table = matching(self.tables[spec.table], spec.rows)
        shown = table.assign(**{key: _shortest(table[key]) for key in spec.keys})
        for scenario, rows in shown.groupby("scenario", sort=False):
            name, note = f"{spec.name}.{self.name}.{scenario}", one_draw_note(rows)
            modes = set(rows.get("sigma_mode", ()))
            for row in records(rows):
                mode = row.get("sigma_mode", "")
                path = [row["method"]] if "method" in spec.keys else []
                path += [mode, *(f"{key}={row[key]}" for key in spec.keys if key != "method")]
                cells = self._where(row, self.names.values(row.get("setting", "")))
                cells += tuple((text, row[key]) for key, text in spec.keys.items())
                for column, marks in self._quotable(row, spec):
                    place = Place(
                        name, with_mode("", mode, modes), cells, spec.values[column], note
                    )
                    place = replace(place, errors=_errors(row))
                    key, se = self._key(row, spec.name, *path, column), row.get(f"{column}_se")
                    yield Estimate(key, row[column], se, marks, place if spec.typeset else None)

    def _quotable(self, row: Row, spec: TableSpec) -> Iterator[tuple[str, str]]:
        """The columns of a row that hold an estimate, with its marks."""
        for column in spec.values:
            if column == "difference":
                if row["method"] != row["against"]:
                    yield column, self._difference_marks(row)
            elif "method" in row and column in self.names.measures:
                yield column, self._marks(row)
            elif not math.isnan(row[column]):
                yield column, ""

    def _table(self, name: str) -> pd.DataFrame:
        return matching(self.tables[name], {"study": self.name})

    def _rows(self, name: str) -> list[Row]:
        return records(self._table(name)) if name in self.tables else []

    def _key(self, row: Row, *parts: str) -> str:
        where = row["scenario"], row.get("setting"), row.get("design")
        return "/".join(filter(None, (self.name, *where, *parts)))

    def _place(
        self, row: Row, measure: str, kind: str, title: str, cells: Cells = (), against: str = ""
    ) -> Place:
        """Methods stand side by side, in a block for each Σ mode.

        Those that a swept key does not change have a block of their own, without that key.
        """
        scenario, design, mode = row["scenario"], row.get("design", ""), row["sigma_mode"]
        values, methods = self._settings[scenario][row["setting"]], (row["method"], against)
        needed = [
            self._needed_keys.get((scenario, design, mode, each, measure), []) for each in methods
        ]
        kept = {key: value for key, value in values.items() if any(key in each for each in needed)}
        block = with_mode(title, mode, self._distinct[scenario]["sigma_mode"])
        if idle := [key for key in values if key not in kept]:
            block += f", for any {self.names.keys_label(idle)}"
        cells = self._where(row, kept) + cells or (("", self.names.scenarios[scenario]),)
        table, column = f"{self.name}.{scenario}.{kind}", self.names.method(row["method"])
        return Place(table, block, cells, column, self._notes[scenario], errors=_errors(row))

    def _where(self, row: Row, values: Mapping[str, str]) -> Cells:
        """The leading cells: the ``values`` of a setting, and the design if there are several."""
        cells = [(self.names.keys_label(values), ", ".join(values.values()))] if values else []
        if "design" in row and self._several(row, "design"):
            cells.append(("Design", row["design"]))
        return tuple(cells)

    def _several(self, row: Row, column: str) -> bool:
        return len(self._distinct[row["scenario"]][column]) > 1

    @cached_property
    def _scenarios(self) -> dict[str, pd.DataFrame]:
        """Each scenario's rows of `measures.csv`."""
        return {str(name): rows for name, rows in self._table("measures").groupby("scenario")}

    @cached_property
    def _distinct(self) -> dict[str, dict[str, set[object]]]:
        return {
            name: {column: set(rows[column]) for column in ("design", "sigma_mode", "n")}
            for name, rows in self._scenarios.items()
        }

    @cached_property
    def _notes(self) -> dict[str, str]:
        return {name: one_draw_note(rows) for name, rows in self._scenarios.items()}

    @cached_property
    def _settings(self) -> dict[str, dict[str, dict[str, str]]]:
        """By scenario and setting, the value of each swept key."""
        return {
            name: {setting: self.names.values(setting) for setting in rows["setting"].unique()}
            for name, rows in self._scenarios.items()
        }

    @cached_property
    def _needed_keys(self) -> dict[tuple[str, ...], list[str]]:
        """By scenario, design, mode, method and measure, the swept keys that change its results."""
        results: dict[tuple[str, ...], dict[str, str]] = {}
        for row in self._rows("measures"):
            scenario, setting, *rest = _method_run(row)
            found = results.setdefault((scenario, *rest, row["measure"]), {})
            found[setting] = found.get(setting, "") + repr(
                [row["n"], row["value"], row["value_se"]]
            )
        return {
            who: keys_that_matter([*settings.values()], [found.get(each) for each in settings])
            for who, found in results.items()
            for settings in [self._settings[who[0]]]
        }

    @cached_property
    def _failure_marks(self) -> dict[tuple[str, ...], str]:
        """The mark of each method that failed, and of each measure that did on its own."""
        return {
            (*_method_run(row), row["measure"]): UNRELIABLE if row["unreliable"] else SOME_FAILED
            for row in self._rows("failures")
            if row["failures"]
        }

    @cached_property
    def _using_truth(self) -> set[tuple[str, ...]]:
        return {_method_run(row) for row in self._rows(f"{self.name}_averages") if row["handed"]}

    def _marks(self, row: Row, measure: str = "") -> str:
        who = _method_run(row)
        failed = self._failure_marks.get((*who, measure)) or self._failure_marks.get((*who, ""), "")
        return USES_TRUTH + failed if who in self._using_truth else failed

    def _difference_marks(self, row: Row) -> str:
        """The failures of either method count."""
        marks = self._marks(row) + self._marks(row | {"method": row["against"]}).strip(USES_TRUTH)
        marks = marks.replace(SOME_FAILED, "") if UNRELIABLE in marks else marks
        return "".join(dict.fromkeys(marks))


def _with_verdict(key: str, row: Row, place: Place | None) -> Estimate:
    marks = UNRELIABLE if "failed" in row["withheld"] else SOME_FAILED if row["failures"] else ""
    if place and (text := remark(row)):
        place = replace(place, remark=f"({text})")
    interval = row["lower"], row["upper"]
    return Estimate(key, row["estimate"], row["se"], marks, place, interval, row["verdict"])


def _errors(row: Row) -> str:
    return row.get("errors") or MONTE_CARLO


def _method_run(row: Row) -> tuple[str, ...]:
    """What tells one method, in one run and Σ mode, from all others."""
    keys = ("scenario", "setting", "design", "sigma_mode", "method")
    return tuple(row.get(key, "") for key in keys)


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
