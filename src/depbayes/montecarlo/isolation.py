"""Running users' code in a child process, so that a crash or a hang costs one call and no more."""

import atexit
import faulthandler
import mmap
import pickle
import re
import resource
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from depbayes.montecarlo.loading import is_installed

# The code's own faults. Any other signal comes from outside, such as the SIGKILL that a machine
# sends when its memory runs out.
_FAULTS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}
_SECONDS_BETWEEN_LOOKS = 0.2
_SHARED_BYTES, _LEAST_SHARED_BYTES = 2**24, 2**12


class Crash(Exception):
    """The child died, or was stopped for taking too long. ``stack`` shows where it was."""

    def __init__(self, cause: str, stack: str) -> None:
        frames = re.findall(r'File "(.+)", line (\d+)', stack)
        own = (frame for frame in frames if not (is_installed(frame[0]) or frame[0][0] == "<"))
        file, line = next(own, ("", ""))
        super().__init__(f"{cause} at {Path(file).name}, line {line}" if file else cause)
        self.stack = stack


class TimedOut(Crash):
    """The child was stopped for taking too long."""


class Killed(RuntimeError):
    """The child was ended from outside, which says nothing about the code that it ran."""


class _Channel:
    """Messages in one direction. Their arrays go through shared memory, while it has room.

    That takes half the time of the pipe alone, which counts when the code itself is quick.
    """

    def __init__(self) -> None:
        self._memory, self._filled = memoryview(mmap.mmap(-1, _SHARED_BYTES)), 0

    def send(self, pipe: Connection, message: Any, *, is_first: bool) -> None:
        """``is_first`` says that the other side has read all earlier messages."""
        self._filled, spans = 0 if is_first else self._filled, []

        def stays_in_the_pickle(buffer: pickle.PickleBuffer) -> bool:
            start, stop = self._filled, self._filled + buffer.raw().nbytes
            if is_shared := stop - start >= _LEAST_SHARED_BYTES and stop <= _SHARED_BYTES:
                self._memory[start:stop], self._filled = buffer.raw(), stop
                spans.append((start, stop))
            return not is_shared

        pickled = pickle.dumps(message, protocol=5, buffer_callback=stays_in_the_pickle)
        pipe.send_bytes(pickle.dumps((spans, pickled)))

    def receive(self, pipe: Connection) -> Any:
        spans, pickled = pickle.loads(pipe.recv_bytes())
        return pickle.loads(pickled, buffers=[bytearray(self._memory[a:b]) for a, b in spans])


class Child:
    """A fork of this process, which answers each request with the replies of ``serve``."""

    def __init__(self, serve: Callable[[Any], Iterator[Any]]) -> None:
        context = get_context("fork")
        self._stack = tempfile.TemporaryFile()  # noqa: SIM115
        self._requests, self._replies = _Channel(), _Channel()
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=self._answer, args=(serve, other_end))
        self._process.start()
        other_end.close()
        atexit.register(self.close)

    def send(self, request: Any) -> None:
        with suppress(BrokenPipeError, ConnectionResetError):  # `receive` says why it died.
            self._requests.send(self._pipe, request, is_first=True)

    def receive(self, seconds: float | None) -> Any:
        """The next reply, which must come within ``seconds``."""
        deadline = time.monotonic() + (seconds or float("inf"))
        # The pipe alone would not show a death, since the code's own workers may hold it open.
        while not self._pipe.poll(min(_SECONDS_BETWEEN_LOOKS, seconds or 1)):
            if self._process.exitcode is not None and not self._pipe.poll():
                raise self._death()
            if time.monotonic() > deadline:
                self._stop()
                raise TimedOut(f"passed its time limit of {seconds:g} s", self._last_stack())
        try:
            return self._replies.receive(self._pipe)
        except (EOFError, OSError):
            raise self._death() from None

    def close(self) -> None:
        atexit.unregister(self.close)
        self.send(None)
        self._process.join(timeout=2)
        if self._process.exitcode is None:
            self._stop()
        self._pipe.close()
        self._stack.close()

    def _answer(self, serve: Callable[[Any], Iterator[Any]], pipe: Connection) -> None:
        self._pipe.close()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.enable(self._stack, all_threads=False)
        faulthandler.register(signal.SIGUSR2, self._stack, all_threads=False, chain=True)
        with suppress(EOFError, BrokenPipeError, ConnectionResetError, KeyboardInterrupt):
            while (request := self._requests.receive(pipe)) is not None:
                for number, reply in enumerate(serve(request)):
                    self._replies.send(pipe, reply, is_first=not number)

    def _stop(self) -> None:
        """End the child and the processes that it started. It first writes its stack."""
        import psutil

        with suppress(psutil.NoSuchProcess):
            child = psutil.Process(self._process.pid)
            family = [child, *child.children(recursive=True)]
            child.send_signal(signal.SIGUSR2)
            self._process.join(timeout=1)
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.join()

    def _death(self) -> Exception:
        self._process.join()
        code = self._process.exitcode or 0
        if code >= 0:
            return Crash(f"ended its process with exit code {code}", self._last_stack())
        name = signal.Signals(-code).name
        if -code in _FAULTS:
            return Crash(f"crashed with {name}", self._last_stack())
        return Killed(f"was killed by {name}, most likely because the memory ran out")

    def _last_stack(self) -> str:
        self._stack.seek(0)
        return self._stack.read().decode(errors="replace").partition("\nExtension modules")[0]
