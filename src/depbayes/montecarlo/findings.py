"""The rows of `findings.csv` and `claims.csv`: statements, with their verdicts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from depbayes.montecarlo import verdicts
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.contrasts import contrast, difference, each_point
from depbayes.montecarlo.results import EXACT, Results, linked
from depbayes.montecarlo.statements import Pair, Statement, pair_name
from depbayes.montecarlo.sweeps import keys_that_matter, setting_label

_CLAIM = ["claim", "statement", "contrast", "scenarios", *verdicts.COLUMNS, "drawn"]
_COMPARED = ["method", "sigma_mode", "against", "against_mode", "measure", "best", "over"]
_FINDING = ["study", "scenario", "setting", "design", "statement"]


def claims_table(claims: Iterable[Row]) -> pd.DataFrame:
    return pd.DataFrame(claims, columns=_CLAIM).astype({"replicates_needed": "Int64"})


def findings_table(everything: Sequence[Results[Any]], of_studies: Iterable[Row]) -> pd.DataFrame:
    """The comparisons and calibrations of every run, and then the studies' own findings.

    A finding that a swept key does not change has one row, whose `setting` leaves that key out.
    """
    rows = [row for each in linked(everything) for row in (*comparisons(each), *calibrations(each))]
    rows += of_studies
    sweeps: dict[tuple[str, str], dict[str, dict[str, Any]]] = {}
    for run in (each.run for each in everything):
        sweeps.setdefault((run.study, run.name), {})[setting_label(run.setting)] = run.setting
    repeats: dict[tuple[str, str, str, str], dict[str, Row]] = {}
    for row in rows:
        same = row["study"], row["scenario"], row.get("design", ""), row["statement"]
        repeats.setdefault(same, {})[row["setting"]] = row
    for (study, scenario, *_), by_setting in repeats.items():
        settings = sweeps[study, scenario]
        outcomes = [repr(by_setting.get(label, {}) | {"setting": ""}) for label in settings]
        keys = keys_that_matter([*settings.values()], outcomes)
        for label, row in by_setting.items():
            row["setting"] = setting_label({key: settings[label][key] for key in keys})
    columns = [*_FINDING, *verdicts.COLUMNS, *_COMPARED, "in_config", "drawn", "note"]
    columns += ["p_value"] if any(each.run.IS_SERIAL for each in everything) else []
    table = pd.DataFrame(rows, columns=columns)
    return table.drop_duplicates(_FINDING).astype({"replicates_needed": "Int64"})


def comparisons(results: Results[Any]) -> Iterator[Row]:
    """The scenario's statements, and each own method against the first method of its mode."""
    for text, statement in results.run.comparisons.items():
        yield finding(results, text, _compared(results, statement))


def calibrations(results: Results[Any]) -> Iterator[Row]:
    """Whether each method is near the ideal, for the measures that have a margin around one."""
    for name in results.run.scenario.measures:
        measure, key = results.run.MEASURES[name], results.keys[name]
        if measure.ideal is None or measure.margin is None:
            continue
        for method, mode in results.pairs:
            if results.failure_counts(method, mode, key):
                who = pair_name(method, mode)
                text = f"the {name} of {who} is within {measure.margin} of {measure.ideal}"
                found = contrast(results, {(method, mode): 1}, key)
                about = {"method": method, "sigma_mode": mode, "measure": name}
                about |= {"best": f"{measure.ideal:g}", "over": points_in_words(found.parts)}
                yield finding(results, text, found.is_within(measure.margin, measure.ideal) | about)


def finding(results: Results[Any], statement: str, verdict: Row) -> Row:
    """A row of `findings.csv`, about one run."""
    run = results.run
    about = {"in_config": statement in run.scenario.compare, "drawn": run.drawn}
    return {"study": run.study, **results.identity, "statement": statement, **about, **verdict}


def claim(
    name: str, statement: str, measure: str, used: Sequence[Results[Any]], verdict: Row
) -> Row:
    """A row of `claims.csv`, about all the runs that were ``used``."""
    scenarios = ", ".join(dict.fromkeys(results.run.name for results in used))
    return {
        "claim": name,
        "statement": statement,
        "contrast": measure,
        "scenarios": scenarios,
        **verdict,
    }


