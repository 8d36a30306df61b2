"""From what a job was heard to use, to the dependencies in its receipt."""

import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.provenance import source
from depbayes.jobs.provenance.dependencies import (
    CHANGED,
    ENVIRONMENT,
    MISSING,
    MODULE,
    OUTSIDE,
    VERSIONED,
    Dependency,
    SearchRoots,
)
from depbayes.jobs.provenance.folder import (
    could_be_read_unheard,
    files_below,
    name_in_study,
    path_in_study,
    study_files,
)
from depbayes.jobs.provenance.recorder import Heard, Recorder, normal
from depbayes.montecarlo.loading import is_installed

_LIKE_A_VARIABLE = re.compile(r"""["']([A-Z][A-Z0-9_]*)["']""")
_SHARED_MEMORY = Path("/dev/shm")  # joblib keeps its temporary files there.


@dataclass(frozen=True)
class Usage:
    """What a job's results depend on. Files of the study's folder go by their `name_in_study`.

    Attributes
    ----------
    used, versions
        What it was heard to use or was told of, and the versions of the large libraries.
    unheard
        The other files that its own code might have read, with their checksums; None if the code
        lists its `inputs`, or if it ran none.
    suspected
        Those of them that count even if other code is known to read them, because this code names
        them, starts a process or loads a compiled library of the user's.
    read, written
        The user's files that it was heard to read and to write.
    """

    used: list[Dependency]
    versions: dict[str, str]
    unheard: dict[str, str] | None = None
    suspected: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)

    def __or__(self, other: "Usage") -> "Usage":
        """For a job that reads the temporary files of another."""
        ours, theirs = self.unheard or {}, other.unheard or {}
        changed = {name: CHANGED for name in ours if theirs.get(name, ours[name]) != ours[name]}
        return Usage(
            list(dict.fromkeys(self.used + other.used)),
            self.versions | other.versions,
            None if self.unheard is other.unheard is None else ours | theirs | changed,
            sorted({*self.suspected, *other.suspected}),
            sorted({*self.read, *other.read}),
            sorted({*self.written, *other.written}),
        )


