"""simulate → fit → evaluate, for one chunk of replicates of any study."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from depbayes.montecarlo.blocks import Arrays, Block, Chunk
from depbayes.montecarlo.calls import Call
from depbayes.montecarlo.checks import replicates_at_once
from depbayes.montecarlo.contracts import Evaluation, Outputs, Rule, Summary
from depbayes.montecarlo.own import PROCESS, FailureLog, OwnCode, sessions
from depbayes.montecarlo.returned import as_numbers
from depbayes.montecarlo.run import Run, measure_arguments
from depbayes.montecarlo.scores import DRAWS, SECONDS, Scores

if TYPE_CHECKING:
    from depbayes.arrays import Floats


MEASURES_RNG = "rng of a measure"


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

    def of(self, chunk: Chunk) -> "Draw":
        """For a job that wants only some of its replicates."""
        arrays = {key: values[: chunk.size] for key, values in self.arrays.items()}
        return replace(self, chunk=chunk, arrays=arrays, checksums=self.checksums[: chunk.size])


class Fitted(NamedTuple):
    rule: Rule
    seconds: float


def simulate(run: Run, chunk: Chunk) -> Draw:
    log = FailureLog()
    arrays = run.process.simulate(chunk, log)
    log.error = log.error and f"{PROCESS}: {log.error}"
    log.warning = log.warning and f"{PROCESS}: {log.warning}"
    checksums = [_checksums(each) for each in arrays.values() if not each.dtype.hasobject]
    return Draw(chunk, arrays, log, np.sum(checksums, axis=0))


def fit(run: Run, mode: str, draw: Draw) -> dict[str, Fitted]:
    """The rules that are a few coefficients, by method."""
    sample = run.sample(mode, draw.arrays, draw.chunk)
    names = (name for name in run.methods_in(mode) if run.methods[name].fitted_in_batch)
    return {name: _fitted(run, name, sample) for name in names}


def _fitted(run: Run, method: str, sample: Any) -> Fitted:
    start = time.thread_time()
    return Fitted(run.methods[method].fit(sample), time.thread_time() - start)


def score(run: Run, mode: str, draw: Draw, fits: Mapping[str, Fitted]) -> dict[str, Scores]:
    """By method, from the rules that are fitted already. Any other method is fitted here."""
    chunk, found = draw.chunk, {}
    sample, test = run.sample(mode, draw.arrays, chunk), run.process.test_set(draw.arrays, chunk)
    for method in run.methods_in(mode):
        (rule, seconds), log = fits.get(method) or _fitted(run, method, sample), FailureLog()
        with np.errstate(over="ignore"):
            result = rule.score(test, log)
        if isinstance(result, Evaluation) and np.isinf(result.sampled).any():
            log.error = log.error or "its loss is too large to compute"
        shape, log.warned = result.failed.shape, log.warned | draw.log.warned
        scores = Scores(result.stored, {}) | _noted("", draw.log, chunk, shape)
        scores |= _noted("", log, chunk, shape)
        # A method is called once for each size. Rules that are fitted in a batch share its time.
        sizes, columns = np.unique(run.points, return_inverse=True)
        times = (
            np.transpose(log.seconds)[:, columns]
            if log.seconds
            else seconds / chunk.size / len(sizes)
        )
        scores.arrays[SECONDS] = np.where(result.failed, np.nan, times)
        if run.scenario.process:
            scores.arrays[DRAWS] = np.broadcast_to(draw.checksums[:, None], shape)
        found[method] = scores if run.STORES_RESULTS else scores | measured(run, result, chunk)
    return found


def with_measures(run: Run, scores: Scores, chunk: Chunk) -> Scores:
    """In a study that stores what its methods return: all that follows from that."""
    if not run.STORES_RESULTS:
        return scores
    outputs = run.completed(scores.arrays, log := FailureLog())
    implied = Scores(outputs.stored, {"error": log.error} if log.error else {})
    return scores | implied | measured(run, outputs, chunk)


def measure_stored(run: Run, results: Scores, block: Block) -> Scores:
    """The run's measures alone, from a method's stored ``results`` on the block's replicates."""
    parts = []
    for chunk in block.chunks:
        start = chunk.replicates.start - block.start
        rows = results[start + chunk.unwanted : start + chunk.size]
        whole = Scores.assembled((chunk.size, rows.shape[1]), [(slice(chunk.unwanted, None), rows)])
        outputs = run.completed(whole.arrays, FailureLog())
        scores = Scores({"measured": ~outputs.failed}, {}) | measured(run, outputs, chunk)
        parts.append(scores[chunk.unwanted :])
    return Scores.stacked(parts)


