"""Standardised columns, so that a user's shifts, scales and column order change no result."""

from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.series.model.kalman import VARParameters


@dataclass(frozen=True)
class Units:
    """The model's series i is (column ``sources[i]`` − ``centres[i]``) / ``scales[i]``."""

    sources: Ints
    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, series: Floats) -> "Units":
        """Order and sign come from the data, so even the random draws do not depend on them."""
        centres = np.nanmean(series, axis=0)
        deviations = np.nan_to_num(series - centres)
        spreads = np.abs(deviations).max(axis=0)
        spreads[spreads == 0] = 1
        projections = np.sin(np.arange(1.0, len(series) + 1) ** 2) @ (deviations / spreads)
        sources = np.append(np.argsort(np.abs(projections[:-1])), series.shape[1] - 1)
        return cls(sources, centres[sources], np.copysign(spreads, projections)[sources])

    def to_model(self, series: Floats) -> Floats:
        return (series[..., self.sources] - self.centres) / self.scales

    def from_model(self, values: Floats) -> Floats:
        return (self.centres + self.scales * values)[..., np.argsort(self.sources)]

    def to_user(self, parameters: VARParameters) -> VARParameters:
        back = np.eye(len(self.sources))[:, self.sources] * self.scales
        centres = self.centres[np.argsort(self.sources)]
        lags = back @ parameters.lags @ np.kron(np.eye(parameters.order), np.linalg.inv(back))
        shift = centres - lags @ np.tile(centres, parameters.order)
        intercepts = back @ parameters.intercepts + shift[:, None]
        return VARParameters(intercepts, lags, back @ parameters.noise_cov @ back.T)
