"""The built-in methods of the spatial study: one function and one line in `METHODS` each."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError
from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import Field, estimate_field
from depbayes.spatial.network import Kriging, Network, krige
from depbayes.spatial.priors import prior_log_odds
from depbayes.spatial.rules import Discriminant, discriminant, predictive_log_densities
from depbayes.spatial.temporal import fit_autoregression


@dataclass(frozen=True)
class Targets:
    """The locations to classify at, with their covariates and class probabilities."""

    coordinates: Floats
    covariates: Floats
    prior: Floats

    def kriged(self, network: Network) -> Kriging:
        return krige(network, self.coordinates, self.covariates)


@dataclass(frozen=True)
class Batch:
    """Many training samples M, ``(replicates, n, T)``, and what the mode lets a method know."""

    measurements: Floats
    network: Network
    targets: Targets
    truth: Field
    mode: str
    ar_order: int
    range_factor: float

    def estimate(self) -> Field:
        """B̂, with Σ as the mode has it: true, by maximum likelihood, or as an AR(p) by REML."""
        if self.mode == "ar":
            free = estimate_field(self.network, self.measurements, self.network.freedom)
            fitted = fit_autoregression(free.temporal_cov, self.ar_order)
            return replace(free, temporal_cov=fitted.covariance(free.times))
        free = estimate_field(self.network, self.measurements)
        return replace(free, temporal_cov=self.truth.temporal_cov) if self.mode == "known" else free

    def rule(self, field: Field) -> Discriminant:
        kriging = self.targets.kriged(self.network)
        return discriminant(kriging, self.measurements, field, self.targets.prior)

    def assuming(self, correlation: Matern) -> "Batch":
        return replace(self, network=replace(self.network, correlation=correlation))


@dataclass(frozen=True)
class Training:
    """One replicate, as a method of your own receives it.

    Attributes
    ----------
    coordinates : (n, 2)
    labels : (n,)
        1 or 2.
    series : (n, T)
    correlation, temporal_cov
        The true R and Σ, in mode `known` only; otherwise None.
    rng
        A generator of this replicate's own.
    """

    coordinates: Floats
    labels: Ints
    series: Floats
    correlation: Matern | None
    temporal_cov: Floats | None
    rng: np.random.Generator


def plugin(batch: Batch) -> Discriminant:
    return batch.rule(batch.estimate())


def bayes(batch: Batch) -> Discriminant:
    return batch.rule(batch.truth)


def independent(batch: Batch) -> Discriminant:
    """The plug-in rule with R = I: linear discriminant analysis under the scenario's prior."""
    return plugin(batch.assuming(replace(batch.network.correlation, nugget=1.0)))


def wrong_range(batch: Batch) -> Discriminant:
    true = batch.network.correlation
    return plugin(batch.assuming(replace(true, range=true.range * batch.range_factor)))


def estimated_range(batch: Batch) -> Discriminant:
    """The plug-in rule at each replicate's REML range; the smoothness and nugget are true."""
    from depbayes.spatial.reml import fit_range

    shape = len(batch.measurements), len(batch.targets.prior)
    direction, offset = np.full((*shape, batch.truth.times), np.nan), np.full(shape, np.nan)
    for replicate, measurements in enumerate(batch.measurements):
        try:
            fitted = batch.assuming(fit_range(batch.network, measurements))
            rule = plugin(replace(fitted, measurements=measurements))
        except InputError:
            continue  # It stays NaN, and is counted as a failure.
        direction[replicate], offset[replicate] = rule.direction, rule.offset
    return Discriminant(direction, offset)


def predictive(batch: Batch, series: Floats) -> Floats:
    """The first class's log odds for ``(replicates, L, m, T)``, with B and Σ integrated out."""
    kriging = batch.targets.kriged(batch.network)
    densities = predictive_log_densities(kriging, batch.measurements, batch.estimate(), series)
    return densities[..., 0] - densities[..., 1] + prior_log_odds(batch.targets.prior)[:, None]


@dataclass(frozen=True)
class Method:
    """Either ``linear``, scored exactly by (6), or ``general``, scored on the test series."""

    modes: tuple[str, ...]
    handed: tuple[str, ...]
    linear: Callable[[Batch], Discriminant] | None = None
    general: Callable[[Batch, Floats], Floats] | None = None


_ALL = ("known", "estimated", "ar")

METHODS = {
    "plugin": Method(_ALL, ("R",), linear=plugin),
    "bayes": Method(_ALL, ("B", "R", "Σ"), linear=bayes),
    "predictive": Method(("estimated",), ("R",), general=predictive),
    "independent": Method(_ALL, (), linear=independent),
    "wrong_range": Method(_ALL, (), linear=wrong_range),
    "estimated_range": Method(("estimated",), (), linear=estimated_range),
}
