"""The parts of a simulation: a process draws data, a method makes a rule, and a rule is scored.

A *point* is where a replicate is scored: a training size, a location, or an estimand at one size.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from depbayes.montecarlo.blocks import Arrays, Chunk
from depbayes.montecarlo.own import FailureLog

if TYPE_CHECKING:
    from depbayes.arrays import Floats

Row = dict[str, Any]

NO_MODE = ""  # the one Σ mode of a study that has no Σ
EXACT, SAMPLED, SUCCEEDED = "exact", "sampled", "succeeded"  # arrays of a scores file


class Process(Protocol):
    """The source of the data. Its draws depend on the chunk's number alone."""

    def simulate(self, chunk: Chunk, log: FailureLog) -> Arrays:
        """The training data, with the replicates on the first axis.

        Only numbers are checked for being drawn the same again, so an array of objects needs one of
        checksums beside it.
        """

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

    @property
    def failed(self) -> Any:
        return ~(np.isfinite(self.exact) & np.isfinite(self.sampled))

    @property
    def stored(self) -> Arrays:
        losses = {EXACT: self.exact, SAMPLED: self.sampled}
        return {key: np.where(self.failed, np.nan, loss) for key, loss in losses.items()}


@dataclass(frozen=True)
class Outputs:
    """What one rule gave on one chunk, in a study that has no loss.

    Attributes
    ----------
    values
        Each of the run's `OUTPUTS` that the rule gives, ``(replicates, points)``.
    failed
        Of the same shape.
    at
        For a point, the arrays that measures may ask for by name, and that a `Summary` names. What
        it lacks for an estimand, it lacks at every size.
    """

    values: Mapping[str, "Floats"]
    failed: Any
    at: Callable[[int], Mapping[str, Any]]

    @property
    def stored(self) -> Arrays:
        named = {f"output.{name}": each for name, each in self.values.items()}
        return named | {SUCCEEDED: np.where(self.failed, np.nan, 1.0)}


class Rule(Protocol):
    """A method, fitted to each replicate of a chunk."""

    def score(self, test: Any, log: FailureLog) -> Evaluation | Outputs: ...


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


class Term(NamedTuple):
    """The moments of an output over the replicates, at each point."""

    mean: Any
    variance: Any
    mean_square: Any


@dataclass(frozen=True)
class Summary:
    """A measure that is no mean over the replicates, such as a standard deviation.

    ``function`` takes a `Term` for each of the method's ``outputs``, and then one for each output
    ``of_first``, the scenario's first method. It must be smooth, and work on complex numbers.
    """

    function: Callable[..., Any]
    outputs: tuple[str, ...]
    of_first: tuple[str, ...] = ()


@dataclass(frozen=True)
class Derived(Summary):
    """A measure that is computed from the scores of all the replicates at once.

    ``function`` takes the `Results`, a method with its mode, and those that it is paired with. It
    gives pseudo-values, as in `delta.py`. The ``outputs`` only say which methods it applies to.
    """

    outputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Measure:
    """A score of predictions, beside the study's main loss.

    ``score`` names the arrays of `Evaluation.at` that it takes, and returns a number for each
    replicate; or it is a `Summary`. It does not apply to a rule that lacks one of them. Smaller is
    better, unless it has an ``ideal``. With a ``margin``, the report judges whether it is that
    close to the ideal. If it ``is_share``, it lies between 0 and 1. A ``median`` names the measure
    to use where a few wild errors decide this one. One that is ``on_request`` leaves its name to a
    user's measure.
    """

    score: Callable[..., "Floats"] | Summary
    label: str
    ideal: float | None = None
    margin: float | None = None
    is_share: bool = False
    median: str = ""
    on_request: bool = False


def _seconds(results: Any, pair: Any, others: Any) -> Any:
    return results.whole(pair, "seconds")


SECONDS = Measure(Derived(_seconds), "Seconds of a call", on_request=True)
RELATIVE_MSE = "relative_mse"


@dataclass(frozen=True)
class Cost:
    """Generous estimates for one replicate: float64 values on disk and in memory, and seconds.

    The time of users' own code is measured, and is no part of this.
    """

    stored: int
    working: int
    seconds: float
