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
    sums = "".join(f"{_digest(members[name])}  {name}\n" for name in sorted(members))
    everything = {**members, CHECKSUMS: sums.encode()}
    check_size(sum(map(len, everything.values())), len(everything))
    with atomic(path) as draft, ZipFile(draft, "w") as file:
        for name in sorted(everything):
            member = ZipInfo(name)  # dated 1 January 1980
            mode = 0o755 if name in executables else 0o644
            member.create_system, member.external_attr = _UNIX, (stat.S_IFREG | mode) << 16
            file.writestr(member, everything[name], ZIP_DEFLATED)


def read_archive(path: Path) -> Members:
    """The members of a zip file, or of the folder that it was unzipped to. See `read_zip`."""
    if not path.is_dir():
        return read_zip(path)
    if (top := unzipped_top(path)) is None:
        raise InputError(f"{path} has no {CHECKSUMS}: it was altered, or is not a study's archive.")
    files = {file.relative_to(top).as_posix(): file for file in top.rglob("*") if not file.is_dir()}
    stats = {name: file.lstat() for name, file in files.items()}
    check_size(sum(each.st_size for each in stats.values()), len(files))
    for name, each in stats.items():
        _check_plain_file(name, each.st_mode)
    return _as_packed({name: file.read_bytes() for name, file in files.items()}, path)


def unzipped_top(folder: Path) -> Path | None:
    """The folder with an archive's checksums and manifest: this one, or the only one within it."""
    found = [*folder.glob(CHECKSUMS)] or [*folder.glob(f"*/{CHECKSUMS}")]
    tops = [file.parent for file in found if file.with_name(MANIFEST).is_file()]
    return tops[0] if len(tops) == 1 else None


def read_zip(path: Path) -> Members:
    """The members, once they are known to be safe to unpack and to match their checksums.

    They have the names under which they were packed, even if the archive was zipped again.
    """
    check_size(path.stat().st_size, 1)
    members: dict[str, bytes] = {}
    try:
        with ZipFile(path) as file:
            listed = [each for each in file.infolist() if not each.filename.endswith(("/", "\\"))]
            check_size(sum(member.file_size for member in listed), len(listed))
            for member in listed:
                name = member.filename.replace("\\", "/").removeprefix("./")
                _check_plain_file(name, member.external_attr >> 16)
                # The other methods cannot be stopped at the size that a member declares.
                if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                    raise InputError(f"{path} has an unusual compression. Verify it unzipped.")
                if name in members:
                    raise InputError(f"The archive was altered: it holds {name!r} twice.")
                with file.open(member) as stream:
                    members[name] = stream.read(member.file_size)
    except (BadZipFile, EOFError, RuntimeError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is no zip file: {error}") from None
    return _as_packed(members, path)


def _check_plain_file(name: str, mode: int) -> None:
    if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
        raise InputError(f"The archive's {name!r} is a link or a device, not a plain file.")


def _as_packed(found: Members, path: Path) -> Members:
    """Undo what unzipping and zipping again do to the names, and check what remains."""
    lists = [name for name in found if name.rpartition("/")[2] == CHECKSUMS]
    if not lists:
        raise InputError(f"{path} has no {CHECKSUMS}: it was altered, or is not a study's archive.")
    top = min(lists, key=len).removesuffix(CHECKSUMS)
    lines = found[top + CHECKSUMS].decode(errors="replace").splitlines()
    expected = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    # Systems respell a name that is not ASCII in many ways, so its file is found by its content.
    respelled = [name for name in expected if top + name not in found and not name.isascii()]
    members: dict[str, bytes] = {}
    for spelling, content in found.items():
        name = spelling.removeprefix(top)
        if name not in expected:
            if _ADDED_BY_SYSTEMS.search(name):
                continue
            digest = _digest(content)
            same = (each for each in respelled if expected[each] == digest and each not in members)
            name = next(same, name)
        if not is_safe(name):
            raise InputError(f"The archive has a file with the unsafe name {name!r}.")
        # With a run's records in place, the workflow would find nothing to compute.
        if _RECORDS.intersection(name.split("/")):
            raise InputError(f"The archive was altered: {name} is the record of a run.")
        if name in members:
            raise InputError(f"The archive was altered: it holds {name!r} twice.")
        members[name] = content
    if faults := _faults(members, expected):
        raise InputError(f"{path} was altered after it was made. {' '.join(faults)}")
    return members


def _faults(members: Members, expected: Mapping[str, str]) -> list[str]:
    wrong = {name for name in members if name in expected}
    wrong = {name for name in wrong if _digest(members[name]) != expected[name]}
    converted = {name for name in wrong if expected[name] in _with_other_line_ends(members[name])}
    faults = {
        "Wrong checksum": wrong - converted,
        "Added": members.keys() - expected.keys() - {CHECKSUMS},
        "Missing": expected.keys() - members.keys(),
        "Changed line ends": converted,
    }
    texts = [f"{fault}: {quoted(sorted(names))}." for fault, names in faults.items() if names]
    advice = "Git and `unzip -a` can convert line ends. Verify the original zip file instead."
    return [*texts, advice] if converted else texts


def _with_other_line_ends(content: bytes) -> set[str]:
    """The checksums that it would have with the line ends of Unix, and with those of Windows."""
    unix = content.replace(b"\r\n", b"\n")
    return {_digest(unix), _digest(unix.replace(b"\n", b"\r\n"))}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
