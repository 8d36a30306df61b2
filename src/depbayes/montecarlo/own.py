"""The one place that calls users' code: it isolates the calls, and counts the failures.

A study says what one call does, as an `Adapter`. `OwnCode.call_each` makes that call for each
replicate of a chunk, or once for them all if the code is vectorised. `calls.py` is the child
process's side.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depbayes.montecarlo.blocks import CHUNK, Chunk
from depbayes.montecarlo.calls import (
    Adapter,
    Caller,
    Reply,
    Request,
    Seeds,
    Shape,
    blanks,
    functions,
)
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.isolation import Child, Crash, Killed, TimedOut
from depbayes.montecarlo.loading import (
    load_callable,
)

PROCESS = "The process"  # the title of every own process

_MOST_CRASHES_LOGGED = 20


@dataclass
class FailureLog:
    """What went wrong for one method, process or measure in a chunk of replicates."""

    error: str = ""
    warning: str = ""
    warned: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class OwnCode:
    """A function of the config. ``title`` names it in the log."""

    title: str
    own: OwnCall

    def call_each(
        self,
        adapter: Adapter,
        chunk: Chunk,
        seeds: Seeds,
        log: FailureLog,
        shapes: Sequence[Shape],
        *,
        inputs: Sequence[NDArray[Any]] = (),
        skipped: Any = None,
        required: int = 1,
    ) -> list[NDArray[Any]]:
        """Each part of the results, with a row for each replicate; a failure is NaN, or None.

        Parameters
        ----------
        adapter
            A module-level function, or a `partial` of one.
        inputs
            Arrays with a row for each replicate.
        skipped
            True for each replicate that has failed already.
        required
            A replicate fails unless this many leading parts of its result are finite.
        """
        vectorised = getattr(self.own, "vectorised", False)
        # A process always draws a whole chunk, so that no replicate depends on their number.
        size = CHUNK if vectorised and not inputs else chunk.size
        numbers, found = np.arange(size) + chunk.replicates.start, blanks(size, shapes)
        rows = np.arange(size) if skipped is None else np.flatnonzero(~skipped)
        if not vectorised:
            rows = rows[rows >= chunk.unwanted if _replayed is None else numbers[rows] == _replayed]
        calls_made[self.own.call] += 1 if vectorised else len(rows)
        request = Request(self.title, self.own, adapter, seeds, shapes, vectorised, numbers, inputs)
        request = request.of(rows) if len(rows) < size else request
        done = 0
        for reply in _replies(request):
            for index, values in reply.parts.items():
                found[index][rows[done : done + reply.count]] = values
            done += reply.count
            log.error, log.warning = log.error or reply.error, log.warning or reply.warning
            log.warned.update(number for number in reply.warned if number in chunk.replicates)
            seconds_spent[self.title] += reply.seconds * chunk.size / size
        found = [part[: chunk.size] for part in found]
        _fail_unless_finite(found, required, rows[rows < chunk.size], log)
        return found


@contextmanager
def replaying(replicate: int) -> Iterator[None]:
    """Call users' code for this replicate alone, in this process, and let its errors through."""
    global _replayed
    _replayed = replicate
    try:
        yield
    finally:
        _replayed = None
        start_afresh()


def start_afresh() -> None:
    """End the child processes, and with them any state that users' code has built up."""
    while _children:
        _children.popitem()[1].close()
    functions.clear()
    _crashed.clear()


seconds_spent: dict[str, float] = defaultdict(float)  # in each function's calls, by its title
calls_made: Counter[str] = Counter()  # by `module:name`
timed_out: set[str] = set()  # the functions that have passed their time limit
_children: dict[tuple[str, str], Child] = {}
_crashed: Counter[str] = Counter()
_replayed: int | None = None


def _replies(request: Request) -> Iterator[Reply]:
    """From the function's child process. After a crash, a new child takes up the rest."""
    title, own = request.title, request.own
    if own.call not in functions:
        functions[own.call] = load_callable(own.call)
    if _replayed is not None:
        with chdir(Path.cwd()):
            yield from Caller(own.call, is_replay=True).serve(request)
        return
    key = title, own.call
    while left := len(request.numbers):
        request = replace(request, careful=bool(own.time_limit or _crashed[title]))
        if key not in _children:
            _children[key] = Child(Caller(own.call).serve)
        _children[key].send(request)
        try:
            while left:
                reply = _children[key].receive(own.time_limit)
                if reply.out_of_memory:
                    raise Killed(f"ran out of memory ({reply.error})")
                left -= reply.count
                yield reply
        except Killed as cause:
            _children.pop(key).close()
            raise MemoryError(f"{title} {cause}") from None
        except Crash as crash:
            _children.pop(key).close()
            _crashed[title] += 1
            if isinstance(crash, TimedOut):
                timed_out.add(own.call)
            if request.careful:
                if _crashed[title] <= _MOST_CRASHES_LOGGED:
                    place = request.place(len(request.numbers) - left)
                    logging.error(f"{title}, {place}: {crash}\n{crash.stack}")
                left -= request.step
                yield Reply(request.step, error=str(crash))
        request = request.of(slice(len(request.numbers) - left, None))


def _fail_unless_finite(
    parts: Sequence[NDArray[Any]], required: int, called: Any, log: FailureLog
) -> None:
    for checked in (part for part in parts[:required] if not part.dtype.hasobject):
        failed = ~np.isfinite(checked).reshape(len(checked), -1).all(axis=1)
        if failed[called].any():
            log.error = log.error or f"returned {'infinity' if np.isinf(checked).any() else 'NaN'}"
            for part in parts:
                part[failed] = None if part.dtype.hasobject else np.nan
