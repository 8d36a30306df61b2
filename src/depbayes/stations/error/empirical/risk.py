"""The probability that a rule misclassifies a site, according to the blend's probabilities."""

import numpy as np

from depbayes.arrays import Floats


def risk_of(chosen_by: Floats, class_probs: Floats) -> Floats:
    """Return 1 − ``class_probs`` of the class that leads in ``chosen_by``; both are ``(L, K)``."""
    return 1 - np.take_along_axis(class_probs, chosen_by.argmax(axis=1)[:, None], 1).ravel()
