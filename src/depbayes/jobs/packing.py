"""Packing the missing cells into batches, so that each job has a sensible size.

Measured times decide nothing but this.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

from depbayes.errors import InputError
from depbayes.jobs.plan import Batch, Cell, Job, fingerprint
from depbayes.jobs.store.selection import Gaps, Store, label_of, resources_of
from depbayes.montecarlo.blocks import CHUNK, Block, fitting, split
from depbayes.montecarlo.checks import megabytes, replicates_at_once
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.trials import Trial

MOST_GIGABYTES = 20
MOST_BLOCKS = 5_000

# On a node, Snakemake takes 210 MB, and a job's libraries 100. Samples stay on disk.
_BASE_MB, _SCORES_MB, _SAMPLES_MB = 400, 160, 320
# Starting a job takes a second, so light work travels together, for about this many seconds.
_FIRST_BLOCK_SECONDS, _JOB_SECONDS, _LARGEST_BLOCK_SECONDS = 40, 90, 800
_MOST_SPLITS = 500  # Past this many blocks, slow code gets jobs up to the largest.
_SECONDS_PER_CALL = 1e-5  # beside users' code itself

T = TypeVar("T")


@dataclass(frozen=True)
class Work:
    """A cell, with what one replicate of it takes."""

    cell: Cell
    whole: Run
    trial: Trial

    @cached_property
    def run(self) -> Run:
        return self.cell.run(self.whole)

    @cached_property
    def drawing_seconds(self) -> float:
        return self.run.cost.seconds + self.trial.process_seconds

    @cached_property
    def seconds(self) -> float:
        run = self.run
        fits = len(set(run.points)) * run.methods[self.cell.method].seconds
        return run.cost.seconds + fits + self.trial.seconds + _SECONDS_PER_CALL * len(run.points)

    @cached_property
    def sample_bytes(self) -> int:
        """Each of the user's methods starts a job for each block, so theirs count half."""
        return (4 if self.run.scenario.process else 8) * self.run.cost.stored

    @property
    def resources(self) -> dict[str, Any]:
        return resources_of(self.whole, self.cell.method)

    @cached_property
    def fewest(self) -> int:
        """Of a job's replicates. Vectorised and built-in code take whole chunks."""
        calls = self.whole.own_calls.values()
        return 1 if calls and not any(getattr(own, "vectorised", False) for own in calls) else CHUNK

    @cached_property
    def score_bytes(self) -> int:
        return _kept_bytes(self.run)


def check_total_size(runs: Sequence[Run]) -> None:
    """It needs no trial, so a study that is too large is refused at once."""
    gigabytes = 1e-9 * sum(_kept_bytes(run) * len(run.modes) * _most(run) for run in runs)
    if gigabytes > MOST_GIGABYTES:
        raise _too_large(
            runs, f"the scores would fill {gigabytes:,.0f} GB", gigabytes, MOST_GIGABYTES
        )
    blocks = sum(_most(run) / fitting(_SAMPLES_MB * 1e6 / 8 / run.cost.stored) for run in runs)
    if blocks > MOST_BLOCKS:
        raise _too_large(runs, f"this takes {blocks:,.0f} blocks", blocks, MOST_BLOCKS)


def add_batches(store: Store, gaps: Gaps, works: Mapping[Cell, Work]) -> None:
    """A new batch has a name that no stored one has, and so do its samples."""

    def add(rule: str, members: Sequence[Work], block: Block, source: str) -> None:
        cell, label = members[0].cell, _label(members[0])
        keys = [each.cell.key if rule == "evaluate" else each.cell.measures for each in members]
        ending = (
            f"{block}/{cell.mode or 'all'}-{'scores' if rule == 'evaluate' else 'measures'}.npz"
        )
        names = (f"results/{label}-{fingerprint(keys, source, n)}/{ending}" for n in count())
        file = next(name for name in names if not (store.folder / name).exists())
        others = store.batches[rule, label]
        numbers = {"number": store.number, "version": others[0].version if others else store.number}
        others.append(
            Batch(
                rule=rule, file=file, label=label, block=block, keys=keys, source=source, **numbers
            )
        )

    for (gap, source), cells in gaps.items():
        if source:
            add("measure", [works[cell] for cell in cells], gap, source)
            continue
        for scenario in grouped(map(works.__getitem__, cells), _blocking):
            for block, members in _sample_batches(scenario, gap):
                name = fingerprint([each.cell.key for each in members], store.number)
                samples = (
                    f"results/{label_of(members[0].run, '')}.samples-{name}/{block}/samples.pickle"
                )
                for part, scored in _score_batches(members, block):
                    add("evaluate", scored, part, samples)
    store.number += 1


def batch_jobs(
    batches: Iterable[Batch], works: Mapping[str, Work], searches: Mapping[int, str]
) -> Iterator[Job]:
    """The jobs that make these batches, with those of their temporary files.

    ``works`` are by the keys of the wanted cells, and ``searches`` are files, by entry.
    """
    for readers in grouped(sorted(batches, key=lambda x: x.rule), lambda batch: batch.source):
        wanted = {x.file: {key: works[key] for key in x.keys if key in works} for x in readers}
        everyone = [work for each in wanted.values() for work in each.values()]
        inputs = sorted({searches[x.cell.entry] for x in everyone if x.cell.entry in searches})
        source, is_scored = readers[0].source, readers[0].rule == "evaluate"
        # Unless they share their samples with other jobs, all that follows them is one job.
        one_block = len({(x.label, x.block) for x in readers}) == 1
        one_block &= not any(each.resources for each in everyone)
        shared: dict[str, Any] = {
            "is_grouped": one_block and len(readers) == len({x.cell.mode for x in everyone})
        }
        shared["step"] = min(replicates_at_once(x.whole.at_sizes(x.cell.size)) for x in everyone)
        if is_scored:
            drawn = [*{each.cell.samples: each for each in everyone}.values()]
            ends = [end for batch in readers for end in (batch.block.start, batch.block.stop)]
            yield _job(
                "simulate", source, Block(min(ends), max(ends)), drawn, inputs=inputs, **shared
            )
        for batch in readers:
            members, files = [*wanted[batch.file].values()], [source, *inputs]
            if is_scored and any(x.run.methods[x.cell.method].fitted_in_batch for x in members):
                fits = batch.file.replace("-scores.npz", "-fits.pickle")
                yield _job("fit", fits, batch.block, members, inputs=files, **shared)
                files = [*files, fits]
            job = _job(batch.rule, batch.file, batch.block, members, inputs=files, **shared)
            job.task["batch"] = batch.model_dump(
                mode="json", include={*Batch.model_fields} - {"keys"}
            )
            yield job


