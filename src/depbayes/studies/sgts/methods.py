"""The built-in methods of the spatial study: one function and one line in `METHODS` each."""

from dataclasses import dataclass, replace

import numpy as np

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.montecarlo.contracts import Method
from depbayes.spatial.priors import prior_log_odds
from depbayes.spatial.rules import Discriminant, predictive_log_densities
from depbayes.studies.sgts.rules import Linear, LogOdds, Sample


def plugin(sample: Sample) -> Linear:
    return Linear(sample.rule(sample.estimate()))


def bayes(sample: Sample) -> Linear:
    return Linear(sample.rule(sample.run.field))


def independent(sample: Sample) -> Linear:
    """The plug-in rule with R = I: linear discriminant analysis under the scenario's prior."""
    return plugin(sample.assuming(replace(sample.network.correlation, nugget=1.0)))


def wrong_range(sample: Sample) -> Linear:
    return plugin(sample.assuming(sample.run.scaled_correlation))


def estimated_range(sample: Sample) -> Linear:
    """The plug-in rule at each replicate's REML range; the smoothness and nugget are true."""
    from depbayes.spatial.reml import fit_range

    count, _, times = sample.measurements.shape
    shape = count, len(sample.run.points)
    direction, offset = np.full((*shape, times), np.nan), np.full(shape, np.nan)
    for replicate in np.flatnonzero(np.isfinite(sample.measurements).all(axis=(1, 2))):
        measurements = sample.measurements[replicate]
        try:
            fitted = sample.assuming(fit_range(sample.network, measurements))
            rule = plugin(replace(fitted, measurements=measurements)).rule
        except InputError:
            continue  # It stays NaN, and is counted as a failure.
        direction[replicate], offset[replicate] = rule.direction, rule.offset
    return Linear(Discriminant(direction, offset))


def predictive(sample: Sample) -> LogOdds:
    """With B and Σ integrated out."""
    checks = sample.run.checks
    kriging, estimate = checks.kriged(sample.network), sample.estimate()

    def log_odds(series: Floats) -> Floats:
        densities = predictive_log_densities(kriging, sample.measurements, estimate, series)
        return densities[..., 0] - densities[..., 1] + prior_log_odds(checks.prior)[:, None]

    return LogOdds(log_odds)


@dataclass(frozen=True)
class SgtsMethod(Method):
    """``formula`` names the error rate that gives its mean error in closed form, if one does."""

    formula: str = ""


_ALL, _ESTIMATED = ("known", "estimated", "ar"), ("estimated",)
_R = frozenset({"correlation"})

METHODS = {
    "plugin": SgtsMethod(plugin, "Plug-in BDF", _ALL, _R, formula="eer"),
    "bayes": SgtsMethod(bayes, "BDF", _ALL, _R | {"field"}, formula="bayes"),
    "predictive": SgtsMethod(
        predictive, "Predictive", _ESTIMATED, _R, has_exact_loss=False, fitted_in_batch=False
    ),
    "independent": SgtsMethod(independent, "Independent stations", _ALL),
    "wrong_range": SgtsMethod(wrong_range, "Wrong range", _ALL, frozenset({"scaled range"})),
    "estimated_range": SgtsMethod(
        estimated_range, "Estimated range", _ESTIMATED, frozenset({"smoothness"}), seconds=0.02
    ),
}


def described_by(formula: str) -> str:
    """The name of the method whose mean error this formula gives."""
    return next(name for name, method in METHODS.items() if method.formula == formula)
