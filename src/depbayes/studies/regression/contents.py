"""Which tables and figures the regression study publishes, known before any job runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from depbayes.montecarlo.contents import (
    by_scenario,
    read_texts,
    slice_figure,
    sweep_figure,
    view_of,
)
from depbayes.montecarlo.contracts import RELATIVE_MSE
from depbayes.montecarlo.study import FigureSpec, TableSpec
from depbayes.studies.regression.methods import METHODS
from depbayes.studies.regression.processes import VARData
from depbayes.studies.regression.run import Run
from depbayes.var.rules import Density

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


def table_names(runs: Sequence[Run]) -> list[str]:
    return ["regression_mse", "regression_averages"]


def floor(run: Run) -> float:
    """The risk of the rule that knows everything: the variance of y given x."""
    if not isinstance(run.process, VARData):
        return np.nan
    test = Density(np.zeros(run.dimension), run.process.test_cov)
    return float(test.regression().risk(test))


def line(run: Run, measure: str) -> tuple[str, float] | None:
    if measure == "mse" and isinstance(run.process, VARData):
        return "Floor: Var(y | x)", floor(run)
    return ("", 1) if measure == RELATIVE_MSE else None


def figures(runs: Sequence[Run]) -> Iterator[FigureSpec]:
    rows = {"setting": ""}
    if plain := [run for run in runs if not run.setting]:
        # As in the paper's Figure 1, a method is left out beside the one that it is a variant of.
        varied = {name: method.variant_of for name, method in METHODS.items()}
        shown = [x for run in plain for x in run.methods if varied.get(x) not in run.methods]
        view = view_of(runs[0], "mse", rows, x="n", columns="scenario", where={"method": shown})
        yield slice_figure("regression_mse", "", view)
    if any(len(run.methods_in(mode)) > 1 for run in plain for mode in run.modes):
        source = {
            "table": "regression_mse",
            "values": {"difference": "{measure} minus that of {against}"},
        }
        view = view_of(
            runs[0], "risk", rows, x="n", columns=["scenario", "sigma_mode", "measure"], **source
        )
        yield slice_figure("regression_differences", "", view)
    for name, members in by_scenario(runs).items():
        if members[0].setting:
            yield sweep_figure(members[0], "n")
        if members[0].setting and any(len(run.points) > 1 for run in members):
            yield slice_figure("regression_sizes", name, view_of(members[0], "mse", x="n"))
