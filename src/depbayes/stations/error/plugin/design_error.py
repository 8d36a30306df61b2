"""The EER over a region after a set of moves, averaged over the classes that new sites may have."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.spatial.error_rates import Geometry
from depbayes.spatial.expected_error import (
    POINTS,
    SCRAMBLES,
    ErrorDraws,
    ExpectedError,
    expected_error,
)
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

    def seen_from(self, locations: Ints) -> "DesignProblem":
        """Return the same problem over some of the ``locations`` alone."""
        moves, prior = self.moves.seen_from(locations), self.prior[locations]
        return replace(self, moves=moves, separation=self.separation[locations], prior=prior)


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
        classes, weights = self._scenarios(chosen)
        with np.errstate(invalid="ignore", divide="ignore"):
            return weights @ self._error(self.problem.moves.geometry(chosen, classes))

    def linearised_eer(self, chosen: Ints) -> Floats:
        """A first-order score of each one further move, ``(C,)``; the lower, the better."""
        moves = self.problem.moves.after(chosen)
        each, nothing = np.arange(len(moves))[:, None], chosen[:0]
        with np.errstate(invalid="ignore", divide="ignore"):
            slopes = self._slopes(_nearly_linear(moves.geometry(nothing, nothing)))
            guess = np.zeros(len(moves))
            for label in (0, 1):
                terms = _nearly_linear(moves.geometry(each, np.full_like(each, label)))
                guess += moves.class_probs[:, label] * sum(map(np.matmul, terms, slopes))
        guess[chosen] = np.nan
        return guess

    def _slopes(self, terms: list[Floats]) -> Floats:
        """The derivative of each location's EER in each of its four ``terms``."""
        steps = 1e-5 * np.array([terms[0], terms[1] + terms[3], terms[3], terms[3]])
        root, *others = np.swapaxes(terms + np.eye(5, 4, -1)[..., None] * steps, 0, 1)
        errors = self._error(Geometry(root**2, *(term / root**2 for term in others)))
        return np.asarray((errors[1:] - errors[0]) / steps)

    def _error(self, geometry: Geometry) -> Floats:
        problem = self.problem
        return expected_error(geometry, problem.separation, problem.prior, self._draws).value

    def _scenarios(self, chosen: Ints) -> tuple[Ints, Floats]:
        """Classes ``(S, k)`` and their weights: all that are possible if they are few, or draws."""
        class_probs = self.problem.moves.class_probs[chosen]
        if np.count_nonzero(class_probs.all(axis=1)) > np.log2(len(self._classes)):
            return self._classes[:, chosen], np.full(len(self._classes), 1 / len(self._classes))
        classes = np.array(list(product(*map(np.flatnonzero, class_probs))), dtype=np.int64)
        return classes, class_probs[np.arange(len(chosen)), classes].prod(axis=1)


def rescore(problem: DesignProblem, chosen: Ints, rng: np.random.Generator) -> ExpectedError:
    """The EER at each location from fresh draws, of the sites' classes too."""
    problem = replace(problem, count=len(chosen))
    estimates = [
        DesignError(problem, rng, POINTS, scenarios=4).at_locations(chosen)
        for _ in range(SCRAMBLES)
    ]
    return ExpectedError(np.stack(estimates, axis=-1))


def _nearly_linear(geometry: Geometry) -> list[Floats]:
    """√ρ, aᵀR_B a, aᵀR_B g and gᵀR_B g."""
    rho = geometry.kriging_variance
    scaled = geometry.centre_variance, geometry.covariance, geometry.difference_variance
    return [np.sqrt(rho), *(rho * term for term in scaled)]
