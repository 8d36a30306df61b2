"""`depbayes archive`: from a finished folder to its zip file."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from depbayes.errors import InputError, quoted
from depbayes.jobs.config import Source
from depbayes.jobs.manuscripts import not_compiled
from depbayes.jobs.paths import project_folder
from depbayes.jobs.publishing import REPORTS
from depbayes.jobs.state import State
from depbayes.jobs.store.folder import OUR_FOLDERS, files_below
from depbayes.jobs.store.places import MODULE, PROGRAM, VARIABLE, Places
from depbayes.jobs.store.steps import Record, used_by
from depbayes.publish.archive import versions
from depbayes.publish.archive.container import (
    MANIFEST,
    Manifest,
    check_size,
    is_safe,
    read_archive,
    write_zip,
)
from depbayes.publish.archive.inventory import Inventory
from depbayes.publish.archive.layout import Layout
from depbayes.publish.archive.privacy import REMOVED, Privacy
from depbayes.publish.archive.workspace import Workspace

_MOST_LISTED = 10
_OURS = {*OUR_FOLDERS, "__pycache__"}
# A script, and a program of Linux and of macOS.
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class Contents:
    """An archive's ``members``, with ``warnings`` for the author. No path may be among them."""

    def __init__(self, inventory: Inventory, published: list[Path], parts: list[str]) -> None:
        self.members, self._remarks = dict[str, bytes](), dict[str, str]()
        self.warnings, needed = list[str](), inventory.needed
        packed = [path for path in needed if not needed[path]]
        check_size(sum(x.stat().st_size for x in packed + published), len(packed + published))
        folders = [inventory.home, inventory.folder, project_folder(), *(x.parent for x in needed)]
        self._privacy = privacy = Privacy.of(folders)
        layout = Layout(inventory, packed, privacy.user)

        # Code that lists a folder must find the same names there.
        seen = {x for path in packed if path in inventory.used for x in path.glob("[!.]*")}
        unread = {x for x in seen.difference(needed, inventory.written) if x.name not in _OURS}
        for path in filter(Path.is_file, unread):
            self._add(layout.name(path), b"", path, "empty: the code saw only its name")
        executables = []
        for path in filter(Path.is_file, packed):
            self._add(name := layout.name(path), content := path.read_bytes(), path)
            if privacy.names_user(name.encode() + b"\n" + content):
                self.warnings.append(f"{path} has the word '{privacy.user}', your user name.")
            # On some disks every file may be executed, so it must also start as a program does.
            if os.access(path, os.X_OK) and content.startswith(_PROGRAM_STARTS):
                executables.append(name)
        config = layout.name(inventory.home / "config.yaml")
        while self.members.get(config):  # The study's code reads a file of that name.
            config = config.removesuffix(".yaml") + "-merged.yaml"
        self._add(config, layout.config, "The merged config")

        files = {x.relative_to(inventory.folder).as_posix(): x for x in published}
        copies = {layout.name(place): path for place, path in inventory.copies.items()}
        originals = {name: path.read_bytes() for name, path in (files | copies).items()}
        for name, content in privacy.cleaned(originals).items():
            remark = f"{REMOVED} stands for a path or a user name" * (content != originals[name])
            self._add(
                name, content, name, "a copy, for the manuscript" if name in copies else remark
            )
        self.manifest = manifest = Manifest(
            config=config,
            folder=layout.name(layout.folder),
            module_path=list(map(layout.name, inventory.module_path)),
            empty_folders=sorted(map(layout.name, filter(Path.is_dir, [*packed, *unread]))),
            executables=executables,
            programs=sorted(inventory.others[PROGRAM]),
            copied_results=list(copies),
            targets=["cases" if part == "cases" else "all" for part in parts],
            versions=versions.versions_for(inventory.others[MODULE], cases="cases" in parts),
        )
        readme = Path(__file__).with_name("readme.md").read_text(encoding="utf-8")
        self.members |= {
            MANIFEST: f"{manifest.model_dump_json(indent=1)}\n".encode(),
            "requirements.txt": versions.requirements(manifest.versions).encode(),
            "README.md": readme.format(
                report=min((name for name in files if name.endswith("/report.html")), key=len),
                manifest=manifest,
                programs=", ".join(manifest.programs) or "none",
                contents=self.listing,
            ).encode(),
        }

    @property
    def listing(self) -> str:
        return "\n".join(f"    {x}{self._remarks.get(x, '')}" for x in sorted(self.members))

    def _add(self, name: str, content: bytes, shown: object, remark: str = "") -> None:
        if not is_safe(name):
            raise InputError(f"{shown} has a name that a zip file cannot hold safely. Rename it.")
        self._privacy.check(name, content, shown)
        self.members[name], self._remarks[name] = content, remark and f"  ({remark})"


