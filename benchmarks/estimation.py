"""Whole runs of the estimation study, beside a plain loop that keeps only the estimates.

python -m benchmarks.estimation [statsmodels] [numpy]

Each is a spurious regression, by least squares with the usual and with Newey-West standard errors.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import estimators
from benchmarks.own_code import measure

REPLICATES = {"statsmodels": 40_000, "numpy": 250_000}  # about 20 s of the loop


def whole_run(library):
    methods = {name: f"mine:{name}_{library}" for name in ("ols", "hac")}
    study = {"replicates": REPLICATES[library], "sizes": estimators.SIZES, "own_methods": methods}
    study["scenarios"] = {"walks": {"process": "mine:walks"}}
    with TemporaryDirectory() as folder:
        shutil.copy(estimators.__file__, Path(folder, "mine.py"))
        Path(folder, "config.yaml").write_text(json.dumps({"estimation": study}))
        program = Path(sys.executable).with_name("depbayes")
        return measure(program, "reproduce", "--out", folder, "--quiet", "all")[0]


if __name__ == "__main__":
    for library in sys.argv[1:] or REPLICATES:
        code = f"from benchmarks.estimators import loop; loop({library!r}, {REPLICATES[library]})"
        loop, ours = measure(sys.executable, "-c", code)[0], whole_run(library)
        print(f"{library}: {ours:.1f} s against {loop:.1f} s, {ours / loop:.2f} times the loop")
