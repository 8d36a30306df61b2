"""A study's results, as its own figures and tables are given them, and as a notebook loads them."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from depbayes.errors import InputError
from depbayes.jobs.plan import Plan
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.jobs.replicates import check_scores, finished_run, replicates, select_replicates
from depbayes.options import unknown
from depbayes.publish.reading import Tables


class StudyResults:
    """The tables and the replicates of a study. `read_results` loads one.

    Each built-in table of `reports/tables/` is an attribute, such as ``results.measures`` or
    ``results.findings``. Names in it stay text, even `1` or `NA`, and an empty name is "".

    Attributes
    ----------
    tables : mapping of str to pandas.DataFrame
        The same tables, by name.
    """

    def __init__(self, files: Iterable[Path], select: Callable[..., pd.DataFrame]) -> None:
        self.tables: Mapping[str, pd.DataFrame] = Tables(files)
        self._select = select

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
        return self._select(**wanted)

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables: Mapping[str, pd.DataFrame] = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(unknown("table", name, list(tables)))
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<StudyResults with the tables {', '.join(self.tables)}>"


def read_results(folder: str | os.PathLike[str] = ".") -> StudyResults:
    """Load the results of a finished study, as its own figures and tables are given them.

    Parameters
    ----------
    folder : path
        Where the workflow ran.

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
    inspector = finished_run(folder)
    check_scores(inspector)
    own = {file for job in inspector.plan.jobs_of("table") for file in job.outputs}
    names = {f"{REPORTS}/{name}" for name in published_files(folder) if name.startswith("tables/")}
    if f"{REPORTS}/tables/measures.csv" not in names:
        raise InputError(f"{folder} has no current tables. Run the workflow again.")
    return StudyResults(
        (folder / name for name in sorted(names - own)), partial(replicates, folder)
    )


def planned_results(plan: Plan, folder: Path) -> StudyResults:
    """For a job, which knows that they are current. ``folder`` is absolute."""
    names = (
        name for job in plan.jobs_of("aggregate") + plan.jobs_of("join") for name in job.outputs
    )
    files = (folder / name for name in sorted(names) if name.startswith(f"{REPORTS}/"))
    return StudyResults(files, lambda **wanted: select_replicates(plan, folder, wanted))
