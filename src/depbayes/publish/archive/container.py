"""The zip file: its members, their checksums, and what a reader refuses to unpack."""

import hashlib
import re
import stat
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from pydantic import AfterValidator

from depbayes.errors import InputError, quoted
from depbayes.files.atomic import atomic
from depbayes.files.ledger import LEDGERS
from depbayes.jobs.plan import WORK
from depbayes.options import Model

CHECKSUMS, MANIFEST, INPUTS = "SHA256SUMS", "manifest.json", "inputs"
MOST_BYTES, MOST_MEMBERS = 10**9, 20_000

Members = Mapping[str, bytes]

_UNIX = 3
_RECORDS = {Path(WORK).name, LEDGERS, ".snakemake"}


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
    """Those that the study's code lists, or sees in a list."""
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


def write_zip(members: Members, path: Path) -> None:
    """With their checksums, and with nothing of this machine or this moment."""
    sums = "".join(f"{_digest(members[name])}  {name}\n" for name in sorted(members))
    everything = {**members, CHECKSUMS: sums.encode()}
    check_size(sum(map(len, everything.values())), len(everything))
    with atomic(path) as draft, ZipFile(draft, "w") as file:
        for name in sorted(everything):
            member = ZipInfo(name)  # dated 1 January 1980
            member.create_system, member.external_attr = _UNIX, (stat.S_IFREG | 0o644) << 16
            file.writestr(member, everything[name], ZIP_DEFLATED)


def read_zip(path: Path) -> Members:
    """The members, once they are known to be safe to unpack and to match their checksums."""
    check_size(path.stat().st_size, 1)
    try:
        with ZipFile(path) as file:
            listed = [member for member in file.infolist() if not member.is_dir()]
            check_size(sum(member.file_size for member in listed), len(listed))
            _check_members(listed)
            members = {member.filename: _content(file, member) for member in listed}
    except (BadZipFile, EOFError, RuntimeError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is no zip file: {error}") from None
    if CHECKSUMS not in members:
        raise InputError(f"{path} has no {CHECKSUMS}: it was altered, or is not a study's archive.")
    if faults := _faults(members):
        raise InputError(f"{path} was altered after it was made. {' '.join(faults)}")
    return members


def _check_members(listed: list[ZipInfo]) -> None:
    seen = set()
    for member in listed:
        name = member.filename
        if not is_safe(name):
            raise InputError(f"The archive has a file with the unsafe name {name!r}.")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
            raise InputError(f"The archive's {name} is a link or a device, not a plain file.")
        # The other methods cannot be stopped at the size that a member declares.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InputError(f"The archive was altered: {name} has another compression.")
        # With a run's records in place, the workflow would find nothing to compute.
        if _RECORDS.intersection(name.split("/")):
            raise InputError(f"The archive was altered: {name} is the record of a run.")
        if name in seen:
            raise InputError(f"The archive was altered: it holds {name} twice.")
        seen.add(name)


def _content(file: ZipFile, member: ZipInfo) -> bytes:
    with file.open(member) as stream:
        return stream.read(member.file_size)


def _faults(members: Members) -> list[str]:
    lines = members[CHECKSUMS].decode(errors="replace").splitlines()
    expected = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    found = {name: _digest(content) for name, content in members.items() if name != CHECKSUMS}
    faults = {
        "Wrong checksum": {
            name for name in found if expected.get(name, found[name]) != found[name]
        },
        "Added": found.keys() - expected.keys(),
        "Missing": expected.keys() - found.keys(),
    }
    return [f"{fault}: {quoted(sorted(names))}." for fault, names in faults.items() if names]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
