"""The Bayes error, AER and EER of the plug-in rule, over a run's map and at its check locations."""

import numpy as np

from depbayes.montecarlo.blocks import CHUNK, Arrays, Chunk
from depbayes.spatial.error_rates import CovarianceNoise, Geometry
from depbayes.spatial.expected_error import (
    POINTS,
    SCRAMBLES,
    ErrorDraws,
    ExpectedError,
    SobolPoints,
)
from depbayes.spatial.field import simulate_field
from depbayes.spatial.layouts import region_grid
from depbayes.spatial.network import Kriging
from depbayes.spatial.rates import plugin_error_rates
from depbayes.spatial.rules import actual_error, discriminant
from depbayes.studies.sgts.processes import Targets
from depbayes.studies.sgts.run import Run

FINE_POINTS = 1024  # where there are few locations, and gaps of 1e-4 matter
_VALUES_AT_ONCE = 2_000_000


def run_rates(run: Run, mode: str, grid: int) -> Arrays:
    """The columns ``map/…`` and ``checks/…``, and ``mean/…``: each scramble's mean over the map."""
    fine = error_draws(run, mode, sobol_points(run, FINE_POINTS))
    at_checks = error_rates(run, mode, run.checks, fine)
    arrays = {f"checks/{name}": at_checks[name] for name in at_checks if name != "estimates"}
    if not grid:
        return arrays

    scenario, draws = run.scenario, error_draws(run, mode, sobol_points(run, POINTS))
    locations = region_grid(run.network.coordinates, grid)
    width = max(run.network.size, scenario.times * (CHUNK if mode == "ar" else 1))
    parts = np.array_split(locations, 1 + len(locations) * width // _VALUES_AT_ONCE)
    priors: dict[str, str | float] = {"paper": "inverse-distance", "common": scenario.common_prior}
    maps = {}
    for prior in {scenario.prior, *priors.values()}:
        found = [error_rates(run, mode, run.targets(part, prior), draws) for part in parts]
        maps[prior] = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
    arrays |= {
        f"mean/{name}": maps[prior]["estimates"].mean(axis=0) for name, prior in priors.items()
    }
    shown = maps[scenario.prior]
    return arrays | {f"map/{name}": shown[name] for name in shown if name != "estimates"}


def sobol_points(run: Run, points: int) -> SobolPoints:
    """The same for every design of a scenario, so that their differences are paired."""
    return SobolPoints.draw(run.stream("eer"), points)


def error_draws(run: Run, mode: str, sobol: SobolPoints) -> ErrorDraws:
    df = run.network.freedom if mode == "estimated" else None
    return ErrorDraws.at(sobol, run.field.times, df, run.network.size)


def error_rates(run: Run, mode: str, targets: Targets, draws: ErrorDraws) -> Arrays:
    """A table's columns, a row for each target; ``estimates`` has the EER of each scramble."""
    kriging = targets.kriged(run.network)
    separation = run.field.separation(kriging)
    rates = plugin_error_rates(
        Geometry.of(kriging),
        separation,
        targets.prior,
        run.field.times,
        _covariance_noise(run, mode, kriging),
        _simulated_error(run, targets, kriging) if mode == "ar" else draws,
    )
    x, y = targets.coordinates.T
    return {
        "delta": separation,
        "x": x,
        "y": y,
        **rates.columns(),
        "estimates": rates.eer.estimates,
    }


def _covariance_noise(run: Run, mode: str, kriging: Kriging) -> CovarianceNoise:
    field, df = run.field, run.network.freedom
    if mode == "ar":
        tangents = run.autoregression.covariance_tangents(field.times)
        difference = field.mean_difference(kriging)
        return CovarianceNoise.parametric(field.temporal_cov, tangents, difference, df)
    return CovarianceNoise() if mode == "known" else CovarianceNoise.unstructured(field.times, df)


def _simulated_error(run: Run, targets: Targets, kriging: Kriging) -> ExpectedError:
    """A fitted AR(p) has no low-dimensional EER, so average (6) over batches of whole samples."""
    means = []
    for index in range(SCRAMBLES):
        samples = simulate_field(run.network, run.field, run.stream("eer", index), CHUNK)
        estimate = run.sample("ar", {"measurements": samples}, Chunk(index)).estimate()
        rule = discriminant(kriging, samples, estimate, targets.prior)
        means.append(actual_error(rule, kriging, samples, run.field, targets.prior).mean(axis=0))
    return ExpectedError(np.column_stack(means))
