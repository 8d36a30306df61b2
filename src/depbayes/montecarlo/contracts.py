"""The parts of a simulation: a process draws data, a method makes a rule, and a rule is scored.

A *point* is where a replicate is scored: a training size, or a location.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from depbayes.montecarlo.blocks import Arrays, Chunk
from depbayes.montecarlo.own import FailureLog

if TYPE_CHECKING:
    from depbayes.arrays import Floats

Row = dict[str, Any]

NO_MODE = ""  # the one Σ mode of a study that has no Σ


class Process(Protocol):
    """The source of the data. Its draws depend on the chunk's number alone."""

    def simulate(self, chunk: Chunk, log: FailureLog) -> Arrays:
        """The training data, with the replicates on the first axis."""

    def test_set(self, drawn: Arrays, chunk: Chunk) -> Any:
        """What every rule is scored on."""


@dataclass(frozen=True)
class Evaluation:
    """How one rule did on one chunk. Losses are ``(replicates, points)``; NaN is a failure.

    Attributes
    ----------
    exact
        The loss given the training sample, with the test point integrated out where possible.
    sampled
        The loss on the test sample.
    at
        For a point, the arrays that measures may ask for by name, ``(replicates, m, ...)``.
    """

    exact: "Floats"
    sampled: "Floats"
    at: Callable[[int], Mapping[str, "Floats"]]


class Rule(Protocol):
    """A method, fitted to each replicate of a chunk."""

    def score(self, test: Any, log: FailureLog) -> Evaluation: ...


@dataclass(frozen=True)
class Method:
    """A way to turn training data into a rule.

    Attributes
    ----------
    fit
        From the study's sample, a whole chunk of replicates, to their rule.
    label
        Its name in figures and typeset tables.
    modes
        The Σ modes that it runs in.
    needs
        What it is given beyond the data. The study says which of these are true values.
    lacks
        The arguments of measures that its rule cannot supply, such as a standard deviation.
    has_exact_loss
        Whether its exact loss has no noise from a test sample.
    fitted_in_batch
        Whether its rule is a few coefficients, which the step `fit` stores. Any other rule is
        fitted where it is scored.
    seconds
        For one fit, if it fits one replicate at a time.
    """

    fit: Callable[[Any], Rule]
    label: str
    modes: tuple[str, ...] = (NO_MODE,)
    needs: frozenset[str] = frozenset()
    lacks: frozenset[str] = frozenset()
    has_exact_loss: bool = True
    fitted_in_batch: bool = True
    seconds: float = 0.0


@dataclass(frozen=True)
class Measure:
    """A score of predictions, beside the study's main loss.

    ``score`` names the arrays of `Evaluation.at` that it takes, and returns a number for each
    replicate. It does not apply to a rule that lacks one of them. Smaller is better, unless it has
    an ``ideal``. With a ``margin``, the report judges whether it is that close to the ideal.
    """

    score: Callable[..., "Floats"]
    label: str
    ideal: float | None = None
    margin: float | None = None


@dataclass(frozen=True)
class Cost:
    """Generous estimates for one replicate: float64 values on disk and in memory, and seconds.

    The time of users' own code is measured, and is no part of this.
    """

    stored: int
    working: int
    seconds: float
