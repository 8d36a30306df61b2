"""The one place that calls users' code: it seeds, copies, isolates and counts the failures.

A study says what one call does, as an `Adapter`. `OwnCode.call_each` makes that call for each
replicate of a chunk, or once for them all if the code is vectorised.
"""

import errno
import logging
import os
import random
import sys
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from depbayes.errors import describe
from depbayes.montecarlo.blocks import CHUNK, Chunk, stream
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.isolation import Child, Crash, Killed
from depbayes.montecarlo.loading import (
    from_source,
    load_callable,
    seed_global_generators,
    working_folder,
)

Shape = tuple[int, ...] | None  # of one replicate's part of a result; None for any object

PROCESS = "The process"  # the title of every own process

_SECONDS_PER_REPLY = 0.05
_MOST_CRASHES_LOGGED = 20


@dataclass
class FailureLog:
    """What went wrong for one method, process or measure in a chunk of replicates."""

    error: str = ""
    warning: str = ""
    warned: set[int] = field(default_factory=set)


class Seeds(NamedTuple):
    """A call's generator is that of these names, with the replicate's number between them."""

    seed: int
    before: tuple[object, ...]
    after: tuple[object, ...] = ()


@dataclass(slots=True)
class Call:
    """One call of the user's function, with its own options and its own generator.

    ``replicates`` is how many it serves if the code is vectorised, and otherwise None.
    """

    name: str
    options: dict[str, Any]
    seeds: Seeds
    unit: int | str
    replicates: int | None
    _drawn: tuple[np.random.Generator, int] | None = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return _functions[self.name](*arguments, **named, **self.options)

    @property
    def function(self) -> Any:
        return _functions[self.name]

    @property
    def leading(self) -> tuple[int, ...]:
        """The axes that come first in each array of the call."""
        return () if self.replicates is None else (self.replicates,)

    @property
    def rng(self) -> np.random.Generator:
        return self._seeded[0]

    @property
    def _seeded(self) -> tuple[np.random.Generator, int]:
        """The generator, and the seed of the global ones. Most calls need neither."""
        if self._drawn is None:
            rng, state, seed = _generator(self.seeds, self.unit)
            if rng.bit_generator.seed_seq.n_children_spawned:  # type: ignore[attr-defined]
                rng, state, seed = _generator.__wrapped__(self.seeds, self.unit)
            rng.bit_generator.state = state
            self._drawn = rng, seed
        return self._drawn


@lru_cache(maxsize=8192)
def _generator(seeds: Seeds, unit: int | str) -> tuple[np.random.Generator, Any, int]:
    """With its first state. Sizes and settings share it, and rewinding is quicker than seeding."""
    rng = stream(seeds.seed, *seeds.before, unit, *seeds.after)
    seed = int(rng.integers(2**31))
    return rng, rng.bit_generator.state, seed


# From a call and its row of each input to the parts of its result. A part may be None.
Adapter = Callable[..., Sequence[Any]]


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
        numbers, found = np.arange(size) + chunk.replicates.start, _blanks(size, shapes)
        rows = np.arange(size) if skipped is None else np.flatnonzero(~skipped)
        if _replayed is not None and not vectorised:
            rows = rows[numbers[rows] == _replayed]
        request = _Request(self, adapter, seeds, shapes, vectorised, numbers, inputs)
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
    _functions.clear()
    _crashed.clear()


seconds_spent: dict[str, float] = defaultdict(float)  # in each function's calls, by its title
_functions: dict[str, Any] = {}
_children: dict[tuple[str, str], Child] = {}
_crashed: Counter[str] = Counter()
_logged: set[str] = set()
_replayed: int | None = None


@dataclass(frozen=True)
class _Request:
    """``careful`` asks for a reply after each call, which shows the one that crashes."""

    code: OwnCode
    adapter: Adapter
    seeds: Seeds
    shapes: Sequence[Shape]
    vectorised: bool
    numbers: NDArray[np.int64]
    inputs: Sequence[NDArray[Any]]
    careful: bool = False

    def of(self, rows: Any) -> "_Request":
        inputs = [array[rows] for array in self.inputs]
        return replace(self, numbers=self.numbers[rows], inputs=inputs)

    @property
    def step(self) -> int:
        """The replicates that one call serves."""
        return len(self.numbers) if self.vectorised else 1

    def place(self, row: int) -> str:
        first, last = self.numbers[row], self.numbers[row + self.step - 1]
        return f"replicate {first}" if first == last else f"replicates {first} to {last}"


@dataclass
class _Reply:
    """The results of some consecutive calls. A part that none of them gave is left out."""

    count: int  # of replicates
    parts: dict[int, NDArray[Any]] = field(default_factory=dict)
    error: str = ""
    warning: str = ""
    warned: list[int] = field(default_factory=list)
    seconds: float = 0.0
    out_of_memory: bool = False


def _replies(request: _Request) -> Iterator[_Reply]:
    """From the function's child process. After a crash, a new child takes up the rest."""
    code, own = request.code, request.code.own
    if own.call not in _functions:
        _functions[own.call] = load_callable(own.call)
    if _replayed is not None:
        with chdir(Path.cwd()):
            yield from _Caller(own.call).serve(request)
        return
    key = code.title, own.call
    while left := len(request.numbers):
        request = replace(request, careful=bool(own.time_limit or _crashed[code.title]))
        if key not in _children:
            _children[key] = Child(_Caller(own.call).serve)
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
            raise MemoryError(f"{code.title} {cause}") from None
        except Crash as crash:
            _children.pop(key).close()
            _crashed[code.title] += 1
            if request.careful:
                if _crashed[code.title] <= _MOST_CRASHES_LOGGED:
                    place = request.place(len(request.numbers) - left)
                    logging.error(f"{code.title}, {place}: {crash}\n{crash.stack}")
                left -= request.step
                yield _Reply(request.step, error=str(crash))
        request = request.of(slice(len(request.numbers) - left, None))


