"""What a study gives the engine. `Run`, in `run.py`, ties these together for one scenario.

A *point* is where a replicate is scored: a training size, or a location.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from depbayes.montecarlo.blocks import Arrays, Chunk
from depbayes.montecarlo.own import Attempts

if TYPE_CHECKING:
    import pandas as pd

    from depbayes.arrays import Floats
    from depbayes.montecarlo.config import StudyConfig
    from depbayes.montecarlo.run import Run
    from depbayes.montecarlo.scores import Results

Row = dict[str, Any]


class Process(Protocol):
    """The source of the data. Its draws depend on the chunk's number alone."""

    def simulate(self, chunk: Chunk, attempts: Attempts) -> Arrays:
        """The training data, with the replicates on the first axis."""

    def test_set(self, drawn: Arrays, chunk: Chunk) -> Any:
        """What every rule is scored on."""


@dataclass(frozen=True)
class Outcome:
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

    def score(self, test: Any, attempts: Attempts) -> Outcome: ...


@dataclass(frozen=True)
class Method:
    """A way to turn training data into a rule.

    Attributes
    ----------
    fit
        From the study's sample, a whole chunk of replicates, to their rule.
    modes
        The Σ modes that it runs in.
    label
        Its name in figures and typeset tables.
    needs
        What it is handed beyond the data; the study says which of these are parts of the truth.
    closed_form
        Whether the rule is a few coefficients with an exact loss. Those are stored by the step
        `fit`; any other rule is fitted where it is scored.
    seconds
        For one fit, if it fits one replicate at a time.
    """

    fit: Callable[[Any], Rule]
    modes: tuple[str, ...]
    label: str
    needs: frozenset[str] = frozenset()
    closed_form: bool = True
    seconds: float = 0.0


@dataclass(frozen=True)
class Measure:
    """A score of predictions, beside the study's main loss.

    ``score`` names the arrays of `Outcome.at` that it takes, and returns a number for each
    replicate. It does not apply to a rule that lacks one of them. If the measure should be near
    an ``ideal``, the report judges whether it is within ``margin`` of it.
    """

    score: Callable[..., "Floats"]
    label: str
    ideal: float | None = None
    margin: float | None = None


@dataclass(frozen=True)
class Cost:
    """Generous estimates for one replicate: float64 values on disk and in memory, and seconds."""

    stored: int
    working: int
    seconds: float


@dataclass(frozen=True)
class Formula:
    """Arrays that need no replicates: ``function(run, **arguments)``, given as `module:name`."""

    run: "Run"
    function: str
    arguments: dict[str, Any]
    seconds: float


@dataclass(frozen=True)
class FigureSpec:
    """A figure: ``plot``, given as `module:name`, draws on a `Sheet`.

    It takes the sheet, the matching ``rows`` of each of the ``tables``, and the ``options``.
    ``kind`` picks the caption. An ``optional`` figure is left out if no row matches.
    """

    kind: str
    plot: str
    tables: tuple[str, ...]
    tag: str = ""
    rows: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    optional: bool = False

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.tag}" if self.tag else self.kind


@dataclass(frozen=True)
class TableSpec:
    """Estimates in the matching ``rows`` of a study's own ``table``, for a manuscript to quote.

    ``keys`` are the columns that tell a scenario's rows apart, beside its setting, design and Σ
    mode, and ``values`` those that hold estimates; both come with their labels. The standard error
    of `NAME` is in `NAME_se`. If it is ``typeset``, each scenario also gets a LaTeX table.
    """

    name: str
    table: str
    keys: dict[str, str]
    values: dict[str, str]
    rows: dict[str, str] = field(default_factory=dict)
    typeset: bool = True


class Study(Protocol):
    """A module with these names. A job imports only those that it needs, so load them lazily.

    It may also have `QUOTED`, a list of `TableSpec`, for estimates beyond its losses and measures.
    """

    __file__: str
    Config: type["StudyConfig"]
    Run: type["Run"]
    TEXTS: Mapping[str, Any]
    """The report's `heading`, `introduction` (paragraphs) and `captions` (by kind of figure)."""

    def table_names(self, runs: Sequence[Any]) -> list[str]:
        """The names of the study's own tables, known before any job runs."""

    def figures(self, runs: Sequence[Any]) -> Iterable[FigureSpec]: ...

    def tables(self, results: Sequence["Results[Any]"]) -> dict[str, "pd.DataFrame"]: ...

    def claims(self, results: Sequence["Results[Any]"]) -> Iterable[Row]:
        """Verdicts on the claims of the study's paper, each made by `findings.claim`."""

    def findings(self, results: Sequence["Results[Any]"]) -> Iterable[Row]:
        """Verdicts about one scenario, each made by `findings.finding`."""

    def remarks(self, tables: Mapping[str, "pd.DataFrame"]) -> Iterable[str]:
        """Computed sentences for the report."""
