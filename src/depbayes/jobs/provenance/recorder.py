"""Hearing which code and files a job really uses."""

import os
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, NamedTuple

from depbayes.jobs.provenance import source
from depbayes.jobs.provenance.usage import (
    CHANGED,
    LIBRARY,
    MISSING,
    MODULE,
    OUTSIDE,
    Places,
    Use,
    is_installed,
    is_standard,
    state_of,
)

_EVENTS = {
    *("import", "open", "os.listdir", "os.rename", "os.scandir"),
    *("sqlite3.connect", "subprocess.Popen"),
}
_SYSTEM = ("/dev/", "/etc/", "/lib/", "/proc/", "/run/", "/sys/", "/usr/lib/", "/usr/share/")


class _Sighting(NamedTuple):
    """A file when first seen: its size and time, its checksum, and any code of the user's."""

    stamp: tuple[int, int] | None
    checksum: str
    code: bytes


class Recorder:
    """Hears every file that this process opens, through an audit hook.

    With ``packages``, only their modules and the files passed to `note` are kept. Without, a user's
    code is running, and everything is kept but the ``versioned`` packages and the system's files.
    """

    def __init__(
        self, places: Places, packages: Collection[str] | None, versioned: Collection[str]
    ) -> None:
        self.places, self.packages, self.versioned = places, packages, versioned
        self._seen: dict[Path, _Sighting] = {}
        self._noted: set[Path] = set()
        self._written: set[Path] = set()
        self._imports: set[str] = set()
        self._deaf: set[int] = set()  # the threads that are inside the recorder
        self._loaded_before = {name.partition(".")[0] for name in sys.modules} - {"depbayes"}
        sys.addaudithook(self._hear)

    def note(self, *paths: Path) -> None:
        """Count these files, as they are now."""
        with self.not_listening():
            for path in map(_normal, paths):
                self._noted.add(path)
                self._see(path)

    def finish(self, calls: Iterable[str] = (), options: object = None) -> list[Use]:
        """All that was used. ``calls`` and ``options`` are the user's, from the config."""
        self._deaf.add(threading.get_ident())
        modules = self._modules()
        files = {*modules.values(), *self._noted}
        for path in files - self._seen.keys():
            self._see(path)
        code = {path: self._seen[path].code for path in files if self._seen[path].code}
        called: dict[Path, set[str]] = {}
        for module, name in (call.split(":") for call in calls):
            if modules.get(module) in code:
                called.setdefault(modules[module], set()).add(name)
        functions = {
            path: source.roots(
                code[path], names, [code[each] for each in code if each != path], options
            )
            for path, names in called.items()
        }
        absent = []
        if self.packages is None:
            reached = {
                path: source.reached(text, functions.get(path)) for path, text in code.items()
            }
            for path in self._named_files(reached, options):
                self._see(path)
            files |= set(filter(self._is_input, self._seen))
            failed = sorted(self._imports - sys.modules.keys())
            absent = [Use(MODULE, name, MISSING) for name in failed if not self.places.roots(name)]
        packages = {name.partition(".")[0] for name in modules}
        roots = {root: name for name in packages for root in self.places.roots(name)}
        return [self._use(path, roots, functions.get(path)) for path in sorted(files)] + absent

    @contextmanager
    def not_listening(self) -> Iterator[None]:
        self._deaf.add(threading.get_ident())
        try:
            yield
        finally:
            self._deaf.discard(threading.get_ident())

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or threading.get_ident() in self._deaf:
            return
        caller = sys._getframe(1).f_code.co_filename
        with self.not_listening(), suppress(TypeError, ValueError):  # The call itself will say so.
            if event == "import":
                self._imports.add(arguments[0].partition(".")[0])
            elif event == "open":
                self._opened(arguments[0], writing=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
            elif event == "subprocess.Popen":
                for word in filter(os.path.isfile, arguments[1][1:]):
                    self._opened(word)
            elif event == "os.rename":
                self._opened(arguments[1], writing=True)
            elif "importlib" not in caller:  # The import system lists folders to find modules.
                self._opened(arguments[0] or ".")

    def _opened(self, name: Any, *, writing: bool = False) -> None:
        path = _normal(name)
        if path.suffix == ".pyc" and path.parent.name == "__pycache__":
            path = Path(source_from_cache(str(path)))
        if writing:
            self._written.add(path)
        elif self._is_input(path) if self.packages is None else LIBRARY in path.parents:
            self._see(path)

    def _see(self, path: Path) -> None:
        """Keep the file's first state, and mark it if a later look finds another."""
        stamp = None
        with suppress(OSError):
            status = path.stat()
            stamp = status.st_size, status.st_mtime_ns
        if path not in self._seen:
            is_code = path.suffix == ".py" and stamp and not is_installed(path)
            self._seen[path] = _Sighting(
                stamp, state_of(path), path.read_bytes() if is_code else b""
            )
        elif (first := self._seen[path]).stamp != stamp:
            checksum = first.checksum if state_of(path) == first.checksum else CHANGED
            self._seen[path] = _Sighting(stamp, checksum, first.code)

    def _modules(self) -> dict[str, Path]:
        found = {}
        for name, module in list(sys.modules.items()):
            package = name.partition(".")[0]
            file = getattr(module, "__dict__", {}).get("__file__")
            if self.packages is None:
                counts = package not in self._loaded_before and package not in self.versioned
            else:
                counts = package in self.packages
            if counts and isinstance(file, str) and not is_standard(Path(file)):
                found[name] = _normal(file)
        return found

    def _is_input(self, path: Path) -> bool:
        """Whether a file that was read can be an input, and not the machine's or our own."""
        if path in self._written or is_standard(path) or ".workflow" in path.parts:
            return False
        if is_installed(path) or ".cache" in path.parts:
            metadata = any(part.endswith(("-info", ".libs")) for part in path.parts)
            return not metadata and not set(path.parts) & set(self.versioned)
        return not str(path).startswith(_SYSTEM)

    def _named_files(self, code: Mapping[Path, bytes], options: object) -> Iterator[Path]:
        """Files that compiled code may read unheard: those that the options or the code name."""
        folders = [self.places.folders["config"], Path.cwd()]
        named = [(text, folders) for text in source.strings_in(options)]
        for path, text in code.items():
            named += [(name, [path.parent, *folders]) for name in source.binary_files(text)]
        paths = (base / name for name, bases in named for base in bases)
        return map(_normal, filter(os.path.isfile, paths))

    def _use(self, path: Path, roots: Mapping[Path, str], functions: tuple[str, ...] | None) -> Use:
        _, checksum, code = self._seen[path]
        if functions is not None and checksum != CHANGED:
            checksum = source.digest(code, functions)
        for root in (path, *path.parents):
            if root in roots:
                name = (roots[root] / path.relative_to(root)).as_posix()
                return Use(MODULE, name, checksum, functions)
        for anchor, folder in self.places.folders.items():
            if path.is_relative_to(folder):
                return Use(anchor, path.relative_to(folder).as_posix(), checksum, functions)
        relative = os.path.relpath(path, self.places.folders["config"])
        return Use(OUTSIDE, relative, checksum, functions, str(path))


def _normal(name: Any) -> Path:
    """Absolute and without "..", but with its links, which may come to lead elsewhere."""
    return Path(os.path.normpath(Path(os.fsdecode(name)).absolute()))