class _Caller:
    """Makes the calls, in the child process.

    Seeding the global generators costs as much as a quick method, and few methods draw from them.
    So only the first call of a reply is seeded, until a reply shows that they were used. That reply
    is then made again, and every call from there on is seeded.
    """

    def __init__(self, name: str) -> None:
        self.folder = str(working_folder(name))
        self.seeds_every_call = self.has_replied = self.has_forked = self.has_moved = False

    def serve(self, request: _Request) -> Iterator[_Reply]:
        if not self.has_replied and _replayed is None:
            sys.addaudithook(self._on_audit_event)
        # Code may work in place, so a reply that is made again needs its inputs as they came.
        row, inputs = 0, _private(request.inputs)
        while row < len(request.numbers):
            seed = next(self._calls(request, row))._seeded[1]
            seed_global_generators(seed)
            untouched = _next_global_draws()
            seed_global_generators(seed)
            with warnings.catch_warnings(record=True) as caught, from_source(), np.errstate():
                warnings.simplefilter("always")
                reply = self._reply(request, inputs, row, caught)
            if not self.seeds_every_call and (self.has_forked or _next_global_draws() != untouched):
                self.seeds_every_call = True
                if reply.count > request.step:
                    inputs = _private(request.inputs)
                    continue
            self.has_replied = True
            row += reply.count
            yield reply

    def _reply(
        self, request: _Request, inputs: Sequence[NDArray[Any]], first: int, caught: list[Any]
    ) -> _Reply:
        """Calls from row ``first`` on, for a short while, or until one changes a shared setting."""
        step, adapter, title = request.step, request.adapter, request.code.title
        reply, parts = _Reply(0), _blanks(len(request.numbers) - first, request.shapes)
        rows: Iterable[Any] = zip(*(each[first:] for each in inputs), strict=True)
        rows = repeat(inputs) if request.vectorised or not inputs else rows
        os.chdir(self.folder)
        self.has_moved = False
        filters, start, given = list(warnings.filters), time.perf_counter(), set()
        pause = start + (0 if request.careful or not self.has_replied else _SECONDS_PER_REPLY)
        for call, arguments in zip(self._calls(request, first), rows, strict=False):
            if self.seeds_every_call:
                seed_global_generators(call._seeded[1])
            row = first + reply.count
            try:
                for index, value in enumerate(adapter(call, *arguments)):
                    if value is not None:
                        parts[index][... if request.vectorised else reply.count] = value
                        given.add(index)
            except (Exception, SystemExit) as error:
                if _replayed is not None:
                    raise
                if _is_out_of_memory(error):
                    return _Reply(step, error=describe(error), out_of_memory=True)
                for part, blank in zip(parts, _blanks(step, request.shapes), strict=True):
                    part[reply.count : reply.count + step] = blank
                reply.error = reply.error or describe(error)
                _log_first(title, "raised", request.place(row), error)
            if caught:
                reply.warned += request.numbers[row : row + step].tolist()
                reply.warning = reply.warning or describe(caught[0].message)
                _log_first(title, "warned", request.place(row), caught[0].message)
                caught.clear()
            reply.count += step
            if self.has_moved or warnings.filters != filters or time.perf_counter() > pause:
                break
        reply.seconds = time.perf_counter() - start
        reply.parts = {index: parts[index][: reply.count] for index in given}
        return reply

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.chdir":
            self.has_moved = True
        elif event == "os.fork":  # A worker could draw from the global generators unseen.
            self.has_forked = True

    def _calls(self, request: _Request, first: int) -> Iterator[Call]:
        own, seeds, numbers = request.code.own, request.seeds, request.numbers[first:].tolist()
        if request.vectorised:
            unit = f"chunk {numbers[0] // CHUNK}"
            return iter([Call(own.call, deepcopy(own.options), seeds, unit, request.step)])
        options = (
            map(deepcopy, repeat(own.options)) if own.has_mutable_options else repeat(own.options)
        )
        return map(Call, repeat(own.call), options, repeat(seeds), numbers, repeat(None))


def _blanks(rows: int, shapes: Sequence[Shape]) -> list[NDArray[Any]]:
    return [
        np.full(rows, None) if shape is None else np.full((rows, *shape), np.nan)
        for shape in shapes
    ]


def _private(inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Copies, in which no two replicates share an object."""
    return [
        np.frompyfunc(deepcopy, 1, 1)(array) if array.dtype.hasobject else array.copy()
        for array in inputs
    ]


def _next_global_draws() -> tuple[float, float]:
    return random.random(), np.random.random()  # noqa: NPY002


def _fail_unless_finite(
    parts: Sequence[NDArray[Any]], required: int, called: Any, log: FailureLog
) -> None:
    for checked in (part for part in parts[:required] if not part.dtype.hasobject):
        failed = ~np.isfinite(checked).reshape(len(checked), -1).all(axis=1)
        if failed[called].any():
            log.error = log.error or f"returned {'infinity' if np.isinf(checked).any() else 'NaN'}"
            for part in parts:
                part[failed] = None if part.dtype.hasobject else np.nan


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Also if a library wrapped the error, or reports that one of its workers was killed."""
    if error is None:
        return False
    refused = isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
    killed = "SIGKILL" in str(error)
    return refused or killed or _is_out_of_memory(error.__cause__ or error.__context__)


def _log_first(title: str, verb: str, place: str, problem: BaseException) -> None:
    if f"{title} {verb}" not in _logged:
        _logged.add(f"{title} {verb}")
        logging.error(f"{title} {verb} on {place}; later ones are only counted", exc_info=problem)
