"""The table behind the estimation study's zip plots."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from depbayes.arrays import Floats
from depbayes.montecarlo import Results
from depbayes.montecarlo.contracts import NO_MODE
from depbayes.montecarlo.verdicts import MOST_FAILURES
from depbayes.studies.estimation.run import Run

_INTERVALS_DRAWN = 200
_INTERVAL = ["scenario", "setting", "method", "n", "estimand", "level", "unreliable"]
_ENDS = ["lower", "upper"]


def tables(everything: Sequence[Results[Run]]) -> dict[str, pd.DataFrame]:
    groups = (list(its) for _, its in groupby(everything, lambda each: each.run.name))
    ends = [each for its in groups for each in its[:1] + its[1:][-1:]]
    intervals = [rows for results in ends for rows in _intervals(results)]
    return {
        "estimation_intervals": pd.concat(intervals or [pd.DataFrame(columns=_INTERVAL + _ENDS)]),
    }


def _intervals(results: Results[Run]) -> Iterator[pd.DataFrame]:
    """Some of each method's, less the truth, at the smallest and the largest size."""
    run = results.run
    for method in run.methods:
        keys = "output.lower", "output.upper", "output.truth"
        lower, upper, truth = (next(results.stream(method, NO_MODE, key)) for key in keys)
        for point, (n, estimand) in enumerate(zip(run.points, run.estimands, strict=True)):
            ends = np.array([lower[:, point], upper[:, point]]) - truth[:, point]
            failed = np.isnan(ends[0])
            ends = ends[:, ~failed]
            if ends.size and n in (run.points[0], run.points[-1]):
                place = (*results.identity.values(), method, n, estimand, run.scenario.level)
                columns = *place, failed.mean() > MOST_FAILURES, *ranked(ends)
                yield pd.DataFrame(dict(zip(_INTERVAL + _ENDS, columns, strict=True)))


def ranked(ends: Floats) -> Floats:
    """Of ``(2, intervals)``, those at evenly spaced ranks, from the best centred on 0 to the worst.

    For a symmetric interval the rank is that of |z|. Those that miss 0 always come last.
    """
    lower, upper = ends
    with np.errstate(all="ignore"):
        off_centre = np.abs(lower + upper) / (upper - lower)
    order = np.lexsort([-np.minimum(-lower, upper), off_centre, (lower > 0) | (upper < 0)])
    count = min(_INTERVALS_DRAWN, len(order))
    return ends[:, order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]]