def _job(
    rule: str, file: str, block: Block, members: Sequence[Work], step: int, **fields: Any
) -> Job:
    draws = rule == "simulate"
    runs = (x.cell.measured_run(x.whole) if rule == "measure" else x.run for x in members)
    kinds = {"simulate": "process", "fit": "no own code", "measure": "own_measures"}.get(
        rule, "own"
    )
    calls = (own for run in runs for key, own in run.own_calls.items() if key.startswith(kinds))
    # The child process holds a copy of the data too.
    held = 2 * max(megabytes(each.run, step) for each in members)
    held += 3e-6 * len(block) * sum(each.score_bytes for each in members) * (not draws)
    held += 1.25 * max(x.trial.process_megabytes if draws else x.trial.megabytes for x in members)
    given = members[0].resources if rule == "evaluate" else {}
    seconds = len(block) * sum(x.drawing_seconds if draws else x.seconds for x in members)
    # It asks for four times as long as it is expected to take.
    asked = {"mem_mb": _BASE_MB + int(held), "runtime": 2 + int(4 * seconds / 60)}
    return Job(
        rule=rule,
        name=file.removeprefix("results/").rpartition("/" if draws else "-")[0],
        task={"block": str(block), "step": step, "cells": [each.cell for each in members]},
        outputs=[file],
        own=[*{repr((own.call, own.inputs, own.options)): own.as_call() for own in calls}.values()],
        resources=asked | {key: value for key, value in given.items() if key != "seconds"},
        seconds=seconds,
        **fields,
    )


def _sample_batches(works: Sequence[Work], gap: Block) -> Iterator[tuple[Block, list[Work]]]:
    """Blocks of replicates, each with the cells whose samples one job draws."""
    run = works[0].run
    given = run.scenario.block_size

    def share(alike: list[Work]) -> float:
        """How much of a job its first block fills, in time or on disk."""
        on_disk = 1e-6 * alike[0].sample_bytes / _SAMPLES_MB
        return float(
            (given or run.BLOCK_SIZE) * max(alike[0].drawing_seconds / _JOB_SECONDS, on_disk)
        )

    for members in filled(grouped(works, lambda each: each.cell.samples), share):
        seconds = sum(alike[0].drawing_seconds for alike in members)
        on_disk = sum(alike[0].sample_bytes for alike in members)
        fewest = max(x.fewest for x in works) if run.scenario.process else CHUNK
        largest = fitting(
            min(_SAMPLES_MB * 1e6 / on_disk, _LARGEST_BLOCK_SECONDS / seconds), fewest
        )
        usual = fitting(_FIRST_BLOCK_SECONDS / seconds) if run.scenario.process else run.BLOCK_SIZE
        for block in split(gap, given or usual, largest):
            yield block, [each for alike in members for each in alike]


def _score_batches(works: Sequence[Work], block: Block) -> Iterator[tuple[Block, list[Work]]]:
    """Each of the user's methods has jobs of its own, and the built-in ones share theirs."""

    def share(work: Work) -> float:
        return CHUNK * max(work.seconds / _JOB_SECONDS, 1e-6 * work.score_bytes / _SCORES_MB)

    for alike in grouped(works, lambda each: (_label(each), each.cell.mode, repr(each.resources))):
        for members in filled(alike, share):
            size = max(
                CHUNK / sum(map(share, members)), _most(members[0].run) / _MOST_SPLITS, CHUNK
            )
            longest = _LARGEST_BLOCK_SECONDS / sum(each.seconds for each in members)
            size = fitting(min(size, longest), members[0].fewest)
            yield from ((part, members) for part in split(block, size, size))


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [*groups.values()]


def filled(items: Iterable[T], share: Callable[[T], float]) -> list[list[T]]:
    """Neighbours together, for as long as their shares add up to at most 1."""
    groups, total = list[list[T]](), math.inf
    for item in items:
        if (total := total + share(item)) > 1:
            groups.append([])
            total = share(item)
        groups[-1].append(item)
    return groups


def _label(work: Work) -> str:
    return label_of(work.whole, work.cell.method)


def _blocking(work: Work) -> Hashable:
    return label_of(work.whole, ""), work.whole.scenario.block_size


def _kept_bytes(run: Run) -> int:
    return 8 * len(run.replicate_keys) * len(run.points) * len(run.methods)


def _most(run: Run) -> int:
    scenario = run.scenario
    return int(max(scenario.replicates, scenario.max_replicates if scenario.target_se else 0))


def _too_large(runs: Sequence[Run], finding: str, size: float, limit: int) -> InputError:
    key = "replicates" + ", max_replicates" * any(run.scenario.target_se for run in runs)
    return InputError(
        f"{key}: {finding}, past {limit:,}; divide it by {math.ceil(size / limit):,}, or split"
        " the scenarios and their sweeps over several configs"
    )
