"""`target_se`: how many replicates a scenario needs, decided once, from its pilot alone."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.blocks import CHUNK
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.moments import Moments, count_diverged
from depbayes.montecarlo.scores import Results

# The pilot's variance is itself an estimate. At face value, half of all runs would fall short.
_NINETY_PERCENT = 1.28


def total_replicates(pilots: Sequence[Results[Any]]) -> dict[str, int]:
    """From a scenario's runs: the replicates ``needed``, and the ``replicates`` to simulate."""
    target_se, most = pilots[0].run.scenario.target_se, pilots[0].run.scenario.max_replicates
    needed = max(
        (
            replicates_needed(np.vstack(list(pilot.stream(*pair))), target_se)
            for pilot in pilots
            for pair in _reliable(pilot)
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
    """For each scenario with a target, the largest standard error that it was left with."""
    scenarios: dict[tuple[str, str], list[Results[Any]]] = {}
    for results in everything:
        if results.run.scenario.target_se:
            scenarios.setdefault((results.run.study, results.run.name), []).append(results)
    for (study, name), members in scenarios.items():
        protocol = members[0].run.scenario
        errors = [
            float(Moments.gather(results.stream(*pair)).standard_error.max())
            for results in members
            for pair in _reliable(results)
        ]
        all_counts = [results.failure_counts(*next(iter(results.files))) for results in members]
        yield {
            "study": study,
            "scenario": name,
            "target_se": protocol.target_se,
            "pilot": protocol.replicates,
            "max_replicates": protocol.max_replicates,
            "replicates": max(counts.attempts for counts in all_counts if counts),
            "reached_se": max(errors, default=math.nan),
        }


def _reliable(results: Results[Any]) -> Iterator[tuple[str, str]]:
    """The methods that the target applies to: not one that fails often, or that diverges."""
    for pair in results.files:
        counts = results.failure_counts(*pair)
        if (
            counts
            and not counts.is_unreliable
            and not any(map(count_diverged, results.stream(*pair)))
        ):
            yield pair
