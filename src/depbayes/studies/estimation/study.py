"""The estimation study, as the workflow sees it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from depbayes.errors import InputError
from depbayes.montecarlo import FigureSpec, Study, by_scenario, check_memory, read_texts
from depbayes.montecarlo.contents import along_sweep, measures_of, slice_figure, view_of
from depbayes.montecarlo.statements import NAME
from depbayes.montecarlo.study import imported_on_call
from depbayes.options import unknown
from depbayes.studies.estimation.config import Config
from depbayes.studies.estimation.run import Run

_MOST_ZIPPED = 6  # estimands, each of which gets a zip plot
_INTERVALS = "estimation_intervals"


def _expand(common: dict[str, Any], home: Path) -> list[Run]:
    scenario = common["scenario"]
    if scenario.process is None:
        raise InputError("process: is missing; name a function that returns (data, truth)")
    if scenario.methods or not scenario.own_methods:
        raise InputError("own_methods: this study has no built-in methods, so name yours here")
    if not (scenario.measures or scenario.own_measures):
        raise InputError("measures: there are none; list one, or remove the key to get them all")
    return [Run(**common)]


def _check(run: Run) -> None:
    check_memory(run)
    for name in run.scenario.null if isinstance(run.scenario.null, dict) else ():
        if name not in run.names:
            nameless = "the truth is one number, so give one number"
            advice = unknown("estimand", name, run.names) if any(run.names) else nameless
            raise InputError(f"null: {advice}")


def _has_findings(run: Run) -> bool:
    measures = run.applying_measures
    return "coverage" in measures or ("rejection" in measures and run.has_true_null)


def _line(run: Run, measure: str) -> tuple[str, float] | None:
    """A share with no ideal is a rate of rejection."""
    return ("Nominal size", run.alpha) if run.is_share(measure) else None


def _figures(runs: Sequence[Run]) -> Iterator[FigureSpec]:
    for name, members in by_scenario(runs).items():
        run, estimands = members[0], [*dict.fromkeys(x for run in members for x in run.names)]
        tags = dict(zip(estimands[:_MOST_ZIPPED], _tags(estimands), strict=False))
        for measure in measures_of(members):
            view = view_of(run, measure, x=along_sweep(run) or "n")
            yield slice_figure("estimation_measure", f"{name}.{measure}", view)
        for estimand, tag in tags.items():
            if any(_has_intervals(each, estimand) for each in (run, members[-1])):
                plot, rows = (
                    f"{__package__}.plots:zip_plot",
                    {"scenario": name, "estimand": estimand},
                )
                yield FigureSpec(
                    "estimation_zip", plot, (_INTERVALS,), f"{name}.{tag}".rstrip("."), rows
                )


def _has_intervals(run: Run, estimand: str) -> bool:
    is_judged = estimand in run.names and "coverage" in run.measure_labels
    shown = run.inapplicable or run.methods  # A method that failed in its trial has shown nothing.
    return is_judged and any(run.has_measure(name, "coverage", estimand) for name in shown)


def _tags(estimands: Sequence[str]) -> Sequence[str]:
    """For the names of files: the estimands' own names if all are fit for that, or else numbers."""
    plain = {name.lower() for name in estimands if re.fullmatch(f"({NAME})?", name)}
    if len(plain) == len(estimands):
        return estimands
    return [str(number) for number in range(1, len(estimands) + 1)]


STUDY = Study(
    config=Config,
    run=Run,
    texts=read_texts(Path(__file__).with_name("texts.yaml")),
    expand=_expand,
    check=_check,
    figures=_figures,
    plot_tables=(_INTERVALS,),
    line=_line,
    has_findings=_has_findings,
    tables=imported_on_call(f"{__package__}.summaries", "tables"),
    findings=imported_on_call(f"{__package__}.verdicts", "findings"),
)
