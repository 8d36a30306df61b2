"""A table or a figure is a slice of the tidy `measures`, with its factors as rows and columns.

The planner loads this module, so pandas is imported only where rows are selected.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from depbayes.errors import InputError
from depbayes.options import Model, unknown
from depbayes.plotting.names import (
    FACTORS,
    MODES,
    SOME_FAILED,
    UNRELIABLE,
    Names,
    distinct_label,
    short_keys,
)

if TYPE_CHECKING:
    import pandas as pd

_MOST_FAILURES = 0.01  # as for a verdict
_LINES = ["sigma_mode", "method"]
_SIMULATED = ("value", "mean", "loss", "error", "test_error", "difference")  # no formulas
_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?(e[+-]\d\d)?"


def _as_texts(given: Any) -> list[str]:
    """One value or several, each as a `setting` writes it."""
    given = given.tolist() if hasattr(given, "tolist") else given
    return [
        f"{x:.15g}"
        if isinstance(x, float)
        else x
        if isinstance(x, str)
        else json.dumps(x, default=int)
        for x in (given if isinstance(given, list | tuple) else [given])
    ]


Texts = Annotated[list[str], BeforeValidator(_as_texts, json_schema_input_type=Any)]
SomeTexts = Annotated[Texts, Field(min_length=1)]


class Slice(Model):
    """A [table](tables.md) of `measures.csv`. Its factors are that file's columns, and a swept key
    may go by its last part. Each factor that varies must be placed or fixed.
    """

    measure: SomeTexts
    """A loss or a measure, or a list of them."""
    where: dict[str, SomeTexts] = {}
    """By factor, the value to show, or a list of values."""
    rows: Texts = []
    """The factors that go down the page, the outermost first."""
    columns: Texts = []
    """Those that go across it."""
    caption: str = ""
    """For the report."""


class PlotSlice(Slice):
    """A [figure](tables.md) of `measures.csv`, whose rows and columns are panels. The methods are
    its lines.
    """

    x: str
    """The factor along the horizontal axis."""
    limits: (
        Annotated[list[float], Field(min_length=2, max_length=2), AfterValidator(sorted)] | None
    ) = None
    """Of the vertical axis. By default, a few wild values do not set it."""


class View(PlotSlice):
    """Any slice, the built-in ones included."""

    x: str = ""
    table: str = "measures"
    values: dict[str, str] = {"value": "{measure}"}
    """The columns that hold estimates, with their labels. `NAME_se` has the error of `NAME`."""
    keys: dict[str, str] = {}
    """Further factors of the table, with their labels."""
    fills: bool = False
    """Whether the factors that are not placed take their usual places."""
    matches: dict[str, str] = {}
    """Like `where`, for a built-in view: these are columns of the table, and no row need match."""


def matching(table: "pd.DataFrame", wanted: Mapping[str, str]) -> "pd.DataFrame":
    """The rows with these values, in those of the columns that the table has."""
    for column in wanted.keys() & set(table.columns):
        table = table[table[column] == wanted[column]]
    return table


def tidy(table: "pd.DataFrame", view: View) -> "pd.DataFrame":
    """A row for each estimate: every factor, its `column`, `value`, `value_se` and `marks`."""
    import pandas as pd

    blank = dict.fromkeys([*FACTORS, "setting", "against"], "") | {"measure": view.measure[0]}
    table = table.assign(
        **{x: text for x, text in (blank | view.matches).items() if x not in table}
    )
    table = matching(table, view.matches)
    table = table.assign(**{key: _shortest(table[key]) for key in view.keys})
    parts: list[pd.DataFrame] = []
    for column in view.values:
        rows: Any = table if column in _SIMULATED else table.assign(failures=0, replicates=1)
        if column == "difference":  # It rests on the replicates where both methods succeeded.
            rows = rows.query("method != against").eval("failures = failures + replicates - pairs")
            rows["replicates"] = rows["pairs"]
        lost = rows["failures"] / (rows["failures"] + rows["replicates"])
        parts.append(
            rows.assign(
                column=column,
                value=rows[column],
                value_se=rows.get(f"{column}_se"),
                value_df=rows.get(f"{column}_df", np.nan),
                marks=np.select([lost > _MOST_FAILURES, lost > 0], [UNRELIABLE, SOME_FAILED], ""),
            ).astype({"value_se": object})  # That of a formula stays None.
        )
    return pd.concat(parts, ignore_index=True)


class Selection:
    """The rows of a view, and the factors that are its ``rows``, ``columns`` and ``x``.

    ``frame`` is `tidy`, with the swept keys as `swept.KEY`, and the `line` and `handed` of `Names`.
    ``labels`` has what a reader sees of each factor's values, as categories in the config's order,
    and ``headings`` of its name.
    """

    def __init__(
        self, view: View, table: "pd.DataFrame", studies: Mapping[str, Names], *, is_plot: bool
    ) -> None:
        self.view, self.names = view, _merged(studies.values())
        self.frame = frame = self._chosen(tidy(table, view))
        if len(frame):
            self.names = _merged(map(studies.__getitem__, frame["study"].unique()))
        run = frame["study"].str.cat(frame[["scenario", "setting"]], "/") + "/"
        frame["handed"] = (
            (run + frame["sigma_mode"] + "/" + frame["method"])
            .map(self.names.handed.get)
            .astype(bool)
        )
        frame["line"] = (run + frame["measure"]).map(self.names.lines.get)
        if "difference" in view.values:
            frame["line"] = [("", 0)] * len(frame)
        swept = {f"swept.{key}": label for key, label in self.names.swept.items()}
        used = ", ".join(label for key, label in swept.items() if any(frame[key]))
        self.headings = dict.fromkeys(["measure", "study", "scenario"], "") | swept
        self.headings |= self.names.factors | view.keys | {"setting": used}
        self.labels = frame[[]].assign(**{key: self._labelled(key) for key in self.headings})
        self.rows, self.columns = ([*map(self._factor, x)] for x in (view.rows, view.columns))
        self.x = view.x and self._factor(view.x)

        placed = [*self.rows, *self.columns, self.x]
        if twice := [each for each in placed if placed.count(each) > 1]:
            raise InputError(f"{self.headings[twice[0]]} is placed twice; remove one")
        placed += [*swept] * ("setting" in placed) + ["setting"] + _LINES * is_plot
        rest = [x for x in self.headings if x not in placed and self.labels[x].nunique() > 1]
        if "measure" in rest:
            (self.rows if is_plot else self.columns).insert(0, rest.pop(0))
        if rest and not view.fills:
            name = rest[0].rpartition(".")[2]
            raise InputError(f"{name} varies. Put it in rows or columns, or fix it under where.")
        across = [] if view.columns else [x for x in rest if x in _LINES]
        if is_plot:  # The grid is as square as it can be.
            self.x = self.x or next((x for x in rest if x in (*swept, "design")), "n")
            rest = [each for each in rest if each != self.x]
            sides = [
                max(len(self.places(x)[1]) for x in (rest[:k], rest[k:]))
                for k in range(len(rest) + 1)
            ]
            across = rest[sides.index(min(sides)) :]
        self.rows += [each for each in rest if each not in across]
        self.columns += across

    def places(self, factors: Sequence[str]) -> tuple[Any, "pd.DataFrame"]:
        """For each row, the number of its combination of these factors; and their labels."""
        groups = self.labels.assign(all=0).groupby([*factors, "all"], observed=True)
        return groups.ngroup().to_numpy(), groups.size().reset_index()[list(factors)]

    def named(self, labels: Any, but: str = "") -> list[str]:
        """For each row of labels, a text such as `n = 20, Σ known`."""
        return [
            ", ".join(
                heading(self.headings[key], x) for key, x in row.items() if key != but and x != ""
            )
            for row in labels.to_dict("records") or [{}]
        ]

    def _factor(self, name: str) -> str:
        """The column of `frame` that the user means."""
        keys, fixed = short_keys(self.names.swept), (*FACTORS, "setting")
        known = {x: f"swept.{key}" for key in keys for x in (keys[key], key, f"swept.{key}")}
        known |= zip(fixed, fixed, strict=True)
        if name not in known:
            raise InputError(unknown("factor", name, [*keys.values(), *fixed]))
        return known[name]

    def _chosen(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        view, values = self.view, {x: self.names.values(x) for x in frame["setting"].unique()}
        for key in self.names.swept:
            frame[f"swept.{key}"] = [values[each].get(key, "") for each in frame["setting"]]
        for name, wanted in {**view.where, "measure": view.measure}.items():
            texts = frame[self._factor(name)].astype(str)
            for stranger in () if view.matches else sorted({*wanted} - {*texts}):
                raise InputError(unknown(f"value of {name}", stranger, [*texts.unique()]))
            frame = frame[texts.isin(wanted)]
        return frame.sort_values("measure", key=lambda x: x.map(view.measure.index), kind="stable")

    def _labelled(self, factor: str) -> Any:
        import pandas as pd

        names, frame = self.names, self.frame
        known = {"method": names.methods, "scenario": names.scenarios, "sigma_mode": MODES}
        known["estimand"] = names.estimands

        @cache
        def label(value: Any, column: str, against: str) -> Any:
            if factor == "measure":
                measure = distinct_label(names.measures, value)
                return self.view.values[column].format(
                    measure=measure, against=names.method(against)
                )
            if factor == "setting":
                return ", ".join(names.values(value).values())
            if factor in known:
                return distinct_label(known[factor], value)
            return json.loads(str(value)) if re.fullmatch(_NUMBER, str(value)) else value

        labels = list(map(label, *(frame[key].tolist() for key in (factor, "column", "against"))))
        return pd.Categorical(labels, None if factor == "n" else [*dict.fromkeys(labels)])


def heading(factor: Any, label: Any) -> str:
    """A value with its factor's name in front, unless it speaks for itself."""
    text = f"{label:.15g}" if isinstance(label, float) else str(label)
    is_plain = not factor or str(factor).capitalize() in {*FACTORS.values(), "Sigma_mode"}
    return text if is_plain else f"{factor} = {text}"


def _merged(studies: Iterable[Names]) -> Names:
    """A name that two studies label differently stands for itself."""
    fields: dict[str, Any] = {}
    for kind, labels in (pair for names in studies for pair in vars(names).items()):
        known = fields.setdefault(kind, {})
        known |= {x: label if known.get(x, label) == label else x for x, label in labels.items()}
    return Names(**fields)


def _shortest(values: "pd.Series") -> "pd.Series":
    """As text. Numbers get four digits, or as many more as tell them apart."""
    if values.dtype.kind != "f":
        return values.astype(str)
    texts = [values.map(lambda x, n=n: f"{float(f'{x:.{n}g}'):z.12g}") for n in range(4, 13)]
    return max(texts, key=lambda each: each.nunique())
