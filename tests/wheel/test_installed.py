import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workflow.running import ROOT, succeed
from tests.workflow.test_habits import STUDY, USERS_SNAKEFILE

pytestmark = pytest.mark.wheel

UV = Path(sys.executable).with_name("uv")


def install(requirement, folder):
    """Into a clean environment; returns its `depbayes`."""
    succeed([UV, "venv", "--python", sys.executable, folder])
    pinned = ["--constraint", "requirements.lock", "--compile-bytecode"]
    succeed([UV, "pip", "install", "--python", folder, *pinned, requirement], cwd=ROOT)
    return folder / "bin" / "depbayes"


def outside(folder):
    """A shell in which no environment is active."""
    return {"cwd": folder, "env": {"PATH": os.defpath, "HOME": str(folder)}}


def test_the_wheel_reproduces_the_papers_with_no_extra(tmp_path):
    succeed([UV, "build", "--out-dir", tmp_path / "dist", ROOT])
    depbayes = install(next(tmp_path.glob("dist/*.whl")), tmp_path / "an environment")
    assert list(tmp_path.glob("an environment/lib/*/site-packages/depbayes/py.typed"))

    # The papers' own config, cut down: `make reproduce` runs it whole.
    sgts = "{replicates: 20, grid: 0, scenarios: {lattice: {designs: [halves], curves: null}}}"
    smaller = ["regression={replicates: 20, sizes: [20]}", f"sgts={sgts}"]
    call = [depbayes, "reproduce", "--out", "my results", "--config", *smaller]
    assert "depbayes[notebooks]" in succeed(call, **outside(tmp_path))
    assert "irregular" in (tmp_path / "my results/reports/report.html").read_text()

    for argument, extra in (("--slurm", "slurm"), ("cases", "cases")):
        call = [depbayes, "reproduce", "--out", "my results", argument]
        done = subprocess.run(call, capture_output=True, text=True, **outside(tmp_path))
        assert done.returncode == 1 and f"depbayes[{extra}]" in done.stderr
        assert "Traceback" not in done.stderr


def test_an_install_from_git_starts_a_study_and_serves_as_a_module(tmp_path):
    depbayes = install(f"git+{ROOT.as_uri()}", tmp_path / "environment")
    succeed([depbayes, "init", "study"], **outside(tmp_path))
    call = [depbayes, "reproduce", "study", "--dry-run"]
    assert "estimation/my-process" in succeed(call, **outside(tmp_path))

    (tmp_path / "Snakefile").write_text(USERS_SNAKEFILE)
    (tmp_path / "project.yaml").write_text(json.dumps({"study": {"regression": STUDY}}))
    log = succeed([depbayes.with_name("snakemake"), "--dry-run"], **outside(tmp_path))
    assert "results/regression/a-" in log and "study_aggregate" in log
