import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import depbayes
from depbayes.montecarlo.precision import replicates_needed
from tests.workflow.running import command, published, reproduce, wait_for, waiting_config


def test_a_killed_run_resumes_to_the_same_bytes_on_other_cores(tmp_path):
    config, hold = waiting_config(tmp_path), tmp_path / "hold"
    reproduce(tmp_path / "calm", config, "--cores", "1")

    out = tmp_path / "killed"
    for victim in ("job", "snakemake"):
        hold.touch()
        with subprocess.Popen(command(out, config), stderr=subprocess.DEVNULL) as snakemake:
            try:
                marker = wait_for(lambda: next(tmp_path.glob("pid-*"), None))
                job = int(marker.name.removeprefix("pid-"))
                os.kill(job if victim == "job" else snakemake.pid, signal.SIGKILL)
                assert snakemake.wait() != 0
            finally:
                hold.unlink()  # An orphaned job now goes on, and writes beside the next run.
        assert not (out / "reports" / "report.html").exists()
        marker.unlink()
    for samples in out.glob("results/regression/one.samples-*/*/samples.*.pickle"):
        samples.write_bytes(samples.read_bytes()[:9])
    reproduce(out, config, "--resume", "--cores", "8")
    assert published(out) == published(tmp_path / "calm")
    pages = (
        (folder / "reports" / "report.html").read_text() for folder in (out, tmp_path / "calm")
    )
    assert len(set(pages)) == 1

    reached = pd.read_csv(out / "reports" / "tables" / "precision.csv").iloc[0]
    losses = pd.read_csv(out / "reports" / "tables" / "regression_mse.csv")
    pilot = depbayes.replicates(out, measure="risk").query("replicate < 100")
    by_replicate = pilot.pivot(index="replicate", columns=["method", "n"], values="value")
    needed = replicates_needed(by_replicate.to_numpy(), 0.03)
    assert 100 < needed <= reached["replicates"] < needed + 100
    assert (losses["replicates"] == reached["replicates"]).all()
    assert reached["reached_se"] == pytest.approx(losses["risk_se"].max())


def test_a_kill_in_mid_write_leaves_the_old_file(tmp_path):
    (tmp_path / "result.txt").write_text("whole")
    script = (
        "import os; from depbayes.files.atomic import atomic\n"
        "with atomic('result.txt') as draft: draft.write_text('ha'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.call([sys.executable, "-c", script], cwd=tmp_path) == -signal.SIGKILL
    assert (tmp_path / "result.txt").read_text() == "whole"
