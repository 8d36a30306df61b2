"""A study as one value: its config, its simulation, and what it publishes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from depbayes.errors import InputError
from depbayes.montecarlo.blocks import Arrays
from depbayes.montecarlo.config import StudyConfig
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.run import Run
from depbayes.plotting.slices import View

if TYPE_CHECKING:
    import pandas as pd

    from depbayes.montecarlo.results import Results


@dataclass(frozen=True)
class Formula:
    """Arrays that need no replicates: ``function(run, **arguments)``, at the top of a module."""

    run: Run
    function: Callable[..., Arrays]
    arguments: dict[str, Any]
    seconds: float


@dataclass(frozen=True)
class FigureSpec:
    """A figure: ``plot`` is a slice, or the `module:name` of a function that draws on a `Sheet`.

    That takes the sheet, the matching ``rows`` of each of the ``tables``, and the ``options``.
    ``kind`` picks the ``caption`` from its study's texts.
    """

    kind: str
    plot: str | View
    tables: tuple[str, ...] = ()
    tag: str = ""
    rows: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    caption: str = ""

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.tag}" if self.tag else self.kind


@dataclass(frozen=True)
class TableSpec:
    """Estimates in the matching ``rows`` of a study's own ``table``, for a manuscript to quote.

    ``keys`` are the columns that tell a scenario's rows apart, beside its setting, design and Σ
    mode, and ``values`` those that hold estimates; both come with their labels. The standard error
    of `NAME` is in `NAME_se`. If it is ``typeset``, each scenario with a run that it ``applies`` to
    also gets a LaTeX table.
    """

    name: str
    table: str
    keys: dict[str, str]
    values: dict[str, str]
    rows: dict[str, str] = field(default_factory=dict)
    typeset: bool = True
    applies: Callable[[Any], bool] = bool

    def view(self, rows: dict[str, str]) -> View:
        given: Any = {"table": self.table, "values": self.values, "keys": self.keys}
        return View(
            measure=[""], columns=["measure"], matches=self.rows | rows, fills=True, **given
        )


def _nothing(*arguments: Any) -> Any:
    return {}


@dataclass(frozen=True)
class Study:
    """All that the workflow knows of a study. Only the first three fields are required.

    Attributes
    ----------
    config
        Its section of the config. The docstring describes it in the page of keys.
    run
        Its simulation. Jobs load this class alone, so its module should import no plot or table.
    texts
        The report's `heading`, `introduction` (paragraphs), `captions` (by kind of figure) and
        `tables` (a caption for each of its own). Beside its claims stand `paper_heading`, `paper`
        (paragraphs) and a figure of the kind `main_figure`.
    expand
        The runs of one setting, from the fields that they share and the config's folder. It refuses
        what is wrong whatever a user's process returns. By default there is one run.
    check
        Refuses a run that would fail in a job.
    check_together
        Refuses runs that are past a limit on them all.
    formulas
        A run's formulas, by name.
    search
        Slow work that all of a run's jobs need first. Its arrays replace the fields of their names.
    table_names, figures, quoted
        What it publishes, known before any job runs: its own tables, its figures, and the estimates
        in its tables that a manuscript can quote.
    plot_tables
        Further tables of its own, which only its figures read, and which are not published.
    has_findings
        Whether `findings` has any for a run.
    tables
        Its own tables, by name, from the results of all its runs.
    claims, findings
        Verdicts on its paper's claims and on single scenarios: see `claim` and `finding`.
    line
        For a run and a measure with no ideal, the label and level of any dotted line in figures.
    headline, remarks
        Sentences computed from its tables: on its paper's result, and on its check of itself.
    """

    config: type[StudyConfig]
    run: type[Run]
    texts: Mapping[str, Any]
    expand: Callable[[dict[str, Any], Path], Sequence[Any]] | None = None
    check: Callable[[Any], None] = _nothing
    check_together: Callable[[Sequence[Any]], None] = _nothing
    formulas: Callable[[Any], Mapping[str, Formula]] = _nothing
    search: Callable[[Any], Formula | None] = _nothing
    table_names: Callable[[Sequence[Any]], Iterable[str]] = _nothing
    figures: Callable[[Sequence[Any]], Iterable[FigureSpec]] = _nothing
    quoted: Sequence[TableSpec] = ()
    plot_tables: Sequence[str] = ()
    has_findings: Callable[[Any], bool] = _nothing
    tables: Callable[[Sequence["Results[Any]"]], dict[str, "pd.DataFrame"]] = _nothing
    claims: Callable[[Sequence["Results[Any]"]], Iterable[Row]] = _nothing
    findings: Callable[[Sequence["Results[Any]"]], Iterable[Row]] = _nothing
    line: Callable[[Any, str], tuple[str, float] | None] = _nothing
    headline: Callable[[Mapping[str, "pd.DataFrame"]], Iterable[str]] = _nothing
    remarks: Callable[[Mapping[str, "pd.DataFrame"]], Iterable[str]] = _nothing

    def __post_init__(self) -> None:
        missing = [f"texts['{key}']" for key in _TEXTS if key not in self.texts]
        missing += [] if hasattr(self.run, "LOSSES") else ["run.LOSSES"]
        for name in ("process", "sample", "points", "cost"):
            missing += [f"run.{name}"] if getattr(self.run, name) is getattr(Run, name) else []
        if missing:
            raise InputError(f"The study of {self.run.__module__} lacks {', '.join(missing)}.")


_TEXTS = ("heading", "introduction", "captions")


def imported_on_call(module: str, name: str) -> Callable[..., Any]:
    """A function of a module that loads pandas or SciPy, which would double the time to plan."""
    assert find_spec(module), f"there is no module {module}"
    return lambda *arguments: resolve_name(f"{module}:{name}")(*arguments)
