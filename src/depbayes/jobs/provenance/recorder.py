"""Hearing which files, programs and environment variables a job uses."""

import _posixsubprocess
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib.util import source_from_cache
from itertools import filterfalse
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from depbayes.jobs.provenance.dependencies import CHANGED, VERSIONED, SearchRoots, variable_state
from depbayes.jobs.provenance.folder import is_environment
from depbayes.montecarlo.loading import LIBRARY, is_installed, is_standard

_READS = {"os.listdir", "os.scandir", "ctypes.dlopen"}
_STARTS = {"subprocess.Popen": 1, "os.posix_spawn": 1, "os.exec": 1, "os.system": 0}  # the command
_WRITES = {"os.rename": 1, "os.remove": 0, "os.mkdir": 0}  # the path
_EVENTS = {"import", "open", "sqlite3.connect", *_READS, *_WRITES, *_STARTS}
_TESTS = {os.path: ("exists", "isfile", "isdir", "getsize"), Path: ("exists", "is_file", "is_dir")}
_SYSTEM = (
    *("/bin/", "/dev/", "/etc/", "/lib/", "/lib64/", "/proc/", "/run/", "/sbin/", "/sys/"),
    *("/usr/bin/", "/usr/lib/", "/usr/sbin/", "/usr/share/"),
)
_DISKS = ("/dev/shm/", "/run/media/", "/run/user/")  # They lie among the system's folders.
# Snakemake, the shell and schedulers set these for each job.
_SET_FOR_THE_JOB = re.compile(
    r"(DEPBAYES_|PYDANTIC_|SLURM|SNAKEMAKE_).*|.*_THREADS|PYTHONHASHSEED|TE?MP(DIR)?|SHLVL|(OLD)?PWD|_"
)
_SCRIPTS = (".sh", ".py", ".r", ".jl")
_VARIABLE_IN_A_SCRIPT = re.compile(
    r"""(?:\$\{?|(?:getenv|environ|environ\.get|ENV)\W{1,2}["'])([A-Za-z_]\w*)"""
)
_SHAPEFILE_PARTS = (".cpg", ".dbf", ".prj", ".shx")
_LOOKUPS = {"get", "getenv", "__contains__", "setdefault", "pop", "expandvars"}


class FileSnapshot(NamedTuple):
    """A file when it was first seen: its checksum, and its text if it is the user's code."""

    checksum: str
    code: str


@dataclass
class Heard:
    """``maybe_written`` has the files that were opened to be changed, or handed to a program."""

    files: dict[Path, FileSnapshot] = field(default_factory=dict)
    written: set[Path] = field(default_factory=set)
    maybe_written: set[Path] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    variables: dict[str, str] = field(default_factory=dict)
    starts_processes: bool = False
    loads_own_library: bool = False


