"""How replicates are cut up: chunks own the seeds, and blocks of chunks are the jobs.

A chunk's draws depend on its number alone, so neither the cores, the block size nor the
number of replicates can change a replicate.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CHUNK, PAGE = 100, 10_000

Arrays = dict[str, NDArray[Any]]


def stream(seed: int, *names: object) -> np.random.Generator:
    """The generator of these names. No other names share it, and adding some changes none."""
    digest = hashlib.sha256(json.dumps(names).encode()).digest()
    key = np.frombuffer(digest, dtype="<u4").tolist()
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


@dataclass(frozen=True)
class Chunk:
    """The first ``size`` replicates of the ``number``-th hundred.

    The first ``unwanted`` of them keep their rows, but users' code is not called for them.
    """

    number: int
    size: int = CHUNK
    unwanted: int = 0

    @property
    def replicates(self) -> range:
        return range(self.number * CHUNK, self.number * CHUNK + self.size)


@dataclass(frozen=True)
class Block:
    """The replicates from ``start`` up to ``stop``."""

    start: int
    stop: int

    @classmethod
    def parse(cls, text: str) -> "Block":
        return cls(*map(int, text.split("-")))

    def __str__(self) -> str:
        return f"{self.start}-{self.stop}"

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def chunks(self) -> list[Chunk]:
        return [
            Chunk(first // CHUNK, min(CHUNK, self.stop - first), max(0, self.start - first))
            for first in range(self.start - self.start % CHUNK, self.stop, CHUNK)
        ]


def split(whole: Block, first: int, largest: int) -> Iterator[Block]:
    """Blocks that double from ``first`` up to ``largest``, so a large study needs few jobs."""
    start = whole.start
    while start < whole.stop:
        stop = start + max(CHUNK, min(max(first, start), largest))
        stop = min(stop - stop % CHUNK, whole.stop)
        yield Block(start, stop)
        start = stop


def pages(whole: Block) -> list[Block]:
    """The parts in which scores are stored and read, whatever jobs computed them."""
    firsts = range(whole.start - whole.start % PAGE, whole.stop, PAGE)
    return [Block(max(first, whole.start), min(first + PAGE, whole.stop)) for first in firsts]
