"""Which tables and figures the regression study publishes, known before any job runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from depbayes.montecarlo.contents import by_scenario, read_texts, sweep_figure
from depbayes.montecarlo.study import FigureSpec, TableSpec
from depbayes.studies.regression.methods import METHODS
from depbayes.studies.regression.run import Run

TEXTS = read_texts(Path(__file__).with_name("texts.yaml"))
QUOTED = [
    TableSpec(
        "by-size",
        "regression_mse",
        {"method": "Method", "n": "n"},
        {"difference": "Difference", "floor": "Floor"},
        typeset=False,
    )
]

_PLOTS = "depbayes.studies.regression.plots"


def table_names(runs: Sequence[Run]) -> list[str]:
    return ["regression_mse", "regression_averages"]


def figures(runs: Sequence[Run]) -> Iterator[FigureSpec]:
    tables, rows = ("regression_mse",), {"setting": ""}
    if plain := [run for run in runs if not run.setting]:
        plot, shown = f"{_PLOTS}:mse_by_size", {run.name: _in_figure_one(run) for run in plain}
        yield FigureSpec("regression_mse", plot, tables, rows=rows, options={"shown": shown})
    if any(len(run.methods_in(mode)) > 1 for run in plain for mode in run.modes):
        plot = f"{_PLOTS}:paired_differences"
        yield FigureSpec("regression_differences", plot, tables, rows=rows)
    for name, members in by_scenario(runs).items():
        if members[0].setting:
            yield sweep_figure(members[0], "n")
        if members[0].setting and any(len(run.points) > 1 for run in members):
            plot = f"{_PLOTS}:mse_by_setting"
            yield FigureSpec("regression_sizes", plot, tables, name, {"scenario": name})


def _in_figure_one(run: Run) -> list[str]:
    varied = {name: method.variant_of for name, method in METHODS.items()}
    return [name for name in run.methods if varied.get(name) not in run.methods]
