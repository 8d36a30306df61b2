"""Findings, verdicts and scenarios put into words."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.statements import pair_name
from depbayes.montecarlo.verdicts import (
    CONFIDENCE,
    EQUAL,
    FAILS,
    HOLDS,
    MIXED,
    NO_VERDICT,
    TOO_CLOSE,
)
from depbayes.plotting.names import SAMPLING, Names, mode_label
from depbayes.plotting.slices import matching
from depbayes.serial import SIGNIFICANCE

_VERBS = {HOLDS: HOLDS, FAILS: FAILS, MIXED: f"is {MIXED}"}
_VERBS |= {TOO_CLOSE: f"is {TOO_CLOSE}", NO_VERDICT: f"gets {NO_VERDICT}"}
_VERBS[EQUAL] = f"is a tie: the two are {EQUAL}"
_BETTER = {"low": "lower", "high": "higher"}
_MOST_PLACES = 8


def records(table: pd.DataFrame) -> list[Row]:
    rows: list[Any] = table.to_dict("records")
    return rows


def worded_findings(tables: Mapping[str, pd.DataFrame], study: str, names: Names) -> pd.DataFrame:
    """A study's findings, with the column `words`: what was compared, and over which sizes."""
    rows, measures = (matching(tables[name], {"study": study}) for name in ("findings", "measures"))
    modes = measures.groupby("scenario")["sigma_mode"].nunique()
    varies = rows.groupby(["scenario", "statement"])["over"].transform("nunique") > 1
    shown = rows.assign(over=rows["over"].mask(varies, "the setting's sizes or locations"))
    words = [_in_words(row, names, modes[row["scenario"]] > 1) for row in records(shown)]
    return rows.assign(words=words)


def remark(row: Row) -> str:
    """What a verdict's one word leaves out: why it is withheld, or where it holds and fails."""
    if row["withheld"]:
        return str(row["withheld"])
    if row["verdict"] == FAILS:  # A comparison fails on average, so it needs no places.
        return (
            f"at {_listed(row['fails_at'])}" if row["fails_at"] and not row.get("against") else ""
        )
    sides = ((HOLDS, row["holds_at"]), (FAILS, row["fails_at"]))
    return ", but ".join(f"{side} at {_listed(places)}" for side, places in sides if places)


def verdict_columns(rows: pd.DataFrame) -> pd.DataFrame:
    intervals = [
        f"{low:.3g} to {high:.3g}".replace("-", "−") if pd.notna(low) else ""
        for low, high in zip(rows["lower"], rows["upper"], strict=True)
    ]
    verdicts = [row["verdict"] + _explanation([row]) for row in records(rows)]
    heading = f"{CONFIDENCE:.0%} interval"
    if "errors" in rows and (is_real := rows["errors"] == SAMPLING).any():
        level = f"{1 - SIGNIFICANCE:.0%}"
        heading = f"{level} interval" if is_real.all() else f"{heading} ({level} on real data)"
    columns = {heading: intervals, "verdict": verdicts}
    return rows[["estimate"]].assign(**columns, failures=rows["failures"])


def sentences(
    findings: pd.DataFrame, *, swept: bool, partial: Collection[str] = ()
) -> Iterator[str]:
    """For each of one scenario's `worded_findings`, the settings and designs of each verdict.

    The ``partial`` statements are made at some settings only, so theirs are always named.
    """
    for (statement, words), rows in findings.groupby(["statement", "words"], sort=False):
        repeats = findings[findings["statement"] == statement]
        keys = [key for key in ("setting", "design") if repeats[key].nunique() > 1]
        keys = ["setting"] if statement in partial and not keys else keys
        is_everywhere = len(rows) == len(repeats) and statement not in partial
        groups: dict[tuple[str, str], list[Row]] = {}
        for row in records(rows):
            detail = remark(row) if row["verdict"] == MIXED else ""
            groups.setdefault((row["verdict"], detail), []).append(row)
        ordered = sorted(groups.values(), key=len)
        places = [
            " at " + "; ".join(", ".join(row[key] for key in keys) for row in group)
            for group in ordered
        ]
        if is_everywhere and len(ordered) == 1:
            places = [" throughout" if keys or (swept and not rows["setting"].iloc[0]) else ""]
        elif is_everywhere and len(ordered[-1]) > 1:
            places[-1] = " elsewhere"
        clauses = (
            _VERBS[group[0]["verdict"]] + place + _explanation(group)
            for group, place in zip(ordered, places, strict=True)
        )
        text = f"Finding: “{words}” " + ". It ".join(clauses) + "."
        if lost := rows.loc[rows["verdict"] != NO_VERDICT, "failures"].sum():
            text += f" Failures cost it {lost:,} replicates."
        yield text


