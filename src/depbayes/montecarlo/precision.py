"""`target_se`: how many replicates a scenario needs, decided once, from its pilot alone."""

import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.blocks import CHUNK
from depbayes.montecarlo.contracts import EXACT, Row
from depbayes.montecarlo.moments import Moments, count_diverged
from depbayes.montecarlo.results import Results, linked

# The pilot's variance is itself an estimate. At face value, half of all runs would fall short.
_NINETY_PERCENT = 1.28


def total_replicates(pilots: Sequence[Results[Any]]) -> dict[str, int]:
    """From a scenario's runs: the replicates ``needed``, and the ``replicates`` to simulate."""
    most = pilots[0].run.scenario.max_replicates
    needed = max(
        (
            replicates_needed(np.vstack([*scores, *_unseen(pilot, measure, scores)]), target_se)
            for pilot in linked(pilots)
            for measure, target_se in pilot.run.target_errors.items()
            for scores in map(list, _reliable(pilot, measure))
        ),
        default=0,
    )
    total = min(CHUNK * math.ceil(needed / CHUNK), most)
    if needed <= min(pilot.run.scenario.replicates for pilot in pilots):
        total = 0  # The pilot is enough.
    return {"replicates": total, "needed": needed}


def replicates_needed(losses: Floats, target_se: float) -> int:
    """For this standard error at every point of ``(replicates, points)``, nine times in ten."""
    pilot = Moments.of(losses)
    squares = Moments.of(((losses - pilot.mean) / pilot.unit) ** 2)
    variance = squares.mean * squares.count / (squares.count - 1)
    sd_bound = pilot.unit * np.sqrt(variance + _NINETY_PERCENT * squares.standard_error)
    ratio = float(sd_bound.max()) / target_se
    return math.ceil(min(ratio * ratio, 1e15))


def reached(everything: Sequence[Results[Any]]) -> Iterator[Row]:
    """For each target of a scenario, the largest standard error that it was left with."""
    targets: dict[tuple[str, str, str], list[Results[Any]]] = {}
    for results in linked(everything):
        for measure in results.run.target_errors:
            targets.setdefault((results.run.study, results.run.name, measure), []).append(results)
    for (study, name, measure), members in targets.items():
        run, protocol = members[0].run, members[0].run.scenario
        errors = [
            float(Moments.gather(scores).standard_error.max())
            for results in members
            for scores in _reliable(results, measure)
        ]
        all_counts = [results.failure_counts(*next(iter(results.pairs))) for results in members]
        yield {
            "study": study,
            "scenario": name,
            **({} if run.score_keys[measure] == EXACT else {"measure": measure}),
            "target_se": run.target_errors[measure],
            "pilot": protocol.replicates,
            "max_replicates": protocol.max_replicates,
            "replicates": max(counts.attempts for counts in all_counts if counts),
            "reached_se": max(errors, default=math.nan),
        }


def _reliable(results: Results[Any], measure: str) -> Iterator[Iterator[Floats]]:
    """The scores of each method that a target applies to: not one that fails often, or diverges."""
    key = results.keys[measure]
    for pair in results.pairs:
        counts, applies = results.failure_counts(*pair, key), results.applies(*pair, key)
        if counts and not counts.is_unreliable:
            parts = (part[:, applies] for part in results.stream(*pair, key))
            if not any(map(count_diverged, parts)):
                yield map(itemgetter((slice(None), applies)), results.stream(*pair, key))


def _unseen(pilot: Results[Any], measure: str, scores: Sequence[Floats]) -> list[Floats]:
    """For a share, a 0 and a 1 more, since a pilot in which all agree would show no variance."""
    return [np.full(scores[0].shape[1], value) for value in (0, 1) if pilot.run.is_share(measure)]
