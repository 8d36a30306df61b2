"""One revision of a study, read from the folder in which it ran or from its archive."""

import hashlib
import html
import json
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.jobs import older
from depbayes.jobs.config import Source
from depbayes.jobs.paths import PLAN
from depbayes.jobs.plan import FORMAT, Plan
from depbayes.jobs.store.places import MISSING, Dependency, Places
from depbayes.jobs.store.steps import used_by
from depbayes.publish.archive.comparison import TABLES
from depbayes.publish.archive.container import INPUTS, Manifest, Members, read_archive, unzipped_top
from depbayes.publish.archive.inventory import is_the_users
from depbayes.publish.archive.privacy import REMOVED

HIDDEN_FOLDER = "…"  # in place of an archive's `REMOVED`, which YAML would read as a list
_REPORT = "reports/report.html"


@dataclass(frozen=True)
class InputFile:
    """A file of the user's. If it ``is_edited`` since the run, that read something else."""

    place: Path | bytes
    is_edited: bool = False
    checksum: str = ""
    """What the run read, if that is known and the file is edited."""

    def read(self) -> bytes:
        if isinstance(self.place, bytes):
            return self.place
        return self.place.read_bytes() if self.place.is_file() else b""

    def matches(self, other: "InputFile") -> bool:
        """Whether the two runs read the same."""
        ours, theirs = (
            each.checksum if each.is_edited else hashlib.sha256(each.read()).hexdigest()
            for each in (self, other)
        )
        return ours == theirs != ""


@dataclass(frozen=True)
class Revision:
    """``files`` are named from the config's folder, which for a run on disk is ``home``."""

    config: dict[str, Any]
    versions: Mapping[str, str]
    tables: Members
    files: dict[str, InputFile]
    home: Path | None = None

    def file(self, name: str) -> InputFile | None:
        """One that the run used, or else one that lies beside its config."""
        if name not in self.files and self.home and (self.home / name).is_file():
            return InputFile(self.home / name)
        return self.files.get(name)

    @property
    def manuscript(self) -> str:
        named = (self.config.get("paper") or {}).get("manuscript") or "manuscript.tex"
        return os.path.normpath(named) if self.file(os.path.normpath(named)) else Path(named).name


def read_revision(path: Path) -> Revision:
    if not path.is_dir() or (unzipped_top(path) and not (path / PLAN).exists()):
        return _from_archive(read_archive(path))
    return _from_folder(path)


def _from_archive(members: Members) -> Revision:
    manifest = Manifest.of(members)
    inputs = (name for name in members if name.startswith(f"{INPUTS}/") and name != manifest.config)
    files = {
        Path(name): InputFile(members[name])
        for name in inputs
        if name not in manifest.copied_results
    }
    config = _yaml(members.get(manifest.config, b"")) | _reported_config(members)
    tables = {name: members[name] for name in members if name.startswith("reports/")}
    return Revision(config, manifest.versions, tables, _named(files, Path(manifest.config).parent))


def _from_folder(folder: Path) -> Revision:
    """As it last ran. Its config and code may have been edited since, for the next revision."""
    plan = Plan.read(folder).moved_to(folder)
    found = (
        path
        for part in ("tables", "paper", "cases")
        for path in folder.glob(f"reports/{part}/**/*")
    )
    paths = [*(path for path in found if path.name.endswith(TABLES)), *folder.glob(_REPORT)]
    published = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    if not published:
        raise InputError(f"{folder} has no tables. Run `depbayes reproduce` there first.")
    configs = plan.source["files"].items()
    is_unedited = all(Path(name).is_file() and checksum(Path(name)) == was for name, was in configs)
    config = (Source.of(plan).merged() if is_unedited else {}) | _reported_config(published)

    home = Path(plan.home)
    places = Places(plan, folder)
    texts = re.findall(r'"([^"]+)"', json.dumps(config, default=str, ensure_ascii=False))
    # A layout is read with the config, so no job has used it.
    named = (Path(os.path.normpath(home / name)) for name in texts)
    files = {path: InputFile(path) for path in filter(os.path.isfile, named)}
    if plan.format == FORMAT:
        used = used_by(plan.jobs.values(), places)
    else:
        used = {Dependency(*each) for each in older.used_files(folder) if each[2] != MISSING}
    for each in filter(places.is_users, used):
        path = Path(os.path.normpath(max(places.locate(each), key=Path.exists)))
        if is_the_users(path, plan) and not path.is_dir():
            if each.state and not places.is_unchanged(each):
                files[path] = InputFile(path, True, each.whole or each.state)
            files.setdefault(path, InputFile(path))
    return Revision(config, plan.versions, published, _named(files, home), home)


def _reported_config(published: Members) -> dict[str, Any]:
    """The report shows the config that made it, in one form however it was typed, without cases."""
    found = re.search(rb"The config</summary><pre>(.*?)</pre>", published.get(_REPORT, b""), re.S)
    text = html.unescape(found[1].decode(errors="replace")) if found else ""
    return _yaml(text.replace(REMOVED, HIDDEN_FOLDER))


def _yaml(text: str | bytes) -> dict[str, Any]:
    try:
        return dict(YAML(typ="safe", pure=True).load(text) or {})
    except (YAMLError, TypeError, ValueError):
        raise InputError("The study's config cannot be read. Run and archive it again.") from None


def _named(files: Mapping[Path, InputFile], home: Path) -> dict[str, InputFile]:
    """An archive moves what lies outside the config's folder, so that goes by its last name."""
    named, counts = {}, Counter[str]()
    for path in sorted(files, key=lambda path: (not path.is_relative_to(home), path)):
        name = path.relative_to(home).as_posix() if path.is_relative_to(home) else path.name
        counts[name] += 1
        named[name if counts[name] == 1 else f"{name} ({counts[name]})"] = files[path]
    return named
