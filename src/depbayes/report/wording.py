"""Results and scenarios put into words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from depbayes.studies.plan import Entry
from depbayes.studies.regression.run import RegressionRun
from depbayes.studies.sgts.run import SgtsRun
from depbayes.studies.verdicts import CONFIDENCE, TOO_CLOSE


def verdict_columns(rows: pd.DataFrame) -> pd.DataFrame:
    bounds = zip(rows["lower"], rows["upper"], strict=True)
    intervals = [
        f"{low:.3g} to {high:.3g}".replace("-", "−") * pd.notna(low) for low, high in bounds
    ]
    verdicts = map(_advised, rows["verdict"], rows["replicates_needed"])
    columns = {f"{CONFIDENCE:.0%} interval": intervals, "verdict": list(verdicts)}
    return rows[["estimate"]].assign(**columns)


def sentences(findings: pd.DataFrame) -> Iterator[str]:
    """For each statement about one scenario, where it holds and where it does not."""
    keys = [key for key in ("setting", "design") if findings[key].nunique() > 1]
    for statement, rows in findings.groupby("statement", sort=False):
        *rare, usual = sorted((group for _, group in rows.groupby("verdict")), key=len)
        places = [" at " + "; ".join(map(", ".join, each[keys].to_numpy())) for each in rare]
        places.append(" elsewhere" if rare else " throughout" * (len(rows) > 1))
        clauses = []
        for judged, place in zip([*rare, usual], places, strict=True):
            verdict = judged["verdict"].iloc[0]
            verb = "is " * (verdict == TOO_CLOSE) + verdict
            clauses.append(_advised(verb + place, *judged["replicates_needed"]))
        yield f"Finding: “{_in_words(str(statement))}” " + ". It ".join(clauses) + "."


def describe_run(entries: list[Entry]) -> dict[str, str]:
    """A scenario's row in the table of settings; a swept value is that of its first setting."""
    run = entries[0].run
    model = _regression(run) if isinstance(run, RegressionRun) else _sgts(run)
    designs = ", ".join(dict.fromkeys(entry.run.design for entry in entries))
    row = {"Scenario": run.name, **model, "Designs": designs}
    row |= {"Replicates": f"{run.scenario.replicates:,}", "Swept": ", ".join(run.scenario.sweep)}
    return {column: text for column, text in row.items() if text}


def _regression(run: RegressionRun) -> dict[str, str]:
    scenario = run.scenario
    return {
        "Process": f"VAR({len(scenario.lags)}) of {run.dimension} series",
        "Training sizes": f"{scenario.sizes[0]} to {scenario.sizes[-1]}",
        "Test points": f"{scenario.test_points:,}, {scenario.regime}",
    }


def _sgts(run: SgtsRun) -> dict[str, str]:
    scenario, spatial = run.scenario, run.scenario.correlation
    means = "B given" if scenario.delta is None else f"Δ = {scenario.delta:g}"
    return {
        "Stations": f"{len(run.labels)}, "
        + ("lattice" if scenario.layout.lattice else "irregular"),
        "Space": f"range {spatial.range:g}, smoothness {spatial.smoothness:g},"
        f" nugget {spatial.nugget:g}",
        "Time": f"T = {scenario.times}, AR({len(scenario.ar)})",
        "Means": ", ".join([means, *(f"covariate {name}" for name in scenario.covariates)]),
    }


def _in_words(statement: str) -> str:
    sides = [f"{side.replace('/', ' (Σ ')})" for side in statement.split(" < ")]
    return " beats ".join(sides) if len(sides) == 2 else statement


def _advised(verdict: str, *needed: Any) -> str:
    counts = sorted(count for count in needed if pd.notna(count))
    span = " to ".join(dict.fromkeys(f"{count:,.0f}" for count in counts[:1] + counts[-1:]))
    return f"{verdict} (about {span} replicates would settle it)" if span else verdict