def archive(folder: Path, out: Path, say: Callable[[str], None]) -> list[str]:
    """Returns the warnings."""
    _check_free(out)
    state = State.recalled(folder.resolve())
    plan, parts = state.plan, _finished_parts(state)
    config, cases = Source.of(plan).merged(), plan.targets.get("cases", [])
    skipped = [] if "cases" in parts else cases
    if skipped:
        del config["cases"]
    jobs = [job for job in plan.jobs.values() if job.id not in skipped]
    places = Places(plan, state.folder)
    inventory = Inventory(places, config, used_by(jobs, places))
    published = [state.folder / REPORTS / name for job in jobs for name in state.made(job.id)]
    if both := sorted(inventory.needed.keys() & published):
        raise InputError(
            f"{both[0]} is both a result of the study and one of its inputs. Copy it out of"
            f" {REPORTS}/, read the copy, and run again."
        )
    contents = Contents(inventory, published, parts)
    withheld = {path: x for path, x in inventory.needed.items() if x and path.is_file()}
    with TemporaryDirectory(prefix="depbayes-") as root:  # Planning tries the study's own code.
        failure = Workspace(contents.members, Path(root)).run("--dry-run", "--quiet", "--cores=1")
    if failure and not withheld:
        raise InputError(
            f"The study does not start from its archive:\n{failure}\nName its data from its"
            " module's folder, as in `Path(__file__).parent / 'data.csv'`, and list the files that"
            " another process reads under `inputs`. Then run again."
        )
    write_zip(contents.members, out, contents.manifest.executables)
    size = out.stat().st_size / 10**6
    say(f"Wrote {out} ({size:.1f} MB), with the checksums of:\n{contents.listing}")
    unused = set(files_below(inventory.home)).difference(inventory.needed, Source.of(plan).files)
    for title, files in {
        "because the study does not read them": {x: "" for x in unused if x.suffix != ".zip"},
        "although the study used them. To pack one, name it under `inputs`": withheld,
    }.items():
        if files:
            say("\n    ".join([f"Left out, {title}:", *_by_folder(files, inventory.home)]))
    programs, variables = (quoted(sorted(inventory.others[x])) for x in (PROGRAM, VARIABLE))
    warnings = {
        f"Without what is left out, the study does not start from its archive:\n{failure}": failure,
        "The config's cases have not been run, and are left out.": skipped,
        f"Your code starts the programs {programs}, which a referee must install.": programs,
        f"Your code reads the environment variables {variables}. Their values are not archived, so"
        " `verify` needs them set as they are here. An option would be archived.": variables,
        "latexmk is not installed, so the archive holds the files that the manuscript's commands"
        " name, and may lack others that it reads.": not_compiled(plan),
    }
    return contents.warnings + [text for text in warnings if warnings[text]]


def _finished_parts(state: State) -> list[str]:
    """The studies, the cases or both. Beside studies, cases count only if they ran."""
    parts: list[str] = []
    reasons = [f"{REPORTS / name} is left from an earlier config" for name in state.outdated]
    for part, names in state.plan.targets.items():
        if not parts or any(Record.of(state.plan.jobs[name], state.folder) for name in names):
            parts.append(part)
            reasons[:0] = filter(None, map(state.reasons.get, names))
    if reasons:
        how = ", with the target `cases` too" * ("cases" in parts)
        raise InputError(f"{state.folder} is not up to date: {reasons[0]}. Run it again{how}.")
    return parts


def _by_folder(reasons: dict[Path, str], home: Path) -> list[str]:
    """A folder with many of these files stands for them."""
    groups: dict[tuple[str, str], list[str]] = {}
    for path, reason in sorted(reasons.items()):
        name = os.path.relpath(path, home)
        top = re.split(r"(?<!\.\.)/", name)[0]
        groups.setdefault((top, reason and f"  ({reason})"), []).append(name)
    return [
        name + reason
        for (top, reason), names in groups.items()
        for name in (names if len(names) <= _MOST_LISTED else [f"{top}/ ({len(names):,} files)"])
    ]


def _check_free(out: Path) -> None:
    if not (out.exists() or out.is_symlink()):
        return
    try:
        Manifest.of(read_archive(out))
    except (InputError, OSError):
        raise InputError(
            f"{out} exists, and is not an archive as this command wrote it. Move it away, or"
            " choose another name."
        ) from None
