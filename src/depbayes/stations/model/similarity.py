"""Kernels that say how alike two sites are, in their series and in their places."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from depbayes.arrays import Floats, whitener_of
from depbayes.spatial.correlation import matern

# Matérn ranges, as shares of the stations' root-mean-square distance from their centre.
_SERIES_RANGE = 0.6
_SPATIAL_RANGES = (0.6, 0.17, 0.05)


@dataclass(frozen=True)
class Features:
    """Three views of L sites, each centred and of mean square length 1 over the stations."""

    standardised: Floats
    whitened: Floats
    places: Floats

    def kernels(self, stations: "Features") -> Floats:
        """``(J, L, n)``: linear in both views of the series, smooth in one, and smooth in space."""
        kernels = np.empty((3 + len(_SPATIAL_RANGES), len(self.places), len(stations.places)))
        kernels[0] = self.standardised @ stations.standardised.T
        kernels[1] = self.whitened @ stations.whitened.T
        kernels[2] = matern(self.series_distances(stations) / _SERIES_RANGE, 1.5)
        distances = cdist(self.places, stations.places)
        for index, spatial_range in enumerate(_SPATIAL_RANGES, start=3):
            kernels[index] = matern(distances / spatial_range, 1.5)
        return kernels

    def series_distances(self, stations: "Features") -> Floats:
        """``(L, n)``, between the standardised series; by a matrix product, which beats cdist."""
        ours, theirs = self.standardised, stations.standardised
        squares = np.vecdot(ours, ours)[:, None] + np.vecdot(theirs, theirs) - 2 * ours @ theirs.T
        return np.asarray(np.sqrt(np.maximum(squares, 0)))

    def variances(self) -> Floats:
        """``(J, L)``: each kernel between a site and itself."""
        linear = [np.vecdot(view, view) for view in (self.standardised, self.whitened)]
        return np.vstack([*linear, np.ones((1 + len(_SPATIAL_RANGES), len(self.places)))])


class FeatureScaler:
    """Makes `Features` in the units of the stations' own spread, so that no unit matters."""

    def __init__(self, coordinates: Floats, values: Floats) -> None:
        count, width = values.shape
        self._middle = coordinates.mean(axis=0)
        self._spread = np.sqrt(coordinates.var(axis=0).sum())
        self._mean, self._scale = values.mean(axis=0), values.std(axis=0) * np.sqrt(width)
        standardised = (values - self._mean) / self._scale
        # The ridge grows with T/n, since the weakest directions are then mostly noise.
        ridge = (1e-3 + 0.1 * (width / count) ** 2) / width
        whitener = whitener_of(standardised.T @ standardised / count + ridge * np.eye(width)).T
        self._whitener = whitener / np.sqrt((standardised @ whitener).var(axis=0).sum())

    def __call__(self, coordinates: Floats, values: Floats) -> Features:
        standardised = (values - self._mean) / self._scale
        places = (coordinates - self._middle) / self._spread
        return Features(standardised, standardised @ self._whitener, places)
