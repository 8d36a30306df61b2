"""The checksums of files, remembered so that gigabytes of scores are not read at every start."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from depbayes.files.atomic import write_text
from depbayes.files.ledger import checksum
from depbayes.jobs.store.folder import OUR_FOLDERS

MEMORY = ".snakemake/depbayes-checksums.json"
MISSING = "missing"

_SETTLED_SECONDS = 2  # A file could change again within one tick of its file system's clock.


class Checksums:
    """A checksum is reused while the file's inode, size and both its times are as they were.

    No program can set the time of a file's last change, so this only ever saves work.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / MEMORY

    @cached_property
    def _known(self) -> dict[str, list[Any]]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._file.read_bytes()))
        return {}

    def of(self, path: Path, compute: Callable[[Path], str] = checksum) -> str:
        status, name = path.stat(), f"{compute.__name__} {path.absolute()}"
        stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if self._known.get(name, [])[:-1] == stamp:
            return str(self._known[name][-1])
        is_settled = time.time() - status.st_ctime > _SETTLED_SECONDS
        found = compute(path)
        if is_settled:
            self._known[name] = [*stamp, found]
        return found

    def state(self, path: Path) -> str:
        """The checksum of a file, or of the names in a folder."""
        try:
            if not path.is_dir():
                return self.of(path) if path.is_file() else MISSING
            names = {each.name for each in path.iterdir() if not each.name.startswith(".")}
            return hashlib.sha256(
                repr(sorted(names - OUR_FOLDERS - {"__pycache__"})).encode()
            ).hexdigest()
        except (OSError, ValueError):
            return MISSING

    def save(self) -> None:
        with suppress(OSError):
            write_text(self._file, json.dumps(self._known))
