"""Fitting the whole model to a table of stations, by REML within EM."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from depbayes.arrays import Bools, Floats, Ints
from depbayes.errors import InputError
from depbayes.spatial.contrasts import Contrasts
from depbayes.spatial.correlation import Matern
from depbayes.spatial.gaps import Completion, complete
from depbayes.spatial.network import Network
from depbayes.spatial.reml import NEGLIGIBLE_DEVIANCE, Known, RestrictedLikelihood
from depbayes.spatial.shrinkage import Structure, TemporalPrior, choose_temporal

_MOST_ROUNDS = 30
_MOST_FILLS = 50


@dataclass(frozen=True)
class Sites:
    """Places ``(L, d)`` with their series ``(L, T)``, NaN in the gaps, and any x(s) ``(L, q)``."""

    coordinates: Floats
    series: Floats
    covariates: Floats | None = None

    def __getitem__(self, rows: Ints | Bools | slice) -> "Sites":
        covariates = None if self.covariates is None else self.covariates[rows]
        return Sites(self.coordinates[rows], self.series[rows], covariates)


@dataclass(frozen=True)
class FittedModel:
    """The model given a network's correlation: the gaps filled, and what is known of B and Σ.

    ``bounds`` maps each Matérn parameter that ended on a bound to "lower" or "upper".
    """

    network: Network
    contrasts: Contrasts
    missing: Bools
    completion: Completion
    temporal: TemporalPrior
    bounds: dict[str, str] = field(default_factory=dict)

    @property
    def measurements(self) -> Floats:
        return self.completion.values

    @cached_property
    def coefficients(self) -> Floats:
        return self.contrasts.estimator @ self.measurements

    @cached_property
    def scatter(self) -> Floats:
        """(M − XB̂)ᵀR⁻¹(M − XB̂), averaged over the gaps."""
        return self.completion.scatter(self.contrasts.precision)

    @property
    def temporal_cov(self) -> Floats:
        return self.temporal.covariance(self.scatter, self.network.freedom)


def uncorrelated_network(sites: Sites, labels: Ints) -> Network:
    return Network(sites.coordinates, labels, Matern(1.0, nugget=1.0), sites.covariates)


def fit_model(
    sites: Sites, labels: Ints, known: Known | None = None, structure: Structure = "auto"
) -> FittedModel:
    """Alternate between the correlation, and Σ with the gaps, until the likelihood stops rising."""
    network = uncorrelated_network(sites, labels)
    model = fit_given_correlation(network, sites.series, structure)
    likelihood = RestrictedLikelihood(
        sites.coordinates, network.design, sites.series.shape[1], known or Known()
    )

    def refit(point: Floats) -> FittedModel:
        moved = replace(network, correlation=likelihood.correlation(point))
        return fit_given_correlation(moved, sites.series, structure, model)

    point = likelihood.start(model.completion.whitened(model.temporal_cov))
    for _ in range(_MOST_ROUNDS):
        model = refit(point)
        whitened = model.completion.whitened(model.temporal_cov)
        point, gain = likelihood.improve(point, whitened)
        if gain < NEGLIGIBLE_DEVIANCE:
            break
    point, bounds = likelihood.settle_on_bounds(point, whitened)
    return replace(refit(point), bounds=bounds)


def fit_given_correlation(
    network: Network,
    series: Floats,
    structure: Structure = "auto",
    start: FittedModel | None = None,
) -> FittedModel:
    """Fit B, Σ and the gaps; ``start`` is a similar fit of the same series, to save time."""
    if network.freedom < 2:
        raise InputError(f"The model needs at least {network.design.shape[1] + 2} stations.")
    contrasts, missing = Contrasts.of(network.factor, network.design), np.isnan(series)
    precision, freedom = contrasts.precision, network.freedom
    filled = np.where(missing, np.nanmean(series, axis=0), series)
    completion = start.completion if start else Completion(filled)
    scatter = completion.scatter(precision)
    temporal = choose_temporal(scatter, freedom, structure)
    if missing.any():
        order = KDTree(network.coordinates).indices
        for _ in range(_MOST_FILLS):
            cov = temporal.covariance(scatter, freedom)
            completion = complete(completion.values, missing, precision, cov, order)
            before, scatter = scatter, completion.scatter(precision)
            if _is_close(before, scatter, temporal.scatter):
                break
        temporal = choose_temporal(scatter, freedom, structure)
    return FittedModel(network, contrasts, missing, completion, temporal)


def _is_close(before: Floats, after: Floats, prior: Floats) -> bool:
    """Whether the scatter has stopped moving, in whatever direction it is smallest."""
    return bool(np.abs(np.linalg.solve(after + prior, after - before)).max() < 2e-3)
