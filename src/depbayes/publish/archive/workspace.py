"""An unpacked archive, and running Python in it so that nothing is left elsewhere."""

import os
import site
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from depbayes.publish.archive.container import Manifest, Members

_SCRATCH = ".scratch"
# Python, Snakemake, matplotlib and most other libraries keep their caches and settings by these.
_CACHE_VARIABLES = (
    *("HOME", "MPLCONFIGDIR"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
)


@dataclass(frozen=True)
class Workspace:
    root: Path
    manifest: Manifest

    @classmethod
    def unpacked(cls, members: Members, root: Path) -> "Workspace":
        """Write the members into ``root``, which is new or empty."""
        self = cls(root.resolve(), Manifest.of(members))
        for name, content in members.items():
            if name in self.manifest.copied_results:  # They would be in the way of the new ones.
                continue
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with (root / name).open("xb") as file:
                file.write(content)
            if name in self.manifest.executables:
                (root / name).chmod(0o755)
        for folder in (self.manifest.folder, _SCRATCH, *self.manifest.empty_folders):
            (root / folder).mkdir(parents=True, exist_ok=True)
        return self

    @property
    def config(self) -> Path:
        return self.root / self.manifest.config

    @property
    def folder(self) -> Path:
        return self.root / self.manifest.folder

    @property
    def scratch(self) -> Path:
        return self.root / _SCRATCH

    def run(self, module: str, *arguments: object, log: IO[bytes]) -> bool:
        """Run `python -m module` where the workflow runs. Returns whether it succeeded."""
        call = [sys.executable, "-P", "-m", module, *map(str, arguments)]
        # Not in our own folder: joblib needs a path in ASCII, and a socket needs a short one.
        with TemporaryDirectory(prefix="depbayes-", ignore_cleanup_errors=True) as temporary:
            env = self._environment() | dict.fromkeys(["TMPDIR", "JOBLIB_TEMP_FOLDER"], temporary)
            return not subprocess.call(
                call, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def _environment(self) -> dict[str, str]:
        # A Snakemake profile could send the jobs to a cluster, or take results from a cache.
        kept = {key: value for key, value in os.environ.items() if not key.startswith("SNAKEMAKE_")}
        usual = filter(None, kept.get("PYTHONPATH", "").split(os.pathsep))
        modules = [*(self.root / name for name in self.manifest.module_path), *map(Path, usual)]
        python = {
            "PYTHONPATH": os.pathsep.join(str(path.absolute()) for path in modules),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUSERBASE": site.getuserbase(),  # Packages may be installed in the real home.
        }
        return kept | python | dict.fromkeys(_CACHE_VARIABLES, str(self.scratch))
