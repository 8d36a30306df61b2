"""The result tables of the regression study."""

import numpy as np
import pandas as pd

from depbayes.studies.plan import Entry, Plan
from depbayes.studies.regression.run import RegressionRun
from depbayes.studies.summaries import averages, summary
from depbayes.var.rules import Density

_NAMES = {
    "point": "n",
    "exact": "risk",
    "exact_se": "risk_se",
    "sampled": "mse",
    "sampled_se": "mse_se",
}


def tables(plan: Plan) -> dict[str, pd.DataFrame]:
    entries = plan.of("regression")
    by_size = [_by_size(entry, mode) for entry in entries for mode in entry.modes]
    return {"regression_mse": pd.concat(by_size), "regression_averages": averages(entries)}


def _by_size(entry: Entry, mode: str) -> pd.DataFrame:
    run = entry.run
    assert isinstance(run, RegressionRun)
    rows = summary(entry, mode).rename(columns=_NAMES)
    return rows.assign(n=np.array(run.scenario.sizes)[rows["n"]], floor=_floor(run))


def _floor(run: RegressionRun) -> float:
    """The risk of the rule that knows everything: the variance of y given x."""
    process = run.process
    stationary = run.scenario.regime == "stationary"
    cov = process.stationary_moments()[1] if stationary else process.noise_cov
    test = Density(np.zeros(len(cov)), cov)
    return float(test.regression().risk(test))
