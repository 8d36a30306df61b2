"""Which tables and figures the spatial study publishes, known before any job runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from depbayes.montecarlo.contents import by_scenario, read_texts, sweep_figure
from depbayes.montecarlo.study import FigureSpec, TableSpec
from depbayes.montecarlo.sweeps import setting_label
from depbayes.studies.sgts.labels import CURVES, RATES
from depbayes.studies.sgts.methods import METHODS, described_by
from depbayes.studies.sgts.run import Run

TEXTS = read_texts(Path(__file__).with_name("texts.yaml"))
_GRID = {key: CURVES[key] for key in ("n", "times", "delta")}
_PLACE = {"x": "x", "y": "y"}
QUOTED = [
    TableSpec(
        "formulas",
        "sgts_methods",
        _PLACE,
        RATES | {"error": "Brute force"},
        {"method": described_by("eer")},
        applies=lambda run: not run.scenario.process and described_by("eer") in run.methods,
    ),
    TableSpec(
        "ranking",
        "sgts_ranking",
        {"prior": "Prior"},
        {"mean_eer": "Mean EER over the map"},
        applies=lambda run: run.grid,
    ),
    *(
        TableSpec(
            f"curve-{key}",
            "sgts_curves",
            {key: label},
            RATES,
            {"curve": key},
            applies=lambda run: run.scenario.curves,
        )
        for key, label in CURVES.items()
    ),
    TableSpec("validity", "sgts_curves", _GRID, RATES, {"curve": "validity"}, typeset=False),
    TableSpec("theorem", "sgts_theorem", _GRID, {"ratio": "Ratio"}, typeset=False),
    TableSpec(
        "checks",
        "sgts_methods",
        {"method": "Method", **_PLACE},
        {"error": "Error rate", "test_error": "On the test series", "difference": "Difference"},
        typeset=False,
    ),
]

_PLOTS = "depbayes.studies.sgts.plots"
_MAP_TABLES = ("sgts_error_rates", "sgts_designs")


def table_names(runs: Sequence[Run]) -> list[str]:
    names = ["sgts_designs", "sgts_methods", "sgts_averages"]
    names += ["sgts_error_rates"] * any(run.scenario.process is None for run in runs)
    names += ["sgts_ranking"] * any(run.grid for run in runs)
    return names + ["sgts_curves", "sgts_theorem"] * any(run.scenario.curves for run in runs)


def has_findings(run: Run) -> bool:
    approximated = _is_checked(run, "ar")
    rivals = run.grid and len(run.scenario.designs or ()) > 1
    return approximated or bool(run.design == "optimised" and rivals)


def figures(runs: Sequence[Run]) -> Iterator[FigureSpec]:
    if any(_is_checked(run, mode) for run in runs for mode in run.modes):
        yield FigureSpec("sgts_check", f"{_PLOTS}.checks:brute_force_check", ("sgts_methods",))
    for name, members in by_scenario(runs).items():
        first, rows = members[0], {"scenario": name}
        settings = dict.fromkeys(setting_label(run.setting) for run in members if run.grid)
        for number, label in enumerate(settings, start=1):
            designs = [run for run in members if setting_label(run.setting) == label]
            yield from _maps(designs, f"{name}.{number}" if label else name)
        for kind in ("curves", "autocorrelation", "validity") if first.scenario.curves else ():
            yield FigureSpec(
                f"sgts_{kind}", f"{_PLOTS}.curves:{kind}", ("sgts_curves",), name, rows
            )
        if first.setting:
            yield sweep_figure(first, "the checks")
        elif not all(_has_formula(first, method) for method in first.methods):
            yield sweep_figure(first, "the checks", "methods")
        if any(_is_checked(run, "ar") and run.scenario.delta != 0 for run in members):
            plot = f"{_PLOTS}.checks:approximation_check"
            yield FigureSpec("sgts_approximation", plot, ("sgts_methods",), name, rows)


def _maps(designs: list[Run], tag: str) -> Iterator[FigureSpec]:
    first, maps = designs[0], f"{_PLOTS}.maps"
    rows = {"scenario": first.name, "setting": setting_label(first.setting)}
    one_design = rows | {"design": first.design}
    yield FigureSpec("sgts_rates", f"{maps}:three_rates", _MAP_TABLES, tag, one_design)
    if len(designs) > 1:
        for mode in first.modes:
            plot, one_mode = f"{maps}:maps_by_design", rows | {"sigma_mode": mode}
            yield FigureSpec("sgts_maps", plot, _MAP_TABLES, f"{tag}.{mode}", one_mode)
        yield FigureSpec("sgts_ranking", f"{maps}:design_ranking", ("sgts_ranking",), tag, rows)


def _is_checked(run: Run, mode: str) -> bool:
    """Whether the run has both the EER and its brute-force check."""
    return run.scenario.process is None and described_by("eer") in run.methods_in(mode)


def _has_formula(run: Run, method: str) -> bool:
    return run.scenario.process is None and method in METHODS and bool(METHODS[method].formula)
