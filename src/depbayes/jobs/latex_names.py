"""The names of a study's LaTeX tables, from its config alone, so that each can be a target."""

from collections.abc import Iterator, Sequence

from depbayes.montecarlo.contents import by_scenario
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import Study


def latex_tables(study: Study, runs: Sequence[Run]) -> Iterator[str]:
    """Only these are typeset, from `publish/estimates.py`. A long one goes on in further files."""
    for scenario, members in by_scenario(runs).items():
        stem = f"{members[0].study}.{scenario}"
        yield from (f"{stem}.{name}" for name in _of_measures(members))
        if any(_has_statements(run) or study.has_findings(run) for run in members):
            yield f"findings.{stem}"
        for spec in study.quoted:
            if spec.typeset and any(map(spec.applies, members)):
                yield f"{spec.name}.{stem}"


def _of_measures(runs: Sequence[Run]) -> Iterator[str]:
    losses = list(runs[0].LOSSES)
    measures = dict.fromkeys(name for run in runs for name in run.applying_measures)
    yield from losses if any(run.has_two_losses for run in runs) else losses[:1]
    yield from measures
    for loss in losses[:1]:
        if len({n for run in runs for n in run.points}) > 1:
            yield from (f"{name}.average" for name in (loss, *measures))
        if any(len(run.methods_in(mode)) > 1 for run in runs for mode in run.modes):
            yield f"{loss}.difference"


def _has_statements(run: Run) -> bool:
    built_in = (run.MEASURES[name] for name in run.applying_measures if name in run.MEASURES)
    return bool(run.comparisons) or any(measure.margin is not None for measure in built_in)
