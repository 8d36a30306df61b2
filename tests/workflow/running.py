"""Running the real workflow from a test."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from tests.planned import PROCESS, ROOT

QUICK = ROOT / "config" / "quick.yaml"

# An own method that reports its process id and then waits, for as long as the file `hold` exists.
# It lets the planner's trial through.
WAITING_METHOD = """
import os, sys, time
from pathlib import Path

HERE = Path(__file__).parent

def mean(training):
    while (HERE / "hold").exists() and "try" not in sys.argv:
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


def waiting_config(folder, **study):
    """With a pilot, whose decision must not depend on how the jobs ran."""
    (folder / "waiting.py").write_text(WAITING_METHOD)
    return small_config(folder, own_methods={"mean": "waiting:mean"}, target_se=0.03, **study)


def command(out, config, *arguments):
    depbayes = Path(sys.executable).with_name("depbayes")
    chosen = ("--configfile", config) if config else ()
    return [str(part) for part in (depbayes, "reproduce", "--out", out, *arguments, *chosen)]


def reproduce(out, config, *arguments):
    """Snakemake's output, from a run that must succeed."""
    return succeed(command(out, config, *arguments))


def succeed(call, **options):
    done = subprocess.run(call, capture_output=True, text=True, timeout=1200, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]
    return done.stdout + done.stderr


def refused(out, config, *arguments):
    """The message of a run that must stop."""
    done = subprocess.run(command(out, config, *arguments), capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr[-6000:]
    return done.stderr


def evaluated(log):
    """The batch and block of each `evaluate` job in Snakemake's output."""
    return set(re.findall(r"output: results/\w+/([\w.]+)-\w+/(\d+-\d+)/\w+-scores", log))


def snapshot(folder):
    """Every file but Snakemake's own."""
    files = (
        path for path in folder.rglob("*") if path.is_file() and ".snakemake" not in path.parts
    )
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def published(out, kinds=("tables", "figures", "paper")):
    return {
        file.name: file.read_bytes()
        for kind in kinds
        for file in (out / "reports" / kind).glob("*.*")
    }


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found
