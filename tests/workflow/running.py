"""Running the real workflow from a test."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
QUICK = ROOT / "config" / "quick.yaml"
PROCESS = {"lags": [[[0.5, 0], [0.2, 0.4]]], "noise_cov": [[1, 0.5], [0.5, 1]]}

# An own method that reports its process id and then waits, for as long as the file `hold` exists.
WAITING_METHOD = """
import os, time
from pathlib import Path

HERE = Path(__file__).parent

def mean(training):
    while (HERE / "hold").exists():
        (HERE / f"pid-{os.getpid()}").touch()
        time.sleep(0.05)
    return lambda x: 0 * x[:, 0] + training.y.mean()
"""


def small_config(folder, scenarios=None, **study):
    """A regression study of one Σ mode; JSON is YAML."""
    protocol = {"replicates": 100, "block_size": 100, "sizes": [15, 30], "test_points": 20}
    protocol |= {"sigma_modes": ["estimated"], "scenarios": scenarios or {"one": PROCESS}}
    path = folder / "config.yaml"
    path.write_text(json.dumps({"regression": protocol | study}))
    return path


def waiting_config(folder):
    (folder / "waiting.py").write_text(WAITING_METHOD)
    return small_config(folder, own_methods={"mean": "waiting:mean"})


def command(out, config, *arguments):
    depbayes = Path(sys.executable).with_name("depbayes")
    return [
        str(part)
        for part in (depbayes, "reproduce", "--out", out, *arguments, "--configfile", config)
    ]


def reproduce(out, config, *arguments):
    """Snakemake's output, from a run that must succeed."""
    return succeed(command(out, config, *arguments))


def succeed(call, **options):
    done = subprocess.run(call, capture_output=True, text=True, timeout=1200, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]
    return done.stdout + done.stderr


def copy_of_project(folder):
    """A checkout to edit, and the call and environment that run its workflow on its own code."""
    for name in ("src", "workflow", "reports/templates"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / name, folder)
    return {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder / "src")}}


def simulated(log):
    """The scenario and block of each `simulate` job in Snakemake's output."""
    return set(re.findall(r"output: results/\w+/(\w+)-[\w-]+/(\d+-\d+)/samples", log))


def published(out, kinds=("tables", "figures")):
    return {
        file.name: file.read_bytes()
        for kind in kinds
        for file in (out / "reports" / kind).iterdir()
    }


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found
