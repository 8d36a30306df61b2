"""The losses of each replicate, and what `aggregate` makes of them.

A block's scores are two arrays, (replicates, methods, points): ``exact``, the loss given the
training sample, and ``sampled``, the loss on a test sample. A point is a sample size in the
regression study and a location in the spatial one. NaN marks a failure.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from depbayes.arrays import Floats
from depbayes.studies.blocks import Arrays, load_arrays
from depbayes.studies.moments import Moments

if TYPE_CHECKING:
    import pandas as pd

OVERALL = -1  # the point that stands for the average over points, within each replicate


def as_scores(losses: Arrays, methods: Sequence[str], errors: Mapping[str, str]) -> Arrays:
    """Label a block's losses. ``errors`` holds the first exception of each method that raised."""
    failed = ~(np.isfinite(losses["exact"]) & np.isfinite(losses["sampled"]))
    return {
        **{kind: np.where(failed, np.nan, losses[kind]) for kind in ("exact", "sampled")},
        "methods": np.array(methods),
        "errors": np.array([errors.get(method, "") for method in methods]),
    }


def aggregate(blocks: Sequence[str | Path]) -> "pd.DataFrame":
    """One row for each method and point, reading one block at a time.

    ``difference`` is the exact loss minus that of the first method, on their shared successes.
    """
    import pandas as pd  # Slow to import, and the other steps of the chain do without it.

    total, attempts, errors = None, 0, dict[str, str]()
    for path in blocks:
        scores = load_arrays(path)
        exact = scores["exact"]
        values = np.stack([exact, scores["sampled"], exact - exact[:, :1]], axis=1)
        moments = Moments.of(np.concatenate([values, values.mean(-1, keepdims=True)], axis=-1))
        total, attempts = moments if total is None else total + moments, attempts + len(exact)
        for method, error in zip(scores["methods"], scores["errors"], strict=True):
            errors[str(method)] = errors.get(method) or str(error)
    assert total is not None

    points = [*range(exact.shape[-1]), OVERALL]
    table = pd.MultiIndex.from_product([list(errors), points], names=["method", "point"])
    columns = {"replicates": total.count[0], "failures": attempts - total.count[0]}
    for index, name in enumerate(("exact", "sampled", "difference")):
        columns |= {name: total.mean[index], f"{name}_se": total.standard_error[index]}
    columns["pairs"] = total.count[2]
    frame = pd.DataFrame({name: array.ravel() for name, array in columns.items()}, table)
    frame = frame.reset_index()
    return frame.assign(against=next(iter(errors)), first_error=frame["method"].map(errors))


def averaged_losses(
    blocks: Sequence[str | Path], method: str, kind: str = "exact"
) -> Iterator[Floats]:
    """A method's loss in each replicate, averaged over the points, block by block."""
    for path in blocks:
        with np.load(path) as scores:
            yield scores[kind][:, list(scores["methods"]).index(method)].mean(axis=-1)
