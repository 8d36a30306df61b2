"""Who wrote which file in a folder, so that nobody deletes or replaces another's.

Each writer, such as `classify` or the workflow, keeps the checksums of its files in
`.depbayes/WRITER.json`. A file is the writer's own only while it still has that checksum.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from depbayes.errors import InputError
from depbayes.files.atomic import atomic, write_text

LEDGERS = ".depbayes"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Ledger:
    """One writer's files in ``folder``. A name is a POSIX path below that folder."""

    folder: Path
    writer: str

    @property
    def path(self) -> Path:
        return self.folder / LEDGERS / f"{self.writer}.json"

    @property
    def command(self) -> str:
        """For messages. Each job of the workflow is a writer of its own."""
        return "reproduce" if self.writer.startswith("reproduce") else self.writer

    def entries(self) -> dict[str, list[str]]:
        """Each name's checksums: one, or the old and the new if a write was cut short."""
        if not self.path.exists():
            return {}
        try:
            listed = dict(json.loads(self.path.read_bytes()))
        except (ValueError, TypeError):
            raise InputError(
                f"{self.path} is damaged. Delete it, and move the files that it listed away."
            ) from None
        return {name: sums for name, sums in listed.items() if self._is_inside(name)}

    def owned(self) -> set[str]:
        """The names of the files that are still as this writer left them."""
        return {
            name
            for name, sums in self.entries().items()
            if (self.folder / name).is_file() and checksum(self.folder / name) in sums
        }

    def owned_by_others(self) -> set[str]:
        others = (Ledger(self.folder, path.stem) for path in self.path.parent.glob("*.json"))
        return {name for other in others if other != self for name in other.owned()}

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse if writing these names would replace something that is not this writer's."""
        owned, listed = self.owned(), self.entries()
        for name in names:
            path = self.folder / name
            if name in owned:
                continue
            if name in listed and path.exists():
                raise InputError(
                    f"{path} was changed after `{self.command}` wrote it. Move it away to keep the"
                    " change, or delete it, and run again."
                )
            nearest = next(part for part in (path, *path.absolute().parents) if part.exists())
            if nearest == path or path.is_symlink() or not nearest.is_dir():
                raise InputError(
                    f"{nearest} is in the way of a result, and `{self.command}` has no record of"
                    " writing it. Move it away, or choose another folder."
                )

    def publish(self, sources: Mapping[str, Path], keep: Iterable[Path] = ()) -> None:
        """Copy each source to its name, and remove this writer's other files, except ``keep``."""
        new = {name: checksum(source) for name, source in sources.items()}
        changed = [name for name in new if not self._holds(name, new[name])]
        self.check_free(changed)
        old, kept = self.entries(), {path.resolve() for path in keep}
        inputs = [name for name in changed if (self.folder / name).resolve() in kept]
        if inputs:
            raise InputError(
                f"A result would overwrite the input {self.folder / inputs[0]}. Choose another"
                " folder."
            )
        # An equal file that was there before stays its owner's.
        mine = [name for name in new if name in old or name in changed]
        self.record(old | {name: [*old.get(name, []), new[name]] for name in mine})
        for name in changed:
            with atomic(self.folder / name) as draft:
                draft.write_bytes(sources[name].read_bytes())
        outdated = self.owned() - new.keys()
        self.remove(name for name in outdated if (self.folder / name).resolve() not in kept)
        self.record({name: [new[name]] for name in mine})

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of ``names`` that are this writer's, and the folders that this empties."""
        gone = self.owned().intersection(names)
        for name in gone:
            (self.folder / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (self.folder / parent).rmdir()
        if gone:
            self.record({name: sums for name, sums in self.entries().items() if name not in gone})

    def record(self, entries: Mapping[str, list[str]]) -> None:
        write_text(self.path, json.dumps(entries, indent=1, sort_keys=True) + "\n")

    def _holds(self, name: str, expected: str) -> bool:
        return (self.folder / name).is_file() and checksum(self.folder / name) == expected

    def _is_inside(self, name: str) -> bool:
        return not Path(name).is_absolute() and ".." not in Path(name).parts
