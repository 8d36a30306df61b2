"""The design `optimised`: equal classes, arranged for the least mean EER under the common prior."""

from dataclasses import replace

import numpy as np

from depbayes.arrays import Ints
from depbayes.errors import InputError
from depbayes.montecarlo.blocks import Arrays
from depbayes.spatial.error_rates import Geometry
from depbayes.spatial.expected_error import ErrorDraws, expected_error
from depbayes.spatial.labelling import improve_labels
from depbayes.spatial.layouts import region_grid
from depbayes.studies.sgts.run import Run

# The search is coarse. Its result is scored on the full grid, with draws it never saw.
_GRID, _POINTS, _STARTS = 18, 64, 3


def search_labels(run: Run) -> Arrays:
    """The best of a few local searches; for an estimated Σ if the scenario has that mode."""
    network, rng = run.network, run.stream("search")
    targets = run.targets(region_grid(network.coordinates, _GRID), run.scenario.common_prior)
    separation = run.field.separation(targets.kriged(network))
    df = network.freedom if "estimated" in run.scenario.sigma_modes else None
    draws = ErrorDraws.draw(rng, run.field.times, df, network.size, points=_POINTS, scrambles=1)

    def mean_error(labels: Ints) -> float:
        try:
            geometry = Geometry.of(targets.kriged(replace(network, labels=labels)))
        except InputError:  # A covariate has become collinear within a class.
            return np.inf
        return float(expected_error(geometry, separation, targets.prior, draws).value.mean())

    starts = (rng.permutation(network.labels) for _ in range(_STARTS))
    return {"labels": min((improve_labels(start, mean_error) for start in starts), key=mean_error)}
