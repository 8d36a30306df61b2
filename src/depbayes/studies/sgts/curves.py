"""Error rates at one location of a lattice, as n, T, Δ, the range and the AR coefficient vary."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from depbayes.spatial.expected_error import ErrorDraws
from depbayes.spatial.labelling import halves
from depbayes.spatial.layouts import lattice
from depbayes.studies.config.sgts import Curves
from depbayes.studies.sgts.rates import FINE_POINTS, error_draws, error_rates
from depbayes.studies.sgts.run import SgtsRun


def curve_table(run: SgtsRun, curves: Curves) -> pd.DataFrame:
    """A row for each point of each curve; ``estimates`` holds the EER of each scramble.

    Where n is too small to estimate Σ over T times, the mode `estimated` has no row.
    """
    rows = []
    draws: dict[tuple[int, int | None], ErrorDraws] = {}
    for curve, side, changes in _points(run, curves):
        varied = _varied(run, side, changes)
        scenario, network = varied.scenario, varied.network
        # The centre of a cell, one step inside class 1, whatever the lattice's size.
        targets = varied.targets(np.array([[side // 2 - 1.5, side // 2 - 0.5]]))
        for mode in ("known", "estimated")[: 1 + (network.freedom >= scenario.times)]:
            key = scenario.times, network.freedom if mode == "estimated" else None
            if key not in draws:
                draws[key] = error_draws(varied, mode, points=FINE_POINTS)
            rates = error_rates(varied, mode, targets, draws[key])
            rows.append(
                {
                    "curve": curve,
                    "sigma_mode": mode,
                    "n": network.size,
                    "times": scenario.times,
                    "range": scenario.correlation.range,
                    "ar": changes.get("ar", [np.nan])[0],
                    **{name: column[0] for name, column in rates.columns().items()},
                    "estimates": rates.eer.estimates[0],
                }
            )
    return pd.DataFrame(rows)


def _points(run: SgtsRun, curves: Curves) -> Iterator[tuple[str, int, dict[str, Any]]]:
    scenario = run.scenario
    own_side, correlation = scenario.layout.lattice or 0, scenario.correlation.model_dump()
    same_means = {"delta": None, "coefficients": run.field.coefficients.tolist()}
    yield from (("n", side, {}) for side in curves.sides)
    yield from (("times", own_side, {"times": times}) for times in curves.times)
    yield from (("delta", own_side, {"delta": delta}) for delta in curves.deltas)
    for spatial_range in curves.ranges:
        yield "range", own_side, {"correlation": correlation | {"range": spatial_range}}
    yield from (("ar", own_side, {"ar": [phi], **same_means}) for phi in curves.ar)
    for side, times, delta in product(curves.sides, curves.times, curves.deltas):
        yield "validity", side, {"times": times, "delta": delta}


def _varied(run: SgtsRun, side: int, changes: dict[str, Any]) -> SgtsRun:
    coordinates = lattice(side)
    return SgtsRun.model_validate(
        run.model_dump()
        | {
            "scenario": run.scenario.model_dump() | changes,
            "coordinates": coordinates.tolist(),
            "labels": halves(coordinates, run.stream()).tolist(),
        }
    )
