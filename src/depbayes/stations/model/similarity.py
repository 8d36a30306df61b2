"""How alike two sites are, in their series and in their places."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from depbayes.arrays import Floats
from depbayes.spatial.correlation import matern

# Matérn ranges, as shares of the stations' root-mean-square distance from their centre.
_SERIES_RANGE = 0.6
_SPATIAL_RANGES = (0.6, 0.17, 0.05)


def standardised(values: Floats, like: Floats) -> Floats:
    """``(L, T)``, each column less the mean of that of ``like``, over its standard deviation."""
    return np.asarray((values - np.nanmean(like, axis=0)) / np.nanstd(like, axis=0))


def series_distances(ours: Floats, theirs: Floats) -> Floats:
    """``(L, n)``: the root-mean-square difference of standardised series, at the times both have.

    With no time in common it is √2, as between two series taken at random.
    """
    (a, has_a), (b, has_b) = ((np.nan_to_num(z), np.isfinite(z) * 1.0) for z in (ours, theirs))
    squares, times = np.maximum(a**2 @ has_b.T + has_a @ b.T**2 - 2 * a @ b.T, 0), has_a @ has_b.T
    return np.asarray(np.sqrt((squares + 2 * (times == 0)) / np.maximum(times, 1)))


@dataclass(frozen=True)
class Kernels:
    """The stations' ``places`` and ``values``, whose own spreads serve as the units."""

    places: Floats
    values: Floats

    def at(self, places: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The kernels of L sites: linear in the series, smooth in it, and smooth in space.

        They come as ``(J, L, n)`` with the stations, and ``(J, L)`` with the sites themselves.
        The third array holds the distances between the series, ``(L, n)``.
        """
        ours, theirs = standardised(values, self.values), standardised(self.values, self.values)
        in_series = series_distances(ours, theirs)
        in_space = cdist(places, self.places) / np.sqrt(self.places.var(axis=0).sum())
        kernels = np.empty((2 + len(_SPATIAL_RANGES), *in_space.shape))
        kernels[:2] = ours @ theirs.T / values.shape[1], matern(in_series / _SERIES_RANGE, 1.5)
        for index, spatial_range in enumerate(_SPATIAL_RANGES, start=2):
            kernels[index] = matern(in_space / spatial_range, 1.5)
        variances = np.ones(kernels.shape[:2])
        variances[0] = np.mean(ours**2, axis=1)
        return kernels, variances, in_series