class Tracker:
    """Follows a job from its start."""

    def __init__(self, plan: Plan, roots: SearchRoots, job: Job, inputs: Sequence[str]) -> None:
        self._plan, self.roots, self._own = plan, roots, (own := job.own)
        lists_inputs = all(call.inputs is not None for call in own)
        self._folder = None if lists_inputs else study_files(plan, roots)
        named = list(self._named_files())
        self.recorder = Recorder(
            roots, {call.call.split(":")[0].split(".")[0] for call in own}, inputs
        )
        self.recorder.see(*named)

    def finish(self) -> Usage:
        kinds = {entry.run.kind for entry in self._plan.entries}
        ours = {"depbayes", *(kind.split(":")[0].split(".")[0] for kind in kinds)}
        called = {call.call.partition(":")[0] for call in self._own}
        modules = {
            name: normal(file)
            for name, module in list(sys.modules.items())
            if name in called or name.partition(".")[0] in ours
            if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        }
        self.recorder.see(*(file for name, file in modules.items() if name.split(".")[0] in ours))
        heard = self._heard_or_named(modules)
        self._drop_own_writing(heard)
        functions = self._functions(heard, modules)
        packages = {
            root: name for name in _packages(heard, self.roots) for root in self.roots.package(name)
        }
        code = b"\n".join(_code(heard, path) for path in heard.files)
        spelt_out = {each for each in self.roots.folders.values() if os.fsencode(each) in code}
        used = [
            self._dependency(path, heard, packages, functions, spelt_out)
            for path in sorted(heard.files)
        ]
        used += [Dependency(ENVIRONMENT, *variable) for variable in sorted(heard.variables.items())]
        # A module that could not be imported counts too, since it may be installed later.
        tried = heard.imports - sys.modules.keys() - sys.stdlib_module_names if self._own else ()
        used += [Dependency(MODULE, n, MISSING) for n in sorted(tried) if not self.roots.package(n)]
        loaded = [
            name for key, name in VERSIONED.items() if key in sys.modules or key in heard.imports
        ]
        versions = {name: self._plan.versions[name] for name in ("python", *loaded)}
        read, written = (self.names(paths) for paths in (heard.files, heard.written))
        if self._folder is None:
            return Usage(used, versions, read=read, written=written)
        now = study_files(self._plan, self.roots)
        unheard = {
            name: state if now.get(name) == state else CHANGED
            for name, state in self._folder.items()
            if name not in read and (heard.starts_processes or could_be_read_unheard(name))
        }
        written += [name for name in unheard if _is_console(path_in_study(name, self.roots))]
        words = repr([call.options for call in self._own]) + _reached(heard, functions)
        reads_unheard = heard.starts_processes or heard.loads_own_library
        suspected = [name for name in unheard if reads_unheard or Path(name).name in words]
        drawing = {name for name in self._paper_modules() if Path(name).stem not in words}
        suspected = [name for name in suspected if name not in drawing]
        return Usage(used, versions, unheard, suspected, read, written)

    def _heard_or_named(self, modules: Mapping[str, Path]) -> Heard:
        """What a worker process imports, or looks up in any environment, is known only by name."""
        heard = self.recorder.finish()
        while True:
            code = _reached(heard, self._functions(heard, modules))
            if heard.starts_processes or "environ" in code:
                self.recorder.see_variables(_LIKE_A_VARIABLE.findall(code))
            imported = source.imported_modules(code) if heard.starts_processes else ()
            files = filter(None, map(self.roots.source_file, imported))
            self.recorder.see(*filterfalse(is_installed, files))
            before, heard = heard, self.recorder.finish()
            if heard.files.keys() == before.files.keys():
                return heard

    def _paper_modules(self) -> list[str]:
        """Those of own figures and tables. A process reads one only if some code names it."""
        files = (self.roots.source_file(own.call.split(":")[0]) for own in self._plan.paper_calls)
        return self.names(filter(None, files))

    def _named_files(self) -> Iterator[Path]:
        """Those that `inputs` lists, with all in its folders, and those that an option names."""
        home = self.roots.folders["config"]
        for call in self._own:
            for path in (normal(home / name) for name in call.inputs or ()):
                files = list(files_below(path, self.roots, set()))
                yield from {path, *files, *(file.parent for file in files)}
            texts = source.strings_in(call.options)
            paths = (base / text for text in texts for base in (home, Path.cwd()))
            yield from filter(os.path.isfile, paths)

    def _drop_own_writing(self, heard: Heard) -> None:
        """A file that the job itself changes, such as a log or a temporary file, is no input."""
        scratch, home = {Path(tempfile.gettempdir()), _SHARED_MEMORY}, self.roots.folders["config"]
        for path, (state, _) in heard.files.items():
            is_temporary = not scratch.isdisjoint(path.parents) and home not in path.parents
            if (path in heard.maybe_written and self.roots.state(path) != state) or (
                is_temporary and state != MISSING and not path.exists()
            ):
                heard.written.add(path)
        for path in heard.written:
            heard.files.pop(path, None)

    def _functions(
        self, heard: Heard, modules: Mapping[str, Path]
    ) -> dict[Path, tuple[str, ...] | None]:
        """For each of the user's modules that the config calls into, the functions that count."""
        code = {path: text for path in heard.files if (text := _code(heard, path))}
        called: dict[Path, set[str]] = {}
        for module, name in (call.call.split(":") for call in self._own):
            if modules.get(module) in code:
                called.setdefault(modules[module], set()).add(name)
                if heard.starts_processes:  # One of them may run the module as a script.
                    called[modules[module]].add(source.MAIN)
        options = [call.options for call in self._own]
        return {
            path: source.roots(code[path], names, [code[p] for p in code if p != path], options)
            for path, names in called.items()
        }

    def _dependency(
        self,
        path: Path,
        heard: Heard,
        packages: Mapping[Path, str],
        functions: Mapping[Path, tuple[str, ...] | None],
        spelt_out: Collection[Path],
    ) -> Dependency:
        """Code that has ``spelt_out`` a folder reads that very folder, even from a copy of it."""
        state, names = heard.files[path].checksum, functions.get(path)
        if names is not None and state != CHANGED:
            state = source.digest(_code(heard, path), names)
        for root in (path, *path.parents):
            if root in packages:
                below = (packages[root] / path.relative_to(root)).as_posix()
                return Dependency(MODULE, below, state, names)
        for anchor, folder in self.roots.folders.items():
            if path.is_relative_to(folder):
                absolute = str(path) if folder in spelt_out else ""
                below = path.relative_to(folder).as_posix()
                return Dependency(anchor, below, state, names, absolute)
        relative = os.path.relpath(path, self.roots.folders["config"])
        return Dependency(OUTSIDE, relative, state, names, str(path))

    def names(self, paths: Iterable[Path]) -> list[str]:
        """The `name_in_study` of those that are the user's."""
        return sorted(name_in_study(path, self.roots) for path in paths if not is_installed(path))


def _packages(heard: Heard, roots: SearchRoots) -> set[str]:
    """The top-level names under which the modules that were read can be imported."""
    on_the_path, found = [f"{Path(top)}/" for top in roots.search_path], {"depbayes"}
    for module in (str(path) for path in heard.files if path.suffix in (".py", ".so")):
        tails = (module.removeprefix(top) for top in on_the_path if module.startswith(top))
        found |= {re.split(r"[/.]", tail)[0] for tail in tails}
    return found & (heard.imports | sys.modules.keys() | {"depbayes"})


def _is_console(path: Path) -> bool:
    """Whether the run's own output is redirected to this file."""
    with suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _reached(heard: Heard, functions: Mapping[Path, tuple[str, ...] | None]) -> str:
    """All of the user's code that the job could run."""
    texts = ((_code(heard, path), functions.get(path)) for path in heard.files)
    return "\n".join(source.reached(*each).decode(errors="replace") for each in texts if each[0])


def _code(heard: Heard, path: Path) -> bytes:
    return heard.files[path].code.encode("latin-1")
