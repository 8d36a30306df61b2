"""From what a job was recorded to use, to the dependencies of its results."""

import json
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property, partial
from pathlib import Path

from depbayes.jobs.store import source
from depbayes.jobs.store.folder import listed_files, normal, study_files
from depbayes.jobs.store.places import (
    CHANGED,
    MISSING,
    MODULE,
    PROGRAM,
    VARIABLE,
    Dependency,
    Places,
    Usage,
)
from depbayes.jobs.store.recorder import (
    IN_FOLDER,
    PASSED,
    READ,
    STARTS,
    VERSION,
    VERSIONED,
    WRITTEN,
    Recorder,
)
from depbayes.jobs.store.steps import note_written
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.own import sessions


class Tracker:
    """Follows the children that run the user's ``calls`` from now on, and this process."""

    def __init__(self, places: Places, calls: Sequence[OwnCall]) -> None:
        self._places, self._calls = places, calls
        self._journal = tempfile.NamedTemporaryFile(prefix="depbayes-")  # noqa: SIM115
        self._start = partial(Recorder, self._journal.name, places.folders["folder"])
        is_open = any(own.inputs is None for own in calls)
        self._folders = folders = [places.home, places.folders["folder"]] * is_open
        names = [own.call for own in calls]
        if calls:
            sessions[-1].close()  # A child that is there already records nothing.
            recorder = partial(self._start, names, folders, [*places.plan.source["files"]])
            sessions[-1].preparations.append(recorder)

    @cached_property
    def recorder(self) -> Recorder:
        """Of this process. It starts with the files that `inputs` and the options name."""
        home, calls = self._places.home, self._calls
        texts = (text for own in calls for text in own.options.values() if isinstance(text, str))
        in_options = (normal(top / text) for text in texts for top in (home, Path()))
        recorder = self._start()
        recorder.see(*listed_files(home, calls), *filter(os.path.isfile, in_options))
        return recorder

    def usage(self, outputs: Collection[str] = ()) -> Usage:
        """``outputs`` are files that other programs or libraries write, as a trial has shown."""
        studies = (entry.run.kind for entry in self._places.plan.entries)
        ours = {"depbayes", *(kind.split(":")[0].split(".")[0] for kind in studies)}
        loaded = [each for name, each in list(sys.modules.items()) if name.split(".")[0] in ours]
        self.recorder.see(*(normal(x.__file__) for x in loaded if vars(x).get("__file__")))
        with self.recorder.paused():
            return self._usage(self._records(), outputs)

    def written(self) -> list[str]:
        """The names of the files that own code has written or changed so far."""
        records, places = self._records(), self._places
        seen = (x for kind in (PASSED, IN_FOLDER) for x in records[kind])
        changed = [name for name, state, _ in seen if places.state(Path(name)) != state]
        if records[STARTS]:  # Files that have appeared since the first program started.
            before = {*places.plan.source["files"], *(name for name, *_ in records[IN_FOLDER])}
            changed += {*map(str, study_files(self._folders))} - before
        paths = {*filter(Path.is_file, map(Path, changed)), *(Path(x) for (x,) in records[WRITTEN])}
        note_written(paths, places)
        paths.update(map(Path, changed))
        return sorted(places.dependency(path, "").name for path in paths if path.exists())

    def _records(self) -> dict[str, list[list[str]]]:
        self._journal.seek(0)
        records = defaultdict(list)
        for kind, *values in map(json.loads, self._journal.read().splitlines()):
            records[kind].append(values)
        return records

    def _usage(self, records: dict[str, list[list[str]]], outputs: Collection[str]) -> Usage:
        places, calls = self._places, self._calls
        written = {Path(name) for (name,) in records[WRITTEN]}
        note_written(written if calls else (), places)
        scratch = {Path(tempfile.gettempdir()), Path("/dev/shm")}  # joblib uses the second.
        files: dict[Path, tuple[str, Dependency]] = {}
        for kind in (READ, PASSED, IN_FOLDER):
            for name, state, _ in records[kind]:
                path, used = Path(name), places.dependency(Path(name), state)
                may_go = kind != READ or (scratch & {*path.parents} and used.absolute)
                is_temporary = may_go and state != MISSING and not path.exists()
                if not (path in written or is_temporary or (kind != READ and used.name in outputs)):
                    first_kind, first = files.setdefault(path, (kind, used))
                    files[path] = (
                        first_kind,
                        first if first == used else first._replace(state=CHANGED),
                    )
        for path, (digest, names) in self._code(records).items():
            if path in files and (used := files[path][1]).state != CHANGED:
                files[path] = (
                    files[path][0],
                    used._replace(state=digest, whole=used.state, names=names),
                )
        used_files = [used for kind, used in files.values() if kind != IN_FOLDER]
        versions = [["python"], *([name] for key, name in VERSIONED.items() if key in sys.modules)]
        records[VERSION] += versions
        settings = {
            places.setting(k, name) for k in (VARIABLE, PROGRAM, VERSION) for (name,) in records[k]
        }
        modules = {name for (name,) in records[MODULE]} - sys.stdlib_module_names
        missing = {
            Dependency(MODULE, name, MISSING) for name in modules if not places.package(name)
        }
        has_folder = records[STARTS] and any(own.inputs is None for own in calls)
        return Usage(
            calls=[own.call for own in calls],
            used=[*used_files, *sorted(settings | missing)],
            starts_processes=bool(records[STARTS]),
            folder=[x for kind, x in files.values() if kind == IN_FOLDER] if has_folder else None,
        )

    def _code(self, records: dict[str, list[list[str]]]) -> dict[Path, tuple[str, source.Names]]:
        """Each module's checksum. If this process loaded it, only what the calls reach counts."""
        read, others = (
            {Path(name): code.encode("latin-1") for name, _, code in seen if code is not None}
            for seen in (records[READ], records[PASSED] + records[IN_FOLDER])
        )
        start = source.words_in(repr([(own.call, own.options) for own in self._calls]))
        # A process that it starts may run one of these modules as a script.
        names = source.reached_names(read, start | {source.MAIN} if records[STARTS] else start)
        return {
            path: (source.digest(text, names.get(path), path.parent), names.get(path))
            for path, text in (others | read).items()
        }
