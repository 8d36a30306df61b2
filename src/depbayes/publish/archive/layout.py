"""Where a study's inputs go in its archive, so that they still find each other."""

import os
import posixpath
from io import StringIO
from pathlib import Path

from ruamel.yaml import YAML

from depbayes.jobs.store.folder import with_contents
from depbayes.options import Written
from depbayes.publish.archive.container import INPUTS
from depbayes.publish.archive.inventory import Inventory, Keys, rewritten
from depbayes.publish.archive.privacy import user

_IN_PLACE = {"inputs", "options", "sweep", "manuscript"}  # Code may know the way to such a file.


class Layout:
    """Files keep their places around the config, below `inputs/study`.

    Something outside the config's folder goes to `inputs/data-N` if no code can rely on the way to
    it, or if that way would show the top of the disk or the user's name.

    Attributes
    ----------
    folder
        The workflow will run in its place.
    """

    def __init__(self, inventory: Inventory, packed: list[Path]) -> None:
        self._inventory, home, ran = inventory, inventory.home, inventory.folder
        outside = [x for x in (*packed, *inventory.copies) if not x.is_relative_to(home)]
        is_nested = ran.is_relative_to(home) or home.is_relative_to(ran)
        has_inputs = any(x.is_relative_to(ran) for x in outside if x not in inventory.copies)
        self.folder = ran if is_nested or has_inputs else home

        def is_far(path: Path) -> bool:
            top = Path(os.path.commonpath([home, path]))
            return (
                top == top.parent or user() in (home.relative_to(top) / path.relative_to(top)).parts
            )

        moves = {path: is_far(path) for path in (self.folder, *inventory.module_path)}
        for path, text, keys in inventory.named:
            stays = _IN_PLACE.intersection(keys) and not (Path(text).is_absolute() or is_far(path))
            path = path.parent if "manuscript" in keys else path
            moves[path] = moves.get(path, True) and not stays
        moved = [x for x in moves if moves[x] and not x.is_relative_to(home)]
        self._roots = {
            part: f"{INPUTS}/data-{number}/{part.name}"
            for number, path in enumerate(moved, 1)
            for part in (with_contents(path) if path.suffix == ".shp" else [path])
        }
        staying = (x for x in (self.folder, *outside, *moves) if not self._root(x))
        top = os.path.commonpath([home, *staying])
        self._roots[home] = f"{INPUTS}/study/{home.relative_to(top)}"

    def name(self, path: Path) -> str:
        root = self._root(path) or self._inventory.home
        return posixpath.normpath(f"{self._roots[root]}/{os.path.relpath(path, root)}")

    @property
    def config(self) -> bytes:
        yaml, text = YAML(typ="safe", pure=True), StringIO()
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.dump(rewritten(self._inventory.config, self._renamed), text)
        return text.getvalue().encode()

    def _root(self, path: Path) -> Path | None:
        return next((each for each in (path, *path.parents) if each in self._roots), None)

    def _renamed(self, text: Written, keys: Keys) -> str:
        """The tables show a swept value, and only own code knows where a relative option starts."""
        path = self._inventory.named_by(text, keys)
        if not path or "sweep" in keys or ("options" in keys and not Path(text).is_absolute()):
            return str(text)
        start = self.folder if "options" in keys else self._inventory.home
        return posixpath.relpath(self.name(path), self.name(start))
