"""Results and scenarios put into words."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from depbayes.montecarlo.run import Run
from depbayes.montecarlo.statements import STATEMENT, Statement
from depbayes.montecarlo.verdicts import CONFIDENCE, NO_VERDICT, TOO_CLOSE

_VERBS = {TOO_CLOSE: f"is {TOO_CLOSE}", NO_VERDICT: f"gets {NO_VERDICT}"}


def verdict_columns(rows: pd.DataFrame) -> pd.DataFrame:
    intervals = [
        f"{low:.3g} to {high:.3g}".replace("-", "−") if pd.notna(low) else ""
        for low, high in zip(rows["lower"], rows["upper"], strict=True)
    ]
    verdicts = [_explained(row["verdict"], rows.loc[[index]]) for index, row in rows.iterrows()]
    columns = {f"{CONFIDENCE:.0%} interval": intervals, "verdict": verdicts}
    return rows[["estimate"]].assign(**columns, failures=rows["failures"])


def sentences(findings: pd.DataFrame) -> Iterator[str]:
    """For each statement about one scenario, where it holds and where it does not."""
    keys = [key for key in ("setting", "design") if findings[key].nunique() > 1]
    for statement, rows in findings.groupby("statement", sort=False):
        *rare, usual = sorted((group for _, group in rows.groupby("verdict")), key=len)
        places = [" at " + "; ".join(map(", ".join, each[keys].to_numpy())) for each in rare]
        places.append(" elsewhere" if rare else " throughout" if len(rows) > 1 else "")
        clauses = []
        for judged, place in zip([*rare, usual], places, strict=True):
            verdict = judged["verdict"].iloc[0]
            clauses.append(_explained(_VERBS.get(verdict, verdict) + place, judged))
        text = f"Finding: “{_in_words(str(statement))}” " + ". It ".join(clauses) + "."
        if lost := rows.loc[rows["verdict"] != NO_VERDICT, "failures"].sum():
            text += f" Failures cost it {lost:,} replicates."
        yield text


def describe_scenario(runs: Sequence[Run]) -> dict[str, str]:
    """A scenario's row in the table of settings; a swept value is that of its first setting."""
    run, scenario = runs[0], runs[0].scenario
    designs = ", ".join(dict.fromkeys(each.design for each in runs))
    replicates = f"{scenario.replicates:,}" + (", as a pilot" if scenario.target_se else "")
    row = {"Scenario": run.name, **run.describe(), "Designs": designs}
    row |= {"Replicates": replicates, "Swept": ", ".join(run.setting)}
    return {column: text for column, text in row.items() if text}


def _in_words(text: str) -> str:
    if not re.fullmatch(STATEMENT, text):
        return text
    statement = Statement.parse(text)
    left, right = (f"{method} (Σ {mode})" for method, mode in (statement.left, statement.right))
    verb = f"has a smaller {statement.measure} than" if statement.measure else "beats"
    return f"{left} {verb} {right}"


def _explained(verdict: str, rows: Any) -> str:
    """With why it was withheld, or the replicates that would settle it."""
    if reasons := list(dict.fromkeys(filter(None, rows["withheld"]))):
        return f"{verdict} ({'; '.join(reasons)})"
    counts = sorted(rows["replicates_needed"].dropna())
    span = " to ".join(dict.fromkeys(f"{count:,.0f}" for count in counts[:1] + counts[-1:]))
    return f"{verdict} (about {span} replicates would settle it)" if span else verdict
