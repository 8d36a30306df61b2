"""How replicates are cut up: chunks own the seeds, and blocks of chunks are the jobs.

A chunk's draws depend on its number alone, so neither the cores, the block size nor the
number of replicates can change a replicate.
"""

import hashlib
import json
import math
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

    The first ``unwanted`` of them keep their rows, but users' code is not called for them. A
    vectorised process is asked for ``drawn`` replicates, however few are needed.
    """

    number: int
    size: int = CHUNK
    unwanted: int = 0
    drawn: int = CHUNK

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
        return self.in_steps(CHUNK)

    def in_steps(self, step: int) -> list[Chunk]:
        """As parts of chunks, which want ``step`` replicates each. That divides `CHUNK`."""
        firsts = range(self.start - self.start % step, self.stop, step)
        ends = ((first - first % CHUNK, max(first, self.start), first + step) for first in firsts)
        return [Chunk(zero // CHUNK, min(b, self.stop) - zero, a - zero) for zero, a, b in ends]


def split(whole: Block, first: int, largest: int) -> Iterator[Block]:
    """Blocks that double from ``first`` up to ``largest``, so a large study needs few jobs."""
    start = whole.start
    while start < whole.stop:
        size = min(max(first, start), largest)
        stop = start + size - (start + size) % min(size, CHUNK)
        yield Block(start, start := min(stop, whole.stop))


def fitting(replicates: float, fewest: int = CHUNK) -> int:
    """A divisor of `CHUNK`, or that times a power of two, so that near values give the same."""
    if replicates >= CHUNK:
        return int(CHUNK * 2 ** math.floor(math.log2(replicates / CHUNK)))
    return max(n for n in (fewest, 2, 4, 5, 10, 20, 25, 50) if n <= max(replicates, fewest))


def pages(whole: Block) -> list[Block]:
    """The parts in which scores are stored and read, whatever jobs computed them."""
    firsts = range(whole.start - whole.start % PAGE, whole.stop, PAGE)
    return [Block(max(first, whole.start), min(first + PAGE, whole.stop)) for first in firsts]
