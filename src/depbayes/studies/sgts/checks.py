"""The checks of a spatial scenario that span several keys."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from depbayes.arrays import Floats, solve_positive
from depbayes.errors import InputError
from depbayes.options import config_key
from depbayes.spatial.correlation import Matern
from depbayes.spatial.layouts import lattice
from depbayes.spatial.network import Network
from depbayes.studies.sgts.config import Curves
from depbayes.studies.sgts.run import Run

MOST_MAP_ROWS = 1_000_000

_MOST_OPTIMISED_STATIONS = 100
_MOST_FACTORED = 200  # stations, when planning


def check(run: Run) -> None:
    if run.scenario.process:
        _check_needs_no_field(run)
    else:
        _check_mean(run)
    _check_stations(run)
    _check_estimable(run)
    if run.scenario.curves:
        _check_curves(run, run.scenario.curves)


def check_together(runs: Sequence[Run]) -> None:
    if (rows := sum(run.grid**2 * len(run.modes) for run in runs)) > MOST_MAP_ROWS:
        raise InputError(
            f"grid: the maps hold {rows:,} locations, past {MOST_MAP_ROWS:,}; lower it, set it to"
            " 0 for no map, or split the scenarios over several configs"
        )


def _check_needs_no_field(run: Run) -> None:
    scenario = run.scenario
    asked = {
        "sigma_modes: 'known' needs the true Σ": "known" in scenario.sigma_modes,
        "grid: the map's formulas need the separable field": bool(scenario.grid),
        "curves: their formulas need the separable field": bool(scenario.curves),
        "designs: 'optimised' needs the formula of the EER": run.design == "optimised",
    }
    if refused := [text for text, is_asked in asked.items() if is_asked]:
        raise InputError(f"{refused[0]}, which your process does not give; remove it")


def _check_mean(run: Run) -> None:
    scenario = run.scenario
    if (scenario.delta is None) == (scenario.coefficients is None):
        raise InputError("delta: give exactly one of delta and coefficients")
    rows = 2 * (1 + len(scenario.covariates))
    if scenario.coefficients is not None and (
        len(scenario.coefficients) != rows
        or any(np.size(row) not in (1, scenario.times) for row in scenario.coefficients)
    ):
        raise InputError(
            f"coefficients: has the wrong shape; it must be {rows} rows, each of one number"
            f" or of {scenario.times}"
        )
    if not np.isfinite(solve_positive(run.field.temporal_cov, run.field.coefficients.T)).all():
        raise InputError("ar: Σ is singular to rounding; move the coefficients towards 0")


def _check_stations(run: Run) -> None:
    network = run.network
    if empty := {0, 1} - set(run.labels):
        raise InputError(
            f"designs: '{run.design}' leaves class {min(empty) + 1} empty; both need stations"
        )
    places, counts = np.unique(network.coordinates, axis=0, return_counts=True)
    if counts.max() > 1 and network.correlation.nugget == 0:
        x, y = places[counts.argmax()]
        raise InputError(
            f"layout: two stations stand at ({x:g}, {y:g}); remove one, or set"
            " correlation.nugget above 0"
        )
    if run.design == "optimised" and network.size > _MOST_OPTIMISED_STATIONS:
        raise InputError(
            f"designs: 'optimised' takes at most {_MOST_OPTIMISED_STATIONS} stations; remove it"
        )
    with config_key("correlation"):
        _check_not_singular(network.coordinates, network.correlation)
    norms = np.linalg.norm(network.design, axis=0)
    if np.linalg.matrix_rank(network.design / np.where(norms, norms, 1), 1e-7) < len(norms):
        raise InputError(
            "covariates: The class means cannot be estimated: a covariate is collinear within a"
            " class."
        )
    if any("scaled range" in method.needs for method in run.methods.values()):
        with config_key("range_factor"):
            _check_not_singular(network.coordinates, run.scaled_correlation)


def _check_not_singular(coordinates: Floats, correlation: Matern) -> None:
    """Of a large network, only the stations around its closest pair. A job checks them all."""
    if len(coordinates) > _MOST_FACTORED:
        from scipy.spatial import KDTree

        tree = KDTree(coordinates)
        closest = tree.query(coordinates, k=2)[0][:, 1].argmin()
        coordinates = coordinates[tree.query(coordinates[closest], k=_MOST_FACTORED)[1]]
    _ = Network(coordinates, np.zeros(len(coordinates), dtype=np.int64), correlation).factor


def _check_estimable(run: Run) -> None:
    scenario, df = run.scenario, run.network.freedom
    if "estimated" in scenario.sigma_modes and df < scenario.times:
        raise InputError(
            f"times: estimating Σ over {scenario.times} times needs"
            f" {scenario.times - df} more stations; add them, lower times, or drop the"
            " mode 'estimated'"
        )
    if "ar" in scenario.sigma_modes and (df < 2 or scenario.times < 2 * len(scenario.ar)):
        raise InputError(
            "sigma_modes: 'ar' needs twice as many times as AR coefficients, and two more"
            " stations than mean parameters; add them, or drop it"
        )


def _check_curves(run: Run, curves: Curves) -> None:
    scenario, own = run.scenario, run.network.correlation
    side = scenario.layout.lattice
    if not (side and scenario.delta) or scenario.covariates or scenario.sweep:
        raise InputError(
            "curves: need a lattice, a positive delta, and no covariates or sweep; remove them"
        )
    # The largest lattice and the longest range come nearest to a singular R.
    for size, reach in ((curves.sides[-1], own.range), (side, curves.ranges[-1])):
        with config_key("curves"):
            _check_not_singular(lattice(size), replace(own, range=reach))
