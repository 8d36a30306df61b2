"""The probability that a rule misclassifies a site, according to the blend's probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.stations.model.blend import Blend
from depbayes.stations.model.fitting import Sites
from depbayes.stations.model.forecast import Forecast


def risk_of(chosen_by: Floats, class_probs: Floats) -> Floats:
    """Return 1 − ``class_probs`` of the class that leads in ``chosen_by``; both are ``(L, K)``."""
    return np.asarray(1 - class_probs[np.arange(len(class_probs)), chosen_by.argmax(axis=1)])


@dataclass(frozen=True)
class Risk:
    """The risk of ``rule``, a function from sites to class probabilities; by default the blend."""

    blend: Blend
    rule: Callable[[Sites], Floats] | None = None

    def given_series(self, sites: Sites, drawn_from: Ints | None = None) -> Floats:
        """Return the risk at each site, ``(L,)``, from its place and its series."""
        risks = []
        for rows in sites.batches(self.blend.model.network.size):
            part, members = sites[rows], None if drawn_from is None else drawn_from[rows]
            class_probs = self.blend.probabilities(part, members)
            risks.append(risk_of(self.rule(part) if self.rule else class_probs, class_probs))
        return np.concatenate(risks)

    def given_place(self, sites: Sites) -> Floats:
        """Return the risk at each site, ``(L,)``, averaged over the series that it may have.

        The series are the forecast here for each neighbour's class, plus that neighbour's
        leave-one-out residual, rescaled. Resampling these keeps the local variance.
        """
        blend, model = self.blend, self.blend.model
        labels, members = model.network.labels[blend.owners], blend.members.series
        own = np.arange(len(labels)), labels
        residuals = np.where(np.isnan(members), model.measurements[blend.owners], members)
        residuals -= blend.left_out.means[own]
        residuals /= blend.left_out.scales[own][:, None] ** 0.5
        forecast = Forecast.at(model, sites)
        neighbours = blend.spacing.neighbours(sites.coordinates)
        rows, ranks = np.indices(neighbours.stations.shape).reshape(2, -1)
        patches, sizes = neighbours.stations.ravel(), np.bincount(blend.owners)
        drawn = (np.cumsum(sizes) - sizes)[patches] + ranks % sizes[patches]  # one of its members
        means, scales = forecast.means[rows, labels[drawn]], forecast.scales[rows, labels[drawn]]
        series = means + scales[:, None] ** 0.5 * residuals[drawn]
        risks = self.given_series(replace(sites[rows], series=series), drawn)
        return np.asarray(np.vecdot(neighbours.weights, risks.reshape(neighbours.weights.shape)))
