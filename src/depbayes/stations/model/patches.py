"""Patches: labelled stations that are close copies of one another, such as a field's pixels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import squareform

from depbayes.arrays import Bools, Floats, Ints
from depbayes.stations.model.shrinkage import choose_temporal
from depbayes.stations.model.similarity import series_distances, standardised

_NEIGHBOURS = 16
_SAMPLED = 10  # stations of each patch
_REACHES = 1.5 * np.sqrt(2) ** np.arange(-4, 7)  # in median distances to the nearest neighbour
_ISOLATION = 2  # reaches from an isolated patch to any other station
# The share of the stations, and their number, that must repeat another in an isolated patch; and
# the fewest such patches. A scattered network has a few by chance.
_LEAST_SHARE, _FEWEST_REPEATS, _FEWEST_PATCHES = 0.3, 12, 5
# Of n scattered stations, fewer than 0.33 n + 2.3 √n repeat another in a distinct cluster.
_CHANCE_SHARE, _CHANCE_SPREAD = 0.33, 2.3
MOST_STATIONS = 5000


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
    def find(cls, coordinates: Floats, labels: Ints, series: Floats | None = None) -> "Patches":
        """Link neighbours of one class that stand apart together, in place or else in ``series``.

        Of several ways to link them, that in which most stations repeat another wins. If few do
        in any, the network is scattered, and each station is a patch of its own.
        """
        size, fewest = len(labels), labels.max() + 5  # A fit needs the classes and two more.
        ranks = range(1, min(_NEIGHBOURS, size) + 1)
        distances, ends = KDTree(coordinates).query(coordinates, ranks)
        starts = np.indices(ends.shape)[0]

        def link(near: Bools) -> Ints:
            linked = near & (labels[starts] == labels[ends])
            return components(size, starts[linked], ends[linked])

        best, most = None, max(_LEAST_SHARE * size, _FEWEST_REPEATS)
        for reach in np.median(distances[:, :2].max(axis=1)) * _REACHES:
            patches = link(distances <= reach)
            touching = (distances <= _ISOLATION * reach) & (patches[starts] != patches[ends])
            repeats = np.bincount(patches) - 1
            repeats[patches[starts[touching]]] = repeats[patches[ends[touching]]] = 0
            enough = np.sum(repeats > 0) >= _FEWEST_PATCHES and len(repeats) >= fewest
            if repeats.sum() > most and enough:
                best, most = patches, repeats.sum()
        if best is None and series is not None and _FEWEST_REPEATS < size <= MOST_STATIONS:
            most = _CHANCE_SHARE * size + _CHANCE_SPREAD * np.sqrt(size)
            # Without their class means, or every region of one class would be a cluster.
            for clusters, distinct in _clusters(series - cls(labels).means(series)[labels]):
                patches = link(clusters.numbers[starts] == clusters.numbers[ends])
                count = np.sum(1 - 1 / np.bincount(patches)[patches[distinct]])
                # A few kinds within the classes are no fields.
                if count > most and clusters.effective_size >= fewest:
                    best, most = patches, count
        return cls.of(np.arange(size) if best is None else best)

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
        with np.errstate(invalid="ignore"):
            return np.asarray((members @ np.nan_to_num(values)) / (members @ np.isfinite(values)))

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
        """Estimate the covariance ``(T, T)`` of series about their patch's mean.

        Gaps leave the variances as they are, and shrink the correlations a little.
        """
        if self.are_single:
            return None
        rows = self.sample(coordinates)
        residuals = series[rows] - self.means(series)[self.numbers[rows]]
        df = max(round(np.sum(1 - 1 / self.sizes[self.numbers[rows]])), 1)
        floor = np.diag(1e-6 * np.nanvar(series, axis=0))  # A coarse band is constant in a patch.
        seen = np.maximum(np.isfinite(residuals).mean(axis=0), 1 / len(rows))
        filled = np.nan_to_num(residuals) / np.sqrt(seen)
        scatter = filled.T @ filled + df * floor
        return choose_temporal(scatter, df).covariance(scatter, df) * df / len(rows)


def _clusters(series: Floats) -> Iterator[tuple[Patches, Bools]]:
    """Cuts of the series' average-linkage tree: each one's cluster, and whether it is distinct."""
    series = series[:, (np.abs(series) > 1e-12).any(axis=0)]
    scaled = standardised(series, series)
    distances = series_distances(scaled, scaled)
    tree = linkage(squareform(distances, checks=False), "average")
    for count in np.geomspace(_FEWEST_PATCHES, len(series) / 2, 24):
        clusters = Patches.of(fcluster(tree, int(count), "maxclust"))
        numbers, same = clusters.numbers, clusters.numbers[:, None] == clusters.numbers
        inside = distances.sum(axis=1, where=same) / np.maximum(same.sum(axis=1) - 1, 1)
        outside = distances.min(axis=1, where=~same, initial=np.inf)
        # Chance leaves wider gaps among series that vary in few directions, as climates do.
        variances = np.linalg.svdvals(np.nan_to_num(scaled - clusters.means(scaled)[numbers])) ** 2
        directions = variances.sum() ** 2 / (variances @ variances + 1e-30)
        yield clusters, directions * outside >= (directions + 1) * inside


def components(size: int, starts: Ints, ends: Ints) -> Ints:
    """Number the connected components of the graph with these edges, ``(size,)``."""
    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)
