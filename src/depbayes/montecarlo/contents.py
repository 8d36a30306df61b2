"""The figures and typeset tables that any study has, and helpers for listing a study's own."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML

from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import FigureSpec, Study
from depbayes.plotting.names import with_errors_named
from depbayes.plotting.slices import View

R = TypeVar("R", bound=Run)

SAMPLED_AVERAGES = "sampled_averages"  # as `STUDY_averages`, for the loss on the test sample
_AVERAGED = "{measure}, averaged over "


def read_texts(file: Path) -> dict[str, Any]:
    return dict(YAML(typ="safe").load(file))


def by_scenario(runs: Sequence[R]) -> dict[str, list[R]]:
    groups: dict[str, list[R]] = {}
    for run in runs:
        groups.setdefault(run.name, []).append(run)
    return groups


def caption(texts: Mapping[str, Any], spec: FigureSpec, runs: Sequence[Run]) -> str:
    """From a study's ``texts``, in words that suit those of its runs that the figure shows."""
    shown = (run for run in runs if spec.rows.get("scenario", run.name) == run.name)
    errors = (run.errors for run in shown if not run.setting or spec.rows.get("setting") != "")
    return with_errors_named(texts["captions"][spec.kind], errors)


def mixes_losses(run: Run) -> bool:
    """Whether only some methods have an exact loss. All are then shown with the sampled one."""
    is_exact = {method.has_exact_loss for method in run.methods.values()}
    return bool(run.LOSSES) and run.has_two_losses and len(is_exact) > 1


def view_of(run: Run, measure: str | list[str], rows: Any = None, **fields: Any) -> View:
    """A built-in slice of the run's scenario, or else of its study's matching ``rows``."""
    matches = {"study": run.study} | ({"scenario": run.name} if rows is None else rows)
    return View(measure=measure, matches=matches, fills=True, **fields)


def slice_figure(kind: str, tag: str, view: View) -> FigureSpec:
    return FigureSpec(kind, view, tag=tag, rows=view.matches | {"measure": view.measure[0]})


def along_sweep(run: Run) -> str:
    """The first swept key, if any. Keys that move together all go along the axis."""
    keys, sweep = list(run.setting), run.scenario.sweep
    rests = {repr([each[key] for key in keys[1:]]) for each in sweep if isinstance(each, dict)}
    return "setting" if len(rests) == len(sweep) > 1 else f"swept.{keys[0]}" if keys else ""


def sweep_figure(run: Run, over: str = "", kind: str = "sweep") -> FigureSpec:
    """The main loss of a run's scenario, averaged ``over`` its points, from `STUDY_averages`.

    It is drawn against the first swept key, or else against the design.
    """
    view = _average(run, next(iter(run.LOSSES)), over, x=along_sweep(run) or "design")
    return slice_figure(f"{run.study}_{kind}", run.name, view)


def measure_figures(runs: Sequence[Run]) -> Iterator[FigureSpec]:
    """One for each further measure of each scenario. A study with no loss lists its own."""
    for name, (run, *others) in by_scenario([run for run in runs if run.LOSSES]).items():
        along = along_sweep(run) or (run.design and "design")
        for measure in measures_of([run, *others]):
            view = _average(run, measure, x=along) if along else view_of(run, measure, x="n")
            yield slice_figure(f"{run.study}_measure", f"{name}.{measure}", view)


def measures_of(runs: Sequence[Run]) -> list[str]:
    """Those that apply to some method."""
    return list(dict.fromkeys(name for run in runs for name in run.applying_measures))


def typeset_tables(study: Study, runs: Sequence[Run]) -> Iterator[tuple[str, View]]:
    """Of one scenario, by the names of their files."""
    run, measures = runs[0], measures_of(runs)
    stem, losses = f"{run.study}.{run.name}", list(run.LOSSES)[: 1 + run.has_two_losses]
    for name in (*losses, *measures):
        shown = losses[-1] if name in losses and mixes_losses(run) else name
        yield f"{stem}.{name}", view_of(run, shown, columns=["sigma_mode", "method"])
    if losses and len({n for each in runs for n in each.points}) > 1:
        for name in (losses[0], *measures):
            yield f"{stem}.{name}.average", _average(run, name, "n")
    if losses and any(len(each.methods_in(mode)) > 1 for each in runs for mode in each.modes):
        values = {"difference": "{measure} minus that of {against}, on average"}
        table = f"{run.study}_averages"
        yield f"{stem}.{losses[0]}.difference", view_of(run, losses[0], table=table, values=values)
    for spec in study.quoted:
        if spec.typeset and any(map(spec.applies, runs)):
            yield f"{spec.name}.{stem}", spec.view({"study": run.study, "scenario": run.name})


def has_findings(study: Study, run: Run) -> bool:
    built_in = (run.MEASURES[name] for name in run.applying_measures if name in run.MEASURES)
    return any([run.comparisons, study.has_findings(run), *(x.margin for x in built_in)])


def quoted_views(study: Study, run: Run) -> Iterator[tuple[str, View]]:
    """Those of the run's study whose estimates a manuscript can quote, with their keys' ending."""
    who, loss = "{method}/{sigma_mode}", next(iter(run.LOSSES), "")
    yield who + "/{estimand}/{measure}/n={n}", view_of(run, "", {})
    for ending, table, column in (
        ("", f"{run.study}_averages", "loss"),
        ("", "measure_averages", "mean"),
        ("/difference", f"{run.study}_averages", "difference"),
    ):
        yield f"{who}/{{measure}}{ending}", view_of(run, loss, {}, table=table, values={column: ""})
    for spec in study.quoted:
        path = [spec.name, who if "method" in spec.keys else "{sigma_mode}"]
        path += [f"{key}={{{key}}}" for key in spec.keys if key != "method"]
        yield "/".join([*path, "{column}"]), spec.view({"study": run.study})


def _average(run: Run, measure: str, over: str = "", **fields: Any) -> View:
    table, column = "measure_averages", "mean"
    if measure in run.LOSSES:
        table, column = f"{run.study}_averages", "loss"
        if mixes_losses(run):
            table, measure = SAMPLED_AVERAGES, list(run.LOSSES)[-1]
    label = _AVERAGED + over if over else "{measure}"
    return view_of(run, measure, table=table, values={column: label}, **fields)
