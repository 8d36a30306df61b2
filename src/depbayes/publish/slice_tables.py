"""The table of a slice, and those of verdicts, as frames whose cells are estimates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from depbayes.montecarlo.contents import mixes_losses, view_of
from depbayes.montecarlo.contracts import RELATIVE_MSE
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
from depbayes.plotting.page import Nested
from depbayes.plotting.slices import Selection, View, matching
from depbayes.publish.estimates import Estimate, estimates_in
from depbayes.publish.wording import records, sentences, verdict_columns, worded_findings

_CONTRAST = (
    "For two methods, the contrast is the first's mean minus the second's or, if the measure has an"
    " ideal, the same for their distances from it."
)
_SECONDARY = ["model_se", "se_error", "width", "relative_precision"]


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

    def parts(self, *, is_alone: bool) -> list[str | Nested]:
        return [*[self.title] * (not is_alone), *self.verdicts(), Nested(self._table())]

    def verdicts(self) -> Iterator[str]:
        settings = [self.names.values(setting_label(run.setting)).items() for run in self.runs]
        partial = [
            str(statement)
            for statement, judged in self.findings.groupby("statement")["values"]
            if not all(any(part.items() <= whole for part in judged) for whole in settings)
        ]
        return sentences(self.findings, swept=bool(self.runs[0].setting), partial=partial)

    def _table(self) -> pd.DataFrame:
        """The main measures. The exact loss is left out unless every method has one."""
        run = self.runs[0]
        rows = matching(self.tables["measures"], {"study": run.study, "scenario": run.name})
        shown = sorted(rows["measure"].unique(), key=lambda name: name != RELATIVE_MSE)
        hidden = [*run.LOSSES][: mixes_losses(run) or not run.has_two_losses]
        hidden += _SECONDARY * (len(shown) > 5)
        view = view_of(run, [x for x in shown if x not in hidden] or "", columns="measure")
        return slice_table(view, self.tables, {run.study: self.names})


def summaries_of(
    runs: Sequence[Run], tables: Mapping[str, pd.DataFrame], names: Mapping[str, Names]
) -> list[Summary]:
    scenarios = groupby(runs, lambda run: (run.study, run.name))
    return [Summary(list(its), tables, names[study]) for (study, _), its in scenarios]


def slice_table(
    view: View, tables: Mapping[str, pd.DataFrame], names: Mapping[str, Names]
) -> pd.DataFrame:
    """Its `attrs` have its `title` and `notes`."""
    chosen = Selection(view, tables[view.table], names, is_plot=False)
    rows, labels = chosen.frame, chosen.labels
    if rows.empty:
        return pd.DataFrame()
    # A method is marked in each Σ mode apart only if its heading is under that mode's.
    is_nested = ("method" in chosen.rows) == ("sigma_mode" in chosen.rows)
    handed = rows.groupby(["method", "sigma_mode"][: 1 + is_nested])["handed"].transform("any")
    methods: Any = labels["method"].astype(str) + np.where(handed, f" {USES_TRUTH}", "")
    labels["method"] = pd.Categorical(methods, methods.unique())

    (row, index), (column, columns) = map(chosen.places, (chosen.rows, chosen.columns))
    cells = np.full((len(index), len(columns)), np.nan, dtype=object)
    cells[row, column] = estimates_in(rows)
    table = pd.DataFrame(cells, _axis(index, chosen, ""), _axis(columns, chosen, "Estimate"))
    varying = labels.columns[labels.nunique() > 1]  # A placed `setting` places the swept keys.
    fixed = labels.head(1).drop(
        columns=[*{"study", "scenario", "setting", *varying, *index, *columns}]
    )
    notes = _notes(rows, "".join(rows["marks"]) + USES_TRUTH * any(handed))
    table.attrs = {"title": chosen.named(fixed)[0], "notes": notes}
    return table


def findings_tables(rows: pd.DataFrame, names: Names) -> Iterator[pd.DataFrame]:
    """From a scenario's `worded_findings`. If it has `compare`, only those statements count.

    A statement that is judged in several places has a table of its own.
    """
    rows = rows[rows["in_config"] == rows["in_config"].any()]
    places = pd.DataFrame(map(names.values, rows["setting"]), rows.index).rename(
        columns=names.swept
    )
    if rows["design"].nunique() > 1:
        places["Design"] = rows["design"]
    titles = rows["words"].where(places.notna().any(axis=1), "")
    for title, own in rows.groupby(titles, sort=False):
        keys = places.loc[own.index].dropna(axis=1) if title else own["words"].to_frame("Statement")
        yield verdict_table(own, keys, str(title))


def verdict_table(rows: pd.DataFrame, places: pd.DataFrame, title: str = "") -> pd.DataFrame:
    contrasts = list(map(Estimate.of, records(rows)))
    verdicts = verdict_columns(rows.assign(replicates_needed=None))["verdict"].tolist()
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
