"""The step `aggregate`: from a study's stored scores and formulas to its tables."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from depbayes.errors import InputError
from depbayes.files.writing import write_csv
from depbayes.jobs.results import load_results
from depbayes.jobs.tasks import TablesTask
from depbayes.jobs.worker import Context
from depbayes.montecarlo import precision, summaries
from depbayes.montecarlo.findings import claims_table, findings_table
from depbayes.montecarlo.scores import FailureCounts, Results
from depbayes.studies.registry import load_study

_FAILURE = [
    *summaries.KEYS,
    "measure",
    *(each.name for each in fields(FailureCounts)),
    "unreliable",
]


def aggregate(context: Context) -> None:
    name = TablesTask(**context.job.task).study
    study = load_study(name)
    results = load_results(context.plan, wanted=lambda entry: entry.run.fields["study"] == name)
    _check_draws(context, results)
    shared: dict[str, Callable[[], pd.DataFrame]] = {
        "claims": lambda: claims_table(study.claims(results)),
        "findings": lambda: findings_table(results, study.findings(results)),
        "measures": lambda: summaries.measures(results),
        "measure_averages": lambda: summaries.measure_averages(results),
        "failures": lambda: pd.DataFrame(summaries.failure_rows(results), columns=_FAILURE),
        "precision": lambda: pd.DataFrame(precision.reached(results)),
    }
    own = study.tables(results)
    for file in map(Path, context.job.outputs):
        table = own[file.stem] if file.stem in own else shared[file.stem]()
        table = summaries.with_errors(summaries.with_draws(table, results), results)
        write_csv(table, context.staging / file)


def _check_draws(context: Context, everything: Sequence[Results[Any]]) -> None:
    """A method that was scored later must have had the data that the others had."""
    for run in (results.run for results in everything if not results.saw_the_same_draws()):
        plan, scenario = context.plan, f"{run.study}/{run.name}"
        batches = [name for name, batch in plan.scores.items() if batch.scenario == scenario]
        for job in (
            job for name in batches for job in plan.evaluations(name, plan.totals(batches))
        ):
            Path(job.receipt).unlink()
        raise InputError(
            f"The process of scenario {run.name} has given other draws than it gave before, so its"
            " methods were scored on different data. It may read something that is not tracked;"
            " list that under its `inputs`. Run again, and all its methods get the new draws."
        )
