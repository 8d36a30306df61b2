"""The steps simulate, fit and evaluate, each for one block of one batch; and formulas."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from depbayes.files.atomic import atomic, write_text
from depbayes.jobs import progress
from depbayes.jobs.paths import KEPT_SAMPLES
from depbayes.jobs.plan import Batch, StoredRun, key_prefix
from depbayes.jobs.provenance.receipts import Inspector
from depbayes.jobs.records import reading_records, writing_records
from depbayes.jobs.worker import Context
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import Arrays, Block, Chunk
from depbayes.montecarlo.run import Run

_USAGE = "usage"  # the key of the record that says what a temporary file's job used


def simulate(context: Context) -> None:
    batch = context.plan.samples[context.job.task["batch"]]
    output, kept = context.job.outputs[0], Path(KEPT_SAMPLES, context.job.name)
    if batch.keeps_samples and _are_current(kept, context):
        shutil.copyfile(kept, output)
        progress.advance(context.job.receipt, 1)
        return
    with writing_records(output) as write:
        for position, run in _runs(batch):
            for chunk in _chunks(context, batch):
                write((position, chunk.number), chain.simulate(run, chunk))
        write(_USAGE, context.usage())
    if batch.keeps_samples:
        with atomic(kept) as draft:
            shutil.copyfile(output, draft)


def fit(context: Context) -> None:
    batch, mode = context.plan.scores[context.job.task["batch"]], context.job.task["mode"]
    with (
        reading_records(context.inputs[1]) as sample,
        writing_records(context.job.outputs[0]) as write,
    ):
        for position, run in _runs(batch):
            for chunk in Block.parse(context.job.task["block"]).chunks:
                draw = sample((batch.positions[position], chunk.number))
                write((position, chunk.number), chain.fit(run, mode, draw))
        write(_USAGE, context.usage())


def evaluate(context: Context) -> None:
    task, scores = context.job.task, Arrays()
    batch, block = context.plan.scores[task["batch"]], Block.parse(task["block"])
    with ExitStack() as stack:
        temporary = context.inputs[1 : 2 + batch.stores_fits]
        sample, *fits = (stack.enter_context(reading_records(file)) for file in temporary)
        context.inherited += [read(_USAGE) for read in (sample, *fits)]

        def fitted(position: int) -> Iterator[Any]:
            for chunk in _chunks(context, batch):
                rules = fits[0]((position, chunk.number)) if fits else {}
                yield sample((batch.positions[position], chunk.number)), rules

        for position, run in _runs(batch):
            arrays = chain.evaluate(run, task["mode"], block, fitted(position))
            scores |= _prefixed(arrays, position, len(batch.runs))
    described = {"format": 3, "runs": [run.fields for run in batch.runs]}
    write_text(Path("results", task["batch"], "run.json"), json.dumps(described, indent=1))
    _save(context.job.outputs[0], scores)


def formulas(context: Context) -> None:
    planned, arrays = context.job.task["formulas"], Arrays()
    for position, formula in enumerate(planned):
        run = StoredRun(**formula["run"]).load()
        found = resolve_name(formula["function"])(run, **formula["arguments"])
        arrays |= _prefixed(found, position, len(planned))
    _save(context.job.outputs[0], arrays)


def _are_current(samples: Path, context: Context) -> bool:
    """By the rule for scores: nothing that their job used has changed."""
    with context.tracker.recorder.paused():
        try:
            with reading_records(str(samples)) as read:
                return not Inspector(context.plan).changed_usage(read(_USAGE))
        except Exception:  # A damaged pickle can raise anything.
            return False


def _runs(batch: Batch) -> Iterator[tuple[int, Run]]:
    """One at a time, as a run may hold large matrices."""
    return ((position, stored.load()) for position, stored in enumerate(batch.runs))


def _chunks(context: Context, batch: Batch) -> Iterator[Chunk]:
    """Those of the job's block. Each counts towards the progress bar once it is done."""
    block = Block.parse(context.job.task["block"])
    for chunk in block.chunks:
        yield chunk
        progress.advance(context.job.receipt, chunk.size / len(block) / len(batch.runs))


def _prefixed(arrays: Arrays, position: int, count: int) -> Arrays:
    return {key_prefix(position, count) + key: array for key, array in arrays.items()}


def _save(path: str, arrays: Arrays) -> None:
    with atomic(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
