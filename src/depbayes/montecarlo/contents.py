"""The figures and typeset tables that any study has, and helpers for listing a study's own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ruamel.yaml import YAML

from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import FigureSpec, Study
from depbayes.montecarlo.sweeps import setting_label
from depbayes.plotting.names import Names, short_keys, with_errors_named
from depbayes.plotting.slices import View

if TYPE_CHECKING:
    import pandas as pd

R = TypeVar("R", bound=Run)

SAMPLED_AVERAGES = "sampled_averages"  # as `STUDY_averages`, for the loss on the test sample
_FACTORS = "study scenario setting design sigma_mode method n estimand measure"


def read_texts(file: Path) -> dict[str, Any]:
    return dict(YAML(typ="safe").load(file))


def by_scenario(runs: Sequence[R]) -> dict[str, list[R]]:
    groups: dict[str, list[R]] = {}
    for run in runs:
        groups.setdefault(run.name, []).append(run)
    return groups


def default_names(study: Study, runs: Sequence[Run]) -> Names:
    """Built-in methods come first, whether they run or not, so that each always looks the same."""
    first, own_methods = (
        runs[0],
        sorted({name for run in runs for name in run.scenario.own_methods}),
    )
    names = Names(
        {name: method.label for name, method in study.run.METHODS.items()}
        | {name: name for name in own_methods},
        measures={**first.LOSSES, **{name: x.label for name, x in first.MEASURES.items()}},
        swept=short_keys({key: None for run in runs for key in run.setting}),
    )
    for run in runs:
        place = f"{run.study}/{run.name}/{setting_label(run.setting)}"
        names.scenarios[run.name] = f"Scenario {run.name}"
        names.measures.update(run.measure_labels)
        names.estimands.update((name, name) for name in run.estimands if name)
        for name in run.score_keys:
            best = run.best(name)
            if (
                line := study.line(run, name)
                if isinstance(best, str)
                else (f"Ideal: {best:g}", best)
            ):
                names.lines[f"{place}/{name}"] = line
        names.handed.update(
            (f"{place}/{mode}/{x}", run.oracle_inputs(x, mode)) for mode, x in _pairs(run)
        )
    return names


def expected_measures(studies: Mapping[str, Sequence[Run]]) -> "pd.DataFrame":
    """The rows that `measures.csv` will have, without their values."""
    import pandas as pd  # It is slow to load.

    rows = [
        (run.study, run.name, setting_label(run.setting), run.design, *pair, *cell, measure)
        for run in chain(*studies.values())
        for pair, cell, measure in product(
            _pairs(run), zip(run.points, run.estimands, strict=True), run.score_keys
        )
        if run.has_measure(pair[1], measure, cell[1])
    ]
    return pd.DataFrame(rows, columns=_FACTORS.split()).assign(value=0, failures=0, replicates=1)


def figures_of(study: Study, runs: Sequence[Run]) -> list[FigureSpec]:
    """The study's own, and one for each further measure. Captions suit the runs that they show."""
    specs = list(study.figures(runs))
    for name, (run, *others) in by_scenario([run for run in runs if run.LOSSES]).items():
        along = along_sweep(run) or (run.design and "design")
        for measure in measures_of([run, *others]):
            view = _average(run, measure, x=along) if along else view_of(run, measure, x="n")
            specs.append(slice_figure(f"{run.study}_measure", f"{name}.{measure}", view))
    return [
        replace(spec, caption=with_errors_named(study.texts["captions"][spec.kind], errors))
        for spec in specs
        for errors in [
            {
                run.errors
                for run in runs
                if spec.rows.get("scenario") == run.name or not (spec.tag or run.setting)
            }
        ]
    ]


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


def measures_of(runs: Sequence[Run]) -> list[str]:
    """Those that apply to some method."""
    return list(dict.fromkeys(name for run in runs for name in run.applying_measures))


def typeset_tables(study: Study, runs: Sequence[Run]) -> Iterator[tuple[str, View]]:
    """By the names of their files. A long one goes on in further files, which are not named."""
    for members in by_scenario(runs).values():
        run, measures = members[0], measures_of(members)
        stem, losses = f"{run.study}.{run.name}", list(run.LOSSES)[: 1 + run.has_two_losses]
        for name in (*losses, *measures):
            shown = losses[-1] if name in losses and mixes_losses(run) else name
            yield f"{stem}.{name}", view_of(run, shown, columns=["sigma_mode", "method"])
        if losses and len({n for each in members for n in each.points}) > 1:
            for name in (losses[0], *measures):
                yield f"{stem}.{name}.average", _average(run, name, "n")
        if losses and any(len(_pairs(each)) > len(each.modes) for each in members):
            values = {"difference": "{measure} minus that of {against}, on average"}
            view = view_of(run, losses[0], table=f"{run.study}_averages", values=values)
            yield f"{stem}.{losses[0]}.difference", view
        has_margin = any(run.MEASURES[x].margin for x in measures if x in run.MEASURES)
        if has_margin or any(each.comparisons or study.has_findings(each) for each in members):
            yield f"findings.{stem}", view_of(run, "", table="findings")
        for spec in study.quoted:
            if spec.typeset and any(map(spec.applies, members)):
                yield f"{spec.name}.{stem}", spec.view(view_of(run, "").matches)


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
    label = "{measure}" + (over and f", averaged over {over}")
    return view_of(run, measure, table=table, values={column: label}, **fields)


def _pairs(run: Run) -> list[tuple[str, str]]:
    return [(mode, method) for mode in run.modes for method in run.methods_in(mode)]
