"""From the rule's own risks to error rates: a correction by held-out mistakes, and intervals."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import betaincinv, expit, log_expit, logit, softmax
from scipy.stats import betabinom, t

from depbayes.arrays import Bools, Floats
from depbayes.stations.model.intervals import TAILS
from depbayes.stations.model.spacing import Neighbours

_SMALLEST_RISK = 1e-4
# The risks are usually right. Heavy tails allow a large correction when the mistakes demand it.
_SHIFT_PRIOR = t(df=3, scale=0.2)
_SHIFTS = np.linspace(-10, 10, 1001)
# The standard deviation of a neighbourhood's own effect on the log odds of a mistake.
_LOCAL_SPREAD_NEAR, _LOCAL_SPREAD_FAR = 0.8, 1.3
_LEAST_FAR = 1.5  # spacings; the blocks of a tiny network lie hardly further off than its folds
# Shrink each risk towards the held-out mean by this weight.
_SHRINKAGE_NEAR, _SHRINKAGE_FAR = 0.05, 0.25


@dataclass(frozen=True)
class HeldOut:
    """Each station's risk, mistake and remoteness from the training stations of its fold.

    The ``shares`` of the stations of a patch sum to 1, so that it counts once.
    """

    risks: Floats
    mistakes: Bools
    remoteness: Floats
    shares: Floats | float = 1.0

    @cached_property
    def shift(self) -> tuple[float, float]:
        """The posterior mean and standard deviation of the correction to the risks' log odds."""
        signs = np.where(self.mistakes, 1, -1)
        terms = self.shares * log_expit(signs * (_log_odds(self.risks) + _SHIFTS[:, None]))
        posterior = softmax(terms.sum(axis=1) + _SHIFT_PRIOR.logpdf(_SHIFTS))
        mean = posterior @ _SHIFTS
        return float(mean), float(np.sqrt(posterior @ (_SHIFTS - mean) ** 2))


@dataclass(frozen=True)
class SiteErrors:
    """The probability of a mistake at each of L sites, and how unsure that is.

    The log odds are off by an amount that all the sites share, and by local effects, which sites
    share as far as they share ``neighbours``. The spreads ``(L,)`` are their standard deviations.
    """

    rates: Floats
    shared_spread: Floats
    local_spread: Floats
    neighbours: Neighbours

    def intervals(self) -> Floats:
        """Return the ends of each rate's 90% interval, ``(2, L)``."""
        spreads = self.rates * (1 - self.rates) * np.hypot(self.shared_spread, self.local_spread)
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
        weights = self.neighbours.weights
        loadings = weights * (slopes * self.local_spread / np.linalg.norm(weights, axis=1))[:, None]
        by_station = np.bincount(self.neighbours.stations.ravel(), loadings.ravel())
        spread = np.hypot(slopes @ self.shared_spread, np.linalg.norm(by_station))
        return _beta(self.rates.mean(), spread)


@dataclass(frozen=True)
class Calibration:
    """Stations held out ``near`` the others, in random folds, and ``far`` from them, in blocks."""

    near: HeldOut
    far: HeldOut

    def errors(self, risks: Floats, remoteness: Floats, neighbours: Neighbours) -> SiteErrors:
        """Correct the ``risks`` ``(L,)`` by the mistakes of stations that were as remote."""
        matched, near, far = partial(self._matched, remoteness), self.near, self.far
        usual = matched(near.risks.mean(), far.risks.mean())
        risks = risks + matched(_SHRINKAGE_NEAR, _SHRINKAGE_FAR) * (usual - risks)
        shift, spread = map(matched, near.shift, far.shift)
        local_spread = matched(_LOCAL_SPREAD_NEAR, _LOCAL_SPREAD_FAR)
        return SiteErrors(expit(_log_odds(risks) + shift), spread, local_spread, neighbours)

    def _matched(self, remoteness: Floats, near: float, far: float) -> Floats:
        """Interpolate in log remoteness, from the value ``near`` to the value ``far``."""
        blocks = max(np.log(self.far.remoteness).mean(), np.log(_LEAST_FAR))
        return np.interp(np.log(remoteness), [0, blocks], [near, far])


def _log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(np.clip(risks, _SMALLEST_RISK, 1 - _SMALLEST_RISK)))


def _beta(mean: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """The parameters of the beta law with this mean and standard deviation, or the flattest."""
    size = np.maximum(mean * (1 - mean) / spread**2 - 1, 1)
    return size * mean, size * (1 - mean)
