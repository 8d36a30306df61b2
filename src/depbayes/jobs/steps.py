"""The jobs of the chain, each for one block of one batch, and the formulas' jobs.

Samples and fits pass through temporary files, a record for each run and chunk, so that a job never
holds more than one chunk of them. The last record says what the job used.
"""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from depbayes.files.atomic import atomic, write_text
from depbayes.jobs.plan import WORK, StoredRun
from depbayes.jobs.provenance.receipts import Context
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import Arrays, Block


def samples_file(batch: str, block: str) -> str:
    return f"{WORK}/simulate/{batch}/{block}/samples.pickle"


def fits_file(batch: str, block: str, mode: str) -> str:
    return f"{WORK}/fit/{batch}/{block}/{mode}.pickle"


def simulate(context: Context, batch: str, block: str, mode: str) -> None:
    runs = (run.load() for run in context.plan.batches[batch].runs.values())
    draws = (chain.simulate(run, chunk) for run in runs for chunk in Block.parse(block).chunks)
    _write_records(context, samples_file(batch, block), draws)


def fit(context: Context, batch: str, block: str, mode: str) -> None:
    runs = (run.load() for run in context.plan.batches[batch].runs.values())
    with Path(samples_file(batch, block)).open("rb") as samples:
        chunks = Block.parse(block).chunks
        rules = (chain.fit(run, mode, pickle.load(samples)) for run in runs for _ in chunks)
        _write_records(context, fits_file(batch, block, mode), rules)


def evaluate(context: Context, batch: str, block: str, mode: str) -> None:
    planned, span = context.plan.batches[batch], Block.parse(block)
    with ExitStack() as stack:
        samples = stack.enter_context(Path(samples_file(batch, block)).open("rb"))
        fits = None
        if planned.stores_fits:
            fits = stack.enter_context(Path(fits_file(batch, block, mode)).open("rb"))

        def records() -> Iterator[Any]:
            for _ in span.chunks:
                yield pickle.load(samples), pickle.load(fits) if fits else {}

        for folder, stored in planned.runs.items():
            run = stored.load()
            write_text(Path(folder, "run.json"), run.specification())
            context.made.append(Path(folder, "run.json"))
            scores = chain.evaluate(run, mode, span, records())
            _save(context, f"{folder}/{block}/{mode}-scores.npz", scores)
        context.inherited += [pickle.load(file) for file in (samples, fits) if file]


def formulas(context: Context, files: dict[str, Any]) -> None:
    for file, formula in files.items():
        run = StoredRun(**formula["run"]).load()
        _save(context, file, resolve_name(formula["function"])(run, **formula["arguments"]))


def _write_records(context: Context, path: str, records: Iterable[Any]) -> None:
    with atomic(path) as draft, draft.open("wb") as file:
        for record in records:
            pickle.dump(record, file)
        pickle.dump(context.usage(), file)


def _save(context: Context, path: str, arrays: Arrays) -> None:
    with atomic(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
    context.made.append(Path(path))
