"""simulate → fit → evaluate, for one chunk of replicates of any study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from depbayes.montecarlo.blocks import Arrays, Block, Chunk
from depbayes.montecarlo.calls import Call
from depbayes.montecarlo.contracts import Evaluation, Outputs, Rule, Summary
from depbayes.montecarlo.loading import load_callable
from depbayes.montecarlo.own import PROCESS, FailureLog, OwnCode
from depbayes.montecarlo.returned import as_numbers
from depbayes.montecarlo.run import Run, measure_arguments

if TYPE_CHECKING:
    from depbayes.arrays import Floats


@dataclass(frozen=True)
class Draw:
    """A chunk's training data, and what went wrong in an own process.

    ``checksums`` has a weighted sum of each replicate's numbers. Unlike a hash, it barely moves
    when another processor rounds differently.
    """

    chunk: Chunk
    arrays: Arrays
    log: FailureLog
    checksums: "Floats"


@dataclass
class Scores:
    """The arrays of a scores file, filled in chunk by chunk.

    The losses or outputs, and each ``measure.NAME``, are ``(replicates, methods, points)``, with
    NaN for a failure. The other arrays say what went wrong: see docs/outputs.md.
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

    def mark(self, key: str, method: str, points: Any) -> None:
        """Keep the points at which a measure applies to a method."""
        blank = np.zeros((len(self.methods), self.points), dtype=bool)
        self.arrays.setdefault(f"{key}.points", blank)[self.methods.index(method)] |= points

    def note(self, prefix: str, method: str, log: FailureLog) -> None:
        """Keep a method's first error and first warning, and which replicates warned."""
        count, column = len(self.methods), self.methods.index(method)
        if f"{prefix}warned" not in self.arrays:
            self.arrays[f"{prefix}warned"] = np.zeros((len(self.block), count), dtype=bool)
            self.arrays[f"{prefix}applies"] = np.zeros(count, dtype=bool)
            self.arrays[f"{prefix}errors"] = np.full(count, "", dtype="U220")
            self.arrays[f"{prefix}warnings"] = np.full(count, "", dtype="U220")
        rows = [replicate - self.block.start for replicate in log.warned]
        self.arrays[f"{prefix}warned"][rows, column] = True
        self.arrays[f"{prefix}applies"][column] = True
        for key, text in (("errors", log.error), ("warnings", log.warning)):
            texts = self.arrays[prefix + key]
            texts[column] = texts[column] or text


def simulate(run: Run, chunk: Chunk) -> Draw:
    log = FailureLog()
    arrays = run.process.simulate(chunk, log)
    log.error = log.error and f"{PROCESS}: {log.error}"
    log.warning = log.warning and f"{PROCESS}: {log.warning}"
    checksums = [_checksums(each) for each in arrays.values() if not each.dtype.hasobject]
    return Draw(chunk, arrays, log, np.sum(checksums, axis=0))


def fit(run: Run, mode: str, draw: Draw) -> dict[str, Rule]:
    """The rules that are a few coefficients, by method."""
    sample = run.sample(mode, draw.arrays, draw.chunk)
    methods = {name: run.methods[name] for name in run.methods_in(mode)}
    return {name: method.fit(sample) for name, method in methods.items() if method.fitted_in_batch}


def evaluate(
    run: Run, mode: str, block: Block, fitted: Iterable[tuple[Draw, Mapping[str, Rule]]]
) -> Arrays:
    """A block's scores, from each chunk's draw and rules. Any other method is fitted here."""
    scores, checksums = Scores(block, run.methods_in(mode), len(run.points)), []
    for draw, rules in fitted:
        chunk = draw.chunk
        sample = run.sample(mode, draw.arrays, chunk)
        test = run.process.test_set(draw.arrays, chunk)
        checksums.append(draw.checksums)
        for method in scores.methods:
            rule = rules[method] if method in rules else run.methods[method].fit(sample)
            log = FailureLog()
            with np.errstate(over="ignore"):
                found = rule.score(test, log)
            if isinstance(found, Evaluation) and np.isinf(found.sampled).any():
                log.error = log.error or "its loss is too large to compute"
            for key, values in found.stored.items():
                scores.put(key, chunk, method, values)
            scores.note("", method, draw.log)
            scores.note("", method, log)
            for name, (values, points, its_log) in _measured(run, found, chunk).items():
                if not run.summary(name):
                    scores.put(f"measure.{name}", chunk, method, values)
                if any(run.estimands):
                    scores.mark(f"measure.{name}", method, points)
                scores.note(f"measure.{name}.", method, its_log)
    return scores.arrays | {"methods": np.array(scores.methods), "draws": np.hstack(checksums)}


def score_block(run: Run, mode: str, block: Block) -> Arrays:
    """The whole chain at once, with no file between its steps."""
    draws = (simulate(run, chunk) for chunk in block.chunks)
    return evaluate(run, mode, block, ((draw, fit(run, mode, draw)) for draw in draws))


def _measured(
    run: Run, evaluation: Evaluation | Outputs, chunk: Chunk
) -> dict[str, tuple["Floats", Any, FailureLog]]:
    """Each measure that applies to this rule: ``(replicates, points)``, and where it applies."""
    found: dict[str, tuple[Floats, Any, FailureLog]] = {}
    failed, first = evaluation.failed, run.SCORED_PAIR
    for point in range(len(run.points) if run.measure_labels else 0):
        arrays = evaluation.at(point)
        for name in run.measure_labels if arrays else ():
            own = run.scenario.own_measures.get(name)
            function = load_callable(own.call) if own else run.MEASURES[name].score
            options = own.options if own else {}
            if (asked := measure_arguments(function, [*arrays, "rng", *options])) is None:
                continue
            blank = np.full(failed.shape, np.nan), np.zeros(len(run.points), bool), FailureLog()
            values, applies, log = found.setdefault(name, blank)
            applies[point] = True
            if isinstance(function, Summary):
                continue
            asked = [key for key in asked if key not in options]
            given = {key: arrays[key] for key in (*first, *asked) if key != "rng"}
            if own is None:
                values[:, point] = function(**given)
                continue
            (values[:, point],) = OwnCode(f"The measure {name}", own).call_each(
                partial(_call_measure, list(given)[2:], "rng" in asked),
                chunk,
                run.seeds(run.design, "measure", name, after=(point,)),
                log,
                [()],
                inputs=list(given.values()),
                skipped=failed[:, point],
            )
    for values, _, log in found.values():
        log.error = log.error or ("it is infinite" if np.isinf(values[~failed]).any() else "")
        values[failed | np.isinf(values)] = np.nan
    return found


def _call_measure(
    names: Sequence[str], takes_rng: bool, call: Call, y: Any, predicted: Any, *others: Any
) -> tuple[Any]:
    named = dict(zip(names, others, strict=True)) | ({"rng": call.rng} if takes_rng else {})
    return (as_numbers(call(y, predicted, **named), (), "a measure must return one number"),)


def _checksums(replicates: Any) -> "Floats":
    rows = replicates.reshape(len(replicates), -1)
    return np.asarray(rows @ np.cos(np.arange(rows.shape[1])))
