"""The EER over a region after a set of moves, averaged over the classes that new sites may have."""

from dataclasses import dataclass, replace

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.spatial.expected_error import POINTS, SCRAMBLES, ErrorDraws, expected_error
from depbayes.stations.error.plugin.moves import Moves


@dataclass(frozen=True)
class DesignProblem:
    """Choose ``count`` of the ``moves``. Δ ``(L,)`` and the ``prior`` ``(L, 2)`` stay fixed.

    A prior that followed the stations would reward a network for holding one class only.
    """

    moves: Moves
    count: int
    separation: Floats
    prior: Floats
    times: int
    stations: int


class DesignError:
    """One estimate of the EER, from common draws: the same function of the set on every call."""

    def __init__(
        self, problem: DesignProblem, rng: np.random.Generator, points: int, scenarios: int
    ) -> None:
        self.problem, moves = problem, problem.moves
        size = problem.stations + moves.sign * problem.count
        freedom = size - len(moves.information)
        self._draws = ErrorDraws.draw(rng, problem.times, freedom, size, points=points, scrambles=1)
        strata = rng.permuted(np.tile(np.arange(scenarios), (len(moves), 1)), axis=1)
        uniforms = (strata + rng.random((len(moves), 1))) / scenarios
        self._classes = (uniforms >= moves.class_probs[:, :1]).astype(np.int64).T

    def mean(self, chosen: Ints) -> float:
        """Return the region's mean EER after ``chosen``; infinite if the model cannot be fitted."""
        if self.problem.moves.exhausts_a_class(chosen):
            return np.inf
        value = self.at_locations(chosen).mean()
        return np.inf if np.isnan(value) else float(value)

    def at_locations(self, chosen: Ints) -> Floats:
        """Return the EER ``(L,)`` after the moves ``chosen``."""
        problem = self.problem
        classes, counts = np.unique(self._classes[:, chosen], axis=0, return_counts=True)
        with np.errstate(invalid="ignore", divide="ignore"):
            geometry = problem.moves.geometry(chosen, classes)
            errors = expected_error(geometry, problem.separation, problem.prior, self._draws)
        return np.average(errors.value, axis=0, weights=counts)


def rescore(problem: DesignProblem, chosen: Ints, seed: list[int]) -> Floats:
    """The EER ``(L, scrambles)`` from fresh draws, of the sites' classes too."""
    problem, rng = replace(problem, count=len(chosen)), np.random.default_rng(seed)
    errors = [DesignError(problem, rng, POINTS, scenarios=4) for _ in range(SCRAMBLES)]
    return np.column_stack([error.at_locations(chosen) for error in errors])
