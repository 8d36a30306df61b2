"""The names of a study's LaTeX tables, from its config alone, so that each can be a target."""

from collections.abc import Iterator, Sequence

from depbayes.montecarlo.contents import by_scenario
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import Study


def latex_tables(study: Study, runs: Sequence[Run]) -> Iterator[str]:
    """Only these are typeset, from `publish/estimates.py`. A long one goes on in further files."""
    for scenario, members in by_scenario(runs).items():
        stem, loss = f"{members[0].study}.{scenario}", next(iter(members[0].LOSSES))
        measures = dict.fromkeys(name for run in members for name in run.applying_measures)
        losses = members[0].LOSSES if any(run.has_two_losses for run in members) else [loss]
        yield from (f"{stem}.{name}" for name in (*losses, *measures))
        if len({n for run in members for n in run.points}) > 1:
            yield from (f"{stem}.{name}.average" for name in (loss, *measures))
        if any(len(run.methods_in(mode)) > 1 for run in members for mode in run.modes):
            yield f"{stem}.{loss}.difference"
        if any(_has_statements(run) or study.has_findings(run) for run in members):
            yield f"findings.{stem}"
        for spec in study.quoted:
            if spec.typeset and any(map(spec.applies, members)):
                yield f"{spec.name}.{stem}"


def _has_statements(run: Run) -> bool:
    rivals = (name for mode in run.modes for name in run.methods_in(mode)[1:])
    built_in = (run.MEASURES[name] for name in run.applying_measures if name in run.MEASURES)
    return (
        bool(run.scenario.compare)
        or any(name in run.scenario.own_methods for name in rivals)
        or any(measure.margin is not None for measure in built_in)
    )
