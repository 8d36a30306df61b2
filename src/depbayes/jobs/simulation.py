"""The steps simulate, fit, evaluate and measure, each for a block of some cells; and formulas."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from depbayes.errors import InputError
from depbayes.files.atomic import atomic
from depbayes.jobs import progress
from depbayes.jobs.plan import Cell, StoredRun
from depbayes.jobs.records import reading_records, writing_records
from depbayes.jobs.store.batches import StoredBatch, StoredCell, read_cell, write_batch
from depbayes.jobs.store.places import Usage
from depbayes.jobs.store.selection import resources_of
from depbayes.jobs.worker import Context
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import Arrays, Block, Chunk, pages
from depbayes.montecarlo.own import PROCESS, sessions
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.scores import Scores
from depbayes.montecarlo.sweeps import naming_the_key
from depbayes.montecarlo.trials import check_keys, failure

_USED = "used"  # the key of the record that says what a temporary file's job used
_FAILURES_LISTED = 5


def simulate(context: Context) -> None:
    with writing_records(context.job.outputs[0]) as write:
        for run, cells, chunk in _tasks(context):
            write((cells[0].samples, _window(context, chunk)), chain.simulate(run, chunk))
        write(_USED, _used(context))


def fit(context: Context) -> None:
    job = context.job
    with reading_records(job.inputs[0]) as sample, writing_records(job.outputs[0]) as write:
        for run, (cell, *_), chunk in _tasks(context):
            draw = sample((cell.samples, _window(context, chunk))).of(chunk)
            write((cell.key, chunk), chain.fit(run, cell.mode, draw))
        write(_USED, _used(context))


def evaluate(context: Context) -> None:
    parts: dict[Cell, list[Scores]] = defaultdict(list)
    with ExitStack() as stack:
        temporary = (file for file in context.job.inputs if file.endswith(".pickle"))
        sample, *fits = (stack.enter_context(reading_records(file)) for file in temporary)
        for run, cells, chunk in _tasks(context):
            draw = sample((cells[0].samples, _window(context, chunk))).of(chunk)
            rules = fits[0]((cells[0].key, chunk)) if fits else {}
            found = chain.score(run, cells[0].mode, draw, rules)
            for cell in cells:
                parts[cell].append(found[cell.method][chunk.unwanted :])
        if resources_of(whole := context.plan.entries[cell.entry].run.load(), cell.method):
            _check_untried(whole, cell.method, [each for its in parts.values() for each in its])
        _save(context, parts, [read(_USED) for read in (sample, *fits)])


def _check_untried(run: Run, method: str, parts: list[Scores]) -> None:
    """A method that has `resources` of its own has had no trial."""
    with naming_the_key(run):
        if not run.scenario.own_measures:
            check_keys(run, method)
        errors = [each.messages.get("error", PROCESS) for each in parts]
        own_errors = [error for error in errors if not error.startswith(PROCESS)]
        if own_errors and all(np.isnan(each.arrays[run.success_key]).all() for each in parts):
            cause = failure(run.scenario.own_methods[method], own_errors[0])
            raise InputError(f"own_methods.{method}: it failed on every call of this job: {cause}")


def measure(context: Context) -> None:
    """The user's measures of what a method returned, as the batch that is its input holds it."""
    source, block = Path(context.job.inputs[0]), Block.parse(context.job.task["block"])
    context.uses(source)
    parts: dict[Cell, list[Scores]] = defaultdict(list)
    for cell in (Cell(*each) for each in context.job.task["cells"]):
        run = cell.measured_run(context.plan.entries[cell.entry].run.load())
        for page in pages(block):
            parts[cell].append(chain.measure_stored(run, read_cell(source, cell.key, page), page))
    _save(context, parts, [])


def formulas(context: Context) -> None:
    arrays = Arrays()
    for position, formula in enumerate(context.job.task["formulas"]):
        run = StoredRun(**formula["run"]).load()
        found = resolve_name(formula["function"])(run, **formula["arguments"])
        arrays |= {f"{position}/{key}": array for key, array in found.items()}
    with atomic(context.job.outputs[0]) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def _tasks(context: Context) -> Iterator[tuple[Run, list[Cell], Chunk]]:
    """Each chunk of the cells that share their samples. Runs are loaded one at a time, as one may
    hold large matrices."""
    job, block = context.job, Block.parse(context.job.task["block"])
    everyone = sorted(
        (Cell(*each) for each in job.task["cells"]), key=lambda x: (x.entry, x.samples)
    )
    for entry, its_cells in groupby(everyone, key=lambda cell: cell.entry):
        whole = context.plan.entries[entry].run.load()
        groups = [[*cells] for _, cells in groupby(its_cells, key=lambda cell: cell.samples)]
        groups.sort(key=lambda cells: cells[0].size or 0)
        runs = [cells[0].run(whole, *(cell.method for cell in cells)) for cells in groups]
        for chunk in block.in_steps(job.task["step"]):
            for run, cells in zip(runs, groups, strict=True):
                yield run, cells, chunk
                done = (chunk.size - chunk.unwanted) * len(cells)
                progress.advance(
                    job.seconds * done / len(block) / len(everyone) * (job.rule != "fit")
                )


def _window(context: Context, chunk: Chunk) -> int:
    """The number of the record of samples that holds these replicates."""
    return int((chunk.replicates.stop - 1) // context.job.task["step"])


def _used(context: Context) -> tuple[Usage, dict[str, float | None]]:
    stopped = (own for own in context.job.own if own.call in sessions[-1].timed_out)
    return context.usage(), {own.call: own.time_limit for own in stopped}


def _save(
    context: Context,
    parts: dict[Cell, list[Scores]],
    inherited: list[tuple[Usage, dict[str, float | None]]],
) -> None:
    start, scores, cells = Block.parse(context.job.task["block"]).start, {}, {}
    runs = lru_cache(maxsize=1)(lambda entry: context.plan.entries[entry].run.load())
    for cell in list(parts):
        key = cell.key if context.job.rule == "evaluate" else cell.measures
        scores[key] = found = Scores.stacked(parts.pop(cell))
        entry = context.plan.entries[cell.entry]
        about = {name: entry.run.fields[name] for name in ("seed", "setting", "design")}
        cells[key] = StoredCell(
            about=about | {"method": cell.method, "mode": cell.mode, "n": cell.size},
            trial=entry.trials[cell.method],
            measures=cell.run(runs(cell.entry)).scenario.measures,
            failed=(start + found.failed[:_FAILURES_LISTED]).tolist(),
            messages=found.messages,
        )
    used, limits = zip(*inherited, _used(context), strict=True)
    fields = {"keys": [*cells], "cells": cells, "used": used}
    fields["time_limits"] = {call: limit for each in limits for call, limit in each.items()}
    write_batch(StoredBatch(**context.job.task["batch"] | fields), scores)
