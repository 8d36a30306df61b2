"""From a config to the jobs of the workflow."""

import sys

from depbayes.errors import InputError

# Whatever runs or reads a study imports this package before any module that Windows lacks.
if sys.platform == "win32":
    raise InputError(
        "Simulation studies need Linux or macOS. On Windows, install depbayes inside WSL, and run"
        " them there: https://learn.microsoft.com/windows/wsl/install"
    )
