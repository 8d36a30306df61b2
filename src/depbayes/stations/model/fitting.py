"""Fitting the whole model to a table of stations, by REML within EM."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from depbayes.arrays import Bools, Floats, Ints, cholesky, solve_lower
from depbayes.spatial.correlation import Matern
from depbayes.spatial.gls import GLS
from depbayes.spatial.network import Network
from depbayes.spatial.reml import NEGLIGIBLE_DEVIANCE, Known, RestrictedLikelihood
from depbayes.stations.model.gaps import Completion, Gaps, complete
from depbayes.stations.model.patches import Patches
from depbayes.stations.model.shrinkage import Structure, TemporalPrior, choose_temporal

_CELLS_AT_ONCE = 500_000
_MOST_ROUNDS = 30
_EM_STEPS = 2  # in each round
_GAP_COLUMNS = 37
# EM creeps on long after the probabilities have stopped changing, so gaps allow an earlier stop.
_DEVIANCE_PER_GAP = 0.01


@dataclass(frozen=True)
class Sites:
    """Places ``(L, d)`` with their series ``(L, T)``, NaN in the gaps, and any x(s) ``(L, q)``."""

    coordinates: Floats
    series: Floats
    covariates: Floats | None = None

    def __getitem__(self, rows: Ints | Bools | slice) -> "Sites":
        covariates = None if self.covariates is None else self.covariates[rows]
        return Sites(self.coordinates[rows], self.series[rows], covariates)

    def averaged(self, patches: Patches) -> "Sites":
        """Return the mean place, series and covariates of each patch."""
        covariates = None if self.covariates is None else patches.means(self.covariates)
        return Sites(patches.means(self.coordinates), patches.means(self.series), covariates)

    def batches(self, stations: int) -> list[slice]:
        """Split the rows, so that their matrices against so many ``stations`` stay small."""
        step = max(_CELLS_AT_ONCE // max(stations, self.series.shape[1] ** 2 // 16), 1)
        return [slice(start, start + step) for start in range(0, len(self.series), step)]


@dataclass(frozen=True)
class FittedModel:
    """The model given a network's correlation: the gaps filled, and what is known of B and Σ.

    If the network's stations are the means of patches, ``within_cov`` is the covariance of single
    series about those means. ``bounds`` maps each Matérn parameter that ended on a bound to "lower"
    or "upper".
    """

    network: Network
    gls: GLS
    missing: Bools
    completion: Completion
    temporal: TemporalPrior
    within_cov: Floats | None = None
    bounds: dict[str, str] = field(default_factory=dict)

    @property
    def measurements(self) -> Floats:
        """M, ``(n, T)``, with each gap at its conditional mean."""
        return self.completion.values

    @cached_property
    def coefficients(self) -> Floats:
        """B̂, ``(Kq, T)``."""
        return self.gls.fit(self.measurements)[0]

    @cached_property
    def scatter(self) -> Floats:
        """(M − XB̂)ᵀR⁻¹(M − XB̂), averaged over the gaps."""
        return self.completion.scatter(self.gls.precision)

    @property
    def temporal_cov(self) -> Floats:
        """Σ̂, ``(T, T)``."""
        return self.temporal.covariance(self.scatter, self.network.freedom)

    @cached_property
    def within_scale(self) -> float:
        """How much more a single series varies than a patch's mean, as a multiple of Σ̂."""
        if self.within_cov is None:
            return 0.0
        return float(np.linalg.solve(self.temporal_cov, self.within_cov).diagonal().mean())

    @cached_property
    def whitened(self) -> Floats:
        """Some ``(n, m)`` matrix Y with YYᵀ ≈ E[MΣ⁻¹Mᵀ], but for a constant at each time."""
        centred = self.measurements - self.measurements.mean(axis=0)
        whitened = solve_lower(cholesky(self.temporal_cov), centred.T).T
        if not self.missing.any():
            return whitened
        # The gaps' variance adds a diagonal to YYᵀ. Stations that are far apart can share a
        # column for it, since P is nearly 0 between them.
        variances = self.missing.sum(axis=1) / np.maximum(self.gls.precision.diagonal(), 1e-10)
        columns = np.lexsort(self.network.coordinates.T).argsort() % _GAP_COLUMNS
        return np.hstack([whitened, np.sqrt(variances)[:, None] * np.eye(_GAP_COLUMNS)[columns]])


def uncorrelated_network(sites: Sites, labels: Ints) -> Network:
    """Return the network of these ``sites`` and ``labels`` with R = I."""
    return Network(sites.coordinates, labels, Matern(1.0, nugget=1.0), sites.covariates)


def fit_model(
    sites: Sites,
    labels: Ints,
    known: Known | None = None,
    structure: Structure = "auto",
    within_cov: Floats | None = None,
) -> FittedModel:
    """Alternate between the correlation, and Σ with the gaps, until the likelihood stops rising."""
    network, missing = uncorrelated_network(sites, labels), np.isnan(sites.series)
    completion = Completion(np.where(missing, np.nanmean(sites.series, axis=0), sites.series))
    scatter = completion.scatter(network.gls.precision)
    temporal = choose_temporal(scatter, network.freedom, structure, within_cov)
    model = FittedModel(network, network.gls, missing, completion, temporal, within_cov)
    model = _filled(model, 2 * _EM_STEPS)
    likelihood = RestrictedLikelihood(
        sites.coordinates, network.design, len(scatter), known or Known()
    )
    point = likelihood.start(model.whitened)
    for step in range(_MOST_ROUNDS):
        network = replace(network, correlation=likelihood.correlation(point))
        model = _moved(model, network, likelihood.gls(point))
        if step == 1:  # The choice is slow, and hardly changes once the correlation is near.
            model = _with_best_prior(model, structure)
        point, gain = likelihood.improve(point, model.whitened)
        if step and gain < NEGLIGIBLE_DEVIANCE + _DEVIANCE_PER_GAP * model.missing.sum():
            break
    point, bounds = likelihood.settle_on_bounds(point, model.whitened)
    network = replace(network, correlation=likelihood.correlation(point))
    return replace(_with_best_prior(_moved(model, network), structure), bounds=bounds)


def _with_best_prior(model: FittedModel, structure: Structure) -> FittedModel:
    prior = choose_temporal(model.scatter, model.network.freedom, structure, model.within_cov)
    return replace(model, temporal=prior)


def _moved(model: FittedModel, network: Network, gls: GLS | None = None) -> FittedModel:
    """The model under another correlation, which changes the scale of Σ and the gaps."""
    moved = replace(model, network=network, gls=gls or network.gls)
    before, after = (np.linalg.solve(model.temporal_cov, m.scatter).trace() for m in (model, moved))
    temporal = replace(model.temporal, scatter=after / before * model.temporal.scatter)
    return _filled(replace(moved, temporal=temporal), _EM_STEPS)


def _filled(model: FittedModel, steps: int) -> FittedModel:
    """EM for Σ and the gaps."""
    for _ in range(steps if model.missing.any() else 0):
        gaps = Gaps(model.missing, model.temporal_cov)
        model = replace(model, completion=complete(model.measurements, gaps, model.gls.precision))
    return model
