"""Random inputs, and the tolerance of a simulation."""

import numpy as np


def random_covariance(rng, size):
    root = rng.normal(size=(size, size + 3))
    return root @ root.T / size


def assert_mean_is(samples, expected, expected_se=0.0):
    """Within four standard errors, entry by entry."""
    se = np.hypot(samples.std(axis=0, ddof=1) / np.sqrt(len(samples)), expected_se)
    np.testing.assert_array_less(np.abs(samples.mean(axis=0) - expected), 4 * se + 1e-12)
