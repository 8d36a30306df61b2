"""What a finished study needs and shows, from its config and the records of its jobs."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from depbayes.errors import InputError
from depbayes.jobs.config import Source
from depbayes.jobs.manuscripts import MANUSCRIPT_READS, named_files
from depbayes.jobs.plan import Plan
from depbayes.jobs.publishing import REPORTS
from depbayes.jobs.state import State
from depbayes.jobs.store.folder import files_below
from depbayes.jobs.store.places import MODULE, VARIABLE, Dependency
from depbayes.jobs.store.steps import Record, used_by
from depbayes.montecarlo.loading import is_installed
from depbayes.options import Written

Keys = tuple[Any, ...]


@dataclass
class Inventory:
    """Every path is absolute. ``home`` holds the config, and the workflow ran in ``folder``."""

    home: Path
    folder: Path
    config: dict[str, Any]
    """Merged with its overrides, and without cases that were never run."""
    parts: list[str] = field(default_factory=list)
    """The studies, the cases or both."""
    published: list[Path] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)
    """The user's files that a job read, and the folders that it listed."""
    module_path: list[Path] = field(default_factory=list)
    """Where its own modules are, other than beside the config."""
    packages: set[str] = field(default_factory=set)
    """The installed packages that a job imported."""
    variables: set[str] = field(default_factory=set)
    """The environment variables that the user's code read, and that were set."""
    manuscript: Path | None = None
    manuscript_reads: dict[str, Path] = field(default_factory=dict)
    """With the results among them, by the names that lead to them from the manuscript's folder."""
    left_out: list[str] = field(default_factory=list)
    """The other files in the config's folder, by their names there."""

    def named_by(self, text: Written, keys: Keys) -> Path | None:
        """The input that this text of the config names, if we may give it another name."""
        path = Path(os.path.normpath(self.home / text.folder / text))
        if "sweep" in keys:  # The tables show a swept value, so it has to stay as it is.
            return None
        if "options" in keys:  # Only the user's code knows where a relative name starts.
            is_read = any(used.is_relative_to(path) for used in self.used)
            return path if Path(text).is_absolute() and is_read else None
        if keys[-1] == "inputs" and os.path.exists(path):  # noqa: PTH110
            return path
        return path if os.path.isfile(path) else None  # noqa: PTH113 (any text may be here)

    @property
    def named(self) -> list[Path]:
        return [path for text, keys in _texts(self.config) if (path := self.named_by(text, keys))]

    @property
    def beside_manuscript(self) -> dict[Path, Path]:
        """Each file that the manuscript reads, by the place where LaTeX is to find it."""
        folder = self.manuscript.parent if self.manuscript else self.home
        return {_plain(folder / name): path for name, path in self.manuscript_reads.items()}

    @property
    def inputs(self) -> set[Path]:
        """Layout files are read with the config, so no record has them."""
        swept = (self.home / text for text, keys in _texts(self.config) if "sweep" in keys)
        return {*self.used, *self.named, *map(_plain, filter(os.path.isfile, swept))}

    def renamed(self, rename: Callable[[Written, Keys], str]) -> dict[str, Any]:
        """The config, with each text that is a value passed through ``rename``."""

        def walk(value: Any, keys: Keys) -> Any:
            if isinstance(value, dict):
                return {key: walk(each, (*keys, key)) for key, each in value.items()}
            if isinstance(value, list):
                return [walk(each, keys) for each in value]
            return rename(value, keys) if isinstance(value, Written) else value

        return dict(walk(self.config, ()))


