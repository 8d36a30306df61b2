"""The result tables of the regression study."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from depbayes.montecarlo.results import Results
from depbayes.montecarlo.summaries import at_points, averages, summary, with_warnings
from depbayes.studies.regression.contents import TEXTS, floor
from depbayes.studies.regression.run import Run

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


def headline(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """The two rules' risks, in the scenarios of the first claim."""
    scenarios = tables["claims"]["scenarios"].iloc[0].split(", ")
    rows = tables["regression_averages"].query(
        "scenario in @scenarios", local_dict={"scenarios": scenarios}
    )
    risks = rows.pivot(index=["scenario", "sigma_mode"], columns="method", values="loss")
    pairs = (TEXTS["risk_pair"].format_map(row) for row in risks.reset_index().to_dict("records"))
    yield TEXTS["risks"].format("; ".join(pairs))


def _by_size(rows: pd.DataFrame, results: Results[Run]) -> pd.DataFrame:
    rows = at_points(rows).rename(columns=_NAMES)
    rows = rows.assign(n=np.array(results.run.points)[rows["n"]], floor=floor(results.run))
    return with_warnings(rows, results)
