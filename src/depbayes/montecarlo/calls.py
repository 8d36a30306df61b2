"""Making the calls of users' code, each with its own seeds and its own copy of its inputs."""

import errno
import logging
import os
import random
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from depbayes.errors import InputError, describe
from depbayes.montecarlo.blocks import CHUNK, stream
from depbayes.montecarlo.isolation import reply as send
from depbayes.montecarlo.loading import (
    Given,
    forget_users_modules,
    load_callable,
    place_of,
    running_own_code,
    seed_global_generators,
    watchers,
    working_folder,
)

Shape = tuple[int, ...] | None  # of one replicate's part of a result; None for any object

_SECONDS_PER_REPLY = 0.05

noted: set[tuple[str, str]] = set()  # What calls have shown, such as ("returned", KEY).
_functions: dict[str, Any] = {}  # those that are loaded, by `module:name`
_callers: dict[str, "Caller"] = {}
_logged: set[str] = set()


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
        noted.add(("draws", self.name))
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
class Request:
    """With ``one_by_one`` each call gets a reply, which shows the one that crashes."""

    title: str
    call: str
    options: dict[str, Any]
    adapter: Adapter
    seeds: Seeds
    shapes: Sequence[Shape]
    vectorised: bool
    numbers: NDArray[np.int64]
    inputs: Sequence[NDArray[Any]]
    one_by_one: bool = False

    def of(self, rows: Any) -> "Request":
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
class Reply:
    """The results of some consecutive calls. A part that none of them gave is left out.

    The last part is each replicate's processor time. ``place`` is where the error was raised, and
    ``lacked`` what ran out.
    """

    count: int  # of replicates
    parts: dict[int, NDArray[Any]] = field(default_factory=dict)
    error: str = ""
    warning: str = ""
    warned: list[int] = field(default_factory=list)
    seconds: float = 0.0
    place: str = ""
    lacked: str = ""
    megabytes: int = 0
    noted: set[tuple[str, str]] = field(default_factory=set)


def prepare(search_path: list[str], log: str, preparations: Sequence[Callable[[], object]]) -> None:
    sys.path[:] = search_path
    logging.basicConfig(filename=log, encoding="utf-8")
    logging.captureWarnings(True)
    for function in preparations:
        function()


def give(pickled: bytes) -> None:
    Given.pickled = pickled


def forget() -> None:
    forget_users_modules()
    _callers.clear()


def answer(function: Callable[..., Any], arguments: Sequence[Any]) -> None:
    try:
        send(function(*arguments))
    except (InputError, MemoryError) as error:
        send(InputError(str(error) or "There is too little memory to load your code."))


