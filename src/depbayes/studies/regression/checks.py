"""The checks of a regression scenario that span several keys."""

from pathlib import Path
from typing import Any

import numpy as np

from depbayes.errors import InputError
from depbayes.montecarlo import check_memory, check_process_keys
from depbayes.studies.regression.data_run import DataRun, by_first_window
from depbayes.studies.regression.methods import METHODS
from depbayes.studies.regression.processes import VARData
from depbayes.studies.regression.run import Run

_ROUNDING = 1e-6  # A repeated unit root is computed to about half the digits.


def expand(common: dict[str, Any], home: Path) -> list[Run]:
    if (scenario := common["scenario"]).data is not None:
        if "known" in scenario.sigma_modes:
            raise InputError("sigma_modes: real data have no known Σ; use [estimated]")
        if scenario.regime != "continuation":
            raise InputError("regime: a row of real data continues the series; remove it")
        return [DataRun.read(each, home) for each in by_first_window(common)]
    run = Run(**common)
    check_process_keys(run, ("lags", "noise_cov"), ("lags", "intercept", "tail_freedom", "truth"))
    return [run]


def check(run: Run) -> None:
    scenario = run.scenario
    if "known" in scenario.sigma_modes and scenario.noise_cov is None:
        raise InputError(
            "sigma_modes: 'known' needs Σ, which your process does not give; set noise_cov, or"
            " use [estimated]"
        )
    if scenario.noise_cov is not None:
        _ = run.noise_cov
    if run.has_prior:
        _ = run.prior
    elif scenario.truth == "prior":
        raise InputError("truth: nothing can be drawn from a flat prior; remove it")
    elif takers := [name for name, own in scenario.own_methods.items() if own.needs]:
        raise InputError(f"own_methods.{takers[0]}: a flat prior cannot be given; remove needs")
    check_memory(run)
    if isinstance(run.process, VARData):
        _check_var(run, run.process)
    _check_sizes(run)


def _check_var(run: Run, process: VARData) -> None:
    scenario, radius = run.scenario, run.var.spectral_radius
    if radius > 1 + _ROUNDING:
        raise InputError(
            f"lags: the process is explosive (its largest root is {radius:.4g}); make the"
            " coefficients smaller"
        )
    if np.isnan(process.paths(run.var, 0, 1)).any():
        raise InputError(
            "intercept, lags: the series grow so far beyond their noise that rounding would"
            " drown it; make these smaller"
        )
    if scenario.regime == "stationary" and (
        radius > 1 - _ROUNDING or scenario.truth == "prior" or scenario.tail_freedom
    ):
        raise InputError(
            "regime: 'stationary' needs a fixed truth, Gaussian noise and no unit root;"
            " choose another regime"
        )
    if scenario.truth == "prior" and run.order != run.var.order:
        raise InputError("order: with 'truth: prior' it must be the true order; remove it")


def _check_sizes(run: Run) -> None:
    """Σ̂ exists from k + q rows on, but there the risk is too heavy-tailed to average."""
    smallest, needs = run.scenario.sizes[0], []
    for mode in run.modes:
        for name in (name for name in run.methods_in(mode) if name in run.METHODS):
            method = METHODS[name]
            order = run.order or 0 if "order" in method.needs else 0
            # On real data, the first rows serve only as lags.
            k = 1 + order * run.dimension + (order if run.scenario.data else 0)
            if mode == "estimated" and method.estimates_noise:
                needs.append((k + run.dimension + 3, f"estimating Σ for {name}"))
            elif method.least_squares or ("prior" in method.needs and not run.has_prior):
                needs.append((k + 4, name))
    fewest, use = max(needs, key=lambda need: need[0], default=(1, ""))
    if smallest < fewest:
        raise InputError(
            f"sizes: {use} needs at least {fewest} observations here, not {smallest}; raise the"
            " smallest size, or remove that method"
        )