def score_block(run: Run, mode: str, block: Block) -> dict[str, Scores]:
    """The whole chain at once, by method, with no file between its steps."""
    parts: dict[str, list[Scores]] = {method: [] for method in run.methods_in(mode)}
    for chunk in block.in_steps(replicates_at_once(run)):
        draw = simulate(run, chunk)
        for method, scores in score(run, mode, draw, fit(run, mode, draw)).items():
            parts[method].append(with_measures(run, scores, chunk)[chunk.unwanted :])
    return {method: Scores.stacked(each) for method, each in parts.items()}


def score_by_size(run: Run, mode: str, block: Block) -> dict[str, Scores]:
    """By method, as a study scores them: each size apart, if own code is involved."""
    sizes = run.scenario.sizes if run.SPLITS_BY_SIZE and run.own_calls else [None]
    parts = [((..., run.points_at(n)), score_block(run.at_sizes(n), mode, block)) for n in sizes]
    return {
        name: Scores.assembled((len(block), len(run.points)), ((at, x[name]) for at, x in parts))
        for name in run.methods_in(mode)
    }


def score_as_stored(run: Run, method: str, mode: str, block: Block) -> Scores:
    alone = run.with_methods(method).changed(measures=run.scenario.measures)
    return score_by_size(alone, mode, block)[method]


def measured(run: Run, result: Evaluation | Outputs, chunk: Chunk) -> Scores:
    """Each measure that applies to this rule, and where it applies."""
    found: dict[str, tuple[Floats, Any, FailureLog]] = {}
    failed, first, names = result.failed, run.SCORED_PAIR, run.measure_labels
    numbers = run.point_numbers or range(len(run.points))
    for point in range(len(numbers) if names else 0):
        arrays = result.at(point)
        for name in names if arrays else ():
            own = run.scenario.own_measures.get(name)
            function = sessions[-1].describe(own.call) if own else run.MEASURES[name].score
            options = own.options if own else {}
            if (asked := measure_arguments(function, [*arrays, "rng", *options])) is None:
                continue
            if name not in found:
                found[name] = np.full(failed.shape, np.nan), np.zeros_like(failed), FailureLog()
            values, applies, log = found[name]
            applies[:, point] = True
            if isinstance(function, Summary):
                continue
            asked = [key for key in asked if key not in options]
            given = {key: arrays[key] for key in (*first, *asked) if key != "rng"}
            if own is None:
                values[:, point] = function(**given)
                continue
            sessions[-1].noted.update([("takes", MEASURES_RNG)] * ("rng" in asked))
            (values[:, point],) = OwnCode(f"The measure {name}", own).call_each(
                partial(_call_measure, list(given)[2:], "rng" in asked),
                chunk,
                run.seeds(run.design, "measure", name, after=(numbers[point],)),
                log,
                [()],
                inputs=list(given.values()),
                skipped=failed[:, point],
            )
    scores = Scores({}, {})
    for name, (values, applies, log) in found.items():
        log.error = log.error or ("it is infinite" if np.isinf(values[~failed]).any() else "")
        values[failed | np.isinf(values)] = np.nan
        scores |= Scores({f"measure.{name}": values, f"measure.{name}.applies": applies}, {})
        scores |= _noted(f"measure.{name}.", log, chunk, failed.shape)
    return scores


def _noted(prefix: str, log: FailureLog, chunk: Chunk, shape: tuple[int, ...]) -> Scores:
    """The first error and the first warning, and which replicates warned."""
    messages = {f"{prefix}error": log.error, f"{prefix}warning": log.warning}
    scores = Scores({}, {key: text for key, text in messages.items() if text})
    if log.warned:
        warned = np.isin(chunk.replicates, [*log.warned])
        scores.arrays[f"{prefix}warned"] = np.broadcast_to(warned[:, None], shape)
    return scores


def _call_measure(
    names: Sequence[str], takes_rng: bool, call: Call, y: Any, predicted: Any, *others: Any
) -> tuple[Any]:
    named = dict(zip(names, others, strict=True)) | ({"rng": call.rng} if takes_rng else {})
    return (as_numbers(call(y, predicted, **named), (), "a measure must return one number"),)


def _checksums(replicates: Any) -> "Floats":
    rows = replicates.reshape(len(replicates), -1)
    return np.asarray(rows @ np.cos(np.arange(rows.shape[1])))
