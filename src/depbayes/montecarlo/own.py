"""The one place that calls users' code: it isolates the calls, and counts the failures.

A study says what one call does, as an `Adapter`. `OwnCode.call_each` makes that call for each
replicate of a chunk, or once for them all if the code is vectorised. `calls.py` is the child
process's side.
"""

import logging
import os
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from depbayes.errors import InputError
from depbayes.montecarlo import calls, loading
from depbayes.montecarlo.blocks import Chunk
from depbayes.montecarlo.calls import Adapter, Reply, Request, Seeds, Shape, blanks
from depbayes.montecarlo.isolation import Child, Crash, Exhausted, TimedOut
from depbayes.montecarlo.loading import Described

if TYPE_CHECKING:  # The child imports this module, and would load pydantic for nothing.
    from depbayes.montecarlo.config import OwnCall

PROCESS = "The process"  # the title of every own process
MOST_TRIED = 20  # replicates of a trial, if the first ones fail
SLOW_SECONDS = 0.5  # for one call

_MOST_CRASHES_LOGGED = 20
_SECONDS_TO_COMPILE = 60  # A first call may take this much longer than its time limit.


@dataclass
class FailureLog:
    """How the calls of one method, process or measure went, in a chunk of replicates.

    ``seconds`` has each replicate's processor time, for each `call_each`.
    """

    error: str = ""
    warning: str = ""
    warned: set[int] = field(default_factory=set)
    seconds: list[NDArray[Any]] = field(default_factory=list)


@dataclass
class Session:
    """How users' code is run, and what its calls have shown so far.

    Attributes
    ----------
    search_path, log
        Where the child looks for modules, by default as this process does; and its log file.
    preparations
        Functions that each new child calls first.
    is_trial, shows_output
        A trial says so when a call is slow. What the code prints in it is dropped, by default.
    replayed
        The one replicate to call in this process, for a debugger.
    calls, seconds, places
        By `module:name`: the number of calls, their wall time, and where one first raised.
    noted
        Pairs such as ("returned", KEY), which `calls.noted` collects.
    megabytes
        The most memory that the present child has held.
    """

    search_path: list[str] | None = None
    log: str = os.devnull
    preparations: list[Callable[[], object]] = field(default_factory=list)
    is_trial: bool = False
    shows_output: bool = False
    replayed: int | None = None
    calls: Counter[str] = field(default_factory=Counter)
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    places: dict[str, str] = field(default_factory=dict)
    noted: set[tuple[str, str]] = field(default_factory=set)
    timed_out: set[str] = field(default_factory=set)
    megabytes: int = 0
    _children: dict[int, Child] = field(default_factory=dict)  # by thread
    _described: dict[str, Described] = field(default_factory=dict)
    _loaded: set[tuple[int, object]] = field(default_factory=set)  # by thread: functions, kinds
    _sound: dict[object, Request] = field(default_factory=dict)  # of each kind, a call that ended
    _crashes: Counter[str] = field(default_factory=Counter)
    _said: set[str] = field(default_factory=set)

    @property
    def child(self) -> Child:
        """Each thread has its own."""
        if (thread := threading.get_ident()) not in self._children:
            self._children[thread] = child = Child(trial=self.is_trial and not self.shows_output)
            path = self.search_path or [os.path.abspath(each) for each in sys.path]  # noqa: PTH100
            child.send(calls.prepare, path, self.log, self.preparations)
        return self._children[thread]

    def ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """What a function of ours returns in the child, where it may import users' code."""
        if self.replayed is not None:
            return function(*arguments)
        self.child.send(calls.answer, function, arguments)
        try:
            found = self.child.receive()
        except Crash as crash:
            self.end_child()
            raise InputError(f"Python {crash}, while it was importing your code") from None
        if isinstance(found, Exception):
            raise found
        return found

    def describe(self, call: str) -> Described:
        """Import a function in the child, and return what stands for it here."""
        if (key := (threading.get_ident(), call)) not in self._loaded:
            self._described[call] = self.ask(loading.describe_callable, call)
            self._loaded.add(key)
        return self._described[call]

    def import_again(self) -> None:
        """Users' modules lose any state that their calls have built up."""
        self.ask(calls.forget)
        self._loaded.clear()

    def end_child(self) -> None:
        if child := self._children.pop(thread := threading.get_ident(), None):
            child.close()
        self._loaded -= {key for key in [*self._loaded] if key[0] == thread}
        self.megabytes = 0

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1].close()
        self._loaded.clear()

    def replies(self, request: Request, limit: float | None) -> Iterator[Reply]:
        """After a crash, a new child takes up the rest."""
        if self.replayed is not None:
            with chdir(Path.cwd()):
                yield from calls.Caller(request.call, is_replay=True).serve(request)
            return
        while left := len(request.numbers):
            request = replace(request, one_by_one=bool(limit or self._crashes[request.call]))
            self.describe(request.call)
            try:
                for reply in self._warm_replies(request, limit):
                    left -= reply.count
                    yield reply
            except Exhausted as cause:
                self.end_child()
                raise Exhausted(f"{request.title} {cause}") from None
            except Crash as crash:
                self.end_child()
                error = str(crash)
                if isinstance(crash, TimedOut):
                    self.timed_out.add(request.call)
                    error = error.replace("limit", f"limit of {limit:g} s", 1)
                self._crashes[request.call] += 1
                if request.one_by_one:
                    if self._crashes[request.call] <= _MOST_CRASHES_LOGGED:
                        place = request.place(len(request.numbers) - left)
                        _log.error(f"{request.title}, {place}: {error}\n{crash.stack}")
                    left -= request.step
                    yield Reply(request.step, error=error)
            request = request.of(slice(len(request.numbers) - left, None))

    def _warm_replies(self, request: Request, limit: float | None) -> Iterator[Reply]:
        """A child's first call at each size may have to compile, and so gets further time.

        If it takes that time, it is made again. In a later child, a call that is known to end
        comes first.
        """
        kind = request.title, request.seeds.after, repr(request.shapes)
        if limit and (key := (threading.get_ident(), kind)) not in self._loaded:
            first, is_repeat = request.of(slice(request.step)), kind in self._sound
            (reply,) = self._replies(self._sound.get(kind, first), limit + _SECONDS_TO_COMPILE)
            self._loaded.add(key)
            self._sound.setdefault(kind, first)
            if not is_repeat and reply.seconds <= limit:
                yield reply
                request = request.of(slice(request.step, None))
        yield from self._replies(request, limit)

    def _replies(self, request: Request, limit: float | None) -> Iterator[Reply]:
        def waiting(seconds: float) -> None:
            if self.is_trial and seconds >= SLOW_SECONDS and request.call not in self._said:
                self._said.add(request.call)
                print(f"{request.title} is slow. Waiting for its trial calls.", file=sys.stderr)

        if left := len(request.numbers):
            self.child.send(calls.serve, request)
        while left:
            reply = self.child.receive(limit, waiting)
            if reply.lacked:
                raise Exhausted(f"ran out of {reply.lacked} ({reply.error})")
            left -= reply.count
            yield reply


