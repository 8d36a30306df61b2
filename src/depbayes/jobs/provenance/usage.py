"""Naming a file that a job used, and telling whether it is still the same.

Files are named from an *anchor*, such as a package or the config's folder, so that a study can be
moved or copied, and a module that another one now shadows is noticed.
"""

import hashlib
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any, NamedTuple

from depbayes.files.ledger import checksum
from depbayes.jobs.provenance import source

MISSING, CHANGED = "missing", "changed while in use"
MODULE, OUTSIDE = "module", "outside"

LIBRARY = Path(__file__).parents[2]
_STANDARD = Path(sysconfig.get_path("stdlib"))
_OUR_FOLDERS = {"results", "reports", "logs", "__pycache__"}


class Use(NamedTuple):
    """A file or folder as a job found it.

    ``path`` is below the ``anchor``: the package that its first part names, or a folder of
    `Places.folders`. What lies outside them all is named from the config's folder, and also by its
    ``absolute`` path. If ``functions`` is not None, only they and what they reach count.
    """

    anchor: str
    path: str
    checksum: str
    functions: tuple[str, ...] | None = None
    absolute: str = ""


@dataclass(frozen=True)
class Places:
    """Where the anchors are now: ``folders`` by name, with "config" first, and the module path."""

    folders: Mapping[str, Path]
    search_path: list[str]
    _checksums: dict[tuple[Path, Any], str] = field(default_factory=dict)
    _roots: dict[str, list[Path]] = field(default_factory=dict)

    def roots(self, package: str) -> list[Path]:
        """The file, or the folders, that `import package` would load."""
        if package not in self._roots:
            spec = PathFinder.find_spec(package, self.search_path)
            found = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
            self._roots[package] = [Path(path).absolute() for path in found if path]
        return self._roots[package]

    def locate(self, use: Use) -> list[Path]:
        """Where the file may be now."""
        if use.anchor == MODULE:
            package, _, below = use.path.partition("/")
            return [root / below for root in self.roots(package)]
        if use.anchor == OUTSIDE:
            return [Path(use.absolute), self.folders["config"] / use.path]
        return [self.folders[use.anchor] / use.path]

    def is_same(self, use: Use) -> bool:
        found = set()
        for path in self.locate(use):
            if (path, use.functions) not in self._checksums:
                self._checksums[path, use.functions] = state_of(path, use.functions)
            found.add(self._checksums[path, use.functions])
        return (found - {MISSING} or {MISSING}) == {use.checksum}


@contextmanager
def from_source() -> Iterator[None]:
    """Import users' modules without bytecode, which misses an edit within the same second."""
    usual = SourceFileLoader.path_stats

    def path_stats(loader: SourceFileLoader, path: str) -> Mapping[str, Any]:
        if is_installed(Path(path)):
            return usual(loader, path)
        raise OSError  # The loader's sign to neither read nor write bytecode.

    SourceFileLoader.path_stats = path_stats  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        SourceFileLoader.path_stats = usual  # type: ignore[method-assign]


def is_installed(path: Path) -> bool:
    """Whether the file is Python's, ours or an installed package's, and so not the user's."""
    return _in_site_packages(path) or _STANDARD in path.parents or LIBRARY in path.parents


def _in_site_packages(path: Path) -> bool:
    return "site-packages" in path.parts or "dist-packages" in path.parts


def is_standard(path: Path) -> bool:
    return _STANDARD in path.parents and not _in_site_packages(path)


def state_of(path: Path, functions: tuple[str, ...] | None = None) -> str:
    """The checksum of a file, of some functions in it, or of the names in a folder."""
    try:
        if path.is_dir():
            names = {each.name for each in path.iterdir() if not each.name.startswith(".")}
            return hashlib.sha256(repr(sorted(names - _OUR_FOLDERS)).encode()).hexdigest()
        if not path.is_file():
            return MISSING
        return checksum(path) if functions is None else source.digest(path.read_bytes(), functions)
    except (OSError, ValueError):
        return MISSING
