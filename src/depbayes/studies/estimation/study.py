"""The estimation study, as the workflow sees it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from depbayes.errors import InputError
from depbayes.montecarlo import FigureSpec, Study, by_scenario, check_memory, read_texts
from depbayes.montecarlo.statements import NAME
from depbayes.montecarlo.study import imported_on_call
from depbayes.options import unknown
from depbayes.studies.estimation.config import Config
from depbayes.studies.estimation.run import Run

_PLOTS = f"{__package__}.plots"
_PANELS_ON_A_PAGE = 12
_MEASURES, _INTERVALS = "estimation_measures", "estimation_intervals"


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


def _figures(runs: Sequence[Run]) -> Iterator[FigureSpec]:
    for name, members in by_scenario(runs).items():
        measures = dict.fromkeys(each for run in members for each in run.applying_measures)
        estimands = [*dict.fromkeys(each for run in members for each in run.names)]
        tags = dict(zip(estimands, _tags(estimands), strict=True))
        for measure in measures:
            plot, rows = f"{_PLOTS}:measure_plot", {"scenario": name, "measure": measure}
            parts = {f"{name}.{measure}": rows}
            if len(estimands) > 1 and len(estimands) * _panels(members) > _PANELS_ON_A_PAGE:
                parts = {
                    f"{name}.{measure}.{tag}": rows | {"estimand": estimand}
                    for estimand, tag in tags.items()
                    if any(_is_measured(run, measure, estimand) for run in members)
                }
            for tag, shown in parts.items():
                yield FigureSpec("estimation_measure", plot, (_MEASURES,), tag, shown)
        for estimand, tag in tags.items():
            if any(_is_measured(run, "coverage", estimand) for run in (members[0], members[-1])):
                plot, rows = f"{_PLOTS}:zip_plot", {"scenario": name, "estimand": estimand}
                tag = f"{name}.{tag}" if tag else name
                yield FigureSpec("estimation_zip", plot, (_INTERVALS,), tag, rows)


def _panels(runs: Sequence[Run]) -> int:
    """About how many one estimand needs. A sweep's first key is on the axis, or else the size."""
    others = {repr([*run.setting.values()][1:]) for run in runs}
    return len(others) * len(runs[0].scenario.sizes) if runs[0].setting else 1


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
    plot_tables=(_MEASURES, _INTERVALS),
    has_findings=_has_findings,
    tables=imported_on_call(f"{__package__}.summaries", "tables"),
    findings=imported_on_call(f"{__package__}.verdicts", "findings"),
)
