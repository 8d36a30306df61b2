"""A study's results, as its own figures and tables are given them, and as a notebook loads them."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from depbayes.errors import InputError
from depbayes.files.writing import write_csv
from depbayes.jobs.plan import Plan
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.jobs.replicates import last_run, select_replicates
from depbayes.jobs.results import Reader
from depbayes.montecarlo.results import Results
from depbayes.options import unknown
from depbayes.publish.reading import Tables
from depbayes.publish.tables import shared_table


class StudyResults:
    """The tables and the replicates of a study. `read_results` loads one.

    Each built-in table of `reports/tables/` is an attribute, such as ``results.measures`` or
    ``results.findings``. Names in it stay text, even `1` or `NA`, and an empty name is "".

    Attributes
    ----------
    tables : mapping of str to pandas.DataFrame
        The same tables, by name.
    """

    def __init__(
        self, tables: Mapping[str, pd.DataFrame], results: Callable[[], Sequence[Results[Any]]]
    ) -> None:
        self.tables, self._results = tables, results

    def replicates(self, **wanted: Any) -> pd.DataFrame:
        """Load the value of each loss and measure in each replicate.

        Parameters
        ----------
        **wanted
            A value, or a list of values, for any column, such as ``method="obr"``.

        Returns
        -------
        pandas.DataFrame
            That of `depbayes.replicates`.
        """
        return select_replicates(self._results(), wanted)

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables: Mapping[str, pd.DataFrame] = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(unknown("table", name, list(tables)))
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<StudyResults with the tables {', '.join(self.tables)}>"


def read_results(folder: str | os.PathLike[str] = ".", *, partial: bool = False) -> StudyResults:
    """Load the results of a finished study, as its own figures and tables are given them.

    Parameters
    ----------
    folder : path
        Where the workflow ran.
    partial : bool
        Whether to read what is finished so far, during a run or after a kill. That gives the tables
        `measures` and `failures`, whose rows count their `replicates`, and the `findings` of each
        setting that is finished.

    Returns
    -------
    StudyResults
        ``results.measures`` is `measures.csv` as a frame, and so for each other built-in table.
        ``results.replicates(...)`` selects as `depbayes.replicates` does.

    Raises
    ------
    InputError
        If the config, or code or data behind the scores, has changed since the run.
    """
    folder = Path(folder).absolute()
    reader = Reader(plan := last_run(folder), folder)
    if partial:
        return _finished_so_far(reader)
    for file in {piece.file for pieces in plan.pieces.values() for piece in pieces}:
        reader.check(file)
    own = {file for job in plan.jobs_of("table") for file in job.outputs}
    names = {f"{REPORTS}/{name}" for name in published_files(folder) if name.startswith("tables/")}
    if f"{REPORTS}/tables/measures.csv" not in names:
        raise InputError(f"{folder} has no current tables. Run the workflow again.")
    return StudyResults(Tables(folder / name for name in sorted(names - own)), reader.results)


def planned_results(plan: Plan, folder: Path) -> StudyResults:
    """For a job, which knows that they are current. ``folder`` is absolute."""
    names = (name for job in plan.jobs_of("aggregate", "join") for name in job.outputs)
    files = (folder / name for name in sorted(names) if name.startswith(f"{REPORTS}/"))
    return StudyResults(Tables(files), Reader(plan, folder, checks="nothing").results)


def _finished_so_far(reader: Reader) -> StudyResults:
    found = list(reader.finished())
    everything, whole = [each for _, each in found], [each for is_whole, each in found if is_whole]
    tables = {}
    with TemporaryDirectory() as scratch:  # Through text, so that they have the usual types.
        for name, results in (
            ("measures", everything),
            ("failures", everything),
            ("findings", whole),
        ):
            write_csv(shared_table(name, results), file := Path(scratch, f"{name}.csv"))
            tables[name] = Tables([file])[name]
    return StudyResults(tables, lambda: everything)
