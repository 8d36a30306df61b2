"""`depbayes verify`: running an archived study again, and judging its tables."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count, filterfalse
from pathlib import Path

from depbayes.errors import InputError, quoted
from depbayes.jobs import older
from depbayes.jobs.manuscripts import MANUSCRIPT
from depbayes.jobs.paths import LOGS
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.publish.archive import versions
from depbayes.publish.archive.comparison import (
    ONLY_OLD,
    Change,
    Difference,
    compare_all,
    share_an_estimate,
)
from depbayes.publish.archive.container import INPUTS, Manifest, Members, read_archive
from depbayes.publish.archive.workspace import Workspace

_DIFFERENCES_SHOWN = 5
_AGREEMENT = {
    Change.NONE: "identical",
    Change.ROUNDING: "equal to rounding",
    Change.NEGLIGIBLE: "equal within a twentieth of their Monte Carlo error",
    Change.LAYOUT: "laid out differently",
    Change.WORDING: "worded differently",
    Change.VERDICT: "judged differently",
}


def verify(archive: Path, out: Path | None, cores: str, say: Callable[[str], None]) -> bool:
    """Whether the rerun confirms the archive. It runs in ``out``, or in a new folder here."""
    members = read_archive(archive)
    manifest = Manifest.of(members)
    say(f"The checksums of all {len(members) - 1} files in {archive} match.")
    out = _new_folder(archive, out)
    workspace = Workspace(members, out)
    say(f"This will run the archive's code, in its folder {INPUTS}/, with your rights.")
    changed = versions.differences(manifest.versions)
    say("\n  ".join(["These versions differ:", *changed]) if changed else "No version differs.")
    if missing := [name for name in manifest.programs if not shutil.which(name)]:
        say(f"The study starts programs that are not installed here: {quoted(missing)}.")
    say(f"Running the study in {out}. Its progress is in {workspace.log}.")
    rerun = _rerun(workspace, cores, say)
    found = {
        name: [
            replace(x, change=Change.ROUNDING)
            if older.is_rounding(manifest.versions, name + x.row, x.old, x.new)
            else x
            for x in differences
        ]
        for name, differences in compare_all(members, rerun).items()
    }
    # Another version may word, judge and lay out the same estimates in its own way.
    other_version = any(line.startswith("depbayes") for line in changed)
    numbers_only = other_version and share_an_estimate(members, rerun)
    failing = Change.NUMBER if numbers_only else Change.LAYOUT
    verified = all(each.change < failing for table in found.values() for each in table)
    say("\n".join(_report(found, failing)))
    if other_version and not verified:
        say("Another version of depbayes made the archive. Try the one in its requirements.txt.")
    say(f"The new results are in {out / manifest.folder / REPORTS}.")
    return verified


def _new_folder(archive: Path, out: Path | None) -> Path:
    if out is None:
        whole = archive.resolve()
        # Within an unzipped archive, the new folder would count as an addition to it.
        place = whole.parent if Path.cwd().is_relative_to(whole) else Path()
        first = f"{whole.name if archive.is_dir() else archive.stem}-verified"
        names = (place / f"{first}-{number}".removesuffix("-1") for number in count(1))
        out = next(filterfalse(os.path.lexists, names))
    elif any(out.glob("*")):
        raise InputError(f"{out} is not empty. Choose a new folder.")
    return out


def _rerun(workspace: Workspace, cores: str, say: Callable[[str], None]) -> Members:
    """What the study publishes now, but for the tutorials, which hold none of its tables."""
    call, log = ["--cores", cores, "--config", "notebooks=false"], workspace.log
    failure = workspace.run(*call)
    tried_latex = (workspace.folder / LOGS / "manuscript").exists()
    # This machine's LaTeX may lack a package, which says nothing against the results.
    if failure and tried_latex and not (workspace.folder / MANUSCRIPT).exists():
        say(f"The manuscript does not compile here, and is skipped. {log} says why.")
        failure = workspace.run(*call, "paper={manuscript: null}")
    if failure:
        raise InputError(f"The study did not run, so it is not verified. {log} ends:\n{failure}")
    names = (f"{REPORTS}/{name}" for name in published_files(workspace.folder))
    return {name: (workspace.folder / name).read_bytes() for name in names}


def _report(found: Mapping[str, list[Difference]], failing: Change) -> Iterator[str]:
    """A line for each table with its main differences, and then the verdict."""
    worst = {name: max(each, default=Difference()) for name, each in found.items()}
    for name, first in worst.items():
        yield f"  {name}: {'different' if first.change >= failing else _AGREEMENT[first.change]}"
        others = [x for x in found[name] if Change.NEGLIGIBLE < x.change < failing and x != first]
        others.sort(key=lambda x: (not x.is_verdict, (x.old, x.new) != ONLY_OLD))
        shown = sum(x.is_verdict for x in others) + _DIFFERENCES_SHOWN
        yield from (f"    {_described(x)}" for x in (first, *others[:shown]) if x.change)
        if others[shown:]:
            yield f"    and {len(others) - shown:,} more"
    name = max(worst, key=worst.__getitem__)
    change = worst[name].change
    differing = (
        f"{sum(x.change > Change.NEGLIGIBLE for x in worst.values())} of {len(found)} tables"
    )
    if change >= failing:
        yield f"Not verified: there are differences in {differing}."
    elif change > Change.NEGLIGIBLE:
        yield (
            "Verified: the estimates that both versions report agree. This version words, judges or"
            f" lays out {differing} differently, as listed above. What is only in the archive was"
            " not checked."
        )
    else:
        yield f"Verified: all {len(found)} tables are {_AGREEMENT[change]}."
    if change:
        yield f"The worst is in {name}, {_described(worst[name])}."


def _described(difference: Difference) -> str:
    both = f"{difference.old!r} in the archive, {difference.new!r} in the rerun"
    return f"{difference.place}: {both}{difference.distance}"
