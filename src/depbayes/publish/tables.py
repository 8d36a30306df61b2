"""The job `aggregate`: from every stored score and formula to the published tables."""

from dataclasses import fields

import pandas as pd

from depbayes.files.writing import write_csv
from depbayes.jobs.plan import load_study
from depbayes.jobs.provenance.receipts import Context
from depbayes.montecarlo import precision, summaries, verdicts
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.findings import calibrations, comparisons
from depbayes.montecarlo.scores import Trouble, load_results

_CLAIM = ["claim", "statement", "contrast", "scenarios", *verdicts.COLUMNS]
_FINDING = ["study", "scenario", "setting", "design", "statement", *verdicts.COLUMNS]
_FAILURE = [*summaries.KEYS, "measure", *(each.name for each in fields(Trouble)), "unreliable"]


def write_tables(context: Context, entries: str, names: list[str]) -> None:
    results = load_results(context.plan)
    tables: dict[str, pd.DataFrame] = {}
    claims: list[Row] = []
    findings: list[Row] = []
    for each in results:
        findings += [*comparisons(each), *calibrations(each)]
    for name, module in context.plan.studies.items():
        study, own = load_study(module), [each for each in results if each.run.study == name]
        tables |= study.tables(own)
        claims += study.claims(own)
        findings += study.findings(own)
    tables |= {
        "claims": pd.DataFrame(claims, columns=_CLAIM).astype({"replicates_needed": "Int64"}),
        "findings": pd.DataFrame(findings, columns=_FINDING).astype({"replicates_needed": "Int64"}),
        "measures": summaries.measures(results),
        "measure_averages": summaries.measure_averages(results),
        "failures": pd.DataFrame(summaries.troubles(results), columns=_FAILURE),
        "precision": pd.DataFrame(precision.reached(results)),
    }
    for name in names:
        write_csv(tables[name], context.scratch / "tables" / f"{name}.csv")
