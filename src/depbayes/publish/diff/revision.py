"""One revision of a study, read from the folder in which it ran or from its archive."""

import html
import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from depbayes.errors import InputError
from depbayes.jobs import older
from depbayes.jobs.config import Source
from depbayes.jobs.manuscripts import by_pdf, named_files
from depbayes.jobs.paths import PLAN
from depbayes.jobs.plan import FORMAT, Plan
from depbayes.jobs.store.places import MISSING, Dependency, Places
from depbayes.jobs.store.steps import used_by
from depbayes.publish.archive.container import (
    INPUTS,
    Manifest,
    Members,
    digest,
    is_unzipped,
    read_archive,
)
from depbayes.publish.archive.inventory import Inventory
from depbayes.publish.archive.privacy import REMOVED
from depbayes.publish.manuscript import Manuscript

HIDDEN_FOLDER = "…"  # in place of an archive's `REMOVED`, which YAML would read as a list
_REPORT = "reports/report.html"
_COMPARED = r"reports/((tables|paper|cases)/.*\.(csv|tex)|report\.html)"


class Revision(NamedTuple):
    config: dict[str, Any]
    versions: Mapping[str, str]
    tables: Members
    files: dict[str, str]
    """The checksums of the user's files as the run read them, by name from the config's folder."""
    latex: dict[Path, str]
    """The manuscript's text, by file."""


def read_revision(path: Path) -> Revision:
    if path.is_dir() and ((path / PLAN).exists() or not is_unzipped(path)):
        return _from_folder(path)
    manifest = Manifest.of(members := read_archive(path))
    inputs = {x for x in members if x.startswith(f"{INPUTS}/")} - {*manifest.copied_results}
    files = {Path(name): digest(members[name]) for name in inputs - {manifest.config}}
    config, home = _yaml(members.get(manifest.config, b"")), Path(manifest.config).parent
    sources = [Path(os.path.normpath(home / name)) for name in _manuscripts(config)]
    return Revision(
        config | _reported_config(members),
        manifest.versions,
        members,
        _named(files, home),
        named_files(sources, lambda path: members.get(str(path))),
    )


def _from_folder(folder: Path) -> Revision:
    """As it last ran. Its config and code may have been edited since, for the next revision."""
    plan = Plan.read(folder).moved_to(folder)
    names = (str(path.relative_to(folder)) for path in folder.glob("reports/**/*"))
    tables = {x: (folder / x).read_bytes() for x in names if re.fullmatch(_COMPARED, x)}
    if not tables:
        raise InputError(f"{folder} has no tables. Run `depbayes reproduce` there first.")
    places = Places(plan, folder)
    is_unedited = all(places.state(Path(x)) == was for x, was in plan.source["files"].items())
    config = (Source.of(plan).merged() if is_unedited else {}) | _reported_config(tables)
    uses = used_by(plan.jobs.values(), places)
    if plan.format != FORMAT:
        uses = {Dependency(*each) for each in older.used_files(folder) if each[2] != MISSING}
    inventory = Inventory(places, Source([], given=config).merged(), uses)
    files = {x: places.state(x) for x, why in inventory.needed.items() if not (why or x.is_dir())}
    for path, use in inventory.used.items():
        if path in files and use.state and not places.is_unchanged(use):
            files[path] = use.whole or use.state
    latex = Manuscript(_manuscripts(config), places.home, folder).named
    return Revision(config, plan.versions, tables, _named(files, places.home), latex)


def _manuscripts(config: dict[str, Any]) -> list[str]:
    return [*by_pdf((config.get("paper") or {}).get("manuscript") or "manuscript.tex").values()]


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


def _named(files: Mapping[Path, str], home: Path) -> dict[str, str]:
    """An archive moves what lies outside the config's folder, so that goes by its last name."""
    named = defaultdict[str, str](str)
    for path in sorted(files, key=files.__getitem__):
        named[str(path.relative_to(home)) if home in path.parents else path.name] += files[path]
    return named
