"""The probability that a rule misclassifies a site, according to the blend's probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from depbayes.arrays import Floats
from depbayes.stations.model.blend import Blend
from depbayes.stations.model.fitting import Sites
from depbayes.stations.model.forecast import Forecast

_PAIRS_AT_ONCE = 500_000  # of a site and a station


def risk_of(chosen_by: Floats, class_probs: Floats) -> Floats:
    """Return 1 − ``class_probs`` of the class that leads in ``chosen_by``; both are ``(L, K)``."""
    return np.asarray(1 - class_probs[np.arange(len(class_probs)), chosen_by.argmax(axis=1)])


@dataclass(frozen=True)
class Risk:
    """The risk of ``rule``, a function from sites to class probabilities; by default the blend."""

    blend: Blend
    rule: Callable[[Sites], Floats] | None = None

    def given_series(self, sites: Sites) -> Floats:
        """Return the risk at each site, ``(L,)``, from its place and its series."""
        step, risks = _PAIRS_AT_ONCE // self.blend.model.network.size, []
        for start in range(0, len(sites.series), step):
            part = sites[start : start + step]
            class_probs = self.blend.probabilities(part)
            risks.append(risk_of(self.rule(part) if self.rule else class_probs, class_probs))
        return np.concatenate(risks)

    def given_place(self, sites: Sites) -> Floats:
        """Return the risk at each site, ``(L,)``, averaged over the series that it may have.

        The series are the forecast here for each neighbour's class, plus that neighbour's
        leave-one-out residual, rescaled. Resampling these keeps the local variance.
        """
        model, left_out = self.blend.model, self.blend.left_out
        own = np.arange(model.network.size), model.network.labels
        residuals = model.measurements - left_out.means[own]
        residuals /= left_out.scales[own][:, None] ** 0.5
        forecast = Forecast.at(model, sites)
        neighbours = self.blend.spacing.neighbours(sites.coordinates)
        rows = np.indices(neighbours.stations.shape)[0].ravel()
        sources = neighbours.stations.ravel()
        drawn = rows, model.network.labels[sources]
        series = forecast.means[drawn] + forecast.scales[drawn][:, None] ** 0.5 * residuals[sources]
        risks = self.given_series(replace(sites[rows], series=series))
        return np.asarray(np.vecdot(neighbours.weights, risks.reshape(neighbours.weights.shape)))
