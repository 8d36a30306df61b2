"""A study's results, as its own figures and tables are given them, and as a notebook loads them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from html import escape
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from depbayes.errors import InputError
from depbayes.jobs.paper_config import Labels
from depbayes.jobs.plan import Plan
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.jobs.replicates import last_run, select_replicates
from depbayes.jobs.results import Reader
from depbayes.montecarlo.results import Results
from depbayes.montecarlo.run import Run
from depbayes.options import unknown
from depbayes.plotting.names import Names
from depbayes.plotting.page import Nested
from depbayes.plotting.slices import View
from depbayes.publish.reading import ComputedTables, Tables
from depbayes.publish.slice_tables import slice_table, summaries_of
from depbayes.publish.tables import shared_table
from depbayes.publish.wording import claim_sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class StudyResults:
    """The tables and the replicates of a study. `read_results` loads one.

    It shows its main table and its verdicts, in Jupyter and in `print`.

    Each built-in table of `reports/tables/` is an attribute, such as ``results.measures`` or
    ``results.findings``. Names in it stay text, even `1` or `NA`, and an empty name is "".

    Attributes
    ----------
    tables : mapping of str to pandas.DataFrame
        The same tables, by name.
    """

    def __init__(
        self,
        tables: Mapping[str, pd.DataFrame],
        results: Callable[[], Sequence[Results[Any]]],
        labels: Labels | None = None,
    ) -> None:
        self.tables, self._results, self._labels = tables, results, labels or Labels()

    def table(
        self,
        measure: str | Sequence[str],
        *,
        where: Mapping[str, Any] | None = None,
        rows: str | Sequence[str] = (),
        columns: str | Sequence[str] = (),
    ) -> pd.DataFrame:
        """Set out a slice of `measures`, as `paper.tables` does.

        Parameters
        ----------
        measure : str or list of str
            The losses or measures to show.
        where : mapping
            By factor, the value to show, or a list of values.
        rows, columns : list of str
            The factors that go down and across. If there are none, all take their usual places.

        Returns
        -------
        pandas.DataFrame
            Each cell prints as `0.248 (0.003)`, and has a ``value`` and an ``se``.
            ``astype(float)`` gives the values alone.

        Raises
        ------
        InputError
            If a factor varies, and is neither placed nor fixed.
        """
        view = _view(measure=measure, where=where or {}, rows=rows, columns=columns)
        return slice_table(view, self.tables, self._names)

    def plot(
        self,
        measure: str | Sequence[str],
        *,
        x: str = "",
        where: Mapping[str, Any] | None = None,
        rows: str | Sequence[str] = (),
        columns: str | Sequence[str] = (),
        limits: tuple[float, float] | None = None,
    ) -> "Figure":
        """Draw a slice of `measures`, as `paper.figures` does. The methods are the lines.

        Parameters
        ----------
        measure, where, rows, columns
            As for `table`. The rows and columns are panels.
        x : str
            The factor along the horizontal axis. By default, the first swept key, or else `n`.
        limits : pair of float
            Of the vertical axis. By default, a few wild values do not set it.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from depbayes.publish.figures import notebook_figure  # Matplotlib is slow to load.

        view = _view(
            measure=measure, where=where or {}, rows=rows, columns=columns, x=x, limits=limits
        )
        return notebook_figure(view, self.tables, self._names)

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
        return "\n\n".join(map(str, self._summary()))

    def _repr_html_(self) -> str:
        return "".join(
            f"{x.html}<p>{escape(x.caption)}</p>"
            if isinstance(x, Nested)
            else f"<p>{escape(x)}</p>"
            for x in self._summary()
        )

    def _summary(self) -> Iterator[str | Nested]:
        """Each scenario's main table and verdicts, and then those on the papers' claims."""
        summaries = summaries_of(self._runs, self.tables, self._names)
        for summary in summaries:
            yield from summary.parts(is_alone=len(summaries) == 1)
        if (claims := self.tables.get("claims")) is not None:
            yield from claim_sentences(claims)

    @cached_property
    def _runs(self) -> list[Run]:
        return [each.run for each in self._results()]

    @cached_property
    def _names(self) -> dict[str, Names]:
        return self._labels.names(
            {x: [*its] for x, its in groupby(self._runs, lambda run: run.study)}
        )


def _view(**given: Any) -> View:
    return View.checked(given | {"fills": not (given["rows"] or given["columns"])})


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
    own = {file for job in plan.jobs_of("table", "latex") for file in job.outputs}
    names = {f"{REPORTS}/{name}" for name in published_files(folder) if name.startswith("tables/")}
    if f"{REPORTS}/tables/measures.csv" not in names:
        raise InputError(f"{folder} has no current tables. Run the workflow again.")
    tables = Tables(folder / name for name in sorted(names - own))
    return StudyResults(tables, reader.results, _labels(plan))


def planned_results(plan: Plan, folder: Path) -> StudyResults:
    """For a job, which knows that they are current. ``folder`` is absolute."""
    names = (name for job in plan.jobs_of("aggregate", "join") for name in job.outputs)
    files = (folder / name for name in sorted(names) if name.startswith(f"{REPORTS}/"))
    return StudyResults(
        Tables(files), Reader(plan, folder, checks="nothing").results, _labels(plan)
    )


def _labels(plan: Plan) -> Labels:
    configs: Any = (job.task["config"] for job in plan.jobs_of("report"))
    return Labels(**next(configs, dict[str, Any]()).get("paper", {}).get("labels", {}))


def _finished_so_far(reader: Reader) -> StudyResults:
    found = list(reader.finished())
    everything, whole = [each for _, each in found], [each for is_whole, each in found if is_whole]
    of = {"measures": everything, "failures": everything, "findings": whole}
    # At once, since a run may replace the files.
    tables = ComputedTables({name: partial(shared_table, name, x) for name, x in of.items()})
    return StudyResults(dict(tables), lambda: everything)
