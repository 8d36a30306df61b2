"""The estimation study, as the workflow sees it."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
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

_PANELS_ON_A_PAGE = 12
_MOST_APART = 6  # estimands that get files of their own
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
        tags = dict(zip(estimands[:_MOST_APART], _tags(estimands), strict=False))
        # A sweep's first key is on the axis, or else the size.
        others = {repr([*each.setting.values()][1:]) for each in members}
        panels = len(estimands) * len(others) * (len(run.scenario.sizes) if run.setting else 1)
        is_split = 1 < len(estimands) <= _MOST_APART and panels > _PANELS_ON_A_PAGE
        for measure, estimand in product(measures_of(members), estimands if is_split else [""]):
            if not is_split or any(_is_measured(each, measure, estimand) for each in members):
                rows = {"scenario": name} | ({"estimand": estimand} if is_split else {})
                view = view_of(run, measure, rows, x=along_sweep(run) or "n")
                tag = f"{name}.{measure}" + (f".{tags[estimand]}" if is_split else "")
                yield slice_figure("estimation_measure", tag, view)
        for estimand, tag in tags.items():
            if any(_is_measured(each, "coverage", estimand) for each in (run, members[-1])):
                plot, rows = (
                    f"{__package__}.plots:zip_plot",
                    {"scenario": name, "estimand": estimand},
                )
                yield FigureSpec(
                    "estimation_zip", plot, (_INTERVALS,), f"{name}.{tag}".rstrip("."), rows
                )


def _is_measured(run: Run, measure: str, estimand: str) -> bool:
    is_judged = estimand in run.names and measure in run.measure_labels
    shown = run.inapplicable or run.methods  # A method that failed in its trial has shown nothing.
    return is_judged and any(run.has_measure(name, measure, estimand) for name in shown)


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
