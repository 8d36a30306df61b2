"""The step `aggregate`: from a study's stored scores and formulas to its tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from depbayes.errors import InputError
from depbayes.files.writing import write_csv
from depbayes.jobs.output_jobs import shared_tables
from depbayes.jobs.results import Reader
from depbayes.jobs.tasks import TablesTask
from depbayes.jobs.worker import Context
from depbayes.montecarlo import precision, summaries
from depbayes.montecarlo.contents import SAMPLED_AVERAGES, mixes_losses
from depbayes.montecarlo.findings import claims_table, findings_table
from depbayes.montecarlo.results import FailureCounts, Results
from depbayes.publish.reading import ComputedTables
from depbayes.studies.registry import load_study

_FAILURE = [
    *summaries.KEYS,
    "measure",
    *(each.name for each in fields(FailureCounts)),
    "unreliable",
]


def aggregate(context: Context) -> None:
    name = TablesTask(**context.job.task).study
    results = Reader(context.plan, checks="all").results(name)
    for run in (each.run for each in results if not each.saw_the_same_draws()):
        raise InputError(
            f"The process of scenario {run.name} has given other draws than it gave before, so its"
            " methods were scored on different data. It may read something that is not seen; list"
            " that under its `inputs`, or run again with `--forcerun evaluate`."
        )
    table = _tabulator(results)
    for file in map(Path, context.job.outputs):
        write_csv(table(file.stem), context.staging / file)


def tables_in_memory(results: Sequence[Results[Any]]) -> Mapping[str, pd.DataFrame]:
    """Those that the workflow would publish for one study."""
    runs, table = [each.run for each in results], _tabulator(results)
    names = [*shared_tables(runs), *load_study(runs[0].study).table_names(runs)]
    return ComputedTables({name: partial(table, name) for name in names})


def _tabulator(results: Sequence[Results[Any]]) -> Callable[[str], pd.DataFrame]:
    study = load_study(results[0].run.study)
    own = cache(partial(study.tables, results))

    def table(name: str) -> pd.DataFrame:
        is_shared = (
            name in shared_tables([each.run for each in results]) or name == SAMPLED_AVERAGES
        )
        found = shared_table(name, results) if is_shared else own()[name]
        return summaries.with_errors(summaries.with_draws(found, results), results)

    return table


def shared_table(name: str, results: Sequence[Results[Any]]) -> pd.DataFrame:
    """One of those that every study has."""
    studies = [(load_study(key), [*its]) for key, its in groupby(results, lambda x: x.run.study)]
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "claims": lambda: claims_table(row for x, its in studies for row in x.claims(its)),
        "findings": lambda: findings_table(
            results, (row for x, its in studies for row in x.findings(its))
        ),
        "measures": lambda: summaries.measures(results),
        "measure_averages": lambda: summaries.measure_averages(results),
        SAMPLED_AVERAGES: lambda: pd.concat(_sampled_averages(results)),
        "failures": lambda: pd.DataFrame(summaries.failure_rows(results), columns=_FAILURE),
        "precision": lambda: pd.DataFrame(precision.reached(results)),
    }
    return tables[name]()


def _sampled_averages(results: Sequence[Results[Any]]) -> Iterator[pd.DataFrame]:
    for each in (each for each in results if mixes_losses(each.run)):
        for mode in each.run.modes:
            rows = summaries.summary(each, mode).query(
                "point == @OVERALL", local_dict=vars(summaries)
            )
            yield rows.rename(columns=lambda column: column.replace("sampled", "loss"))
