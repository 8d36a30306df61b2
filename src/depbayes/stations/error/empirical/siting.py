"""Designs for a classifier's own rule: bring stations close to where it is likely to err."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from depbayes.arrays import Floats, Ints
from depbayes.stations.model.intervals import TAILS

# The error at a point is proportional to a power of the stations' spacing there. These constants
# are empirical: docs/station-accuracy.md says where they were set.
_POWER_OF_REMOVAL = 0.9
_POWER_AT_50_STATIONS = 0.8
_FALL_WITH_SIZE = 0.25
_FACTOR_WITH_SERIES = 1.25
# A real gain differs from the expected one between networks, and by chance at each station.
_NETWORK_SPREAD = 0.4
_STATION_SPREAD = 3.5


@dataclass(frozen=True)
class NearestStationDistance:
    """The distance from a ``region`` ``(L, d)`` to the nearest of the ``stations`` ``(n, d)``.

    Each point counts in proportion to its error rate in ``errors`` ``(L,)``.
    """

    stations: Floats
    region: Floats
    errors: Floats

    def additions(self, candidates: Floats, risks: Floats, count: int) -> Ints:
        """Choose ``count`` of the ``candidates`` ``(C, d)``, one at a time.

        Each shortens the distances most, times its own risk in ``risks`` ``(C,)``: a label adds
        little where the rule is already sure. The risk alone breaks a tie.
        """
        distances = cdist(candidates, self.region)
        nearest, chosen = KDTree(self.stations).query(self.region)[0], np.zeros(count, int)
        for step in range(count):
            scores = risks * (np.maximum(nearest - distances, 0) @ self.errors)
            scores[chosen[:step]] = -1
            chosen[step] = np.lexsort((risks, scores))[-1]
            nearest = np.minimum(nearest, distances[chosen[step]])
        return chosen

    def removals(self, labels: Ints, fewest: int, count: int) -> Ints:
        """Choose ``count`` stations, one at a time, each of which lengthens the distances least.

        Every class in ``labels`` ``(n,)`` keeps ``fewest`` stations. Of several that are nearest
        to no point of the region, the one that is closest to another station goes first.
        """
        kept, chosen = np.arange(len(labels)), np.zeros(count, int)
        for step in range(count):
            tree = KDTree(self.stations[kept])
            distances, nearest = tree.query(self.region, k=2)
            losses = np.bincount(nearest[:, 0], self.errors * np.ptp(distances, axis=1), len(kept))
            losses[np.bincount(labels[kept])[labels[kept]] <= fewest] = np.inf
            least = np.lexsort((tree.query(tree.data, k=2)[0][:, 1], losses))[0]
            chosen[step], kept = kept[least], np.delete(kept, least)
        return chosen

    def errors_with(self, stations: Floats, power: float, chance: float) -> Floats:
        """Return the errors ``(L,)`` with these ``stations``; none rises past ``chance``."""
        before, after = (
            KDTree(np.unique(places, axis=0)).query(self.region, k=2)[0].mean(axis=1)
            for places in (self.stations, stations)
        )
        errors = self.errors * (after / before) ** power
        return np.asarray(np.minimum(errors, np.maximum(self.errors, chance)))

    def gain_margin(self, gain: float, count: int) -> float:
        """Return half the 90% interval of the real ``gain`` from changing ``count`` stations."""
        chance = _STATION_SPREAD * self.errors.mean() * np.sqrt(count) / len(self.stations)
        return float(ndtri(TAILS[1]) * np.hypot(_NETWORK_SPREAD * gain, chance))


def spacing_power(stations: int, skill: float, *, adding: bool, series: float = 0.0) -> float:
    """Return the power of the spacing to which the error is proportional.

    ``skill`` is the share of the commonest class's errors that the rule avoids: with none, more
    stations do not help. ``series`` is the share of the added sites that were chosen by theirs.
    """
    power = _POWER_OF_REMOVAL
    if adding:
        power = _POWER_AT_50_STATIONS * (50 / stations) ** _FALL_WITH_SIZE
    return float(power * _FACTOR_WITH_SERIES**series * np.clip(2 * skill, 0, 1))
