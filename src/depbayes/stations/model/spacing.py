"""How far a point lies from the stations, measured by the stations' own spacing."""

import numpy as np
from scipy.spatial import KDTree

from depbayes.arrays import Floats, Ints

USUAL_SHARE = 0.9
_NEIGHBOURS = 16


class Spacing:
    """Distances to ``stations`` ``(n, d)``, of which at least two differ.

    ``usual`` is the distance within which nine in ten of the distinct stations have another.
    """

    def __init__(self, stations: Floats) -> None:
        self._tree, distinct = KDTree(stations), np.unique(stations, axis=0)
        to_neighbour = KDTree(distinct).query(distinct, k=2)[0][:, 1]
        self.usual = float(np.quantile(to_neighbour, USUAL_SHARE))

    def remoteness(self, points: Floats) -> Floats:
        """Return the distance to the nearest station in spacings, and at least 1: ``(L,)``."""
        return np.asarray(np.maximum(self._tree.query(points)[0] / self.usual, 1))

    def neighbours(self, points: Floats, skipped: int = 0) -> tuple[Ints, Floats]:
        """Return the nearest stations after some ``skipped`` ones, and weights: both ``(L, m)``.

        The weights sum to 1, and go as 1 / (distance + spacing)⁴.
        """
        ranks = range(1 + skipped, 1 + min(_NEIGHBOURS, self._tree.n))
        distances, stations = self._tree.query(points, ranks)
        weights = (self.usual + distances) ** -4
        return stations, weights / weights.sum(axis=1, keepdims=True)
