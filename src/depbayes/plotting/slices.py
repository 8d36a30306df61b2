"""A table or a figure is a slice of the tidy `measures`, with its factors as rows and columns.

The planner loads this module, so pandas is imported only where rows are selected.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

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
_SIMULATED = ("value", "mean", "loss", "error", "test_error")  # A formula cannot fail.
_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?"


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
    limits: tuple[float, float] | None = None
    """Of the vertical axis. By default, a few wild values do not set it."""

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if self.limits and self.limits[0] >= self.limits[1]:
            raise ValueError("limits: write the lower one first")
        return self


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
    blank |= view.matches
    table = table.assign(**{key: text for key, text in blank.items() if key not in table})
    table = matching(table, view.matches)
    table = table.assign(**{key: _shortest(table[key]) for key in view.keys})
    parts = []
    for column in view.values:
        rows = table
        failures: Any = 0
        if column == "difference":  # It rests on the replicates where both methods succeeded.
            rows = table[table["method"] != table["against"]]
            failures = rows["failures"] + rows["replicates"] - rows["pairs"]
            rows = rows.assign(replicates=rows["pairs"])
        elif column in _SIMULATED:
            failures = rows["failures"]
        is_unreliable = failures > _MOST_FAILURES * (failures + rows.get("replicates", 0))
        parts.append(
            rows.assign(
                column=column,
                value=rows[column],
                value_se=pd.Series(
                    rows.get(f"{column}_se", [None] * len(rows)), rows.index, object
                ),
                value_df=rows.get(f"{column}_df", np.nan),
                marks=np.where(is_unreliable, UNRELIABLE, np.where(failures, SOME_FAILED, "")),
            )
        )
    return pd.concat(parts, ignore_index=True)


class Selection:
    """The rows of a view, and the factors that are its ``rows``, ``columns`` and ``x``.

    ``frame`` is `tidy`, with the swept keys as `swept.KEY`. ``labels`` has what a reader sees of
    each factor's values, as categories in the config's order, and ``headings`` of its name.
    """

    def __init__(
        self, view: View, table: "pd.DataFrame", studies: Mapping[str, Names], *, is_plot: bool
    ) -> None:
        import pandas as pd

        self.view, self.names = view, _merged(studies.values())
        self.frame = frame = self._chosen(tidy(table, view))
        if len(frame):
            names = _merged(studies[name] for name in frame["study"].unique())
            used = {key: x for key, x in names.swept.items() if any(frame[f"swept.{key}"])}
            self.names = replace(names, swept=used)
        swept = {f"swept.{key}": label for key, label in self.names.swept.items()}
        self.headings = {"measure": "", "study": "", "scenario": ""} | swept | view.keys
        self.headings |= self.names.factors | {"setting": ", ".join(swept.values())}
        self.labels = pd.DataFrame({key: self._labelled(key) for key in self.headings})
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
            name = short_keys(self.names.swept).get(rest[0].removeprefix("swept."), rest[0])
            raise InputError(f"{name} varies. Put it in rows or columns, or fix it under where.")
        if is_plot and not self.x:
            self.x = next((x for x in rest if x in (*swept, "design", "n")), "n")
            rest = [each for each in rest if each != self.x]
        across = [] if view.columns else [x for x in rest if x in _LINES]
        if is_plot and rest:  # The grid is as square as it can be.
            cut = min(
                range(len(rest)),
                key=lambda k: max(len(self.places(x)[1]) for x in (rest[:k], rest[k:])),
            )
            across = rest[cut:]
        self.rows += [each for each in rest if each not in across]
        self.columns += across

    def places(self, factors: Sequence[str]) -> tuple[Any, "pd.DataFrame"]:
        """For each row, the number of its combination of these factors; and their labels."""
        labels = self.labels[list(factors)].assign(all=0)
        numbers = labels.groupby([*labels], observed=True).ngroup().to_numpy()
        return numbers, labels.drop_duplicates().sort_values([*labels]).drop(columns="all")

    def named(self, labels: "pd.DataFrame") -> list[str]:
        """For each row of labels, a text such as `n = 20, Σ known`."""
        return [
            ", ".join(
                heading(self.headings[str(key)], x)
                for key, x in zip(labels, row, strict=True)
                if x != ""
            )
            for row in labels.astype(object).to_numpy()
        ]

    def looked_up(self, known: Any, *factors: str) -> "pd.Series":
        """For each row, what `Names` has under its study, scenario, setting and these factors."""
        keys = self.frame[["study", "scenario", "setting", *factors]].itertuples(index=False)
        return self.frame.assign(found=[known.get("/".join(key)) for key in keys])["found"]

    def _factor(self, name: str) -> str:
        """The column of `frame` that the user means."""
        known = {short: f"swept.{key}" for key, short in short_keys(self.names.swept).items()}
        known |= {key: key for key in (*FACTORS, "setting", *self.view.keys)}
        whole = {x: f"swept.{key}" for key in self.names.swept for x in (key, f"swept.{key}")}
        if name not in whole | known:
            raise InputError(unknown("factor", name, list(known)))
        return (whole | known)[name]

    def _chosen(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        view, values = self.view, {x: self.names.values(x) for x in frame["setting"].unique()}
        for key in self.names.swept:
            frame[f"swept.{key}"] = [values[each].get(key, "") for each in frame["setting"]]
        for name, wanted in {**view.where, "measure": view.measure}.items():
            texts = frame[self._factor(name)].astype(str)
            known = list(texts.unique())
            if (strangers := [x for x in wanted if x not in known]) and not view.matches:
                raise InputError(unknown(f"value of {name}", strangers[0], known))
            frame = frame[texts.isin(wanted)]
        order = frame["measure"].map(view.measure.index).to_numpy().argsort(kind="stable")
        return frame.iloc[order]

    def _labelled(self, factor: str) -> Any:
        import pandas as pd

        names, frame = self.names, self.frame
        known = {"method": names.methods, "scenario": names.scenarios, "sigma_mode": MODES}
        known["estimand"] = names.estimands

        def label(value: Any) -> Any:
            if factor == "measure":
                column, measure, against = value
                measure, against = distinct_label(names.measures, measure), names.method(against)
                return self.view.values[column].format(measure=measure, against=against)
            if factor == "setting":
                return ", ".join(names.values(value).values())
            if factor in known:
                return distinct_label(known[factor], value)
            return json.loads(value) if re.fullmatch(_NUMBER, str(value)) else value

        parts = frame["column"], frame["measure"], frame["against"]
        values = (
            list(zip(*parts, strict=True)) if factor == "measure" else [*map(str, frame[factor])]
        )
        labels = {value: label(value) for value in dict.fromkeys(values)}
        order = list(dict.fromkeys(labels.values()))
        return pd.Categorical([*map(labels.get, values)], sorted(order) if factor == "n" else order)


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
    distinct = values.map("{:.12g}".format).nunique()
    for digits in range(4, 13):
        texts = values.map(lambda value, digits=digits: f"{float(f'{value:.{digits}g}'):z.12g}")
        if texts.nunique() == distinct:
            break
    return texts
