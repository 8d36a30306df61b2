"""Recording which files, programs and environment variables a job uses."""

import _posixsubprocess
import json
import os
import re
import shlex
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, wraps
from importlib.util import source_from_cache
from pathlib import Path
from tempfile import gettempdir
from types import FrameType, ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from depbayes.jobs.store.checksums import Checksums
from depbayes.jobs.store.folder import SYSTEM, normal, study_files, with_contents
from depbayes.montecarlo.loading import LIBRARY, Watcher, is_installed, is_standard, watchers

# Known by their versions, as hashing them for every job would be slow: module and distribution.
VERSIONED = {
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
    "matplotlib": "matplotlib",
    "sklearn": "scikit-learn",
    "statsmodels": "statsmodels",
}

MODULE, VARIABLE, PROGRAM, VERSION = (
    "module",
    "the environment variable",
    "the program",
    "the version of",
)
# The other kinds of record. A program or a library that is `PASSED` a
# path may read that file or write it.
READ, PASSED, IN_FOLDER, WRITTEN, STARTS = "read", "passed", "in the folder", "written", "starts"

_STARTS = {"subprocess.Popen": 1, "os.posix_spawn": 1, "os.exec": 1, "os.system": 0}  # the command
_WRITES = {"os.rename": 1, "os.remove": 0, "os.mkdir": 0}  # the path
_EVENTS = {"import", "open", "sqlite3.connect", "os.listdir", "os.scandir", "ctypes.dlopen"}
_EVENTS |= {*_WRITES, *_STARTS}
_TESTS = {os.path: ("exists", "isfile", "isdir", "getsize"), Path: ("exists", "is_file", "is_dir")}
_DISKS = ("/dev/shm/", "/run/media/", "/run/user/")  # They lie among the system's folders.
# Snakemake, the shell and schedulers set these anew each time.
_SET_FOR_THE_JOB = re.compile(
    r"(DEPBAYES_|PYDANTIC_|SLURM|SNAKEMAKE_).*|.*_THREADS|PYTHONHASHSEED|TE?MP(DIR)?|SHLVL|(OLD)?PWD|_"
)
_LOOKUPS = {"get", "getenv", "__contains__", "setdefault", "pop", "expandvars"}
_SAMPLES = re.compile(r"/\d+-\d+/(samples|\w+-fits)\.pickle$")  # They say what their jobs used.
_MOST_ITEMS = 100  # of an argument that may hold paths


