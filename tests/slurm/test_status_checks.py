"""A toy workflow with our profile, on a Slurm that forgets its jobs or does not answer."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slurm

PROFILE = Path(__file__).parents[2] / "workflow" / "profiles" / "slurm"
SLURM_CONFIG = Path("/etc/slurm/slurm.conf")
SNAKEFILE = """
from depbayes.jobs.slurm import follow_slurm_jobs

follow_slurm_jobs(WorkflowError, patience_minutes={patience_minutes})

rule toy:
    output: "result"
    resources: mem_mb=500, runtime=5
    shell: {command!r}
"""
OUTAGE = "echo 'Unable to contact slurm controller' >&2; exit 1"
# The plugin's round is five queries. Later answers wait until Slurm has forgotten the job.
FAILS_THEN_ANSWERS_LATE = f"""
echo >> queries
if [ $(wc -l < queries) -le 6 ]; then {OUTAGE}; fi
while [ -n "$($real "$@")" ]; do sleep 0.5; done
"""
# The first attempt is killed with its output in place, which must not pass for success.
DIES_ONCE = """
if mkdir died; then echo half > result; scancel --full --signal=KILL $SLURM_JOB_ID; sleep 60; fi
echo whole > result
"""


@pytest.fixture(autouse=True)
def _never_a_real_cluster():
    assert os.environ.get("DEPBAYES_PRIVATE_CLUSTER"), "run these with `make test-slurm`"


@pytest.fixture
def short_min_job_age():
    def configure(text):
        SLURM_CONFIG.write_text(text)
        subprocess.run(["scontrol", "reconfigure"], check=True)

    usual = SLURM_CONFIG.read_text()
    configure(re.sub(r"MinJobAge=\d+", "MinJobAge=2", usual))
    yield
    configure(usual)


def run_toy(folder, command, before_squeue, patience_minutes=30):
    """Run one job. The shell code `before_squeue` starts each query, and `$real` is squeue."""
    snakefile = SNAKEFILE.format(command=command, patience_minutes=patience_minutes)
    (folder / "Snakefile").write_text(snakefile)
    wrapper = folder / "squeue"
    wrapper.write_text(f'#!/bin/sh\nreal={shutil.which("squeue")}\n{before_squeue}\n$real "$@"')
    wrapper.chmod(0o755)
    call = [sys.executable, "-m", "snakemake", "--profile", PROFILE]
    return subprocess.run(
        [*call, "--seconds-between-status-checks", "1"],
        cwd=folder,
        env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "SQUEUE_PARTITION": "other"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=240,
    )


@pytest.mark.usefixtures("short_min_job_age")
def test_a_run_outlasts_failed_queries_and_tells_how_forgotten_jobs_ended(tmp_path):
    run = run_toy(tmp_path, DIES_ONCE, FAILS_THEN_ANSWERS_LATE)
    assert run.returncode == 0, run.stdout
    assert run.stdout.count("Unable to contact slurm controller") == 1
    assert run.stdout.count("Slurm no longer knows why") == 1
    assert run.stdout.count("has been submitted") == 2
    assert (tmp_path / "result").read_text() == "whole\n"


def test_a_lasting_outage_stops_the_run_with_advice_that_works(tmp_path):
    run = run_toy(tmp_path, "sleep 200", OUTAGE, patience_minutes=0.01)
    assert run.returncode == 1
    assert "--resume" in run.stdout
    assert "Traceback" not in run.stdout

    cancel = re.search(r"`(scancel .*?)`", run.stdout)[1].split()
    active = ["squeue", "--noheader", "--states=pending,running", *cancel[1:]]
    assert subprocess.check_output(active)
    subprocess.run(cancel, check=True)
    assert not subprocess.check_output(active)
