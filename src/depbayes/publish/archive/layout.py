"""Where a study's inputs go in its archive, so that they still find each other."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from ruamel.yaml import YAML

from depbayes.options import Written
from depbayes.publish.archive.container import INPUTS
from depbayes.publish.archive.inventory import Inventory, Keys

_STUDY = f"{INPUTS}/study"
_WORKFLOWS_OWN = {"results", "reports", "logs", "__pycache__"}


@dataclass(frozen=True)
class ArchiveLayout:
    """``roots`` names folders in the archive. The workflow will run in ``folder``'s place.

    A path follows the root that holds it, or else the first, which holds the config.
    """

    inventory: Inventory
    roots: dict[Path, str]
    folder: Path

    def name(self, path: Path) -> str:
        root = _nearest(path, self.roots) or next(iter(self.roots))
        return posixpath.normpath(f"{self.roots[root]}/{os.path.relpath(path, root)}")

    @property
    def files(self) -> dict[str, Path]:
        found = {self.name(path): path for path in sorted(self.inventory.inputs) if path.is_file()}
        published = set(self.inventory.published)
        return found | {name: path for name, path in self._for_latex if path not in published}

    @property
    def copied_results(self) -> dict[str, Path]:
        """The published files that the manuscript reads, by their names beside it."""
        published = set(self.inventory.published)
        return {name: path for name, path in self._for_latex if path in published}

    @property
    def _for_latex(self) -> Iterator[tuple[str, Path]]:
        if manuscript := self.inventory.manuscript:
            folder = posixpath.dirname(self.name(manuscript))
            for name, path in self.inventory.manuscript_reads.items():
                yield posixpath.normpath(f"{folder}/{name}"), path

    @property
    def unread(self) -> list[Path]:
        """What the code saw in a folder that it listed, and never opened."""
        inputs = {*self.inventory.inputs, *self.inventory.beside_manuscript}
        seen = (path for folder in self.listed for path in folder.iterdir())
        return sorted(
            path
            for path in seen
            if path not in inputs and path.name not in _WORKFLOWS_OWN and path.name[0] != "."
        )

    @property
    def listed(self) -> list[Path]:
        return sorted(filter(Path.is_dir, self.inventory.used))

    @property
    def config_name(self) -> str:
        """The usual name, unless the study's code reads a file of that name."""
        name, taken = self.name(self.inventory.home / "config.yaml"), self.files
        while name in taken:
            name = name.removesuffix(".yaml") + "-merged.yaml"
        return name

    @property
    def config(self) -> bytes:
        yaml, text = YAML(typ="safe", pure=True), StringIO()
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.dump(self.inventory.renamed(self._renamed), text)
        return text.getvalue().encode()

    def _renamed(self, text: Written, keys: Keys) -> str:
        path = self.inventory.named_by(text, keys)
        start = self.folder if "options" in keys else self.inventory.home
        return posixpath.relpath(self.name(path), self.name(start)) if path else str(text)


def layouts(inventory: Inventory) -> Iterator[ArchiveLayout]:
    """First one that is the same wherever the study lies; then those for code that minds where."""
    yield _portable(inventory)
    files = [*inventory.inputs, *inventory.beside_manuscript]
    places = [inventory.home, *(path.parent for path in files)]
    for folder in dict.fromkeys([inventory.home, inventory.folder]):
        top = Path(os.path.commonpath([folder, *places]))
        if top != top.parent:  # From the top of the disk, the names would spell absolute paths.
            yield ArchiveLayout(inventory, {top: _STUDY}, folder)


def _portable(inventory: Inventory) -> ArchiveLayout:
    """The folders that hold inputs get neutral names, and keep what lies below them."""
    home, folder, inputs = inventory.home, inventory.folder, inventory.inputs
    holders = {_nearest(path, [home, folder, *inventory.module_path]) for path in inventory.used}
    folder = folder if folder in holders else home
    bases = dict.fromkeys([home, *inventory.module_path, folder])
    outermost = [base for base in bases if not _nearest(base, bases.keys() - {base})]
    first, *others = sorted(outermost, key=lambda base: not home.is_relative_to(base))
    roots = {first: _STUDY}
    roots |= {base: f"{INPUTS}/folder-{number}" for number, base in enumerate(others, 1)}
    far = dict.fromkeys(path for path in inventory.named if not _nearest(path, outermost))
    far.pop(inventory.manuscript or home, None)  # It stays among the files that it reads.
    for number, named in enumerate(far, 1):
        # A shapefile is several files, which differ in their suffix.
        parts = (path for path in inputs if (path.parent, path.stem) == (named.parent, named.stem))
        roots |= {path: f"{INPUTS}/data-{number}/{path.name}" for path in parts}
    # Code that reads `../data` needs room above its folder.
    paths = (*inputs, *inventory.beside_manuscript)
    strays = (os.path.relpath(path, first) for path in paths if not _nearest(path, roots))
    depth = max((Path(stray).parts.count("..") for stray in strays), default=0)
    roots[first] = "/".join([_STUDY, *("inner" for _ in range(depth))])
    return ArchiveLayout(inventory, roots, folder)


def _nearest(path: Path, folders: Iterable[Path]) -> Path | None:
    """The innermost of ``folders`` that is or holds ``path``."""
    return max(filter(path.is_relative_to, folders), default=None)