def claim_sentences(claims: pd.DataFrame) -> Iterator[str]:
    return map("{} Verdict: {}.".format, claims["statement"], claims["verdict"])


def describe_scenario(runs: Sequence[Run]) -> dict[str, str]:
    """A scenario's row in the table of settings; a swept value is that of its first setting."""
    run, scenario = runs[0], runs[0].scenario
    designs = ", ".join(dict.fromkeys(each.design for each in runs))
    replicates = f"{scenario.replicates:,}" + (", as a pilot" if scenario.target_se else "")
    row = {"Scenario": run.name, **run.describe(), "Designs": designs}
    row["One random draw"] = max((each.drawn for each in runs), key=len)
    row |= {"Replicates": replicates, "Swept": ", ".join(run.setting)}
    return {column: text for column, text in row.items() if text}


def _in_words(row: Row, names: Names, several_modes: bool) -> str:
    def labelled(method: str, mode: str) -> str:
        return names.method(method) + (f" ({mode_label(mode)})" if several_modes else "")

    over = row["over"]
    at_one_size = re.fullmatch(r"n = \d+( for .+)?", over)
    if named := re.fullmatch(r"(.+?(?: for | the estimands ))(.+)", over):
        labels = (names.estimands.get(name, name) for name in named[2].split(", "))
        over = named[1] + ", ".join(labels)
    if row["against"]:
        left, right = (
            labelled(row["method"], row["sigma_mode"]),
            labelled(row["against"], row["against_mode"]),
        )
        better = _BETTER.get(row["best"], f"nearer to {row['best']}")
        text = f"{left} beats {right} on {names.measures[row['measure']]} ({better} is better)"
        return f"{text}, {'at' if at_one_size else 'averaged over'} {over}"
    text = row["statement"][0].upper() + row["statement"][1:]
    if row["method"]:
        pair = row["method"], row["sigma_mode"]
        text = text.replace(f" of {pair_name(*pair)} ", f" of {labelled(*pair)} ")
    return f"{text}, {'at' if at_one_size else 'at each of'} {over}" if over else text


def _listed(places: str) -> str:
    """`n=10; n=20` as `n=10, 20`. A long list is cut; the CSV table has it whole."""
    names = places.split("; ")
    text = re.sub(r"; (n=|location )", ", ", "; ".join(names[:_MOST_PLACES]))
    return f"{text} and {len(names) - _MOST_PLACES} more" if len(names) > _MOST_PLACES else text


def _explanation(rows: Sequence[Row]) -> str:
    """In parentheses: what is said of rows with one verdict, and the replicates to settle it."""
    remarks = list(dict.fromkeys(map(remark, rows)))
    parts = remarks if len(remarks) == 1 or rows[0]["withheld"] else []
    parts += dict.fromkeys(row["note"] for row in rows if pd.notna(row.get("note")))
    for column, form, words in (
        ("p_value", ".2g", "p = {}"),
        ("replicates_needed", ",.0f", "about {} replicates would settle it"),
    ):
        values = sorted(row[column] for row in rows if pd.notna(row.get(column)))
        if span := " to ".join(dict.fromkeys(format(x, form) for x in values[:1] + values[-1:])):
            parts.append(words.format(span))
    text = "; ".join(filter(None, parts))
    return f" ({text})" if text else ""
