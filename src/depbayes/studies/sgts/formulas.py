"""What the spatial study computes without replicates: maps, curves and the optimised design."""

from depbayes.montecarlo import Formula
from depbayes.studies.sgts.curves import curve_arrays
from depbayes.studies.sgts.optimised import search_labels
from depbayes.studies.sgts.rates import run_rates
from depbayes.studies.sgts.run import Run


def formulas(run: Run) -> dict[str, Formula]:
    if run.scenario.process:
        return {}
    bare, found = run.without_methods(), {}
    for mode in run.modes:
        seconds = run.grid**2 * (2e-4 + 2e-9 * len(run.labels) ** 2) * (30 if mode == "ar" else 1)
        found[f"{mode}-rates"] = Formula(bare, run_rates, {"mode": mode, "grid": run.grid}, seconds)
    if curves := run.scenario.curves:
        # The curves make their own lattices, and so are the same for every design.
        anywhere = bare.updated(design="", coordinates=[], labels=[])
        found["curves"] = Formula(anywhere, curve_arrays, curves.model_dump(), 3)
    return found


def search(run: Run) -> Formula | None:
    is_searched = run.design == "optimised"
    return Formula(run.without_methods(), search_labels, {}, 60) if is_searched else None
