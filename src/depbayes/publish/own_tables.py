"""The step `table`: a table that the user's own function returns, as CSV and as LaTeX."""

from typing import Any

import pandas as pd

from depbayes.errors import InputError
from depbayes.files.atomic import write_text
from depbayes.files.writing import write_csv
from depbayes.jobs.worker import Context
from depbayes.publish.frames import typeset_frame
from depbayes.publish.own import Caller, OwnStep, perform
from depbayes.publish.results import StudyResults


def tabulate(context: Context) -> None:
    perform(context, write_table)


def write_table(step: OwnStep, results: StudyResults) -> None:
    def make(call: Caller) -> None:
        frame, (csv, latex) = flattened(call()), (step.staging / each for each in step.job.outputs)
        with step.untracked():
            write_csv(frame, csv)
            for name, text in typeset_frame(frame, step.job.name, step.task.width).items():
                write_text(latex.with_name(name), text)

    step.run(results, make)


def flattened(returned: Any) -> pd.DataFrame:
    """With one name for each column. An index becomes columns, unless it only numbers the rows."""
    if isinstance(returned, pd.Series):
        returned = returned.to_frame("value" if returned.name is None else returned.name)
    if not isinstance(returned, pd.DataFrame):
        kind = "nothing" if returned is None else f"a {type(returned).__name__}"
        raise InputError(f"it returned {kind}, and must return a pandas DataFrame.")
    frame = returned.set_axis(list(map(_column_name, returned.columns)), axis="columns")
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    keys = [
        pd.Series(level, name="name" if level.name is None else str(level.name))
        for level in levels
        if str(level.name) not in frame.columns and (level.name or level.dtype.kind not in "iu")
    ]
    frame = pd.concat([*keys, frame.reset_index(drop=True)], axis="columns").infer_objects()
    if frame.columns.empty:
        raise InputError("it returned a table with no columns.")
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"two of its columns have the name '{twice[0]}'; rename one.")
    return frame


def _column_name(label: Any) -> str:
    """A pivot's ("value_se", "obr") becomes "value obr_se", which goes with "value obr"."""
    parts = [str(part) for part in (label if isinstance(label, tuple) else [label]) if part != ""]
    is_error = any(part.endswith("_se") for part in parts)
    return " ".join(part.removesuffix("_se") for part in parts) + "_se" * is_error
