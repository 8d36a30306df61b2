"""Paired contrasts between methods, and the verdicts on the statements of a config."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from depbayes.studies.moments import Moments
from depbayes.studies.plan import Entry
from depbayes.studies.scores import averaged_losses
from depbayes.studies.verdicts import Contrast

Row = dict[str, Any]


def contrast(
    entry: Entry, weights: Mapping[tuple[str, str], float], kind: str = "exact", minus: float = 0.0
) -> Contrast:
    """A weighted sum of the losses of (method, mode) pairs, formed within each replicate.

    Losses are averaged over the points first. A replicate counts only if none of them failed.
    """
    streams = [averaged_losses(entry.scores(mode), method, kind) for method, mode in weights]
    factors = np.array(list(weights.values()))
    blocks = (factors @ np.array(losses) - minus for losses in zip(*streams, strict=True))
    return Contrast.of(Moments.gather(blocks))


def comparisons(entry: Entry) -> Iterator[Row]:
    """The scenario's statements, and each own method against the first method of its mode."""
    run = entry.run
    own = [
        f"{name}/{mode} < {run.methods(mode)[0]}/{mode}"
        for mode in entry.modes
        for name in run.methods(mode)[1:]
        if name in run.scenario.own_methods
    ]
    for statement in dict.fromkeys([*run.scenario.compare, *own]):
        weights: dict[tuple[str, str], float] = {}
        for side, sign in zip(statement.split(" < "), (1, -1), strict=True):
            method, mode = side.split("/")
            weights[method, mode] = weights.get((method, mode), 0) + sign
        yield finding(entry, statement, contrast(entry, weights).is_negative())


def finding(entry: Entry, statement: str, verdict: Row) -> Row:
    return {"study": entry.run.study, **entry.identity, "statement": statement, **verdict}


def claim(name: str, statement: str, measure: str, entries: list[Entry], verdict: Row) -> Row:
    scenarios = ", ".join(dict.fromkeys(entry.run.name for entry in entries))
    return {
        "claim": name,
        "statement": statement,
        "contrast": measure,
        "scenarios": scenarios,
        **verdict,
    }
