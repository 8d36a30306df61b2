"""Writing an archive with its checksums, and reading and checking it, zipped or not."""

import hashlib
import re
import stat
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from pydantic import AfterValidator

from depbayes.errors import InputError, quoted
from depbayes.files.atomic import atomic
from depbayes.files.ledger import LEDGERS
from depbayes.jobs.paths import WORK
from depbayes.options import Model

CHECKSUMS, MANIFEST, INPUTS = "SHA256SUMS", "manifest.json", "inputs"
MOST_BYTES, MOST_MEMBERS = 10**9, 20_000

Members = Mapping[str, bytes]

_UNIX = 3
_RECORDS = {Path(WORK).name, LEDGERS, ".snakemake"}
_ADDED_BY_SYSTEMS = re.compile(
    r"(^|/)(__MACOSX/|__pycache__/|\._[^/]*$|(\.DS_Store|Thumbs\.db|desktop\.ini)$)"
)


def is_safe(name: str) -> bool:
    """Whether a name stays below the folder that it is unpacked in, and prints as it is."""
    parts = set(name.split("/"))
    return name.isprintable() and not (parts & {"", ".", ".."} or re.search(r"\\|^\w:", name))


def _among_inputs(name: str) -> str:
    if not (is_safe(name) and name.startswith(f"{INPUTS}/")):
        raise ValueError(f"{name!r} is not below {INPUTS}/")
    return name


InputName = Annotated[str, AfterValidator(_among_inputs)]


class Manifest(Model):
    """How to run the archived study."""

    format: Literal[1] = 1
    config: InputName
    folder: InputName
    """Where the workflow runs."""
    module_path: list[InputName] = []
    """Where its own modules are, other than beside the config."""
    empty_folders: list[InputName] = []
    """Folders that the study's code lists or finds in a listing. A zip file would drop them."""
    executables: list[InputName] = []
    """The study's own programs. Unzipping does not always keep that permission."""
    programs: list[str] = []
    """Those that own code started, and found on `PATH`."""
    copied_results: list[InputName] = []
    """Published files that lie beside the manuscript too, so that it compiles when unzipped."""
    targets: list[Literal["all", "cases"]]
    versions: dict[str, str]

    @classmethod
    def of(cls, members: Members) -> "Manifest":
        try:
            return cls.model_validate_json(members[MANIFEST])
        except (KeyError, ValueError):
            raise InputError(
                f"The archive has no {MANIFEST} that this version of depbayes can read. Install"
                " the version in its requirements.txt."
            ) from None


def check_size(size: int, count: int) -> None:
    if size > MOST_BYTES or count > MOST_MEMBERS:
        raise InputError(
            f"The archive comes to {size / 10**6:,.0f} MB in {count:,} files. The limits are"
            f" {MOST_BYTES / 10**6:,.0f} MB, unpacked, and {MOST_MEMBERS:,} files."
        )


def write_zip(members: Members, path: Path, executables: Collection[str] = ()) -> None:
    """Add the checksums. No date or permission of this machine goes into the file."""
    sums = "".join(f"{digest(members[name])}  {name}\n" for name in sorted(members))
    everything = {**members, CHECKSUMS: sums.encode()}
    check_size(sum(map(len, everything.values())), len(everything))
    with atomic(path) as draft, ZipFile(draft, "w") as file:
        for name in sorted(everything):
            member = ZipInfo(name)  # dated 1 January 1980
            mode = 0o755 if name in executables else 0o644
            member.create_system, member.external_attr = _UNIX, (stat.S_IFREG | mode) << 16
            file.writestr(member, everything[name], ZIP_DEFLATED)


