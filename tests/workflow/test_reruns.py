import os
import shutil
import subprocess
import sys

import pandas as pd

from tests.workflow.running import (
    PROCESS,
    QUICK,
    command,
    copy_of_project,
    reproduce,
    simulated,
    small_config,
    succeed,
)

TABLE = "reports/tables/regression_mse.csv"


def rows(out, scenario):
    lines = (out / TABLE).read_text().splitlines()
    return [line for line in lines if line.startswith(f"{scenario},")]


def test_only_what_changed_is_simulated_and_nothing_stale_remains(tmp_path):
    reproduce(tmp_path, small_config(tmp_path))
    first = rows(tmp_path, "one")

    swept = PROCESS | {"sweep": {"prior.shift": [0.5]}}
    log = reproduce(tmp_path, small_config(tmp_path, {"two": swept, "one": PROCESS}))
    assert simulated(log) == {("two", "0-100")}
    assert rows(tmp_path, "one") == first
    figure, mine = (
        tmp_path / "reports/figures" / name for name in ("regression_sweep.two.png", "mine.png")
    )
    shutil.copy(figure, mine)

    # With Snakemake's records gone, and one table asked for by name.
    shutil.rmtree(tmp_path / ".snakemake")
    log = reproduce(tmp_path, small_config(tmp_path), TABLE)
    assert not simulated(log) and not rows(tmp_path, "two") and rows(tmp_path, "one") == first
    assert mine.exists() and not figure.exists()
    assert not (tmp_path / "reports" / "report.html").exists()

    shutil.rmtree(tmp_path / ".snakemake")
    log = reproduce(tmp_path, small_config(tmp_path, {"one": PROCESS | {"noise_cov": 9}}), TABLE)
    assert simulated(log) == {("one", "0-100")}
    assert (pd.read_csv(tmp_path / TABLE)["risk"] > 9).all()

    log = reproduce(tmp_path, small_config(tmp_path, replicates=400), TABLE)
    assert simulated(log) == {("one", "100-200"), ("one", "200-400")}
    assert (pd.read_csv(tmp_path / TABLE)["replicates"] == 400).all()


def test_code_changes_rerun_what_they_can_affect(tmp_path):
    options = copy_of_project(tmp_path)
    call = [sys.executable, "-m", "snakemake", "--cores", "2", "--configfile"]

    def folders():
        log = succeed([*call, QUICK, "--dry-run"], **options)
        runs = {word for word in log.replace(",", " ").split() if word.endswith("/run.json")}
        return {
            study: {run for run in runs if f"/{study}/" in run} for study in ("regression", "sgts")
        }

    def edit(module):
        file = tmp_path / "src" / "depbayes" / module
        file.write_text(file.read_text() + "EDITED = True\n")
        os.utime(file, (0, 0))

    succeed([*call, small_config(tmp_path)], **options)
    edit("plots/style.py")
    log = succeed([*call, small_config(tmp_path)], **options)
    assert "rule regression_figures" in log and not simulated(log)

    before = folders()
    edit("var/ridge.py")
    after = folders()
    assert before["sgts"] == after["sgts"] != set()
    assert not before["regression"] & after["regression"]
    edit("spatial/expected_error.py")
    assert not folders()["sgts"] & after["sgts"]


def test_an_own_method_reruns_when_a_module_that_it_imports_changes(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from knobs import GUESS\ndef guess(training):\n    return lambda x: 0 * x[:, 0] + GUESS\n"
    )
    config = small_config(tmp_path, own_methods={"guess": "mine:guess"})
    for guess in (0, 3):
        (tmp_path / "knobs.py").write_text(f"GUESS = {guess}\n")
        reproduce(tmp_path, config, TABLE)
        mine = pd.read_csv(tmp_path / TABLE).query("method == 'guess'")
        assert len(mine) == 2 and ((mine["risk"] - 1 - guess**2).abs() < 4 * mine["risk_se"]).all()


def test_a_bad_config_stops_before_any_job(tmp_path):
    config = small_config(tmp_path, {"one": PROCESS | {"noise_cov": [[1, 2], [2, 1]]}})
    done = subprocess.run(command(tmp_path, config), capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "regression.scenarios.one.noise_cov: is not positive definite" in done.stderr
    assert not (tmp_path / "results").exists()
