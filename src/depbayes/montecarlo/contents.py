"""The figures that any study can have, and helpers for listing a study's own."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML

from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import FigureSpec
from depbayes.montecarlo.sweeps import setting_label
from depbayes.plotting.names import with_errors_named

R = TypeVar("R", bound=Run)

_PLOTS = "depbayes.montecarlo.plots"


def read_texts(file: Path) -> dict[str, Any]:
    return dict(YAML(typ="safe").load(file))


def by_scenario(runs: Sequence[R]) -> dict[str, list[R]]:
    groups: dict[str, list[R]] = {}
    for run in runs:
        groups.setdefault(run.name, []).append(run)
    return groups


def caption(texts: Mapping[str, Any], spec: FigureSpec, runs: Sequence[Run]) -> str:
    """From a study's ``texts``, in words that suit those of its runs that the figure shows."""
    shown = (
        run
        for run in runs
        if spec.rows.get("scenario", run.name) == run.name
        and spec.rows.get("setting") in (None, setting_label(run.setting))
    )
    return with_errors_named(texts["captions"][spec.kind], (run.errors for run in shown))


def sweep_figure(run: Run, over: str = "", kind: str = "sweep") -> FigureSpec:
    """The main loss of a run's scenario, averaged ``over`` its points, from `STUDY_averages`.

    It is drawn against the first swept key, or else against the design.
    """
    plot, table = f"{_PLOTS}:average_loss", f"{run.study}_averages"
    rows, options = {"scenario": run.name}, {"measure": next(iter(run.LOSSES)), "over": over}
    return FigureSpec(f"{run.study}_{kind}", plot, (table,), run.name, rows, options)


def measure_figures(runs: Sequence[Run]) -> Iterator[FigureSpec]:
    """One for each further measure of each scenario, unless it applies to no method.

    They show averages over the points, so a study with no loss draws its own.
    """
    for name, members in by_scenario([run for run in runs if run.LOSSES]).items():
        study = members[0].study
        for measure in dict.fromkeys(key for run in members for key in run.applying_measures):
            best = next(run.best(measure) for run in members if measure in run.measure_labels)
            yield FigureSpec(
                f"{study}_measure",
                f"{_PLOTS}:measure_plot",
                ("measure_averages", "measures"),
                f"{name}.{measure}",
                {"study": study, "scenario": name, "measure": measure},
                {"ideal": None if isinstance(best, str) else best},
            )
