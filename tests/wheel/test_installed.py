import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workflow.running import ROOT, succeed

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

    log = succeed(
        [depbayes, "reproduce", "--out", "my results", "--cores", "2"], **outside(tmp_path)
    )
    assert "depbayes[notebooks]" in log
    claims = (tmp_path / "my results/reports/tables/claims.csv").read_text()
    assert claims.count(",holds,") == 5
    assert (tmp_path / "my results/reports/report.html").exists()

    for argument, extra in (("--slurm", "slurm"), ("cases", "cases")):
        call = [depbayes, "reproduce", "--out", "my results", argument]
        done = subprocess.run(call, capture_output=True, text=True, **outside(tmp_path))
        assert done.returncode == 1 and f"depbayes[{extra}]" in done.stderr
        assert "Traceback" not in done.stderr


def test_an_install_from_git_runs_the_starter_config(tmp_path):
    depbayes = install(f"git+{ROOT.as_uri()}", tmp_path / "environment")
    succeed([depbayes, "init", "study"], **outside(tmp_path))
    call = [depbayes, "reproduce", "--out", "study", "--configfile", "study/config.yaml"]
    succeed(call, **outside(tmp_path))
    assert "my-network" in (tmp_path / "study/reports/report.html").read_text()
