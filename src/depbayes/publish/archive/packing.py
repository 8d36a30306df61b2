"""`depbayes archive`: from a finished folder to its zip file."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from depbayes.errors import InputError
from depbayes.jobs.paths import project_folder
from depbayes.jobs.state import State
from depbayes.publish.archive import versions
from depbayes.publish.archive.container import (
    MANIFEST,
    Manifest,
    check_size,
    is_safe,
    read_zip,
    write_zip,
)
from depbayes.publish.archive.inventory import Inventory, take_inventory
from depbayes.publish.archive.layout import ArchiveLayout, layouts
from depbayes.publish.archive.privacy import REMOVED, Privacy
from depbayes.publish.archive.rehearsal import Outcome, rehearse

_MOST_LISTED = 10
_PROGRAM_STARTS = (
    b"#!",
    b"\x7fELF",
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
)  # The last two: macOS.


@dataclass
class Contents:
    """The members, with ``remarks`` on some for the referee.

    The ``warnings`` are for the author alone, and so are the names of the files ``left_out``.
    """

    members: dict[str, bytes] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @property
    def listing(self) -> list[str]:
        return [
            f"{name}  ({self.remarks[name]})" if name in self.remarks else name
            for name in sorted(self.members)
        ]


def archive(folder: Path, out: Path) -> Contents:
    _check_free(out)
    state = State.recalled(folder.resolve())
    inventory = take_inventory(state)
    contents = _first_that_runs(inventory, state)
    if "cases" in state.plan.targets and "cases" not in inventory.parts:
        contents.warnings.append("The config's cases have not been run, and are left out.")
    if inventory.variables:
        contents.warnings.append(
            f"Your code reads the environment variables {', '.join(sorted(inventory.variables))}."
            " Their values are not archived, so `verify` needs them set as they are here. An option"
            " in the config would be archived."
        )
    if inventory.manuscript and not state.plan.jobs_of("manuscript"):
        contents.warnings.append(
            f"pdflatex is not installed, so the archive holds the files that the commands in"
            f" {inventory.manuscript.name} name, and may lack others that it reads."
        )
    contents.left_out = _by_folder(inventory.left_out)
    write_zip(contents.members, out, Manifest.of(contents.members).executables)
    return contents


def gather(layout: ArchiveLayout) -> Contents:
    """Refuses what would give a path away."""
    inventory, contents = layout.inventory, Contents()
    files = [*layout.files.values(), *inventory.published]
    check_size(sum(path.stat().st_size for path in files), len(files))
    folders = {inventory.home, inventory.folder, *(path.parent for path in inventory.inputs)}
    privacy = Privacy.of({*folders, project_folder()})
    _add_inputs(contents, layout, privacy)
    _add_published(contents, inventory, privacy)
    for name, path in layout.copied_results.items():
        original = path.relative_to(inventory.folder).as_posix()
        contents.members[name] = contents.members[original]
        contents.remarks[name] = "a copy, for the manuscript"
    _add_instructions(contents, layout)
    return contents


def _by_folder(names: list[str]) -> list[str]:
    """A folder with many of these files stands for them."""
    folders = Counter(name.partition("/")[0] for name in names)
    counts = ((name, top, folders[top]) for name in names for top in [name.partition("/")[0]])
    lines = (name if n <= _MOST_LISTED else f"{top}/ ({n:,} files)" for name, top, n in counts)
    return sorted(set(lines))


def _check_free(out: Path) -> None:
    if not (out.exists() or out.is_symlink()):
        return
    try:
        Manifest.of(read_zip(out))
    except (InputError, OSError):
        raise InputError(
            f"{out} exists, and is not an archive as this command wrote it. Move it away, or"
            " choose another name."
        ) from None


def _first_that_runs(inventory: Inventory, state: State) -> Contents:
    tried: list[tuple[Contents, Outcome]] = []
    for layout in layouts(inventory):
        try:
            contents = gather(layout)
        except InputError:
            if not tried:
                raise
            break
        outcome = rehearse(contents.members, state, inventory.inputs)
        if outcome == Outcome():
            return contents
        tried.append((contents, outcome))
    contents, outcome = min(tried, key=lambda each: bool(each[1].failure))
    if outcome.failure:
        raise InputError(
            f"The study would not run from its archive: {outcome.failure}\nKeep its modules beside"
            " the config or on PYTHONPATH, and name their data from there, as in"
            " `Path(__file__).parent / 'data.csv'`. List the files that it reads without Python's"
            " `open` under its key `inputs`. Then run again."
        )
    contents.warnings.append(
        f"Your code gave other results in {outcome.unsteady} when it ran again, so `verify` will"
        " find a difference. Draw only from the rng that it is handed, and take no input from the"
        " clock or the environment."
    )
    return contents


def _add_inputs(contents: Contents, layout: ArchiveLayout, privacy: Privacy) -> None:
    def add(name: str, content: bytes, shown: object) -> None:
        if not is_safe(name):
            raise InputError(f"{shown} has a name that a zip file cannot hold safely. Rename it.")
        privacy.check(name, content, shown)
        if privacy.names_user(name.encode() + b"\n" + content):
            contents.warnings.append(f"{shown} has the word '{privacy.user}', your user name.")
        contents.members[name] = content

    for path in filter(Path.is_file, layout.unread):
        if (name := layout.name(path)) != layout.config_name:
            add(name, b"", path)
            contents.remarks[name] = "empty: the code saw only its name"
    for name, path in layout.files.items():
        add(name, path.read_bytes(), path)
    add(layout.config_name, layout.config, "The merged config")


def _add_published(contents: Contents, inventory: Inventory, privacy: Privacy) -> None:
    paths = {path.relative_to(inventory.folder).as_posix(): path for path in inventory.published}
    published = {name: path.read_bytes() for name, path in paths.items()}
    for name, content in privacy.cleaned(published).items():
        privacy.check(paths[name].name, content, paths[name])
        contents.members[name] = content
        if content != published[name]:
            contents.remarks[name] = f"{REMOVED} stands for a path or a user name"


def _add_instructions(contents: Contents, layout: ArchiveLayout) -> None:
    inventory = layout.inventory
    folders = [*layout.listed, *filter(Path.is_dir, layout.unread)]
    manifest = Manifest(
        config=layout.config_name,
        folder=layout.name(layout.folder),
        module_path=list(map(layout.name, inventory.module_path)),
        empty_folders=sorted(map(layout.name, folders)),
        executables=[name for name, path in layout.files.items() if _is_program(path)],
        copied_results=list(layout.copied_results),
        targets=["cases" if part == "cases" else "all" for part in inventory.parts],
        versions=versions.versions_for(inventory.packages, cases="cases" in inventory.parts),
    )
    pages = [name for name in contents.members if name.endswith("/report.html")]
    readme = Path(__file__).with_name("readme.md").read_text(encoding="utf-8")
    texts: Mapping[str, str] = {
        MANIFEST: manifest.model_dump_json(indent=1) + "\n",
        "requirements.txt": versions.requirements(manifest.versions),
        "README.md": readme.format(
            report=min((name for name in pages if name.startswith("reports/")), key=len),
            config=manifest.config,
            manuscript=_on_the_manuscript(layout),
            python=manifest.versions[versions.PYTHON],
            contents="\n".join(f"    {line}" for line in contents.listing),
        ),
    }
    contents.members |= {name: text.encode() for name, text in texts.items()}


def _is_program(path: Path) -> bool:
    """On some disks every file may be executed, so it must also start as a program does."""
    with path.open("rb") as file:
        return os.access(path, os.X_OK) and file.read(4).startswith(_PROGRAM_STARTS)


def _on_the_manuscript(layout: ArchiveLayout) -> str:
    if manuscript := layout.inventory.manuscript:
        return f"| `{layout.name(manuscript)}` | The manuscript, which compiles in its folder |\n"
    return ""
