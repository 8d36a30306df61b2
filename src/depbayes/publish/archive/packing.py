"""`depbayes archive`: from a finished folder to its zip file."""

import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from depbayes.errors import InputError, quoted
from depbayes.jobs.config import Source
from depbayes.jobs.manuscripts import not_compiled
from depbayes.jobs.publishing import REPORTS
from depbayes.jobs.state import State
from depbayes.jobs.store.folder import OUR_FOLDERS, files_below
from depbayes.jobs.store.places import MODULE, PROGRAM, VARIABLE, Places
from depbayes.jobs.store.steps import Record, used_by
from depbayes.publish.archive import versions
from depbayes.publish.archive.container import (
    INPUTS,
    MANIFEST,
    Manifest,
    Members,
    check_size,
    read_archive,
    write_zip,
)
from depbayes.publish.archive.inventory import Inventory
from depbayes.publish.archive.layout import Layout
from depbayes.publish.archive.privacy import Privacy, names_user
from depbayes.publish.archive.workspace import Workspace

_MOST_LISTED = 10
_OURS = {*OUR_FOLDERS, "__pycache__"}
# A script, and a program of Linux and of macOS.
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def gather(inventory: Inventory, published: list[Path], parts: list[str]) -> Members:
    """Refuses what would give a path away."""
    needed = inventory.needed
    packed = [path for path in needed if not needed[path]]
    check_size(sum(x.stat().st_size for x in packed + published), len(packed + published))
    privacy = Privacy([inventory.home, inventory.folder, *(path.parent for path in needed)])
    layout = Layout(inventory, packed)
    # Code that lists a folder must find the same names there, so an unread file goes in empty.
    seen = {x for path in packed if path in inventory.used for x in path.glob("[!.]*")}
    paths = packed + [x for x in seen.difference(needed, inventory.written) if x.name not in _OURS]
    files = {layout.name(path): path for path in sorted(paths) if path.is_file()}
    members = {name: x.read_bytes() if x in needed else b"" for name, x in files.items()}
    config = layout.name(inventory.home / "config.yaml")
    while members.get(config):  # The study's code reads a file of that name.
        config = config.removesuffix(".yaml") + "-merged.yaml"
    copies = {layout.name(place): path for place, path in inventory.copies.items()}
    results = {str(path.relative_to(inventory.folder)): path for path in published} | copies
    members |= privacy.cleaned({name: path.read_bytes() for name, path in results.items()})
    members[config] = layout.config
    for name, content in members.items():
        privacy.check(name, content, files.get(name, name))
    # On some disks every file may be executed, so it must also start as a program does.
    programs = (name for name in files if members[name].startswith(_PROGRAM_STARTS))
    manifest = Manifest(
        config=config,
        folder=layout.name(layout.folder),
        module_path=[*map(layout.name, inventory.module_path)],
        empty_folders=sorted(map(layout.name, filter(Path.is_dir, paths))),
        executables=[name for name in programs if os.access(files[name], os.X_OK)],
        programs=sorted(inventory.others[PROGRAM]),
        copied_results=[*copies],
        targets=["cases" if part == "cases" else "all" for part in parts],
        versions=versions.versions_for(inventory.others[MODULE], cases="cases" in parts),
    )
    readme = Path(__file__).with_name("readme.md").read_text(encoding="utf-8")
    return members | {
        MANIFEST: manifest.model_dump_json(indent=1).encode(),
        "requirements.txt": versions.requirements(manifest.versions).encode(),
        "README.md": readme.format(manifest, ", ".join(manifest.programs) or "none").encode(),
    }


def archive(folder: Path, out: Path, say: Callable[[str], None]) -> list[str]:
    """Returns the warnings."""
    try:
        if os.path.lexists(out):
            Manifest.of(read_archive(out))
    except (InputError, OSError):
        raise InputError(
            f"{out} exists, and is not an archive as this command wrote it. Move it away, or"
            " choose another name."
        ) from None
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
    members = gather(inventory, published, parts)
    withheld = {path: x for path, x in inventory.needed.items() if x and path.is_file()}
    with TemporaryDirectory(prefix="depbayes-") as root:  # Planning tries the study's own code.
        failure = Workspace(members, Path(root)).run("--dry-run", "--quiet", "--cores=1")
    if failure and not withheld:
        raise InputError(
            f"The study does not start from its archive:\n{failure}\nName its data from its"
            " module's folder, as in `Path(__file__).parent / 'data.csv'`, and list the files that"
            " another process reads under `inputs`. Then run again."
        )
    write_zip(members, out, Manifest.of(members).executables)
    unused = set(files_below(inventory.home)).difference(inventory.needed, Source.of(plan).files)
    for title, lines in {
        f"Wrote {out} ({out.stat().st_size / 10**6:.1f} MB), with the checksums of:": members,
        "Left out, because the study does not read them:": _by_folder(
            {path: "" for path in unused if path.suffix != ".zip"}, inventory.home
        ),
        "Left out, although the study used them. To pack one, name it under `inputs`:": _by_folder(
            withheld, inventory.home
        ),
    }.items():
        if lines:
            say("\n    ".join([title, *sorted(lines)]))
    naming = [x for x in members if x.startswith(INPUTS) and names_user(x.encode(), members[x])]
    programs, variables = (quoted(sorted(inventory.others[x])) for x in (PROGRAM, VARIABLE))
    warnings = {
        f"Without what is left out, the study does not start from its archive:\n{failure}": failure,
        f"These files hold your user name: {quoted(naming)}.": naming,
        "The config's cases have not been run, and are left out.": skipped,
        f"Your code starts the programs {programs}, which a referee must install.": programs,
        f"Your code reads the environment variables {variables}. Their values are not archived, so"
        " `verify` needs them set as they are here. An option would be archived.": variables,
        "latexmk is not installed, so the archive holds the files that the manuscript's commands"
        " name, and may lack others that it reads.": not_compiled(plan),
    }
    return [text for text in warnings if warnings[text]]


def _finished_parts(state: State) -> list[str]:
    """The studies, the cases or both. Beside studies, cases count only if they ran."""
    parts: list[str] = []
    reasons = [f"{REPORTS / name} is left from an earlier config" for name in state.outdated]
    for part, names in state.plan.targets.items():
        if not parts or any(Record.of(state.plan.jobs[name], state.folder) for name in names):
            parts.append(part)
            reasons[:0] = filter(None, map(state.reasons.get, names))
    if reasons:
        raise InputError(
            f"{state.folder} is not up to date: {reasons[0]}. Run the workflow again, with the"
            " target `cases` too if any have run."
        )
    return parts


def _by_folder(reasons: dict[Path, str], home: Path) -> set[str]:
    """A folder with many of these files stands for them."""
    names = {os.path.relpath(path, home): why and f"  ({why})" for path, why in reasons.items()}
    tops = {name: re.sub(r"(?<!\.\.)/.*", "/…", name) for name in names}
    counts = Counter(tops.values())
    return {(top if counts[top] > _MOST_LISTED else x) + names[x] for x, top in tops.items()}
