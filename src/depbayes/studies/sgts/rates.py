"""The Bayes error, AER and EER of the plug-in rule, over a run's map and at its check locations."""

from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Floats
from depbayes.spatial.error_rates import CovarianceNoise, Geometry, approximate_error, bayes_error
from depbayes.spatial.expected_error import SCRAMBLES, ErrorDraws, ExpectedError, expected_error
from depbayes.spatial.field import simulate_field
from depbayes.spatial.layouts import region_grid
from depbayes.spatial.network import Kriging
from depbayes.spatial.rules import actual_error, discriminant
from depbayes.studies.blocks import CHUNK, Arrays
from depbayes.studies.sgts.methods import Targets
from depbayes.studies.sgts.run import SgtsRun

FINE_POINTS = 1024  # where there are few locations, and gaps of 1e-4 matter
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Rates:
    locations: Floats
    separation: Floats
    bayes: Floats
    aer: Floats
    eer: ExpectedError

    def columns(self) -> Arrays:
        return {
            "delta": self.separation,
            "x": self.locations[:, 0],
            "y": self.locations[:, 1],
            "bayes": self.bayes,
            "aer": self.aer,
            "eer": self.eer.value,
            "eer_se": self.eer.standard_error,
        }


def error_draws(run: SgtsRun, mode: str, **size: int) -> ErrorDraws:
    """The same for every design of a scenario, so that their differences are paired."""
    freedom = run.network.freedom if mode == "estimated" else None
    return ErrorDraws.draw(run.stream("eer"), run.field.times, freedom, run.network.size, **size)


def error_rates(run: SgtsRun, mode: str, targets: Targets, draws: ErrorDraws) -> Rates:
    kriging, times = targets.kriged(run.network), run.field.times
    geometry, separation = Geometry.of(kriging), run.field.separation(kriging)
    noise = _covariance_noise(run, mode, kriging)
    return Rates(
        targets.coordinates,
        separation,
        bayes_error(geometry, separation, targets.prior),
        approximate_error(geometry, separation, targets.prior, times, noise),
        _simulated_error(run, targets, kriging)
        if mode == "ar"
        else expected_error(geometry, separation, targets.prior, draws),
    )


def run_rates(run: SgtsRun, mode: str) -> Arrays:
    """The columns ``map/…`` and ``checks/…``, and ``mean/…``: each scramble's mean over the map."""
    fine = error_rates(run, mode, run.checks, error_draws(run, mode, points=FINE_POINTS))
    arrays = {f"checks/{name}": column for name, column in fine.columns().items()}
    if not run.scenario.grid:
        return arrays

    scenario, draws = run.scenario, error_draws(run, mode)
    grid = region_grid(run.network.coordinates, scenario.grid)
    width = max(run.network.size, scenario.times * (CHUNK if mode == "ar" else 1))
    parts = np.array_split(grid, 1 + len(grid) * width // _VALUES_AT_ONCE)
    priors: dict[str, str | float] = {"paper": "inverse-distance", "common": scenario.common_prior}
    maps = {
        prior: [error_rates(run, mode, run.targets(part, prior), draws) for part in parts]
        for prior in {scenario.prior, *priors.values()}
    }
    for name, prior in priors.items():
        arrays[f"mean/{name}"] = np.vstack([part.eer.estimates for part in maps[prior]]).mean(
            axis=0
        )
    columns = [part.columns() for part in maps[scenario.prior]]
    return arrays | {f"map/{name}": np.hstack([c[name] for c in columns]) for name in columns[0]}


def _covariance_noise(run: SgtsRun, mode: str, kriging: Kriging) -> CovarianceNoise:
    field, freedom = run.field, run.network.freedom
    if mode == "ar":
        tangents = run.autoregression.covariance_tangents(field.times)
        difference = field.mean_difference(kriging)
        return CovarianceNoise.parametric(field.temporal_cov, tangents, difference, freedom)
    known = mode == "known"
    return CovarianceNoise() if known else CovarianceNoise.unstructured(field.times, freedom)


def _simulated_error(run: SgtsRun, targets: Targets, kriging: Kriging) -> ExpectedError:
    """A fitted AR(p) has no low-dimensional EER, so average (6) over batches of whole samples."""
    means = []
    for index in range(SCRAMBLES):
        samples = simulate_field(run.network, run.field, run.stream("eer", index), CHUNK)
        estimate = run.batch("ar", samples, targets).estimate()
        rule = discriminant(kriging, samples, estimate, targets.prior)
        means.append(actual_error(rule, kriging, samples, run.field, targets.prior).mean(axis=0))
    return ExpectedError(np.column_stack(means))
