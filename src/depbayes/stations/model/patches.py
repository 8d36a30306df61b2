"""Patches: labelled stations that are close copies of one another, such as a field's pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from depbayes.arrays import Floats, Ints
from depbayes.stations.model.gaps import Gaps
from depbayes.stations.model.shrinkage import choose_temporal

_NEIGHBOURS = 16
_SAMPLED = 10  # stations of each patch
_REACHES = 1.5 * np.sqrt(2) ** np.arange(-4, 7)  # in median distances to the nearest neighbour
_ISOLATION = 2  # reaches from an isolated patch to any other station
# The share of the stations, and their number, that must repeat another in an isolated patch; and
# the fewest such patches. A scattered network has a few by chance.
_LEAST_SHARE, _FEWEST_REPEATS, _FEWEST_PATCHES = 0.3, 12, 5


@dataclass(frozen=True)
class Patches:
    """Each station's patch, ``(n,)``, numbered from 0 in the order of their first stations."""

    numbers: Ints

    @classmethod
    def of(cls, *keys: Ints) -> "Patches":
        """Put together the stations that agree in all the ``keys``, each ``(n,)``."""
        _, first, patch = np.unique(keys, axis=1, return_index=True, return_inverse=True)
        return cls(first.argsort().argsort()[patch])

    @classmethod
    def find(cls, coordinates: Floats, labels: Ints) -> "Patches":
        """Link stations of one class within the reach at which most lie in isolated patches.

        If few do at any reach, the network is scattered, and each station is a patch of its own.
        """
        size = len(labels)
        distances, ends = KDTree(coordinates).query(
            coordinates, range(1, min(_NEIGHBOURS, size) + 1)
        )
        starts = np.indices(ends.shape)[0]
        spacing = np.median(distances[:, min(1, size - 1)])
        best, most = np.arange(size), max(_LEAST_SHARE * size, _FEWEST_REPEATS)
        for reach in np.unique(spacing * _REACHES):
            linked = (distances <= reach) & (labels[starts] == labels[ends])
            patches = components(size, starts[linked], ends[linked])
            touching = (distances <= _ISOLATION * reach) & (patches[starts] != patches[ends])
            repeats = np.bincount(patches) - 1
            repeats[patches[starts[touching]]] = repeats[patches[ends[touching]]] = 0
            can_hold_out = len(repeats) >= labels.max() + 5  # A fit needs the classes and two more.
            if repeats.sum() > most and np.sum(repeats > 0) >= _FEWEST_PATCHES and can_hold_out:
                best, most = patches, repeats.sum()
        return cls.of(best)

    def __getitem__(self, rows: Ints) -> "Patches":
        return self.of(self.numbers[rows])

    @cached_property
    def sizes(self) -> Ints:
        """The number of stations in each patch, ``(m,)``."""
        return np.bincount(self.numbers)

    @property
    def are_single(self) -> bool:
        """Whether each station is a patch of its own."""
        return len(self.sizes) == len(self.numbers)

    @cached_property
    def first(self) -> Ints:
        """The first station of each patch, ``(m,)``."""
        return np.unique(self.numbers, return_index=True)[1]

    def means(self, values: Floats) -> Floats:
        """Average ``(n, k)`` over each patch, without the gaps; NaN where all are gaps."""
        members = csr_array((np.ones(len(values)), (self.numbers, np.arange(len(values)))))
        seen = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return np.asarray((members @ np.where(seen, values, 0)) / (members @ seen))

    @property
    def effective_size(self) -> float:
        """Kish's number of independent stations, if those of a patch are right or wrong as one."""
        return float(self.sizes.sum() ** 2 / (self.sizes**2).sum())

    def sample(self, coordinates: Floats) -> Ints:
        """Return a few stations of each patch, patch by patch, evenly spread over it."""
        order = np.lexsort((*coordinates.T, self.numbers))
        steps = ((np.arange(_SAMPLED) + 0.5) / _SAMPLED * self.sizes[:, None]).astype(np.int64)
        return order.take(np.unique((np.cumsum(self.sizes) - self.sizes)[:, None] + steps))

    def within_cov(self, coordinates: Floats, series: Floats) -> Floats | None:
        """Estimate the covariance ``(T, T)`` of series about their patch's mean, by EM."""
        if self.are_single:
            return None
        rows = self.sample(coordinates)
        residuals = series[rows] - self.means(series)[self.numbers[rows]]
        df = max(round(np.sum(1 - 1 / self.sizes[self.numbers[rows]])), 1)
        floor = np.diag(1e-6 * np.nanvar(series, axis=0))  # A coarse band is constant in a patch.
        missing, filled = np.isnan(residuals), np.nan_to_num(residuals)
        scatter = filled.T @ filled + df * floor
        for _ in range(5 if missing.any() else 0):
            gaps = Gaps(missing, (scatter + np.diag(scatter.diagonal()) / df) / len(rows))
            filled = gaps.fill(residuals[:, None])[:, 0]
            scatter = filled.T @ filled + gaps.total_cov + df * floor
        return choose_temporal(scatter, df).covariance(scatter, df) * df / len(rows)


def may_be_fields(coordinates: Floats, labels: Ints) -> bool:
    """Whether 4 in 5 stations are one step of a grid from their nearest, and of its class."""
    steps, nearest = KDTree(coordinates).query(coordinates, [2])
    adjacent = np.isclose(steps, np.median(steps), 0.05, 0) & (labels[nearest] == labels[:, None])
    return bool(adjacent.mean() >= 0.8 and len(labels) >= 3 * _FEWEST_REPEATS)


def components(size: int, starts: Ints, ends: Ints) -> Ints:
    """Number the connected components of the graph with these edges, ``(size,)``."""
    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)
