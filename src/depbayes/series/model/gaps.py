"""Counts and means of arrays in which NaN is a gap."""

import numpy as np

from depbayes.arrays import Bools, Floats, Ints


def present_count(values: Floats, axis: int = 0) -> Ints:
    return np.asarray((~np.isnan(values)).sum(axis=axis))


def present_mean(values: Floats, axis: int, least: float = 1) -> Floats:
    """The mean without the gaps; NaN where that leaves fewer than ``least`` values."""
    count, total = present_count(values, axis), values.sum(axis=axis, where=~np.isnan(values))
    return np.asarray(total / np.where(count >= least, count, np.nan))


def is_complete(rows: Floats) -> Bools:
    return np.asarray(~np.isnan(rows).any(axis=1))
