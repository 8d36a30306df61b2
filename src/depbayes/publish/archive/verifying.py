"""`depbayes verify`: running an archived study again, and judging its tables."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from depbayes.errors import InputError
from depbayes.files.atomic import remove
from depbayes.jobs.manuscripts import MANUSCRIPT
from depbayes.jobs.paths import LOGS, project_folder
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.publish.archive import versions
from depbayes.publish.archive.comparison import (
    ONLY_NEW,
    ONLY_OLD,
    TABLES,
    Change,
    Difference,
    compare_all,
    share_an_estimate,
)
from depbayes.publish.archive.container import INPUTS, Manifest, Members, read_archive
from depbayes.publish.archive.workspace import Workspace

_LOG = "verify.log"
_LINES_SHOWN, _DIFFERENCES_SHOWN = 30, 5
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
    workspace = Workspace.unpacked(members, out)
    code = [name for name in members if name.startswith(f"{INPUTS}/") and name.endswith(".py")]
    say(
        f"This will run the archive's code, with your rights: {', '.join([manifest.config, *code])}"
    )
    changed = versions.differences(manifest.versions)
    say("\n  ".join(["These versions differ:", *changed]) if changed else "No version differs.")
    say(f"Running the study in {out}. Its progress is in {out / _LOG}.")
    published = {name: each for name, each in members.items() if name.startswith(f"{REPORTS}/")}
    rerun = _rerun(workspace, cores, say)
    found = compare_all(published, rerun)
    # Another version may word, judge and lay out the same estimates in its own way.
    other_version = versions.is_other_depbayes(manifest.versions)
    if other_version and manifest.versions.get("depbayes") == "0.2.0":
        found = {name: [_allowing_for_0_2(name, each) for each in found[name]] for name in found}
    numbers_only = other_version and share_an_estimate(published, rerun)
    failing = Change.NUMBER if numbers_only else Change.LAYOUT
    verified = all(each.change < failing for table in found.values() for each in table)
    say("\n".join(_report(found, failing)))
    if other_version and not verified:
        say("Another version of depbayes made the archive. Try the one in its requirements.txt.")
    say(f"The new results are in {out / manifest.folder / REPORTS}.")
    return verified


def _allowing_for_0_2(table: str, difference: Difference) -> Difference:
    """Version 0.2.0 lost all but four decimals of the theorem's ratios to rounding."""
    is_ratio = table.endswith("/sgts_theorem.csv") or "/theorem/" in difference.row
    is_number = difference.change == Change.NUMBER and math.isfinite(difference.errors)
    if is_ratio and is_number and abs(float(difference.old) - float(difference.new)) < 1e-4:
        return replace(difference, change=Change.ROUNDING)
    return difference


def _new_folder(archive: Path, out: Path | None) -> Path:
    if out is None:
        endings = (f"-{number}" if number > 1 else "" for number in count(1))
        whole = archive.resolve()
        # Within an unzipped archive, the new folder would count as an addition to it.
        place = whole.parent if Path.cwd().is_relative_to(whole) else Path()
        stem = whole.name if archive.is_dir() else archive.stem
        names = (place / f"{stem}-verified{ending}" for ending in endings)
        out = next(name for name in names if not (name.exists() or name.is_symlink()))
    elif out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Choose a new folder.")
    out.mkdir(parents=True, exist_ok=True)
    return out


def _rerun(workspace: Workspace, cores: str, say: Callable[[str], None]) -> Members:
    """The tables that the study publishes now."""
    call = [*workspace.manifest.targets, "--snakefile", project_folder() / "Snakefile"]
    call += ["--configfile", workspace.config, "--cores", cores]
    call += ["--config", "notebooks=false"]  # The tutorials hold none of the study's tables.
    log = workspace.root / _LOG
    with log.open("xb") as file:
        succeeded = workspace.run("snakemake", *call, log=file)
        tried_latex = (workspace.folder / LOGS / "manuscript").exists()
        # This machine's LaTeX may lack a package, which says nothing against the results.
        if not succeeded and tried_latex and not (workspace.folder / MANUSCRIPT).exists():
            say(f"The manuscript does not compile here, and is skipped. {log} says why.")
            succeeded = workspace.run("snakemake", *call, "paper={manuscript: null}", log=file)
    remove(workspace.scratch)
    if not succeeded:
        last = "\n".join(log.read_text(errors="replace").splitlines()[-_LINES_SHOWN:])
        raise InputError(f"The study did not run, so it is not verified. {log} ends:\n{last}")
    owned = published_files(workspace.folder)
    names = [(REPORTS / name).as_posix() for name in owned if name.endswith(TABLES)]
    return {name: (workspace.folder / name).read_bytes() for name in names}


def _report(found: Mapping[str, list[Difference]], failing: Change) -> Iterator[str]:
    """A line for each table with its main differences, and then the verdict."""
    worst = {name: max(each, default=Difference()) for name, each in found.items()}
    for name, differences in found.items():
        change = worst[name].change
        yield f"  {name}: {'different' if change >= failing else _AGREEMENT[change]}"
        listed = [each for each in differences if Change.NEGLIGIBLE < each.change < failing]
        listed.sort(key=lambda each: (each.old, each.new) != ONLY_OLD)
        if change and worst[name] not in listed:
            yield f"    {_described(worst[name])}"
        verdicts = [each for each in listed if each.is_verdict]
        others = [each for each in listed if not each.is_verdict and name.endswith(".csv")]
        yield from (f"    {_described(each)}" for each in verdicts + others[:_DIFFERENCES_SHOWN])
        if len(others) > _DIFFERENCES_SHOWN:
            yield f"    and {len(others) - _DIFFERENCES_SHOWN:,} more"
    name = max(worst, key=worst.__getitem__)
    change = worst[name].change
    if change >= failing:
        different = sum(each.change >= failing for each in worst.values())
        yield f"Not verified: different in {different} of {len(found)} tables."
    elif change > Change.NEGLIGIBLE:
        reworded = sum(each.change > Change.NEGLIGIBLE for each in worst.values())
        yield (
            "Verified: the estimates that both versions report agree. This version words, judges or"
            f" lays out {reworded} of the {len(found)} tables differently, as listed above."
        )
        if any((each.old, each.new) == ONLY_OLD for table in found.values() for each in table):
            yield "What is only in the archive was not checked."
        return
    else:
        tables = f"{'the' if change else 'all'} {len(found)} tables"
        yield f"Verified: {tables} are {_AGREEMENT[change]}."
    if change:
        yield f"The worst is in {name}, {_described(worst[name])}."


def _described(difference: Difference) -> str:
    old, new = difference.old, difference.new
    if (old, new) in (ONLY_OLD, ONLY_NEW):
        return f"{difference.place}: only in the {'archive' if (old, new) == ONLY_OLD else 'rerun'}"
    apart = f", {difference.errors:.2g} standard errors apart"
    text = f"{difference.place}: {old!r} in the archive, {new!r} in the rerun"
    return text + apart if 0 < difference.errors < math.inf else text