class Recorder(Watcher):
    """Writes what this process uses to a ``journal``, a line of JSON each.

    In a job, that is our own library's files. In its child, it is all that is used while the
    ``calls`` run, but the system's files. If they start a process, that may read all of ``folders``
    but the ``configs``.
    """

    def __init__(
        self,
        journal: str,
        here: Path,
        calls: Sequence[str] = (),
        folders: Sequence[Path] = (),
        configs: Sequence[str] = (),
    ) -> None:
        self._journal = Path(journal).open("ab", buffering=0)  # noqa: SIM115
        self._checksums, self._calls, self._folders, self._configs = (
            Checksums(here),
            calls,
            folders,
            configs,
        )
        self._packages = {re.split(r"[.:]", call)[0] for call in calls} - VERSIONED.keys()
        self._is_watching = not calls
        self._noted: set[tuple[object, ...]] = set()
        self._paused: set[int] = set()  # the threads that are inside the recorder
        self._copied: set[str] = set()  # the variables that a copy of them all is about to read
        self._passes_paths, self._is_installed = False, cache(is_installed)
        sys.addaudithook(self._on_audit_event)
        if calls:
            watchers.append(self)
            # Python has no audit event for these. joblib starts its workers with `fork_exec`.
            self._before(type(os.environ), "__getitem__", self._on_variable)
            self._before(type(os.environ), "keys", lambda names: self._copied.update(names))
            self._before(_posixsubprocess, "fork_exec", lambda *_: self._on_start())
            for owner, names in _TESTS.items():
                for name in names:
                    self._before(owner, name, self._on_test)

    def see(self, *paths: Path, kind: str = READ) -> None:
        """Count these files as they are now."""
        with self.paused():
            for path in paths:
                stamp = None
                with suppress(OSError):
                    stamp = (status := path.stat()).st_size, status.st_mtime_ns
                if (kind, path, stamp) in self._noted or (WRITTEN, str(path)) in self._noted:
                    continue
                self._noted.add((kind, path, stamp))
                is_code = path.suffix == ".py" and stamp and not is_installed(path)
                code = path.read_text("latin-1") if is_code else None
                self._note(kind, str(path), self._checksums.state(path), code)

    @contextmanager
    def paused(self) -> Iterator[None]:
        before, self._paused = self._paused, self._paused | {threading.get_ident()}
        try:
            yield
        finally:
            self._paused = before

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Look at the arguments of each call that the user's lines make of a library."""
        usual, self._is_watching = (sys.gettrace(), self._is_watching), True
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(usual[0])
            self._is_watching = usual[1]

    def after_first_call(self) -> None:
        if not self._passes_paths:
            sys.settrace(None)

    def _before(self, owner: Any, name: str, listener: Callable[[Any], object] | Any) -> None:
        usual = getattr(owner, name)

        @wraps(usual)
        def recorded(*arguments: Any, **named: Any) -> Any:
            if arguments and threading.get_ident() not in self._paused:
                listener(*arguments)
            return usual(*arguments, **named)

        if isinstance(owner, ModuleType):  # So that a pickle finds it by its name.
            recorded.__module__ = owner.__name__
        setattr(owner, name, recorded)

    def _is_users(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        if not (file[:1] == "<" or self._is_installed(file)):
            return True
        return str(frame.f_globals.get("__name__")).partition(".")[0] in self._packages

    def _on_call(self, frame: FrameType, *_: Any) -> None:
        """Python's own library needs no look, as it opens its files with audit events."""
        caller, file = frame.f_back, frame.f_code.co_filename
        if caller and "-packages/" in file and self._is_users(caller) and not self._is_users(frame):
            with self.paused():
                for path in _paths_in(frame.f_locals):
                    self._passes_paths |= caller.f_code.co_name != "<module>"
                    self._read(path, PASSED)

    def _on_variable(self, environment: Any, name: Any) -> None:
        frame: Any = sys._getframe(2)
        while frame.f_code.co_name in _LOOKUPS and frame.f_code.co_filename.startswith("<frozen"):
            frame = frame.f_back
        if name in self._copied:
            self._copied.discard(name)
        elif self._is_users(frame) and not _SET_FOR_THE_JOB.fullmatch(name := os.fsdecode(name)):
            self._note(VARIABLE, name)

    def _on_test(self, name: Any) -> None:
        """Of a folder that exists, the user's code has learnt nothing that its files would tell."""
        if self._is_users(sys._getframe(2)):
            with self.paused(), suppress(TypeError, ValueError):
                if not os.path.isdir(name):  # noqa: PTH112
                    self._read(name)

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not self._is_watching or threading.get_ident() in self._paused:
            return
        caller, first = sys._getframe(1), arguments[0]
        with self.paused(), suppress(TypeError, ValueError, OSError):  # The call will say so.
            if event == "import":
                if self._is_users(caller):  # A module that is missing may be there later.
                    self._note(MODULE, first.partition(".")[0])
                self._read(arguments[1])  # Only a compiled module has a file here.
            elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC):
                self._note(WRITTEN, str(normal(first)))
            elif event == "open" and not os.path.isdir(first):  # noqa: PTH112
                # `np.memmap` opens for writing, to read.
                self._read(first, PASSED if arguments[2] & os.O_RDWR else READ)
            elif event in _STARTS:
                self._on_start(arguments[_STARTS[event]], arguments[2] if "Popen" in event else "")
            elif event in _WRITES:
                # With a last argument, the path starts at an open folder, as in `rmtree`.
                is_known = arguments[-1] in (None, -1)
                if is_known and not (event == "os.mkdir" and os.path.exists(first)):  # noqa: PTH110
                    self._note(WRITTEN, str(normal(arguments[_WRITES[event]])))
            elif event == "sqlite3.connect":
                name = os.fsdecode(first)
                self._read(unquote(urlsplit(name).path) if name[:5] == "file:" else name, PASSED)
            elif event == "ctypes.dlopen":
                self._read(*filter(os.path.isfile, arguments))
            elif "importlib" not in caller.f_code.co_filename:  # It lists folders to find modules.
                self._read(first or ".")

    def _on_start(self, command: Any = (), folder: Any = "") -> None:
        frame: Any = sys._getframe()
        while frame and not self._is_users(frame):
            if "importlib._bootstrap" in frame.f_code.co_filename:
                return  # A package is asking about the machine while it is imported.
            frame = frame.f_back
        if (STARTS,) not in self._noted:
            with self.paused():
                files = study_files(self._folders).difference(map(Path, self._configs))
            self.see(*files, kind=IN_FOLDER)
        self._note(STARTS)
        given = [command] if isinstance(command, str | bytes | os.PathLike) else command
        words = [os.fsdecode(word) for word in given]
        if len(words) == 1 or words[1:2] == ["-c"]:  # a line for the shell
            words = shlex.split(words[-1]) if words[0] != sys.executable else words
        if words and "/" not in words[0]:
            self._note(PROGRAM, words[0])
        for path in _paths_in([Path(os.fsdecode(folder or ""), word) for word in words]):
            self._read(path, PASSED)

    def _read(self, name: Any, kind: str = READ) -> None:
        path = normal(name)
        if path.suffix == ".pyc":
            path = Path(source_from_cache(str(path)))
        package = re.search(r"-packages/(\w+)", str(path))
        if package and package[1] in VERSIONED:
            self._note(VERSION, VERSIONED[package[1]])
        elif LIBRARY in path.parents or (self._calls and _is_input(path)):
            self.see(*(with_contents(path) if kind == PASSED else [path]), kind=kind)

    def _note(self, *record: object) -> None:
        if record not in self._noted:
            self._noted.add(record)
            self._journal.write(json.dumps(record).encode() + b"\n")


def _paths_in(value: Any, depth: int = 3) -> Iterator[Path]:
    """The files and folders that an argument names. Text such as "." or "/" rarely means one."""
    if isinstance(value, str | Path):
        if len(str(value)) < 4096 and os.path.exists(value):  # noqa: PTH110
            yield from {normal(value)} - {Path.cwd(), *Path.cwd().parents, Path(gettempdir())}
    elif depth and (
        depth == 3 or (type(value) in (dict, list, tuple) and len(value) < _MOST_ITEMS)
    ):
        for each in list(value.values() if hasattr(value, "values") else value):
            yield from _paths_in(each, depth - 1)


def _is_input(path: Path) -> bool:
    """Whether a file that was read can be an input, and not the machine's or our own."""
    if (
        is_standard(path)
        or {".workflow", ".snakemake"} & {*path.parts}
        or _SAMPLES.search(str(path))
    ):
        return False
    if path.parent == Path(sys.executable).parent or "matplotlib" in path.parts[-2]:
        return False
    if is_installed(path):
        return not any(part.endswith(("-info", ".libs")) for part in path.parts)
    return f"{path}/".startswith(_DISKS) or not f"{path}/".startswith(SYSTEM)
