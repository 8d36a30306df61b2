"""The job `aggregate`: from every stored score and formula to the published tables."""

from dataclasses import fields

import pandas as pd

from depbayes.files.writing import write_csv
from depbayes.jobs.plan import load_study
from depbayes.jobs.provenance.receipts import Context
from depbayes.montecarlo import precision, summaries
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.findings import claims_table, findings_table
from depbayes.montecarlo.scores import Trouble, load_results

_FAILURE = [*summaries.KEYS, "measure", *(each.name for each in fields(Trouble)), "unreliable"]


def write_tables(context: Context, entries: str, names: list[str]) -> None:
    results = load_results(context.plan)
    tables: dict[str, pd.DataFrame] = {}
    claims: list[Row] = []
    findings: list[Row] = []
    for name, module in context.plan.studies.items():
        study, own = load_study(module), [each for each in results if each.run.study == name]
        tables |= study.tables(own)
        claims += study.claims(own)
        findings += study.findings(own)
    tables |= {
        "claims": claims_table(claims),
        "findings": findings_table(results, findings),
        "measures": summaries.measures(results),
        "measure_averages": summaries.measure_averages(results),
        "failures": pd.DataFrame(summaries.troubles(results), columns=_FAILURE),
        "precision": pd.DataFrame(precision.reached(results)),
    }
    for name in names:
        write_csv(
            summaries.with_draws(tables[name], results), context.scratch / "tables" / f"{name}.csv"
        )
