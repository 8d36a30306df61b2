"""A batch's file: the cells that one job computed, and a description of them and of what it used.

It is an `.npz` file, with one array of records for each cell and page of replicates.
"""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from depbayes.files.atomic import atomic
from depbayes.jobs.plan import Batch
from depbayes.jobs.store.places import Usage
from depbayes.montecarlo.blocks import PAGE, Block, pages
from depbayes.montecarlo.scores import Scores
from depbayes.montecarlo.trials import Trial
from depbayes.options import Model

_DESCRIPTION = "batch.json"


class StoredCell(Model):
    about: dict[str, Any]
    """For people: its setting, design, method, mode and size."""
    trial: Trial
    measures: list[str]
    """The built-in ones that it holds."""
    failed: list[int]
    """The first few replicates that failed."""
    messages: dict[str, str]


class StoredBatch(Batch):
    cells: dict[str, StoredCell]
    used: list[Usage]
    """By its own job, and by those that made its samples."""
    time_limits: dict[str, float | None]
    """Of the functions that passed theirs."""


def write_batch(batch: StoredBatch, scores: Mapping[str, Scores]) -> None:
    arrays = {}
    for key, whole in scores.items():
        for page in pages(batch.block):
            part = whole[page.start - batch.block.start : page.stop - batch.block.start].arrays
            columns = [x.astype(bytes) if x.dtype.hasobject else x for x in part.values()]
            arrays[f"{key}/{page.start // PAGE}"] = np.rec.fromarrays(
                columns, list(zip(part, (x.dtype for x in columns), strict=True))
            )
    with atomic(batch.file) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
        with ZipFile(draft, "a") as file:
            file.writestr(_DESCRIPTION, batch.model_dump_json())


def describe(path: Path) -> StoredBatch | None:
    """None if the file is missing, or no batch of this format."""
    try:
        return _opened(path, path.stat().st_ctime_ns)[1]
    except (OSError, BadZipFile, LookupError, ValueError):
        return None


def damage(path: Path) -> str:
    with ZipFile(path) as file:
        return file.testzip() or ""


def read_cell(path: Path, key: str, block: Block) -> Scores:
    """``block`` lies within one page."""
    file, batch = _opened(path, path.stat().st_ctime_ns)
    with file.open(f"{key}/{block.start // PAGE}.npy") as member:
        records = np.lib.format.read_array(member)
    first = max(batch.block.start, block.start - block.start % PAGE)
    arrays = {name: records[name] for name in records.dtype.names or ()}
    return Scores(arrays, batch.cells[key].messages)[block.start - first : block.stop - first]


@lru_cache(maxsize=128)
def _opened(path: Path, stamp: int) -> tuple[ZipFile, StoredBatch]:
    """A file may hold thousands of cells, so its list of them is read once."""
    file = ZipFile(path)
    return file, StoredBatch.model_validate_json(file.read(_DESCRIPTION))
