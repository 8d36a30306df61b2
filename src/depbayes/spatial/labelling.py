"""Label designs: ways to split fixed stations into two classes of equal or nearly equal size."""

from collections.abc import Callable
from itertools import product

import numpy as np

from depbayes.arrays import Floats, Ints

Labelling = Callable[[Floats, np.random.Generator], Ints]


def halves(coordinates: Floats, _: np.random.Generator) -> Ints:
    return _split_near_median(coordinates[:, 0])


def checkerboard(coordinates: Floats, _: np.random.Generator) -> Ints:
    return np.asarray((_rank(coordinates[:, 0]) + _rank(coordinates[:, 1])) % 2)


def stripes(coordinates: Floats, _: np.random.Generator) -> Ints:
    return _rank(coordinates[:, 0]) % 2


def core_and_ring(coordinates: Floats, _: np.random.Generator) -> Ints:
    radius = np.linalg.norm(coordinates - coordinates.mean(axis=0), axis=1)
    return _split_near_median(np.round(radius / (radius.max() or 1), 9))


def at_random(coordinates: Floats, rng: np.random.Generator) -> Ints:
    return rng.permutation(len(coordinates)) % 2


LABELLINGS: dict[str, Labelling] = {
    "halves": halves,
    "checkerboard": checkerboard,
    "stripes": stripes,
    "core-and-ring": core_and_ring,
    "random": at_random,
}


def improve_labels(labels: Ints, loss: Callable[[Ints], float]) -> Ints:
    """Swap the classes of two stations until no swap lowers the loss: a local optimum."""
    best, improved = loss(labels), True
    while improved:
        improved = False
        for first, second in product(np.flatnonzero(labels == 0), np.flatnonzero(labels == 1)):
            if labels[first] == labels[second]:
                continue
            trial = labels.copy()
            trial[[first, second]] = labels[[second, first]]
            if (value := loss(trial)) < best - 1e-12:
                labels, best, improved = trial, value, True
    return labels


def _rank(values: Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _split_near_median(values: Floats) -> Ints:
    """The most even split that keeps equal values together; the low ones get label 0."""
    levels, counts = np.unique(values, return_counts=True)
    threshold = levels[np.argmin(np.abs(np.cumsum(counts) - len(values) / 2))]
    return np.where(values > threshold, 1, 0)