sessions = [Session()]  # The last one counts.
_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # Outside a job there is no log.


@contextmanager
def running(**settings: Any) -> Iterator[Session]:
    """Users' code runs in a new `Session`, whose children end afterwards."""
    sessions.append(session := Session(**settings))
    try:
        yield session
    finally:
        sessions.pop().close()


@dataclass(frozen=True)
class OwnCode:
    """A function of the config. ``title`` names it in the log."""

    title: str
    own: "OwnCall"

    @property
    def function(self) -> Described:
        return sessions[-1].describe(self.own.call)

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
        own, session = self.own, sessions[-1]
        vectorised = getattr(own, "vectorised", False)
        # A process always draws a whole chunk, so that no replicate depends on their number.
        size = max(chunk.drawn, chunk.size) if vectorised and not inputs else chunk.size
        numbers = np.arange(size) + chunk.replicates.start
        rows = np.arange(size) if skipped is None else np.flatnonzero(~skipped)
        if not vectorised:
            replayed = session.replayed
            rows = rows[rows >= chunk.unwanted if replayed is None else numbers[rows] == replayed]
        session.calls[own.call] += min(len(rows), 1) if vectorised else len(rows)
        about = self.title, own.call, own.options, adapter, seeds, shapes, vectorised
        request, done = Request(*about, numbers, inputs), 0
        *found, seconds = blanks(size, [*shapes, ()])
        for reply in session.replies(
            request.of(rows) if len(rows) < size else request, own.time_limit
        ):
            for index, values in reply.parts.items():
                (*found, seconds)[index][rows[done : done + reply.count]] = values
            done += reply.count
            log.error, log.warning = log.error or reply.error, log.warning or reply.warning
            log.warned.update(number for number in reply.warned if number in chunk.replicates)
            session.seconds[own.call] += reply.seconds
            session.noted |= reply.noted
            session.megabytes = max(session.megabytes, reply.megabytes)
            if reply.place:
                session.places.setdefault(own.call, reply.place)
        found = [part[: chunk.size] for part in found]
        log.seconds.append(seconds[: chunk.size])
        _fail_unless_finite(found, required, rows[rows < chunk.size], log)
        return found


def _fail_unless_finite(
    parts: Sequence[NDArray[Any]], required: int, called: Any, log: FailureLog
) -> None:
    for checked in (part for part in parts[:required] if not part.dtype.hasobject):
        failed = ~np.isfinite(checked).reshape(len(checked), -1).all(axis=1)
        if failed[called].any():
            log.error = log.error or f"returned {'infinity' if np.isinf(checked).any() else 'NaN'}"
            for part in parts:
                part[failed] = None if part.dtype.hasobject else np.nan