class Recorder:
    """Hears this process, through an audit hook, and its forks, through a file that they share.

    If ``own_packages`` names any, a user's code is running, and all is kept but the system's files
    and the packages that count by their versions. Otherwise only our own library's files are.
    The job's ``inputs`` are left out, since the receipts of earlier jobs stand for them.
    """

    def __init__(
        self, roots: SearchRoots, own_packages: Collection[str], inputs: Iterable[str] = ()
    ) -> None:
        self._inputs = set(map(normal, inputs))
        self._roots, self._own_packages = roots, set(own_packages) - VERSIONED.keys()
        self._hears_all = bool(own_packages)
        self._journal = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._noted: set[tuple[object, ...]] = set()
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._paused: set[int] = set()  # the threads that are inside the recorder
        self._environment = dict(os.environ)
        sys.addaudithook(self._on_audit_event)
        if self._hears_all:
            # Python has no audit event for these. joblib starts its workers with the second.
            self._before(type(os.environ), "__getitem__", self._on_variable)
            self._before(_posixsubprocess, "fork_exec", lambda *_: self._note("starts_processes"))
            for owner, names in _TESTS.items():
                for name in names:
                    self._before(owner, name, self._on_test)

    def see(self, *paths: Path) -> None:
        """Count these files as they are now, with the other parts of a shapefile."""
        with self.paused():
            for path in map(normal, paths):
                parts = _SHAPEFILE_PARTS if path.suffix.lower() == ".shp" else ()
                for each in (path, *map(path.with_suffix, parts)):
                    self._see(each)

    def see_variables(self, names: Iterable[str]) -> None:
        for name in filterfalse(_SET_FOR_THE_JOB.fullmatch, names):
            self._note("variable", name)

    def finish(self) -> Heard:
        self._paused.add(threading.get_ident())
        self._journal.seek(0)
        heard = Heard()
        for kind, *values in map(json.loads, self._journal.read().splitlines()):
            if kind == "seen":
                path, now = Path(values[0]), FileSnapshot(*values[1:])
                if heard.files.setdefault(path, now).checksum != now.checksum:
                    heard.files[path] = heard.files[path]._replace(checksum=CHANGED)
            elif kind in ("written", "maybe_written"):
                getattr(heard, kind).add(Path(values[0]))
            elif kind == "import":
                heard.imports.add(values[0])
            elif kind == "variable":
                heard.variables[values[0]] = variable_state(self._environment.get(values[0]))
            else:
                setattr(heard, kind, True)
        return heard

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._paused.add(threading.get_ident())
        try:
            yield
        finally:
            self._paused.discard(threading.get_ident())

    def _before(self, owner: Any, name: str, listener: Callable[..., None]) -> None:
        usual = getattr(owner, name)

        @wraps(usual)
        def heard(*arguments: Any, **named: Any) -> Any:
            if arguments and threading.get_ident() not in self._paused:
                listener(*arguments)
            return usual(*arguments, **named)

        if isinstance(owner, ModuleType):  # So that a pickle finds it by its name.
            heard.__module__ = owner.__name__
        setattr(owner, name, heard)

    def _on_variable(self, environment: Any, name: Any) -> None:
        frame: Any = sys._getframe(2)
        while frame.f_code.co_name in _LOOKUPS and frame.f_code.co_filename.startswith("<frozen"):
            frame = frame.f_back
        if self._is_users(frame):
            self.see_variables([os.fsdecode(name)])

    def _on_test(self, name: Any) -> None:
        """Of a folder that exists, the user's code has learnt nothing that its files would tell."""
        if self._is_users(sys._getframe(2)):
            with self.paused(), suppress(TypeError, ValueError):
                if not os.path.isdir(name):  # noqa: PTH112
                    self._read(name)

    def _is_users(self, frame: FrameType) -> bool:
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        is_own = module.partition(".")[0] in self._own_packages
        return is_own or not (file.startswith("<") or is_installed(file))

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or threading.get_ident() in self._paused:
            return
        caller = sys._getframe(1).f_code.co_filename
        with self.paused(), suppress(TypeError, ValueError):  # The call itself will say so.
            if event == "import":
                self._note("import", arguments[0].partition(".")[0])
                self._load_library(arguments[1])  # only a compiled module has a file here
            elif event == "open":
                self._opened(arguments[0], arguments[2])
            elif event in _STARTS:
                self._started(arguments[_STARTS[event]], arguments[2] if "Popen" in event else None)
            elif event in _WRITES:
                if not (event == "os.mkdir" and os.path.exists(arguments[0])):  # noqa: PTH110
                    self._written("written", arguments[_WRITES[event]])
            elif event == "sqlite3.connect":
                name = os.fsdecode(arguments[0])
                self._opened(
                    unquote(urlsplit(name).path) if name[:5] == "file:" else name, os.O_RDWR
                )
            elif event == "ctypes.dlopen":
                self._load_library(*filter(os.path.isfile, arguments))
            elif "importlib" not in caller:  # The import system lists folders to find modules.
                self._read(arguments[0] or ".")

    def _opened(self, name: Any, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC):
            self._written("written", name)
            return
        self._read(name)
        if flags & os.O_RDWR:  # as `np.memmap` and SQLite do, to read
            self._written("maybe_written", name)

    def _started(self, command: Any, folder: Any) -> None:
        self._note("starts_processes")
        given = [command] if isinstance(command, str | bytes | os.PathLike) else command
        words = [os.fsdecode(word) for word in given]
        if len(words) == 1 or words[1] == "-c":  # a line for the shell
            self.see_variables(_VARIABLE_IN_A_SCRIPT.findall(words[-1]))
            words += shlex.split(words[-1])
        program = shutil.which(words[0])
        if program and not is_environment(normal(program).parents[1]):
            self._read(program)
            self.see_variables(_variables_of_script(normal(program)))
        for path in (Path(os.fsdecode(folder or "."), word) for word in words):
            if os.path.isfile(path) and not is_environment(normal(path).parent.parent):  # noqa: PTH113
                self._opened(path, os.O_RDWR)
                self.see_variables(_variables_of_script(normal(path)))

    def _load_library(self, name: Any) -> None:
        self._read(name)
        if _is_input(path := normal(name)) and not is_installed(path):
            self._note("loads_own_library")

    def _read(self, name: Any) -> None:
        path = normal(name)
        if path.suffix == ".pyc" and path.parent.name == "__pycache__":
            path = Path(source_from_cache(str(path)))
        counts = _is_input(path) if self._hears_all else LIBRARY in path.parents
        if counts and path not in self._inputs:
            self._see(path)

    def _written(self, kind: str, name: Any) -> None:
        if self._hears_all:
            self._note(kind, str(normal(name)))

    def _see(self, path: Path) -> None:
        """Note the file's state, unless it is as it was at the last look."""
        stamp = None
        with suppress(OSError):
            status = path.stat()
            stamp = status.st_size, status.st_mtime_ns
        if self._stamps.get(path, "unseen") != stamp and ("written", str(path)) not in self._noted:
            self._stamps[path] = stamp
            is_code = path.suffix == ".py" and stamp and not is_installed(path)
            code = path.read_bytes().decode("latin-1") if is_code else ""
            self._note("seen", str(path), self._roots.state(path), code)

    def _note(self, *record: object) -> None:
        if record not in self._noted:
            self._noted.add(record)
            self._journal.write(json.dumps(record).encode() + b"\n")


def normal(name: Any) -> Path:
    """Absolute and without "..", but with its links, which may come to lead elsewhere."""
    return Path(os.path.normpath(Path(os.fsdecode(name)).absolute()))


@cache
def _variables_of_script(path: Path) -> list[str]:
    """Those that the user's script names, since we cannot hear another program read them."""
    with suppress(OSError), path.open("rb") as file:
        if _is_input(path) and (file.read(2) == b"#!" or path.suffix.lower() in _SCRIPTS):
            return _VARIABLE_IN_A_SCRIPT.findall(path.read_text("latin-1"))
    return []


def _is_input(path: Path) -> bool:
    """Whether a file that was read can be an input, and not the machine's or our own."""
    if is_standard(path) or {".workflow", ".snakemake"} & set(path.parts):
        return False
    if is_installed(path) or ".cache" in path.parts:
        metadata = any(part.endswith(("-info", ".libs")) for part in path.parts)
        return not metadata and not set(path.parts) & VERSIONED.keys()
    return f"{path}/".startswith(_DISKS) or not f"{path}/".startswith(_SYSTEM)
