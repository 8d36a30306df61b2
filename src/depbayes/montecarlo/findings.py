"""Paired contrasts between methods, and the verdicts on the statements of a config."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.scores import EXACT, Results, weighted_sum
from depbayes.montecarlo.statements import Statement
from depbayes.montecarlo.verdicts import Contrast


def contrast(
    results: Results[Any],
    weights: Mapping[tuple[str, str], float],
    key: str = EXACT,
    *,
    points: Floats | None = None,
    minus: float = 0.0,
) -> Contrast:
    """A weighted sum of the losses of (method, mode) pairs, formed within each replicate.

    ``points`` weighs the points, by default to their mean. A replicate counts only if no method
    failed on it, and a method that fails on more than 1% of them withholds the verdict.
    """
    if key == EXACT:
        key = results.common_key([method for method, _ in weights])
    if points is None:
        points = np.full(len(results.run.points), 1 / len(results.run.points))
    streams = [results.stream(method, mode, key) for method, mode in weights]
    parts = [
        weighted_sum([weight * part for weight, part in zip(weights.values(), each, strict=True)])
        @ points
        for each in zip(*streams, strict=True)
    ]
    reasons = (_reason_to_withhold(results, method, mode, key) for method, mode in weights)
    return Contrast.of(np.hstack(parts) - minus, "; ".join(filter(None, reasons)))


def comparisons(results: Results[Any]) -> Iterator[Row]:
    """The scenario's statements, and each own method against the first method of its mode."""
    run = results.run
    own = [
        f"{name}/{mode} < {run.methods_in(mode)[0]}/{mode}"
        for mode in run.modes
        for name in run.methods_in(mode)[1:]
        if name in run.scenario.own_methods
    ]
    for text in dict.fromkeys([*run.scenario.compare, *own]):
        statement = run.statements.get(text) or Statement.parse(text)
        weights = {statement.left: 1.0}
        weights[statement.right] = weights.get(statement.right, 0) - 1
        key = results.keys[statement.measure] if statement.measure else EXACT
        yield finding(results, text, contrast(results, weights, key).is_negative())


def calibrations(results: Results[Any]) -> Iterator[Row]:
    """Whether each method is near the ideal, for the measures that have a margin around one."""
    for name in results.run.scenario.measures:
        measure, key = results.run.MEASURES[name], results.keys[name]
        if measure.ideal is None or measure.margin is None:
            continue
        for method, mode in results.files:
            if results.trouble(method, mode, key):
                text = (
                    f"the {name} of {method}/{mode} is within {measure.margin} of {measure.ideal}"
                )
                found = contrast(results, {(method, mode): 1}, key)
                yield finding(results, text, found.is_within(measure.margin, measure.ideal))


def finding(results: Results[Any], statement: str, verdict: Row) -> Row:
    return {"study": results.run.study, **results.identity, "statement": statement, **verdict}


def claim(
    name: str, statement: str, measure: str, used: Sequence[Results[Any]], verdict: Row
) -> Row:
    scenarios = ", ".join(dict.fromkeys(results.run.name for results in used))
    return {
        "claim": name,
        "statement": statement,
        "contrast": measure,
        "scenarios": scenarios,
        **verdict,
    }


def _reason_to_withhold(results: Results[Any], method: str, mode: str, key: str) -> str:
    trouble = results.trouble(method, mode, key)
    if trouble is None:
        return f"{method} gives no distribution"
    if trouble.is_unreliable:
        return f"{method} failed on {trouble.failures:,} of {trouble.attempts:,} replicates"
    return ""
