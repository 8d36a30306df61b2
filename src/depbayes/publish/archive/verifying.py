"""`depbayes verify`: running an archived study again, and judging its tables."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count
from pathlib import Path

from depbayes.errors import InputError
from depbayes.files.atomic import remove
from depbayes.jobs.project import project_folder
from depbayes.jobs.publishing import PARTS, REPORTS, ledger
from depbayes.publish.archive import versions
from depbayes.publish.archive.comparison import TABLES, Agreement, Finding, compare_all
from depbayes.publish.archive.container import INPUTS, Manifest, Members, read_zip
from depbayes.publish.archive.workspace import Workspace

_LOG = "verify.log"
_LINES_SHOWN = 30


def verify(archive: Path, out: Path | None, cores: str, say: Callable[[str], None]) -> Agreement:
    """The worst agreement of any table. Everything is written in ``out``, or a new folder here."""
    members = read_zip(archive)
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
    findings = compare_all(published, _rerun(workspace, cores))
    say("\n".join(_report(findings)))
    say(f"The new results are in {out / manifest.folder / REPORTS}.")
    return max(findings.values()).agreement


def _new_folder(archive: Path, out: Path | None) -> Path:
    if out is None:
        endings = (f"-{number}" if number > 1 else "" for number in count(1))
        names = (Path(f"{archive.stem}-verified{ending}") for ending in endings)
        out = next(name for name in names if not (name.exists() or name.is_symlink()))
    elif out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Choose a new folder.")
    out.mkdir(parents=True, exist_ok=True)
    return out


def _rerun(workspace: Workspace, cores: str) -> Members:
    """The tables that the study publishes now."""
    call = [*workspace.manifest.targets, "--snakefile", project_folder() / "Snakefile"]
    call += ["--configfile", workspace.config, "--cores", cores]
    call += ["--config", "notebooks=false"]  # The tutorials hold none of the study's tables.
    log = workspace.root / _LOG
    with log.open("xb") as file:
        succeeded = workspace.run("snakemake", *call, log=file)
    remove(workspace.scratch)
    if not succeeded:
        last = "\n".join(log.read_text(errors="replace").splitlines()[-_LINES_SHOWN:])
        raise InputError(f"The study did not run, so it is not verified. {log} ends:\n{last}")
    owned = (name for part in PARTS for name in ledger(part, workspace.folder).owned())
    names = [(REPORTS / name).as_posix() for name in owned if name.endswith(TABLES)]
    return {name: (workspace.folder / name).read_bytes() for name in names}


def _report(findings: Mapping[str, Finding]) -> Iterator[str]:
    for name, finding in findings.items():
        yield f"  {name}: {finding.agreement!s}"
        if finding.where:
            yield f"    {finding.where}"
    name, worst = max(findings.items(), key=lambda item: item[1])
    if worst.agreement == Agreement.IDENTICAL:
        yield f"Verified: all {len(findings)} tables are identical."
        return
    if worst.agreement == Agreement.EQUAL_TO_ROUNDING:
        yield f"Verified: the {len(findings)} tables are equal to rounding."
    else:
        different = sum(each.agreement == Agreement.DIFFERENT for each in findings.values())
        yield f"Not verified: different in {different} of {len(findings)} tables."
    yield f"The worst is in {name}, {worst.where}."
