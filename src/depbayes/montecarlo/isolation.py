"""The child process that runs users' code, so that a crash or a hang costs one call and no more.

It is a new Python and no fork, since a fork hangs once a library has started threads.
"""

import atexit
import faulthandler
import gc
import os
import pickle
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from depbayes.montecarlo.loading import is_installed

# The code's own faults. Any other signal comes from outside, such as the SIGKILL that a machine
# sends when its memory runs out.
_FAULTS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}
_SECONDS_BETWEEN_LOOKS, _SECONDS_TO_END = 0.25, 10
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Imports are most of a short child's time, and collecting garbage among them is a fifth of that.
_START = f"import gc; gc.set_threshold(100_000); from {__name__} import answer; answer()"

_parent: socket.socket  # in the child


class Crash(Exception):
    """The child died. ``stack`` shows where it was."""

    def __init__(self, cause: str, stack: str) -> None:
        frames = re.findall(r'File "(.+)", line (\d+)', stack)
        own = (frame for frame in frames if not (is_installed(frame[0]) or frame[0][0] == "<"))
        file, line = next(own, ("", ""))
        super().__init__(f"{cause} at {Path(file).name}, line {line}" if file else cause)
        self.stack = stack


class TimedOut(Crash):
    """The child was stopped for taking too long."""


class Exhausted(RuntimeError):
    """The memory or the disk ran out, which says nothing about the replicate that met it."""


class Child:
    """Calls each function that it is sent. Those answer with `reply`, as often as they like.

    In a ``trial``, what it prints is dropped, and its command line ends with the word `try`.
    """

    def __init__(self, *, trial: bool = False) -> None:
        self._stack = tempfile.TemporaryFile()  # noqa: SIM115
        (self._socket, theirs), (lifeline, self._lifeline) = socket.socketpair(), os.pipe()
        handles = theirs.fileno(), lifeline, self._stack.fileno()
        # The order of a set of strings, and the threads of BLAS, can both change a result.
        fixed = dict.fromkeys(_THREADS, os.environ.get("DEPBAYES_THREADS", "1"))
        printed = subprocess.DEVNULL if trial else None
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(str, handles), *["try"] * trial],
            env=os.environ | fixed | {"PYTHONHASHSEED": "0", "PYDANTIC_DISABLE_PLUGINS": "__all__"},
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=printed,
            pass_fds=handles,
            start_new_session=True,  # So that the processes that it starts can be ended with it.
        )
        theirs.close()
        os.close(lifeline)
        atexit.register(self.close)

    def send(self, function: Callable[..., object], *arguments: Any) -> None:
        with suppress(ConnectionError):  # `receive` says why it died.
            _send(self._socket, (function, arguments))

    def receive(
        self, seconds: float | None = None, waiting: Callable[[float], None] | None = None
    ) -> Any:
        """The next reply, which must come within ``seconds``. ``waiting`` is told of a delay."""
        start = time.monotonic()
        while not select.select([self._socket], [], [], min(_SECONDS_BETWEEN_LOOKS, seconds or 1))[
            0
        ]:
            # The socket alone would not show a death, since the code's own workers may hold it.
            if self._process.poll() is not None:
                raise self._death()
            if seconds and time.monotonic() - start > seconds:
                self._process.send_signal(signal.SIGUSR2)  # It writes its stack, and ends.
                raise TimedOut("passed its time limit", self._ended(1))
            if waiting:
                waiting(time.monotonic() - start)
        try:
            return _receive(self._socket)
        except (EOFError, ConnectionError):
            raise self._death() from None

    def close(self) -> None:
        """It ends as Python usually does, and so flushes its files."""
        atexit.unregister(self.close)
        self._socket.close()
        self._ended(_SECONDS_TO_END)
        os.close(self._lifeline)
        self._stack.close()

    def _ended(self, seconds: float) -> str:
        """Wait for it, end all that is left of its processes, and return its last stack."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._stack.seek(0)
        return self._stack.read().decode(errors="replace").partition("\nExtension modules")[0]

    def _death(self) -> Exception:
        stack, code = self._ended(_SECONDS_TO_END), self._process.returncode
        if code >= 0:
            return Crash(f"ended its process with exit code {code}", stack)
        name = signal.Signals(-code).name
        if -code in _FAULTS:
            return Crash(f"crashed with {name}", stack)
        return Exhausted(f"was killed by {name}, most likely because the memory ran out")


def answer() -> None:
    """The child's whole life."""
    import resource

    global _parent
    ours, lifeline, stack = map(int, sys.argv[1:4])
    _parent = socket.socket(fileno=ours)
    _parent.set_inheritable(False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable(stack, all_threads=False)
    faulthandler.register(signal.SIGUSR2, stack, all_threads=False, chain=True)
    threading.Thread(target=_end_with_parent, args=[lifeline], daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = _receive(_parent)
            function(*arguments)
    gc.set_threshold(0)


def reply(message: Any) -> None:
    _send(_parent, message)


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)  # Nothing is ever written, so this returns when the parent is gone.
    os.killpg(0, signal.SIGKILL)


def _send(connection: socket.socket, message: Any) -> None:
    pickled = pickle.dumps(message, protocol=5)
    connection.sendall(len(pickled).to_bytes(8))
    connection.sendall(pickled)


def _receive(connection: socket.socket) -> Any:
    def read(size: int) -> bytearray:
        rest = memoryview(content := bytearray(size))
        while rest:
            if not (count := connection.recv_into(rest, 0, socket.MSG_WAITALL)):
                raise EOFError
            rest = rest[count:]
        return content

    return pickle.loads(read(int.from_bytes(read(8))))
