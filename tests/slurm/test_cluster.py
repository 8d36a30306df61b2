import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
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


NEEDY = """
import os
import time
import numpy as np

def normal(rng, n):
    return rng.normal(size=n), 0.0

def fitted(data):
    import statsmodels.api as sm
    return sm.OLS(data, np.ones(len(data))).fit().params[0]

def hungry(data):
    if not hasattr(hungry, "held"):
        hungry.held = np.ones(70_000_000)
        time.sleep(3 * ("SLURM_JOB_ID" in os.environ))  # Memory is looked at once a second.
    return data.mean()

def on_gpu(data):
    assert os.environ["SLURM_JOB_PARTITION"] == "gpu" and os.environ["OMP_NUM_THREADS"] == "2"
    return data.mean()
"""


def needy(folder, methods, **keys):
    (folder / "needy.py").write_text(NEEDY)
    scenario = {"process": "needy:normal", "replicates": 20, "own_methods": methods} | keys
    (folder / "config.yaml").write_text(json.dumps({"estimation": {"scenarios": {"s": scenario}}}))
    arguments = [*ON_SLURM, "--retries", "0", "reports/tables/measures.csv"]
    return command(folder, folder / "config.yaml", *arguments)


def test_own_methods_get_what_they_need_at_the_first_attempt(tmp_path):
    resources = {"gpu": 1, "threads": 2, "slurm_partition": "gpu", "seconds": 0.01}
    methods = {"fitted": "needy:fitted", "hungry": "needy:hungry"}
    succeed(needy(tmp_path, methods | {"gpu": {"call": "needy:on_gpu", "resources": resources}}))
    bias = pd.read_csv(tmp_path / "reports/tables/measures.csv").query("measure == 'bias'")
    assert list(bias["replicates"]) == [20] * 3 and np.ptp(bias["value"]) < 1e-12


def test_array_jobs_run(tmp_path):
    run = needy(tmp_path, {"a": "numpy:mean", "b": "numpy:median"})
    succeed([*run, "--slurm-array-jobs=all"])
    assert any("_" in job for job in queue("completed", "%i"))


def test_a_job_that_is_killed_for_its_memory_says_so(tmp_path):
    method = {"call": "needy:hungry", "resources": {"mem_mb": 450}}
    done = subprocess.run(needy(tmp_path, {"m": method}), capture_output=True, text=True)
    assert done.returncode and "resources: {mem_mb: " in done.stderr
