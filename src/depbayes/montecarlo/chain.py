"""simulate → fit → evaluate, for one chunk of replicates of any study."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from depbayes.montecarlo.blocks import Arrays, Block, Chunk
from depbayes.montecarlo.contracts import Outcome, Rule
from depbayes.montecarlo.own import Attempts, as_numbers, wanted
from depbayes.montecarlo.run import Run

if TYPE_CHECKING:
    from depbayes.arrays import Floats


@dataclass(frozen=True)
class Draw:
    """A chunk's training data, and what went wrong in an own process."""

    chunk: Chunk
    arrays: Arrays
    attempts: Attempts


@dataclass
class Scores:
    """The arrays of a scores file, filled in chunk by chunk.

    ``exact``, ``sampled`` and each ``measure.NAME`` are ``(replicates, methods, points)``, with NaN
    for a failure. The other arrays say what went wrong: see docs/outputs.md.
    """

    block: Block
    methods: list[str]
    points: int
    arrays: Arrays = field(default_factory=dict)

    def put(self, key: str, chunk: Chunk, method: str, values: "Floats") -> None:
        shape = len(self.block), len(self.methods), self.points
        if key not in self.arrays:
            self.arrays[key] = np.full(shape, np.nan)
        first = chunk.replicates.start - self.block.start
        self.arrays[key][first : first + chunk.size, self.methods.index(method)] = values

    def note(self, prefix: str, method: str, attempts: Attempts) -> None:
        """Keep a method's first error and first warning, and which replicates warned."""
        count, column = len(self.methods), self.methods.index(method)
        if f"{prefix}warned" not in self.arrays:
            self.arrays[f"{prefix}warned"] = np.zeros((len(self.block), count), dtype=bool)
            self.arrays[f"{prefix}applies"] = np.zeros(count, dtype=bool)
            self.arrays[f"{prefix}errors"] = np.full(count, "", dtype="U220")
            self.arrays[f"{prefix}warnings"] = np.full(count, "", dtype="U220")
        rows = [replicate - self.block.start for replicate in attempts.warned]
        self.arrays[f"{prefix}warned"][rows, column] = True
        self.arrays[f"{prefix}applies"][column] = True
        for key, text in (("errors", attempts.error), ("warnings", attempts.warning)):
            texts = self.arrays[prefix + key]
            texts[column] = texts[column] or text


def simulate(run: Run, chunk: Chunk) -> Draw:
    attempts = Attempts("The process")
    arrays = run.process.simulate(chunk, attempts)
    if attempts.error:
        attempts.error = f"The process: {attempts.error}"
    if attempts.warning:
        attempts.warning = f"The process: {attempts.warning}"
    return Draw(chunk, arrays, attempts)


def fit(run: Run, mode: str, draw: Draw) -> dict[str, Rule]:
    """The rules that are a few coefficients, by method."""
    sample = run.sample(mode, draw.arrays, draw.chunk)
    methods = {name: run.methods[name] for name in run.methods_in(mode)}
    return {name: method.fit(sample) for name, method in methods.items() if method.closed_form}


def evaluate(
    run: Run, mode: str, block: Block, fitted: Iterable[tuple[Draw, Mapping[str, Rule]]]
) -> Arrays:
    """A block's scores, from each chunk's draw and rules. Any other method is fitted here."""
    scores = Scores(block, run.methods_in(mode), len(run.points))
    own_measures = {name: run.own_measure(own) for name, own in run.scenario.own_measures.items()}
    for draw, rules in fitted:
        chunk = draw.chunk
        sample, test = (
            run.sample(mode, draw.arrays, chunk),
            run.process.test_set(draw.arrays, chunk),
        )
        for method in scores.methods:
            rule = rules[method] if method in rules else run.methods[method].fit(sample)
            attempts = Attempts(method)
            outcome = rule.score(test, attempts)
            failed = ~(np.isfinite(outcome.exact) & np.isfinite(outcome.sampled))
            scores.put("exact", chunk, method, np.where(failed, np.nan, outcome.exact))
            scores.put("sampled", chunk, method, np.where(failed, np.nan, outcome.sampled))
            scores.note("", method, draw.attempts)
            scores.note("", method, attempts)
            for name, (values, tried) in _measured(
                run, own_measures, outcome, failed, chunk
            ).items():
                sound = np.isfinite(values) & ~failed
                scores.put(f"measure.{name}", chunk, method, np.where(sound, values, np.nan))
                scores.note(f"measure.{name}.", method, tried)
    return scores.arrays | {"methods": np.array(scores.methods)}


def score_block(run: Run, mode: str, block: Block) -> Arrays:
    """The whole chain at once, with no file between its steps."""
    draws = (simulate(run, chunk) for chunk in block.chunks)
    return evaluate(run, mode, block, ((draw, fit(run, mode, draw)) for draw in draws))


def _measured(
    run: Run, own: Mapping[str, Callable[..., Any]], outcome: Outcome, failed: Any, chunk: Chunk
) -> dict[str, tuple["Floats", Attempts]]:
    """The values of each measure that applies to this rule, ``(replicates, points)``."""
    functions = {name: run.MEASURES[name].score for name in run.scenario.measures} | dict(own)
    found: dict[str, tuple[Floats, Attempts]] = {}
    for point in range(len(run.points) if functions else 0):
        arrays = outcome.at(point)
        for name, function in functions.items():
            asked = wanted(function, [*arrays, "rng"])
            if asked is None:
                continue
            if name not in found:
                found[name] = np.full(failed.shape, np.nan), Attempts(f"The measure {name}")
            values, attempts = found[name]
            given = {key: arrays[key] for key in ("y", "predicted", *asked) if key != "rng"}
            if name not in own:
                values[:, point] = function(**given)
                continue
            for row in np.flatnonzero(~failed[:, point]):
                replicate = chunk.replicates[row]
                rng = run.stream(run.design, "measure", name, replicate, point)
                # Copies, so that a measure that works in place spoils no other.
                one = {key: array[row].copy() for key, array in given.items()}
                work = partial(
                    _one_number, function, one | ({"rng": rng} if "rng" in asked else {})
                )
                value = attempts.run(replicate, rng, work)
                values[row, point] = np.nan if value is None else value
    return found


def _one_number(function: Callable[..., Any], given: dict[str, Any]) -> float:
    value = function(given.pop("y"), given.pop("predicted"), **given)
    return float(as_numbers(value, 1, "a measure must return one number")[0])
