"""The set of moves with the least mean EER: by trying all, or greedily and then by exchange."""

from collections.abc import Callable, Iterable
from itertools import combinations
from math import comb

import numpy as np

from depbayes.arrays import Ints
from depbayes.errors import InputError
from depbayes.stations.error.plugin.design_error import DesignError, DesignProblem

Choice = tuple[int, ...]  # sorted, so that equal sets are equal tuples
Progress = Callable[[range], Iterable[int]]

_COARSE_LOCATIONS = 1200
_COARSE_POINTS, _FINE_POINTS = 32, 512
_SCENARIOS = 8
_SHORTLIST = 12
_FINALISTS = 6
_MOST_PASSES = 4
_EXHAUSTIVE_WORK = 4e6  # sets × class scenarios × locations: a few seconds


def search_design(
    problem: DesignProblem, rng: np.random.Generator, progress: Progress = iter
) -> Ints:
    """The chosen moves, with the one that matters most first."""
    locations = rng.permutation(len(problem.prior))[:_COARSE_LOCATIONS]
    search = Search(DesignError(problem.seen_from(locations), rng, _COARSE_POINTS, _SCENARIOS))
    scenarios = (
        min(2**problem.count, _SCENARIOS) if problem.moves.class_probs.all(axis=1).any() else 1
    )
    # A set costs about 500 locations' worth of overhead.
    affordable = _EXHAUSTIVE_WORK / (scenarios * len(locations) + 500)
    if comb(len(problem.moves), problem.count) <= affordable:
        search.try_all(progress)
    else:
        search.exchange(search.grow(progress), progress)
    fine = DesignError(problem, rng, _FINE_POINTS, 2 * _SCENARIOS)
    best = min(search.finalists(), key=lambda choice: fine.mean(np.array(choice)))
    return np.array(sorted(best, key=lambda move: -search.score(_without(best, move))))


class Search:
    """Remembers the coarse score of each set that it tries."""

    def __init__(self, error: DesignError) -> None:
        self._error, self._count = error, error.problem.count
        self._scores: dict[Choice, float] = {}

    def score(self, choice: Choice) -> float:
        """Return the coarse mean EER of a set of moves."""
        if choice not in self._scores:
            self._scores[choice] = self._error.mean(np.array(choice, dtype=np.int64))
        return self._scores[choice]

    def try_all(self, progress: Progress) -> None:
        """Score every set of the right size."""
        choices = list(combinations(range(len(self._error.problem.moves)), self._count))
        for index in progress(range(len(choices))):
            self.score(choices[index])

    def grow(self, progress: Progress) -> Choice:
        """Return the set built by taking the best further move each time."""
        choice: Choice = ()
        for _ in progress(range(self._count)):
            choice = min(self._extensions(choice), key=self.score)
        return choice

    def exchange(self, choice: Choice, progress: Progress) -> Choice:
        """Replace each move in turn by the best one given the others, until none changes."""
        for _ in range(_MOST_PASSES):
            before = choice
            for index in progress(range(self._count)):
                rivals = self._extensions(_without(choice, before[index]))
                choice = min([choice, *rivals], key=self.score)
            if choice == before:
                break
        return choice

    def finalists(self) -> list[Choice]:
        """The best few, which so few draws cannot tell apart."""
        full = [choice for choice in self._scores if len(choice) == self._count]
        feasible = [choice for choice in full if np.isfinite(self.score(choice))]
        if not feasible:
            raise _infeasible(self._count)
        return sorted(feasible, key=self.score)[:_FINALISTS]

    def _extensions(self, choice: Choice) -> list[Choice]:
        scores = self._error.linearised_eer(np.array(choice, dtype=np.int64))
        moves = [int(move) for move in scores.argsort()[:_SHORTLIST] if np.isfinite(scores[move])]
        if not moves:
            raise _infeasible(self._count)
        return [tuple(sorted((*choice, move))) for move in moves]


def _without(choice: Choice, move: int) -> Choice:
    return tuple(other for other in choice if other != move)


def _infeasible(count: int) -> InputError:
    return InputError(f"No change of {count} stations leaves a network that can be fitted.")
