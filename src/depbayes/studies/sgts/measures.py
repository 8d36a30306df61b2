"""The built-in measures of the spatial study: one function and one line in `MEASURES` each.

Arrays are ``(replicates, 2m)``, and probabilities have a last axis for the two classes. The
``weights`` add up to 1, and give each class its prior probability.
"""

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.montecarlo.contracts import SECONDS, Measure

# As scikit-learn does, so that one certain mistake gives a large score and not an infinite one.
_LEAST_PROBABILITY = np.finfo(float).eps


def brier(y: Ints, predicted: Ints, probabilities: Floats, weights: Floats) -> Floats:
    return np.asarray(np.vecdot(weights, (1 - _of_true_class(y, probabilities)) ** 2))


def log_score(y: Ints, predicted: Ints, probabilities: Floats, weights: Floats) -> Floats:
    """Minus the log probability of the true class, so that smaller is better."""
    given = np.maximum(_of_true_class(y, probabilities), _LEAST_PROBABILITY)
    return np.asarray(np.vecdot(weights, -np.log(given)))


def _of_true_class(y: Ints, probabilities: Floats) -> Floats:
    return np.where(y == 1, probabilities[..., 0], probabilities[..., 1])


MEASURES = {
    "brier": Measure(brier, "Brier score"),
    "log_score": Measure(log_score, "Log score"),
    "seconds": SECONDS,
}
