"""The step `table`: a table that the user's own function returns, as CSV and as LaTeX."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from depbayes.errors import InputError
from depbayes.files.atomic import write_text
from depbayes.files.writing import write_csv
from depbayes.jobs.worker import Context
from depbayes.plotting.names import FACTORS
from depbayes.publish.estimates import Estimate
from depbayes.publish.own import Caller, OwnStep, perform
from depbayes.publish.results import StudyResults
from depbayes.publish.typesetting import typeset


def tabulate(context: Context) -> None:
    perform(context)


def write_table(step: OwnStep, results: StudyResults) -> None:
    names = set(results.measures.filter([*FACTORS]).to_numpy().ravel())

    def make(call: Caller) -> None:
        flat, shown = prepared(call(), names)
        csv, latex = (step.staging / each for each in step.job.outputs)
        with step.untracked():
            write_csv(flat, csv)
            for file, text in typeset([shown], step.job.name, step.task.width).items():
                write_text(latex.with_name(file), text)

    step.run(results, make)


def prepared(returned: Any, names: Collection[str] = ()) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For the CSV file, with one name for each column; and for LaTeX, with `Estimate` cells.

    A column `NAME_se` has the errors of `NAME`, unless it is among the study's own ``names``.
    """
    if isinstance(returned, pd.Series):
        returned = returned.to_frame("value" if returned.name is None else returned.name)
    if not isinstance(returned, pd.DataFrame):
        kind = "nothing" if returned is None else f"a {type(returned).__name__}"
        raise InputError(f"it returned {kind}, and must return a pandas DataFrame.")
    frame = _with_own_index(returned).infer_objects()
    labels = [tuple(map(str, x if isinstance(x, tuple) else [x])) for x in frame.columns]
    flat_names, errors = [" ".join(filter(None, label)) for label in labels], []
    shown = frame.copy()
    for place, label in enumerate(labels):
        stem = tuple(part if part in names else part.removesuffix("_se") for part in label)
        pair = [labels.index(stem), place] if stem != label and stem in labels else []
        if pair and all(dtype.kind in "iuf" for dtype in frame.dtypes.iloc[pair]):
            values = frame.iloc[:, pair].astype(float).to_numpy()
            shown.isetitem(pair[0], [Estimate(x, None if pd.isna(se) else se) for x, se in values])
            flat_names[place] = f"{flat_names[pair[0]]}_se"
            errors.append(place)
    shown = shown.iloc[:, [place for place in range(len(labels)) if place not in errors]]
    notes = ["Standard errors are in parentheses."] * bool(errors)
    shown.attrs["notes"] = [*frame.attrs.get("notes", ()), *notes]

    flat = frame.set_axis(flat_names, axis="columns")
    if not isinstance(frame.index, pd.RangeIndex):
        flat = flat.reset_index(
            names=[x or "name" for x in flat.index.names], allow_duplicates=True
        )
    if flat.columns.empty:
        raise InputError("it returned a table with no columns.")
    if len(twice := flat.columns[flat.columns.duplicated()]):
        raise InputError(f"two of its columns have the name '{twice[0]}'; rename one.")
    return flat, shown


def _with_own_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the levels that repeat a column, or that only number the rows.

    Numbers with no name do that if they count from 0, or if the columns say what a row is about.
    """
    columns = {str(label).lower() for label in frame.columns}
    kept = [
        level
        for level in map(frame.index.get_level_values, range(frame.index.nlevels))
        if str(level.name) not in frame.columns
        and (
            level.name
            or level.dtype.kind not in "iu"
            or not (columns & {*FACTORS, "setting"} or set(level) == set(range(level.nunique())))
        )
    ]
    return frame.set_axis(pd.MultiIndex.from_arrays(kept) if kept else range(len(frame)))