def serve(request: Request) -> None:
    if request.call not in _callers:
        _callers[request.call] = Caller(request.call)
    here = Path.cwd()
    for reply in _callers[request.call].serve(request):
        os.chdir(here)
        most = max(
            resource.getrusage(x).ru_maxrss
            for x in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        reply.megabytes, reply.noted = (
            most // (10**6 if sys.platform == "darwin" else 1000),
            {*noted},
        )
        noted.clear()
        send(reply)


class Caller:
    """Makes the calls, in the child process. In a replay it lets their errors through.

    Seeding the global generators costs as much as a quick method, and few methods draw from them.
    So only the first call of a reply is seeded, until a reply shows that they were used. That reply
    is then made again, and every call from there on is seeded.
    """

    def __init__(self, name: str, *, is_replay: bool = False) -> None:
        self.is_replay, _functions[name] = is_replay, load_callable(name)
        self.folder = str(working_folder(name))
        self.seeds_every_call = self.has_replied = self.has_forked = self.has_moved = False

    def serve(self, request: Request) -> Iterator[Reply]:
        if not self.has_replied and not self.is_replay:
            sys.addaudithook(self._on_audit_event)
        # Code may work in place, so a reply that is made again needs its inputs as they came.
        row, inputs = 0, _private(request.inputs)
        while row < len(request.numbers):
            seed = next(self._calls(request, row))._seeded[1]
            seed_global_generators(seed)
            untouched = _next_global_draws()
            seed_global_generators(seed)
            with warnings.catch_warnings(record=True) as caught, running_own_code(), np.errstate():
                warnings.simplefilter("always")
                reply = self._reply(request, inputs, row, caught)
            if not self.seeds_every_call and (self.has_forked or _next_global_draws() != untouched):
                self.seeds_every_call = True
                if reply.count > request.step:
                    inputs = _private(request.inputs)
                    continue
            self.has_replied = True
            noted.update([("draws", request.call)] * self.seeds_every_call)
            row += reply.count
            yield reply

    def _reply(
        self, request: Request, inputs: Sequence[NDArray[Any]], first: int, caught: list[Any]
    ) -> Reply:
        """Calls from row ``first`` on, for a short while, or until one changes a shared setting."""
        step, adapter, title = request.step, request.adapter, request.title
        reply, parts = Reply(0), blanks(len(request.numbers) - first, request.shapes)
        clock, in_programs = [time.process_time()], _seconds_in_programs()
        rows: Iterable[Any] = zip(*(each[first:] for each in inputs), strict=True)
        rows = repeat(inputs) if request.vectorised or not inputs else rows
        os.chdir(self.folder)
        self.has_moved = False
        filters, start, given = list(warnings.filters), time.perf_counter(), set()
        pause = start + (0 if request.one_by_one or not self.has_replied else _SECONDS_PER_REPLY)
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
                if self.is_replay:
                    raise
                if lacked := _lacked(error):
                    return Reply(step, error=describe(error), lacked=lacked)
                for part, blank in zip(parts, blanks(step, request.shapes), strict=True):
                    part[reply.count : reply.count + step] = blank
                reply.error, reply.place = (
                    reply.error or describe(error),
                    reply.place or place_of(error),
                )
                _log_first(title, "raised", request.place(row), error)
            clock.append(time.process_time())
            if caught:
                reply.warned += request.numbers[row : row + step].tolist()
                reply.warning = reply.warning or describe(caught[0].message)
                _log_first(title, "warned", request.place(row), caught[0].message)
                caught.clear()
            if not reply.count:
                watchers[-1].after_first_call()
            reply.count += step
            if self.has_moved or warnings.filters != filters or time.perf_counter() > pause:
                break
        reply.seconds = time.perf_counter() - start
        reply.parts = {index: parts[index][: reply.count] for index in given}
        shared = (_seconds_in_programs() - in_programs) / reply.count
        reply.parts[len(parts)] = np.diff(clock).repeat(step) / step + shared
        return reply

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.chdir":
            self.has_moved = True
        elif event == "os.fork":  # A worker could draw from the global generators unseen.
            self.has_forked = True

    def _calls(self, request: Request, first: int) -> Iterator[Call]:
        name, options, numbers = request.call, request.options, request.numbers[first:].tolist()
        if request.vectorised:
            unit = f"chunk {numbers[0] // CHUNK}"
            return iter([Call(name, deepcopy(options), request.seeds, unit, request.step)])
        is_mutable = any(isinstance(value, dict | list | set) for value in options.values())
        copies = map(deepcopy, repeat(options)) if is_mutable else repeat(options)
        return map(Call, repeat(name), copies, repeat(request.seeds), numbers, repeat(None))


def blanks(rows: int, shapes: Sequence[Shape]) -> list[NDArray[Any]]:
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


def _seconds_in_programs() -> float:
    """The processor time of those that this process has waited for."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _lacked(error: BaseException | None) -> str:
    """Also if a library wrapped the error, or reports the error or the death of another process."""
    if error is None:
        return ""
    text = f"{error} {getattr(error, 'stderr', '')}"
    if any(os.strerror(number) in text for number in (errno.ENOSPC, errno.EDQUOT)):
        return "disk space"
    if isinstance(error, MemoryError) or "SIGKILL" in text or os.strerror(errno.ENOMEM) in text:
        return "memory"
    return _lacked(error.__cause__ or error.__context__)


def _log_first(title: str, verb: str, place: str, problem: BaseException) -> None:
    if f"{title} {verb}" not in _logged:
        _logged.add(f"{title} {verb}")
        logging.error(f"{title} {verb} on {place}; later ones are only counted", exc_info=problem)