def points_in_words(points: Mapping[str, Any]) -> str:
    """The names of `each_point`, as `n = 20, 50`, `9 sizes from n = 20 to 100` or `4 locations`."""
    named = [name.removeprefix("n=").partition(" for ") for name in points if name[:2] == "n="]
    if not named:
        return f"{len(points)} locations"
    sizes, _, estimands = (list(dict.fromkeys(column)) for column in zip(*named, strict=True))
    words = f"n = {', '.join(sizes)}"
    if len(sizes) > 4:
        words = f"{len(sizes)} sizes from n = {sizes[0]} to {sizes[-1]}"
    if len(estimands) > 4:
        return f"{words} and {len(estimands)} estimands"
    if len(estimands) > 1:
        return f"{words} and the estimands {', '.join(estimands)}"
    return f"{words} for {estimands[0]}" if estimands[0] else words


def _where(points: dict[str, Any], chosen: Any) -> dict[str, Any]:
    """The ``chosen`` ones. If none is, they all stay, and the verdict will be withheld."""
    return {name: pick for name, pick in points.items() if pick @ chosen} or points


def _compared(results: Results[Any], statement: Statement) -> Row:
    """The verdict, and the columns that say what was compared."""
    left, right, keys = statement.left, statement.right, results.keys
    results, judged, note = results.run.as_judged(results, statement)
    key = keys[judged] if judged else EXACT
    if key == EXACT:
        key = results.common_key([left[0], right[0]])
    measure = next(name for name in keys if keys[name] == key)
    run, shared = results.run, results.applies(*left, key) & results.applies(*right, key)
    points = _where(each_point(run, statement.size, statement.estimand), shared)
    if (best := run.ideals(measure, results, (left, right))) is None:
        best = run.best(measure)
    if isinstance(best, str):
        found = difference(results, left, right, key, points)
    else:
        ideals = np.broadcast_to(best, len(run.points))
        points = _where(points, ~np.isnan(ideals))
        found = difference(
            results, left, right, key, points, ideals, is_share=run.is_share(measure)
        )
        distinct = {f"{ideals[pick.argmax()]:.15g}" for pick in points.values()}
        if distinct == {"nan"}:
            found = replace(found, failures=0, withheld=f"{measure} has no ideal value here")
        best = distinct.pop() if len(distinct - {"nan"}) == 1 else "its ideal"
    about = *left, *right, measure, best
    verdict = found.is_positive() if best == "high" else found.is_negative()
    is_close = verdict["verdict"] == verdicts.TOO_CLOSE
    if is_close and _are_equal(results, found, measure, left, right):
        verdict |= {"verdict": verdicts.EQUAL, "lower": 0.0, "upper": 0.0}
    elif (is_close or "diverged" in found.withheld) and not run.is_share(measure):
        note = _few_decide(results, measure, points, left, right)
        verdict |= {"replicates_needed": None} if note else {}
    about_it = dict(zip(_COMPARED, (*about, points_in_words(points)), strict=True))
    return verdict | about_it | {"p_value": found.p_value, "note": note}


def _are_equal(results: Results[Any], found: verdicts.Contrast, measure: str, *pairs: Pair) -> bool:
    """Whether they score alike in every replicate. Shares can by chance, so there all must."""
    outputs = results.run.OUTPUTS if results.run.is_share(measure) else ()
    return not any(part.estimate or part.se for part in found.parts.values()) and all(
        np.array_equal(left, right, equal_nan=True)
        for name in outputs
        for left, right in [[results.whole(pair, f"output.{name}") for pair in pairs]]
    )


def _few_decide(
    results: Results[Any], measure: str, points: Mapping[str, Any], *pairs: Pair
) -> str:
    """A note, if the largest 1% of a method's scores, or of its squared errors, are most of all."""
    median = results.run.MEASURES[measure].median if measure in results.run.MEASURES else ""
    key, used = "output.error" if median else results.keys[measure], np.any([*points.values()], 0)
    for pair in pairs:
        parts = (
            np.abs(part[:, used]) ** (2 if median else 1) for part in results.stream(*pair, key)
        )
        sizes = np.sort(np.hstack([part.mean(axis=1) for part in parts]))
        sizes = sizes[~np.isnan(sizes)]
        if sizes[-max(len(sizes) // 100, 1) :].sum() > sizes.sum() / 2 and np.median(sizes):
            what = "squared error" if median else measure
            advice = f"; compare on {median}" if median else ""
            return f"a few replicates make most of the {what} of {pair[0]}{advice}"
    return ""
