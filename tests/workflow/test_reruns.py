"""One study through its life. Starting Snakemake is slow, so each run checks several things."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import depbayes
from depbayes.cli import main
from tests.planned import PROCESS
from tests.workflow.running import evaluated, refused, reproduce, small_config, snapshot

TABLE = "reports/tables/measures.csv"
CONFIG = """
regression:
  replicates: 100
  block_size: 100
  sizes: [20]
  test_points: 20
  sigma_modes: [estimated]
  methods: [iid]
  own_methods: {mine: "mine:method", broken: "mine:broken"}
  measures: [coverage]
  own_measures: {absolute: "mine:absolute"}
  scenarios:
    varma:
      process: {call: "mine:varma", options: {theta: 0.6}}
      sweep: {process.options.theta: [0, 0.6]}
"""
MINE = """
import numpy as np

def varma(rng, n, m, theta):
    shocks = rng.normal(size=(n + m + 1, 2))
    rows = shocks[1:] + theta * shocks[:-1]
    return rows[:n], rows[n:]

def method(training):
    return lambda x: (np.full(len(x), 0), 1)

def broken(training):
    assert training.y[0] > 0
    return lambda x: np.zeros(len(x))

def absolute(y, predicted):
    return np.abs(y - predicted).mean()
"""
USERS_FILES = [
    "results/summary.txt",
    "results/.draft-notes",
    "reports/.draft-report.html",
    "reports/figures/mine.png",
    "reports/cases/old/data.csv",
    "logs/report.log",
]
FIRST_FORMAT = {
    "results/regression/varma-0123456789ab/run.json": '{\n "study": "regression",\n "home": ""\n}',
    "results/regression/varma-0123456789ab/0-100/estimated-scores.npz": "scores",
    "results/cases/old-0123456789ab/scores.csv": "rmse",
    "reports/cases/old/scores.csv": "rmse",
    "reports/report.html": "the old report",
    "reports/.studies.json": json.dumps(["reports/report.html"]),
    "reports/.cases.json": json.dumps(["reports/cases/old"]),
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with a config.yaml of its own, in which version 0.1 has run."""
    study = tmp_path_factory.mktemp("study")
    files = {"config.yaml": CONFIG, "mine.py": MINE, **FIRST_FORMAT}
    for name, text in (files | dict.fromkeys(USERS_FILES, "mine")).items():
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (study / name).write_text(text)
    return study, reproduce(study, None)


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "a copy", copy_function=shutil.copy)


def value(study, method, measure):
    rows = pd.read_csv(study / TABLE).query("method == @method and measure == @measure")
    return rows.set_index("process.options.theta")[["value", "value_se"]]


def test_own_code_runs_and_its_failures_end_the_output(finished):
    study, log = finished
    for measure, expected in (("mse", [1, 1.36]), ("absolute", np.sqrt([2 / np.pi, 2.72 / np.pi]))):
        found = value(study, "mine", measure)
        assert ((found["value"] - expected).abs() < 4 * found["value_se"]).all()
    assert value(study, "iid", "coverage").empty and len(value(study, "mine", "coverage")) == 2
    assert (study / "reports/figures/regression_measure.varma.coverage.pdf").exists()
    assert "broken/estimated failed on" in log.split("100%) done")[1]
    assert "First error: AssertionError" in log
    assert "AssertionError" in (study / "reports" / "report.html").read_text()
    rows = depbayes.replicates(
        study, method="mine", measure="absolute", **{"process.options.theta": 0}
    )
    assert rows["value"].mean() == pytest.approx(value(study, "mine", "absolute")["value"][0])


def test_neither_a_run_nor_cleaning_loses_a_file(study):
    assert not (study / "reports/cases/old/scores.csv").exists()
    assert (study / "results/reports-0.1/report.html").read_text() == "the old report"
    assert CliRunner().invoke(main, ["clean", str(study)]).exit_code == 0
    assert all((study / name).read_text() == "mine" for name in USERS_FILES)
    assert [path.name for path in (study / "results/regression").iterdir()] == [
        "varma-0123456789ab"
    ]
    assert len(list(study.rglob("*.npz"))) == 1 and (study / TABLE).exists()
    assert [path.name for path in (study / "logs").iterdir()] == ["report.log"]


def test_in_a_copy_only_what_was_edited_or_damaged_is_computed_again(study):
    shutil.rmtree(study / ".snakemake")
    before = value(study, "iid", "mse")
    (study / "mine.py").write_text(MINE.replace("len(x), 0", "len(x), 3"))
    with pytest.raises(depbayes.InputError, match=r"mine\.py has changed"):
        depbayes.replicates(study)
    scores = next(study.glob("results/regression/varma.broken-*/*/*.npz"))
    scores.write_bytes(scores.read_bytes()[:99])
    due = {("varma.mine", "0-100"), ("varma.broken", "0-100")}

    files = snapshot(study)
    assert evaluated(reproduce(study, None, "--dry-run")) == due and snapshot(study) == files
    assert evaluated(reproduce(study, None, TABLE)) == due
    assert (value(study, "mine", "mse")["value"] > 9).all()
    assert value(study, "iid", "mse").equals(before)


def test_more_replicates_keep_the_old_blocks_and_nothing_outdated_stays(study):
    (study / "config.yaml").write_text(CONFIG.replace("  own_methods", "  # own_methods"))
    log = reproduce(study, None, "--config", "regression={replicates: 2e+2}")
    assert evaluated(log) == {("varma", "100-200")}
    assert (pd.read_csv(study / TABLE)["replicates"] == 200).all()
    assert not list(study.glob("reports/figures/*coverage*")) and "First error" not in log


def test_an_edited_table_stops_the_run_and_is_kept(study):
    (study / TABLE).write_text("edited")
    assert "measures.csv was changed after" in refused(study, None)
    assert (study / TABLE).read_text() == "edited"


def test_data_that_change_during_a_run_stop_it_before_any_report(tmp_path):
    (tmp_path / "data.txt").write_text("1")
    (tmp_path / "mine.py").write_text(
        "import os\n"
        "def method(training):\n"
        "    guess = int(open('data.txt').read(1))\n"
        "    os.system('printf 1 >>data.txt')\n"
        "    return lambda x: 0 * x[:, 0] + guess\n"
    )
    config = small_config(tmp_path, methods=[], own_methods={"m": "mine:method"}, replicates=20)
    assert "data.txt has changed since the run began" in refused(tmp_path, config)
    assert not (tmp_path / "reports" / "report.html").exists()


def test_a_bad_config_stops_before_any_job(tmp_path):
    config = small_config(tmp_path, {"one": PROCESS | {"noise_cov": [[1, 2], [2, 1]]}})
    assert "regression.scenarios.one.noise_cov: is not positive definite" in refused(
        tmp_path, config
    )
    assert not (tmp_path / "results").exists()
