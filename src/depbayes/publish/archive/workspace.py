"""An unpacked archive, and running its study so that nothing is left elsewhere."""

import os
import site
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from depbayes.jobs.paths import project_folder
from depbayes.publish.archive.container import Manifest, Members
from depbayes.publish.manuscript import NO_LATEXMKRC

_LINES_SHOWN = 30
# Python, Snakemake, matplotlib and most other libraries keep their caches and settings by these.
_TEMPORARY = (
    "HOME MPLCONFIGDIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME"
    " TMPDIR JOBLIB_TEMP_FOLDER"
)


class Workspace:
    """The workflow runs in ``folder``, and prints to ``log``."""

    def __init__(self, members: Members, root: Path) -> None:
        """Write the members into ``root``, which is new or empty."""
        self._root, self._manifest = root.resolve(), (manifest := Manifest.of(members))
        self.folder, self.log = self._root / manifest.folder, root / "verify.log"
        # The copies would be in the way of the new results.
        for name in members.keys() - manifest.copied_results:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with (root / name).open("xb") as file:
                file.write(members[name])
            if name in manifest.executables:
                (root / name).chmod(0o755)
        for folder in (manifest.folder, *manifest.empty_folders):
            (root / folder).mkdir(parents=True, exist_ok=True)

    def run(self, *arguments: str) -> str:
        """Run Snakemake. If that fails, returns the end of what it printed."""
        call = [sys.executable, "-P", "-m", "snakemake", *self._manifest.targets]
        call += [f"--snakefile={project_folder() / 'Snakefile'}"]
        call += [f"--configfile={self._root / self._manifest.config}", *arguments]
        # A Snakemake profile could send the jobs to a cluster, or take results from a cache.
        env = {key: value for key, value in os.environ.items() if not key.startswith("SNAKEMAKE_")}
        usual = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
        modules = [*(self._root / name for name in self._manifest.module_path), *map(Path, usual)]
        env |= {
            "PYTHONPATH": os.pathsep.join(str(path.absolute()) for path in modules),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUSERBASE": site.getuserbase(),  # Packages may be installed in the real home.
            NO_LATEXMKRC: "1",
        }
        # Not in our own folder: joblib needs a path in ASCII, and a socket needs a short one.
        with (
            TemporaryDirectory(prefix="depbayes-", ignore_cleanup_errors=True) as temporary,
            self.log.open("ab") as log,
        ):
            env |= dict.fromkeys(_TEMPORARY.split(), temporary)
            if not subprocess.call(
                call, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            ):
                return ""
        lines = self.log.read_text(errors="replace").splitlines()
        return "\n".join(lines[-_LINES_SHOWN:]) or "Snakemake was killed."
