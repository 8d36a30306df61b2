"""Paired contrasts between methods, from their stored scores."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.moments import count_diverged
from depbayes.montecarlo.results import EXACT, Results, weighted_sum
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.statements import Pair
from depbayes.montecarlo.verdicts import CONFIDENCE, MOST_FAILURES, Contrast

Weights = Mapping[Pair, Floats | float]  # for each method, one weight or one at each point


def each_point(run: Run, size: int | None = None, estimand: str | None = None) -> dict[str, Floats]:
    """By the name of each point, the weights that pick it out of the run's points."""
    points, picks = list(zip(run.points, run.estimands, strict=True)), np.eye(len(run.points))
    names = [f"n={n} for {name}" if name else f"n={n}" for n, name in points]
    if len(set(names)) < len(names):
        names = [f"location {index + 1}" for index in range(len(points))]
    return {
        names[index]: picks[index]
        for index, (n, name) in enumerate(points)
        if size in (None, n) and estimand in (None, name)
    }


def contrast(
    results: Results[Any],
    weights: Weights,
    key: str = EXACT,
    *,
    points: Mapping[str, Floats] | None = None,
    minus: Floats | float = 0.0,
) -> Contrast:
    """A weighted sum of methods' scores, formed within each replicate and averaged over ``points``.

    Each of the ``points``, by default `each_point`, gives one of its parts. A replicate counts
    only if no method failed there. A method that fails on more than 1% of the replicates, or
    diverges on any, withholds the verdict.
    """
    if key == EXACT:
        key = results.common_key([method for method, _ in weights])
    points = points or each_point(results.run)
    matrix = np.column_stack([np.mean([*points.values()], axis=0), *points.values()])
    used = matrix.any(axis=1)
    attempts, failed, diverged = 0, Counter[Pair](), Counter[Pair]()

    def blocks() -> Iterator[Floats]:
        nonlocal attempts
        streams = (results.stream(*pair, key, paired_with=list(weights)) for pair in weights)
        for block in zip(*streams, strict=True):
            attempts += len(block[0])
            terms = [-np.broadcast_to(minus, block[0].shape)]
            for (pair, weight), scores in zip(weights.items(), block, strict=True):
                failed[pair] += int(np.isnan(scores[:, used]).any(axis=1).sum())
                diverged[pair] += count_diverged(scores[:, used])
                terms.append(weight * scores)
            yield weighted_sum(terms)[:, used] @ matrix[used]

    whole, *parts = Contrast.of_columns(results.moments(blocks()))
    reasons = [
        f"{method} {verb} on {count:,} of {attempts:,} replicates"
        for verb, counts, most in (("failed", failed, MOST_FAILURES), ("diverged", diverged, 0))
        for (method, _), count in counts.items()
        if count > most * attempts
    ]
    if missing := [pair[0] for pair in weights if not results.applies(*pair, key)[used].all()]:
        reasons = [f"{method} {results.run.WHY_NO_MEASURE}" for method in missing]
    return replace(
        whole,
        failures=attempts - whole.replicates,
        withheld="; ".join(dict.fromkeys(reasons)) or whole.withheld,
        parts=dict(zip(points, parts, strict=True)),
    )


def difference(
    results: Results[Any],
    left: Pair,
    right: Pair,
    key: str,
    points: Mapping[str, Floats],
    ideal: Floats | float | None = None,
    *,
    is_share: bool = False,
) -> Contrast:
    """The left method's mean minus the right's or, given an ``ideal``, their distances from it."""
    if ideal is None or left == right:
        weights = {left: 1.0, right: -1.0} if left != right else {left: 0.0}
        return contrast(results, weights, key, points=points)
    (left_side, left_bias), (right_side, right_bias) = (
        _side_of_ideal(results, pair, key, ideal, is_share) for pair in (left, right)
    )
    minus = ideal * (left_side - right_side)
    found = contrast(
        results, {left: left_side, right: -right_side}, key, points=points, minus=minus
    )
    bounds = {name: float(pick @ (left_bias + right_bias)) for name, pick in points.items()}
    parts = {name: replace(part, bias_bound=bounds[name]) for name, part in found.parts.items()}
    return replace(found, bias_bound=float(np.mean([*bounds.values()])), parts=parts)


def _side_of_ideal(
    results: Results[Any], pair: Pair, key: str, ideal: Floats | float, is_share: bool
) -> tuple[Floats, Floats]:
    """At each point, the sign of the mean minus the ideal, and a bound on the distance's bias.

    Noise alone moves a mean away from the ideal. So where the mean's interval holds the ideal, the
    whole of its distance may be bias. A share of 0 or 1 has no standard error, but may still be as
    far from the truth as its exact binomial interval is long.
    """
    moments = results.moments(results.stream(*pair, key))
    lower, upper = np.transpose([each.interval() for each in Contrast.of_columns(moments)])
    gap = moments.mean - ideal
    bound = np.where((lower < ideal) & (ideal < upper), abs(gap), 0)
    if is_share:
        longest = 1 - ((1 - CONFIDENCE) / 2) ** (1 / np.maximum(moments.count, 1))
        bound = np.where(moments.standard_error == 0, longest, bound)
    return np.where(gap < 0, -1.0, 1.0), bound
