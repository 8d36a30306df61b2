"""Naming what a job used, and telling whether it is still the same.

Files are named from an *anchor*, such as a package or the config's folder, so that a study can be
moved or copied, and a module that another one now shadows is noticed.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from depbayes.jobs.plan import Plan
from depbayes.jobs.provenance import source
from depbayes.jobs.provenance.checksums import Checksums

MISSING, CHANGED = "missing", "changed while in use"
MODULE, OUTSIDE, ENVIRONMENT = "module", "outside", "environment"
OUR_FOLDERS = {"results", "reports", "logs"}

# Known by their versions, as hashing them for every job would be slow: module and distribution.
VERSIONED = {
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
    "matplotlib": "matplotlib",
    "sklearn": "scikit-learn",
    "statsmodels": "statsmodels",
}


class Dependency(NamedTuple):
    """A file, a folder or an environment variable, as a job found it.

    ``path`` is below the ``anchor``: the package that its first part names, or a folder of
    `SearchRoots.folders`. What lies outside them all is named from the config's folder. That, and
    a file whose folder the code spells out, also has its ``absolute`` path. If ``functions`` is not
    None, only they and what they reach count.
    """

    anchor: str
    path: str
    checksum: str
    functions: tuple[str, ...] | None = None
    absolute: str = ""


@dataclass(frozen=True)
class SearchRoots:
    """Where the anchors are now: ``folders`` by name, with "config" first, and the module path."""

    folders: Mapping[str, Path]
    search_path: list[str]
    checksums: Checksums
    _packages: dict[str, list[Path]] = field(default_factory=dict)
    _unchanged: dict[Dependency, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan, folder: Path) -> "SearchRoots":
        places = {"config": plan.home, "folder": str(folder.resolve()), "project": plan.project}
        folders = {anchor: Path(place) for anchor, place in places.items()}
        return cls(folders, plan.search_path, Checksums(folder.resolve()))

    def package(self, name: str) -> list[Path]:
        """The file, or the folders, that `import name` would load."""
        if name not in self._packages:
            spec = PathFinder.find_spec(name, self.search_path)
            found = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
            self._packages[name] = [Path(path).absolute() for path in found if path]
        return self._packages[name]

    def source_file(self, module: str) -> Path | None:
        """The .py file of a module with a dotted name, found without importing anything."""
        package, *below = module.split(".")
        paths = (root.joinpath(*below) for root in self.package(package))
        files = (file for path in paths for file in (path / "__init__.py", path.with_suffix(".py")))
        return next(filter(Path.is_file, files), None)

    def locate(self, used: Dependency) -> list[Path]:
        """Where the file may be now."""
        if used.anchor == MODULE:
            package, _, below = used.path.partition("/")
            return [root / below for root in self.package(package)]
        if used.anchor == OUTSIDE:
            return [Path(used.absolute), self.folders["config"] / used.path]
        if used.anchor == ENVIRONMENT:
            return []
        anchored = self.folders[used.anchor] / used.path
        return [anchored, Path(used.absolute)] if used.absolute else [anchored]

    def is_unchanged(self, used: Dependency) -> bool:
        if used.anchor == ENVIRONMENT:
            return variable_state(os.environ.get(used.path)) == used.checksum
        if used not in self._unchanged:
            found = {self.state(path, used.functions) for path in self.locate(used)}
            self._unchanged[used] = (found - {MISSING} or {MISSING}) == {used.checksum}
        return self._unchanged[used]

    def state(self, path: Path, functions: tuple[str, ...] | None = None) -> str:
        """The checksum of a file, of some functions in it, or of the names in a folder."""
        try:
            if path.is_dir():
                names = {each.name for each in path.iterdir() if not each.name.startswith(".")}
                listed = sorted(names - OUR_FOLDERS - {"__pycache__"})
                return hashlib.sha256(repr(listed).encode()).hexdigest()
            if not path.is_file():
                return MISSING
            if functions is None:
                return self.checksums.of(path)
            return source.digest(path.read_bytes(), functions)
        except (OSError, ValueError):
            return MISSING


def variable_state(value: str | None) -> str:
    """A checksum, since the value may be a secret."""
    return MISSING if value is None else hashlib.sha256(os.fsencode(value)).hexdigest()
