import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.workflow.running import (
    QUICK,
    command,
    published,
    reproduce,
    succeed,
    wait_for,
    waiting_config,
)

pytestmark = pytest.mark.slurm

ON_SLURM = ["--slurm", "--latency-wait", "5", "--seconds-between-status-checks", "1"]


@pytest.fixture(autouse=True)
def _never_a_real_cluster():
    assert os.environ.get("DEPBAYES_PRIVATE_CLUSTER"), "run these with `make test-slurm`"


def queue(states, field):
    return succeed(["squeue", "--noheader", "--states", states, "--format", field]).split()


def test_quick_config_gives_the_same_bytes_as_a_local_run(tmp_path):
    before = len(queue("completed", "%i"))
    config = shutil.copy(QUICK, tmp_path)
    with subprocess.Popen(
        command(tmp_path / "cluster", config, *ON_SLURM, "--retries", "0")
    ) as run:
        wait_for(lambda: run.poll() is not None or any(tmp_path.glob("cluster/results/.*/plan*")))
        Path(config).write_text("regression: {half typed")  # The nodes must not read it.
    assert run.returncode == 0
    reproduce(tmp_path / "local", QUICK)
    assert published(tmp_path / "cluster") == published(tmp_path / "local")
    # A block for each of three scenarios, and the formulas.
    assert len(queue("completed", "%i")) - before == 4


def test_a_cancelled_job_is_retried_with_more_memory_and_a_pilot_is_resumed(tmp_path):
    config, hold, out = (
        waiting_config(tmp_path, methods=[]),
        tmp_path / "hold",
        tmp_path / "cluster",
    )
    reproduce(tmp_path / "local", config)

    hold.touch()
    megabytes, log = [], tmp_path / "log"
    with subprocess.Popen(
        command(out, config, *ON_SLURM, "--retries", "1"), stderr=log.open("w")
    ) as snakemake:
        try:
            for attempt in (1, 2):
                wait_for(lambda count=attempt: len(list(tmp_path.glob("pid-*"))) == count)
                job, memory = queue("running", "%i %m")
                megabytes.append(int(memory.removesuffix("M")))
                succeed(["scancel", job])
            assert snakemake.wait(600) != 0
        finally:
            hold.unlink()
    assert megabytes[1] == 2 * megabytes[0]
    assert "did not finish: CANCELLED" in log.read_text()

    reproduce(out, config, "--resume", *ON_SLURM)
    assert published(out) == published(tmp_path / "local")
