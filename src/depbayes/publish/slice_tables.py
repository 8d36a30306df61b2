"""The table of a slice, and those of verdicts, as frames whose cells are estimates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from depbayes.montecarlo.contents import mixes_losses, view_of
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.sweeps import setting_label
from depbayes.plotting.names import (
    MONTE_CARLO,
    NOTES,
    USES_TRUTH,
    Names,
    one_draw_note,
    with_errors_named,
)
from depbayes.plotting.slices import Selection, View, matching
from depbayes.publish.estimates import Estimate, estimates_in
from depbayes.publish.wording import records, remark, sentences, worded_findings

_CONTRAST = (
    "For two methods, the contrast is the first's mean minus the second's or, if the measure has an"
    " ideal, the same for their distances from it."
)
MAIN_ON_DATA = "relative_mse"
_SECONDARY = ["model_se", "se_error", "width", "relative_precision"]
_MOST_ROWS = 120  # of a built-in table


@dataclass(frozen=True)
class Summary:
    """What one scenario found, for the report and for a notebook."""

    runs: Sequence[Run]
    tables: Mapping[str, pd.DataFrame]
    names: Names

    @property
    def title(self) -> str:
        return self.names.scenarios[self.runs[0].name]

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Its `worded_findings`, with labelled settings. The column `values` has them by key."""
        run = self.runs[0]
        own = {
            x: matching(self.tables[x], {"scenario": run.name}) for x in ("findings", "measures")
        }
        rows = worded_findings(own, run.study, self.names)
        settings = rows["setting"]
        return rows.assign(
            setting=settings.map(self.names.setting), values=settings.map(self.names.values)
        )

    def verdicts(self) -> Iterator[str]:
        settings = [self.names.values(setting_label(run.setting)).items() for run in self.runs]
        partial = [
            str(statement)
            for statement, judged in self.findings.groupby("statement")["values"]
            if not all(any(part.items() <= whole for part in judged) for whole in settings)
        ]
        return sentences(self.findings, swept=bool(self.runs[0].setting), partial=partial)

    def table(self) -> pd.DataFrame:
        """The main measures. The exact loss is left out unless every method has one."""
        run = self.runs[0]
        rows = matching(self.tables["measures"], {"study": run.study, "scenario": run.name})
        shown = sorted(rows["measure"].unique(), key=lambda name: name != MAIN_ON_DATA)
        hidden = [*run.LOSSES][: mixes_losses(run) or not run.has_two_losses]
        hidden += _SECONDARY * (len(shown) > 5)
        view = view_of(run, [x for x in shown if x not in hidden] or "", columns="measure")
        return slice_table(view, self.tables, {run.study: self.names})


def table_caption(table: pd.DataFrame) -> str:
    title = table.attrs.get("title")
    return " ".join(filter(None, [title and f"{title}.", *table.attrs.get("notes", ())]))


def slice_table(
    view: View, tables: Mapping[str, pd.DataFrame], names: Mapping[str, Names]
) -> pd.DataFrame:
    """Its `attrs` have its `title` and `notes`."""
    chosen = Selection(view, tables[view.table], names, is_plot=False)
    rows, labels = chosen.frame, chosen.labels
    if rows.empty:
        return pd.DataFrame()
    beside = chosen.rows if "method" in chosen.rows else chosen.columns
    keys = [rows[key].to_numpy() for key in ("method", *{"sigma_mode"}.intersection(beside))]
    handed = chosen.looked_up(chosen.names.handed, "sigma_mode", "method").notna()
    marks = np.where(handed.groupby(keys).transform("any"), f" {USES_TRUTH}", "")
    methods: Any = labels["method"].astype(str) + marks
    labels["method"] = pd.Categorical(methods, methods.unique())

    (row, index), (column, columns) = map(chosen.places, (chosen.rows, chosen.columns))
    cells = np.full((len(index), len(columns)), np.nan, dtype=object)
    cells[row, column] = estimates_in(rows)
    table = pd.DataFrame(cells, _axis(index, chosen, ""), _axis(columns, chosen, "Estimate"))
    fixed = labels.drop(
        columns=["study", "scenario", "setting", *chosen.rows, *chosen.columns], errors="ignore"
    )
    notes = _notes(rows, "".join([*rows["marks"].unique(), *set(marks)]))
    if view.matches and len(table) > _MOST_ROWS:
        notes.append(f"These are the first {_MOST_ROWS} of {len(table):,} rows.")
        table = table.head(_MOST_ROWS)
    table.attrs = {"title": chosen.named(fixed.head(1))[0], "notes": notes}
    return table


def findings_tables(rows: pd.DataFrame, names: Names) -> Iterator[pd.DataFrame]:
    """From a scenario's `worded_findings`. If it has `compare`, only those statements count.

    A statement that is judged in several places has a table of its own.
    """
    rows = rows[rows["in_config"] == rows["in_config"].any()]
    places = pd.DataFrame([names.values(each) for each in rows["setting"]], rows.index)
    places = places.rename(columns=names.swept)
    if rows["design"].nunique() > 1:
        places["Design"] = rows["design"]
    is_placed = places.notna().any(axis=1)
    yield verdict_table(
        rows[~is_placed], rows.loc[~is_placed, ["words"]].set_axis(["Statement"], axis=1)
    )
    for words, own in rows[is_placed].groupby("words", sort=False):
        yield verdict_table(own, places.loc[own.index].dropna(axis=1), str(words))


def verdict_table(rows: pd.DataFrame, places: pd.DataFrame, title: str = "") -> pd.DataFrame:
    contrasts = list(map(Estimate.of, records(rows)))
    verdicts = [row["verdict"] + (remark(row) and f" ({remark(row)})") for row in records(rows)]
    table = pd.DataFrame(
        {"Contrast": contrasts, "Verdict": verdicts}, pd.MultiIndex.from_frame(places)
    )
    notes = _notes(rows, "".join(each.marks for each in contrasts))
    table.attrs = {"title": title, "notes": notes + [_CONTRAST] * any(rows.get("against", ()))}
    return table


def _axis(labels: Any, chosen: Selection, blank: str) -> Any:
    """Without the factors that these rows do not have, such as Σ in a study with none."""
    levels = [
        pd.Index([*labels[x]], name=chosen.headings[x]) for x in labels if any(labels[x] != "")
    ]
    return pd.MultiIndex.from_arrays(levels) if levels[1:] else [*levels, pd.Index([blank])][0]


def _notes(rows: pd.DataFrame, marks: str) -> list[str]:
    opening = f"{MONTE_CARLO} standard errors are in parentheses."
    notes = [note for mark, note in NOTES.items() if mark in marks]
    return [with_errors_named(opening, rows.get("errors", ())), *notes, one_draw_note(rows)]