def take_inventory(state: State) -> Inventory:
    """Refuses a folder that is not up to date."""
    plan, parts = state.plan, _finished_parts(state)
    config = Source.of(plan).merged()
    if "cases" not in parts:
        config.pop("cases", None)
    found = Inventory(Path(plan.home), state.folder, config, list(parts))
    found.published = [
        state.folder / REPORTS / name
        for part in parts
        for job in plan.targets[part]
        for name in state.made(job)
    ]
    _add_manuscript(found, state)
    places, module_folders = state.places, set()
    # The manuscript's files are apart, since they must lie where LaTeX will look.
    left_out = {job for part in plan.targets if part not in parts for job in plan.targets[part]}
    jobs = (x for x in plan.jobs.values() if x.id not in left_out and x.rule != "manuscript")
    for use in used_by(jobs, places):
        found.variables |= {use.name} if use.anchor == VARIABLE else set()
        if not (path := next(filter(Path.exists, map(_plain, places.locate(use))), None)):
            continue
        if is_the_users(path, plan):
            found.used.add(path)
            if use.anchor == MODULE:
                module_folders.add(path.parents[use.name.count("/")])
        elif use.anchor == MODULE:
            found.packages.add(use.name.partition("/")[0])
    searched = dict.fromkeys(map(_plain, plan.search_path))
    found.module_path = [each for each in searched if each in module_folders - {found.home}]
    if both := sorted(found.inputs.intersection(found.published)):
        raise InputError(
            f"{both[0]} is both a result of the study and one of its inputs. Copy it out of"
            f" {REPORTS}/, read the copy, and run again."
        )
    packed = {*found.inputs, *found.manuscript_reads.values(), *map(Path, plan.source["files"])}
    others = (path for path in files_below(found.home) if path not in packed)
    found.left_out = [x.relative_to(found.home).as_posix() for x in others if x.suffix != ".zip"]
    return found


def _add_manuscript(found: Inventory, state: State) -> None:
    """Without pdflatex, the files that its commands name stand for those that it reads."""
    if not (name := state.plan.source["manuscript"]):
        return
    found.manuscript = _plain(found.home / name[0])
    if state.plan.jobs_of("manuscript"):
        listed = json.loads((state.folder / MANUSCRIPT_READS).read_bytes())
        found.manuscript_reads = {
            key: max(state.places.locate(Dependency(*each)), key=Path.exists)
            for key, each in listed.items()
        }
    else:
        found.manuscript_reads = named_files(found.manuscript, state.folder / REPORTS)


def _finished_parts(state: State) -> list[str]:
    """The studies, the cases or both. Beside studies, cases count only if they ran."""
    parts: list[str] = []
    for part, names in state.plan.targets.items():
        if not parts or any(Record.of(state.plan.jobs[name], state.folder) for name in names):
            parts.append(part)
            if reason := next(filter(None, map(state.reasons.get, names)), ""):
                raise _out_of_date(state, reason, ", with the target `cases`" * (part == "cases"))
    if state.outdated:
        raise _out_of_date(state, f"{REPORTS / state.outdated[0]} is left from an earlier config")
    return parts


def _out_of_date(state: State, reason: str, how: str = "") -> InputError:
    return InputError(f"{state.folder} is not up to date: {reason}. Run the workflow again{how}.")


def is_the_users(path: Path, plan: Plan) -> bool:
    """As opposed to what comes with depbayes, with another package or with the machine."""
    project, home = Path(plan.project), Path(plan.home)
    if path.is_relative_to(project / "config"):  # An installed package holds our example configs.
        return True
    theirs = [project / REPORTS / "templates", project / "notebooks", Path(sys.prefix)]
    theirs += [Path.home() / ".cache", Path.home() / ".matplotlib"]
    return not is_installed(path) and not any(
        path.is_relative_to(folder) and not home.is_relative_to(folder) for folder in theirs
    )


def _texts(value: Any, keys: Keys = ()) -> Iterator[tuple[Written, Keys]]:
    if isinstance(value, Written):
        yield value, keys
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _texts(each, (*keys, key))
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, keys)


def _plain(path: str | Path) -> Path:
    """Without `..`, but with its links, since the study's code knows a file by them."""
    return Path(os.path.normpath(path))
