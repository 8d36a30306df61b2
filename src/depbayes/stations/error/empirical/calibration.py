"""From the rule's own risks to error rates: a correction by held-out mistakes, and intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, expit, logit
from scipy.stats import betabinom

from depbayes.arrays import Floats, Ints
from depbayes.stations.model.intervals import TAILS
from depbayes.stations.model.spacing import Spacing

_SMALLEST_RISK = 1e-4
_PRIOR_MISTAKES = 10  # The risks are trusted as if they had foretold so many mistakes.
_LOCAL_SPREAD = 1.1  # the standard deviation of a neighbourhood's own effect on the log odds


@dataclass(frozen=True)
class HeldOut:
    """Each patch's mean risk and share of mistakes, while it was held out."""

    risks: Floats
    mistakes: Floats

    def corrected(self, risks: Floats) -> Floats:
        """Return the log odds of a mistake at these ``risks``, and its standard error: ``(2, L)``.

        The odds are multiplied by those of the mistakes made over those of the mistakes foretold.
        """
        counts = np.sum([self.mistakes, self.risks], axis=1) + _PRIOR_MISTAKES
        made, foretold = logit(counts / (len(self.risks) + 2 * _PRIOR_MISTAKES))
        log_odds = logit(np.clip(risks, _SMALLEST_RISK, 1 - _SMALLEST_RISK)) + made - foretold
        return np.array([log_odds, np.full(len(risks), counts[0] ** -0.5)])


@dataclass(frozen=True)
class SiteErrors:
    """The probability of a mistake at each of L sites, and how unsure that is.

    The log odds are off by an amount that all the sites share, and by local effects, which sites
    share as far as they share ``neighbours``, which have ``weights``: both ``(L, m)``. The first
    has the standard deviation ``shared_spread``.
    """

    rates: Floats
    shared_spread: Floats
    neighbours: Ints
    weights: Floats

    def intervals(self) -> Floats:
        """Return the ends of each rate's 90% interval, ``(2, L)``."""
        spreads = self.rates * (1 - self.rates) * np.hypot(self.shared_spread, _LOCAL_SPREAD)
        return np.asarray(betaincinv(*_beta(self.rates, spreads), np.vstack(TAILS)))

    def mean_interval(self) -> Floats:
        """Return the ends of the mean rate's 90% interval, ``(2,)``."""
        return np.asarray(betaincinv(*self._law_of_mean(), TAILS))

    def share_interval(self, count: int) -> Floats:
        """Return a 90% interval for the share of these sites, ``count`` independent ones, wrong."""
        fewest, most = betabinom.ppf(TAILS, count, *self._law_of_mean())
        # Among a few easy sites no mistake is likely, but one is never ruled out.
        return np.array([fewest / count, max(most, 1) / count])

    def _law_of_mean(self) -> tuple[Floats, Floats]:
        slopes = self.rates * (1 - self.rates) / len(self.rates)
        loadings = self.weights.T * slopes * _LOCAL_SPREAD / np.linalg.norm(self.weights, axis=1)
        by_station = np.bincount(self.neighbours.T.ravel(), loadings.ravel())
        spread = np.hypot(slopes @ self.shared_spread, np.linalg.norm(by_station))
        return _beta(self.rates.mean(), spread)


@dataclass(frozen=True)
class Calibration:
    """Stations held out ``near`` the others, in random folds, and ``far`` from them, in blocks."""

    places: Floats  # of the patches, (m, d)
    labels: Ints
    near: HeldOut
    far: HeldOut

    @cached_property
    def spacing(self) -> Spacing:
        return Spacing(self.places)

    def errors(self, places: Floats, risks: Floats | None = None) -> SiteErrors:
        """Correct the ``risks`` ``(L,)`` by the mistakes near, or far if a place is remote.

        A place with no series averages three guesses: the held-out risks around it; the mean risk
        times how far the classes mix there, relative to the stations' places; and that mean.
        """
        neighbours, weights = self.spacing.neighbours(places)
        usual = self._mixing(*self.spacing.neighbours(self.places, skipped=1)).mean()
        mixing = (self._mixing(neighbours, weights) + _SMALLEST_RISK) / (usual + _SMALLEST_RISK)

        def estimate(found: HeldOut) -> Floats:
            around = np.vecdot(weights, found.risks[neighbours])
            mean = found.risks.mean()
            around = 0.4 * (around + np.minimum(mixing * mean, 0.5)) + 0.2 * mean
            return found.corrected(around if risks is None else risks)

        near, far = estimate(self.near), estimate(self.far)
        log_odds, spread = far + (near - far) / self.spacing.remoteness(places) ** 2
        return SiteErrors(expit(log_odds), spread, neighbours, weights)

    def _mixing(self, neighbours: Ints, weights: Floats) -> Floats:
        """The chance that two neighbours, drawn by their weights, are of different classes."""
        labels = self.labels[neighbours]
        differ = labels[..., None] != labels[:, None]
        return np.asarray(np.einsum("li,lj,lij->l", weights, weights, differ))


def _beta(mean: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """The parameters of the beta law with this mean and standard deviation, or the flattest."""
    size = np.maximum(mean * (1 - mean) / spread**2 - 1, 1)
    return size * mean, size * (1 - mean)
