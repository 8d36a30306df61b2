"""Naming what a job used, and telling whether it is still the same.

Files are named from an *anchor*, such as a package or the config's folder, so that a study can be
moved or copied, and a module that another one now shadows is noticed.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from depbayes.jobs.plan import Plan
from depbayes.jobs.store import source
from depbayes.jobs.store.checksums import MISSING as MISSING
from depbayes.jobs.store.checksums import Checksums
from depbayes.jobs.store.folder import SYSTEM, listed_files
from depbayes.jobs.store.recorder import MODULE as MODULE
from depbayes.jobs.store.recorder import PROGRAM as PROGRAM
from depbayes.jobs.store.recorder import VARIABLE as VARIABLE
from depbayes.jobs.store.recorder import VERSION
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.loading import is_installed
from depbayes.options import Model

CHANGED = "changed while in use"
OUTSIDE = "outside"
PLANNERS_VARIABLES = "DEPBAYES_VARIABLES"  # A scheduler sets some variables anew for each job.


class Dependency(NamedTuple):
    """A file, a folder, a variable, a program or a version, in the state that a job found it.

    A file's ``name`` is its path below the ``anchor``: the package that its first part names, or
    one of `Places.folders`. What lies outside them all is named from the config's folder, and also
    has its ``absolute`` path. Of a user's module, only the code that its ``names`` reach counts,
    and ``whole`` is the checksum of the file.
    """

    anchor: str
    name: str
    state: str
    absolute: str = ""
    whole: str = ""
    names: source.Names = None


class Usage(Model):
    """What a job's results depend on. ``calls`` are the user's functions that it ran."""

    calls: list[str]
    used: list[Dependency]
    starts_processes: bool = False
    folder: list[Dependency] | None = None
    """The files of the study's folder, if it started a process and listed no `inputs`."""


class Places:
    """Where things are now, and their states, each of which is looked at once."""

    def __init__(self, plan: Plan, folder: Path = Path()) -> None:
        self.plan, self.home, self.checksums = plan, Path(plan.home), Checksums(folder.resolve())
        self.folders = {
            "config": self.home,
            "folder": folder.resolve(),
            "project": Path(plan.project),
        }
        self.variables = json.loads(os.environ.get(PLANNERS_VARIABLES, "{}")) or variable_states()
        self.state = self.checksums.state
        self.package, self.is_unchanged = cache(self._package), cache(self._is_unchanged)

    def source_file(self, module: str) -> Path | None:
        """The .py file of a module with a dotted name, found without importing anything."""
        package, *below = module.split(".")
        paths = (root.joinpath(*below) for root in self.package(package))
        files = (file for path in paths for file in (path / "__init__.py", path.with_suffix(".py")))
        return next(filter(Path.is_file, files), None)

    def dependency(self, path: Path, state: str) -> Dependency:
        if path.suffix in (".py", ".so") or is_installed(path):
            for root in (path, *path.parents):
                if root in self.package(name := root.name.partition(".")[0]):
                    return Dependency(MODULE, str(name / path.relative_to(root)), state)
        for anchor, folder in self.folders.items():
            if path.is_relative_to(folder):
                return Dependency(anchor, str(path.relative_to(folder)), state)
        return Dependency(OUTSIDE, os.path.relpath(path, self.home), state, str(path))

    def locate(self, used: Dependency) -> list[Path]:
        """Where a file may be now."""
        if used.anchor == MODULE:
            package, _, below = used.name.partition("/")
            return [root / below for root in self.package(package)]
        if used.anchor == OUTSIDE:
            return [Path(used.absolute), Path(os.path.normpath(self.home / used.name))]
        return [self.folders[used.anchor] / used.name] if used.anchor in self.folders else []

    def setting(self, kind: str, name: str) -> Dependency:
        """A variable, a version, or the program that `PATH` leads to."""
        if kind == PROGRAM and (found := shutil.which(name)):
            path = Path(found).resolve()  # A cluster's nodes may have other builds of the system's.
            return Dependency(
                kind, name, str(path) if str(path).startswith(SYSTEM) else self.state(path)
            )
        known = {VARIABLE: self.variables, VERSION: self.plan.versions}.get(kind, {})
        return Dependency(kind, name, known.get(name, MISSING))

    def change(
        self, usage: Usage, calls: Iterable[OwnCall] = (), *, only_users: bool = False
    ) -> str:
        """What has changed since a job ran, or "". Its functions' `inputs` are those of ``calls``.

        A reader of results asks ``only_users``: not of libraries, programs or the environment.
        """
        calls, used = [own for own in calls if own.call in usage.calls], usage.used
        if usage.starts_processes and any(own.inputs is None for own in calls):
            if usage.folder is None:
                return "its `inputs` were removed"
            used = used + usage.folder
        for each in used:
            if not self.is_unchanged(each) and (not only_users or self.is_users(each)):
                path = next(iter(self.locate(each)), f"{each.anchor} {each.name}")
                return f"{path} has changed"
        return self._new_input(usage, calls)

    def is_users(self, used: Dependency) -> bool:
        is_ours = used.anchor == "project" or used.name.startswith("depbayes/")
        return not is_ours and not all(map(is_installed, self.locate(used)))

    def _new_input(self, usage: Usage, calls: Sequence[OwnCall]) -> str:
        if listed := listed_files(self.home, calls):
            known = {
                path for each in usage.used + (usage.folder or []) for path in self.locate(each)
            }
            for path in listed - known:
                return f"{path} is new among its `inputs`"
        return ""

    def _package(self, name: str) -> list[Path]:
        """The file, or the folders, that `import name` would load."""
        spec = name.isidentifier() and PathFinder.find_spec(name, self.plan.search_path)
        found: Any = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        return [Path(path).absolute() for path in found if path]

    def _is_unchanged(self, used: Dependency) -> bool:
        if used.anchor in (VARIABLE, PROGRAM, VERSION):
            return self.setting(used.anchor, used.name) == used
        states = {
            source.digest(path.read_bytes(), used.names, path.parent)
            if used.whole and path.is_file()
            else self.state(path)
            for path in self.locate(used)
        }
        return (states - {MISSING} or {MISSING}) == {used.state}


def variable_states() -> dict[str, str]:
    """Checksums, since a value may be a secret."""
    return {key: hashlib.sha256(os.fsencode(x)).hexdigest()[:16] for key, x in os.environ.items()}
