"""Error rates at one location of a lattice, as n, T, Δ, the range and the AR coefficient vary."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from depbayes.montecarlo.blocks import Arrays
from depbayes.spatial.error_rates import Geometry
from depbayes.spatial.labelling import halves
from depbayes.spatial.layouts import lattice
from depbayes.studies.sgts.config import Curves
from depbayes.studies.sgts.processes import Targets
from depbayes.studies.sgts.rates import FINE_POINTS, error_draws, error_rates, sobol_points
from depbayes.studies.sgts.run import Run
from depbayes.studies.sgts.theorem import limiting_ratios

MODES = ("known", "estimated")


def curve_arrays(run: Run, **values: Any) -> Arrays:
    """The columns of two tables: ``curves/…``, and ``theorem/…`` over the grid of n, T and Δ."""
    curves, lattices = Curves(**values), _Lattices(run)
    tables = {
        "curves": list(_curves(lattices, curves)),
        "theorem": list(_theorem(lattices, curves)),
    }
    return {
        f"{table}/{column}": np.array([row[column] for row in rows])
        for table, rows in tables.items()
        for column in rows[0]
    }


class _Lattices:
    """The run on other lattices, under the design `halves`. Each R is factored once."""

    def __init__(self, run: Run) -> None:
        self.run, self.sobol = run, sobol_points(run, FINE_POINTS)
        self._networks: dict[tuple[int, object], Any] = {}

    def varied(self, side: int, **changes: Any) -> tuple[Run, Targets]:
        coordinates = lattice(side)
        labels = halves(coordinates, self.run.stream())
        run = self.run.changed(**changes).updated(
            coordinates=coordinates.tolist(), labels=labels.tolist()
        )
        key = side, run.scenario.correlation
        run.__dict__["network"] = self._networks.setdefault(key, run.network)
        # The centre of a cell, one step inside class 1, whatever the lattice's size.
        return run, run.targets(np.array([[side // 2 - 1.5, side // 2 - 0.5]]))


def _curves(lattices: _Lattices, curves: Curves) -> Iterator[dict[str, Any]]:
    """Where n is too small to estimate Σ over T times, the mode `estimated` has no row."""
    for curve, side, changes in _points(lattices.run, curves):
        run, targets = lattices.varied(side, **changes)
        for mode in MODES if run.network.freedom >= run.scenario.times else MODES[:1]:
            rates = error_rates(run, mode, targets, error_draws(run, mode, lattices.sobol))
            yield {
                "curve": curve,
                "sigma_mode": mode,
                "n": run.network.size,
                "times": run.scenario.times,
                "range": run.network.correlation.range,
                "ar": changes.get("ar", [np.nan])[0],
                **{name: column[0] for name, column in rates.items() if name != "estimates"},
            }


def _theorem(lattices: _Lattices, curves: Curves) -> Iterator[dict[str, Any]]:
    for side in curves.sides:
        run, targets = lattices.varied(side)
        geometry, n = Geometry.of(targets.kriged(run.network)), run.network.size
        for times, mode, delta in product(curves.times, MODES, curves.deltas):
            ratios = limiting_ratios(
                geometry, n, delta, targets.prior, times, lattices.sobol, known=mode == "known"
            )
            yield {"sigma_mode": mode, "n": n, "times": times, "delta": delta, "ratios": ratios}


def _points(run: Run, curves: Curves) -> Iterator[tuple[str, int, dict[str, Any]]]:
    own_side, correlation = run.scenario.layout.lattice or 0, run.scenario.correlation
    assert correlation is not None
    same_means = {"delta": None, "coefficients": run.field.coefficients.tolist()}
    yield from (("n", side, {}) for side in curves.sides)
    yield from (("times", own_side, {"times": times}) for times in curves.times)
    yield from (("delta", own_side, {"delta": delta}) for delta in curves.deltas)
    for reach in curves.ranges:
        yield "range", own_side, {"correlation": correlation.model_copy(update={"range": reach})}
    yield from (("ar", own_side, {"ar": [phi], **same_means}) for phi in curves.ar)
    for side, times, delta in product(curves.sides, curves.times, curves.deltas):
        yield "validity", side, {"times": times, "delta": delta}
