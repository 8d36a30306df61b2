"""The set of moves with the least mean EER: by trying all, or one move at a time."""

from collections.abc import Callable, Iterable
from itertools import combinations
from math import comb

import numpy as np

from depbayes.arrays import Ints
from depbayes.errors import InputError
from depbayes.stations.error.plugin.design_error import DesignError, DesignProblem

_POINTS = 128
_SHORTLIST = 12
_EXHAUSTIVE_WORK = 1e5  # sets × locations: a few seconds


def search_design(
    problem: DesignProblem,
    rng: np.random.Generator,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Ints:
    """The chosen moves, with the one that matters most first."""
    moves, count = problem.moves, problem.count
    small = comb(len(moves), count) * len(problem.prior) <= _EXHAUSTIVE_WORK
    score = DesignError(problem, rng, _POINTS, scenarios=64 if small else 8).mean
    best = np.empty(0, np.int64)
    if small:
        best = min(map(np.array, combinations(range(len(moves)), count)), key=score)
    for _ in progress(range(len(best), count)):
        ranked = moves.after(best).ranking()
        shortlist = ranked[~np.isin(ranked, best)][:_SHORTLIST]
        best = min((np.append(best, move) for move in shortlist), key=score)
    if np.isinf(score(best)):
        raise InputError(f"No change of {count} stations leaves a network that can be fitted.")
    return np.array(sorted(best, key=lambda move: -score(best[best != move])))
