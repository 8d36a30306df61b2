"""The result tables of the regression study."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from depbayes.montecarlo.results import Results
from depbayes.montecarlo.summaries import at_points, averages, summary, with_warnings
from depbayes.studies.regression.processes import VARData
from depbayes.studies.regression.run import Run
from depbayes.var.rules import Density

_NAMES = {
    "point": "n",
    "exact": "risk",
    "exact_se": "risk_se",
    "exact_df": "risk_df",
    "sampled": "mse",
    "sampled_se": "mse_se",
    "sampled_df": "mse_df",
}


def tables(results: Sequence[Results[Run]]) -> dict[str, pd.DataFrame]:
    summaries = [(summary(each, mode), each) for each in results for mode in each.run.modes]
    return {
        "regression_mse": pd.concat(_by_size(*pair) for pair in summaries),
        "regression_averages": pd.concat(averages(*pair) for pair in summaries),
    }


def remarks(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    yield from ()


def _by_size(rows: pd.DataFrame, results: Results[Run]) -> pd.DataFrame:
    rows = at_points(rows).rename(columns=_NAMES)
    rows = rows.assign(n=np.array(results.run.points)[rows["n"]], floor=_floor(results.run))
    return with_warnings(rows, results)


def _floor(run: Run) -> float:
    """The risk of the rule that knows everything: the variance of y given x."""
    if not isinstance(run.process, VARData):
        return np.nan
    test = Density(np.zeros(run.dimension), run.process.test_cov)
    return float(test.regression().risk(test))
