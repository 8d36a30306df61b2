"""Studies whose code writes a cache, reads a secret or starts a program."""

import shutil
from contextlib import chdir

import pandas as pd

from depbayes.jobs.cleaning import clean
from depbayes.publish.archive.container import Manifest, read_archive
from tests.planned import run_jobs, state_of
from tests.publish.archive.helpers import invoke, write

CONFIG = """
paper: {formats: [pdf]}
estimation:
  replicates: 20
  sizes: [5]
  measures: [bias]
  own_methods: {mine: "mine:estimate"}
  scenarios: {s: {process: "mine:process"}}
"""
CODE = """
import subprocess
from pathlib import Path

HERE = Path(__file__).parent

def process(rng, n):
    return rng.normal(size=n), 0.0

def estimate(x):
    return x.mean() + SHIFT
"""
CACHED = """
if not (HERE / "memo.txt").exists():
    (HERE / "memo.txt").write_text("%s")
SHIFT = float((HERE / "memo.txt").read_text())
PASSWORD = (HERE / ".env").exists() and (HERE / ".env").read_text()
subprocess.run(["true"])
"""


def run(folder, code):
    write(folder, {"config.yaml": CONFIG, "mine.py": CODE + code})
    run_jobs(state_of(folder))


def bias(folder):
    return pd.read_csv(folder / "reports/tables/measures.csv")["value"][0]


def test_a_cache_from_an_earlier_run_is_left_out_so_that_verify_finds_it_stale(tmp_path):
    study = tmp_path / "study"
    write(study, {".env": "hunter2"})
    run(study, CACHED % 1)
    assert len((study / "results/written-by-own-code.jsonl").read_text().splitlines()) == 1
    clean(study)
    run(study, CACHED % 2)
    result = invoke("archive", study, "--out", tmp_path / "study.zip")
    assert result.exit_code == 0, result.output
    assert "    .env  (hidden)\n    memo.txt  (your code wrote it)\n" in result.output
    members = read_archive(tmp_path / "study.zip")
    packed = {name for name in members if name.startswith("inputs/")}
    assert packed == {"inputs/study/config.yaml", "inputs/study/mine.py"}
    assert Manifest.of(members).programs == ["true"] and b": true." in members["README.md"]
    assert invoke("diff", study, tmp_path / "study.zip").exit_code == 0
    with chdir(tmp_path):
        result = invoke("verify", "study.zip", "--cores", 1)
    assert result.exit_code == 1 and "Not verified" in result.output, result.output
    assert round(bias(tmp_path / "study-verified/inputs/study") - bias(study), 9) == 1


def test_a_study_that_cannot_start_from_its_archive_is_refused(tmp_path):
    """Nothing shows which files the shell reads."""
    study, shell = tmp_path / "study", shutil.which("sh")
    write(study, {"a.sh": ". ./b.sh", "b.sh": "echo 1"})
    run(study, f"SHIFT = float(subprocess.check_output(['{shell}', 'a.sh'], cwd=HERE))")
    result = invoke("archive", study, "--out", tmp_path / "study.zip")
    assert result.exit_code == 1 and "under `inputs`" in result.output, result.output
    assert not (tmp_path / "study.zip").exists()