def read_archive(path: Path) -> Members:
    """The members, once they are known to be safe to unpack and to match their checksums.

    They have the names under which they were packed, even if it was unzipped, or zipped again.
    """
    if path.is_dir():
        files = [x for x in path.rglob("*") if not x.is_dir()] if is_unzipped(path) else []
        _check_files([(x.name, x.lstat().st_mode, x.lstat().st_size) for x in files])
        return _as_packed([(str(x.relative_to(path)), x.read_bytes()) for x in files], path)
    check_size(path.stat().st_size, 1)
    try:
        with ZipFile(path) as file:
            listed = [x for x in file.infolist() if not x.filename.endswith(("/", "\\"))]
            _check_files([(x.filename, x.external_attr >> 16, x.file_size) for x in listed])
            # The other methods cannot be stopped at the size that a member declares.
            if {x.compress_type for x in listed} - {ZIP_STORED, ZIP_DEFLATED}:
                raise InputError(f"{path} has an unusual compression. Verify it unzipped.")
            found = [(x.filename, file.open(x).read(x.file_size)) for x in listed]
    except (BadZipFile, EOFError, RuntimeError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is no zip file: {error}") from None
    return _as_packed([(x.replace("\\", "/").removeprefix("./"), y) for x, y in found], path)


def is_unzipped(folder: Path) -> bool:
    """Whether an archive's checksums and manifest are in this folder, or in one within it."""
    found = (*folder.glob(CHECKSUMS), *folder.glob(f"*/{CHECKSUMS}"))
    return any(file.with_name(MANIFEST).is_file() for file in found)


def _check_files(files: list[tuple[str, int, int]]) -> None:
    """Each has its name, mode and size."""
    check_size(sum(size for *_, size in files), len(files))
    for name, mode, _ in files:
        if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
            raise InputError(f"The archive's {name!r} is a link or a device, not a plain file.")


def _as_packed(files: list[tuple[str, bytes]], path: Path) -> Members:
    """Undo what unzipping and zipping again do to the names, and check what remains."""
    found = dict(files)
    lists = [name for name in found if name.rpartition("/")[2] == CHECKSUMS]
    if not lists:
        raise InputError(f"{path} has no {CHECKSUMS}: it was altered, or is not a study's archive.")
    top = min(lists, key=len).removesuffix(CHECKSUMS)
    lines = found[top + CHECKSUMS].decode(errors="replace").splitlines()
    expected = {name: its for its, _, name in (line.partition("  ") for line in lines)}
    # Systems respell a name that is not ASCII in many ways, so its file is found by its content.
    respelled = [name for name in expected if top + name not in found and not name.isascii()]
    members: dict[str, bytes] = {}
    for spelling, content in files:
        name = spelling.removeprefix(top)
        if name not in expected:
            if _ADDED_BY_SYSTEMS.search(name):
                continue
            its = digest(content)
            same = (each for each in respelled if expected[each] == its and each not in members)
            name = next(same, name)
        if not is_safe(name):
            raise InputError(f"The archive has a file with the unsafe name {name!r}.")
        # With a run's records in place, the workflow would find nothing to compute.
        if _RECORDS.intersection(name.split("/")):
            raise InputError(f"The archive was altered: {name} is the record of a run.")
        if name in members:
            raise InputError(f"The archive was altered: it holds {name!r} twice.")
        members[name] = content
    wrong = {x for x in members.keys() & expected if digest(members[x]) != expected[x]}
    converted = {x for x in wrong if expected[x] in _with_other_line_ends(members[x])}
    faults = {
        "Wrong checksum": wrong - converted,
        "Added": members.keys() - {*expected, CHECKSUMS},
        "Missing": expected.keys() - members,
        "Git and `unzip -a` can convert files, so use the zip file. Changed line ends": converted,
    }
    if text := " ".join(f"{x}: {quoted(sorted(names))}." for x, names in faults.items() if names):
        raise InputError(f"{path} was altered after it was made. {text}")
    return members


def _with_other_line_ends(content: bytes) -> list[str]:
    """The checksums that it would have with the line ends of Unix, and with those of Windows."""
    return [digest(re.sub(rb"\r?\n", end, content)) for end in (b"\n", b"\r\n")]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
