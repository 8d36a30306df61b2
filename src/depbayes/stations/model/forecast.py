"""The series to expect in each class, at new places or at each station with that one left out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.spatial.network import krige
from depbayes.spatial.rules import student_log_density
from depbayes.stations.model.fitting import FittedModel, Sites
from depbayes.stations.model.gaps import Gaps

_TINY = 1e-10


@dataclass(frozen=True)
class Forecast:
    """In class l the series is N(``means[:, l]``, ``scales[:, l]`` · Σ), with B integrated out.

    ``withdrawn`` ``(L, T)`` holds the v whose vvᵀ leaves the scatter, if a station is left out.
    """

    model: FittedModel
    means: Floats  # (L, K, T)
    scales: Floats  # (L, K)
    withdrawn: Floats | None = None

    @classmethod
    def at(cls, model: FittedModel, sites: Sites) -> "Forecast":
        """Make the forecasts at new ``sites``, whose own series play no part."""
        kriging = krige(model.network, sites.coordinates, sites.covariates)
        means = kriging.class_means(model.measurements, model.coefficients)
        return cls(model, means, kriging.predictive_variance + model.within_scale)

    @classmethod
    def left_out(cls, model: FittedModel, stations: Ints) -> "Forecast":
        """Forecast each of the ``stations`` from the others, in closed form; R is not refitted."""
        network, gls = model.network, model.gls
        precision = np.maximum(gls.precision.diagonal(), _TINY)[:, None]
        residuals = gls.precision @ model.measurements / precision
        withdrawn = np.sqrt(precision) * residuals
        # From the station's own class to each class, and its own pull on that change of mean.
        change = network.rows - network.design[:, None]
        gain = 1 + np.matvec(change, gls.estimator.T)
        means = model.measurements[:, None] - gain[..., None] * residuals[:, None]
        means += change @ model.coefficients
        scales = gain**2 / precision + np.vecdot(change @ gls.coefficient_cov, change)
        return cls(
            model, means[stations], scales[stations] + model.within_scale, withdrawn[stations]
        )

    def condition(self, series: Floats) -> tuple[Floats, Floats]:
        """The log t densities ``(L, K)`` of the observed times, up to a constant.

        With them comes the series ``(L, K, T)``, with its gaps filled for each class.
        """
        model, missing = self.model, np.isnan(series)
        gaps = Gaps(missing, model.temporal.scatter + model.scatter)
        residuals = gaps.fill(series[:, None] - self.means)
        weighted = residuals @ gaps.precision
        squares = np.vecdot(residuals, weighted)
        lacking: Any = missing.sum(axis=1, keepdims=True)
        df = model.temporal.df + model.network.freedom - lacking
        if self.withdrawn is not None:  # Sherman and Morrison's formula
            own = gaps.fill(self.withdrawn[:, None])
            remaining = np.maximum(1 - np.vecdot(own, own @ gaps.precision), _TINY)
            squares += np.vecdot(weighted, own) ** 2 / remaining
            df -= 1
        observed = series.shape[1] - lacking
        return student_log_density(squares, self.scales, observed, df), self.means + residuals
