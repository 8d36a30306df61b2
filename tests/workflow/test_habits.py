"""What a Snakemake user does without thinking."""

import base64
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import pandas as pd
import pytest
from click.testing import CliRunner

import depbayes
from depbayes.cli import main
from tests.planned import LATTICE, PROCESS
from tests.workflow.running import command, refused, reproduce, small_config, succeed

STUDY = {"replicates": 20, "sizes": [15], "test_points": 5, "sigma_modes": ["estimated"]}
STUDY |= {"methods": ["iid"], "scenarios": {"a": PROCESS}}
TABLE = "reports/tables/measures.csv"
USERS_SNAKEFILE = """
import depbayes

configfile: "project.yaml"

rule all:
    input: "results/count.txt", "results/early.txt"

rule early:
    output: "results/early.txt"
    priority: 99
    run: open(output[0], "w").close()

module study:
    snakefile: depbayes.snakefile()
    config: config["study"]

use rule * from study as study_*

rule count:
    input: "reports/tables/measures.csv"
    output: "results/count.txt"
    shell: "cut -d, -f2 {input} | sort -u > {output}"
"""


def write_config(folder, **keys):
    config = {"paper": {"formats": ["png"]}, "regression": STUDY} | keys
    (folder / "config.yaml").write_text(json.dumps(config))


def rules_run(log):
    return set(re.findall(r"^ *(?:local)?rule (\w+):", log, re.MULTILINE))


def on_a_terminal(call):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(
        call, stdout=theirs, stderr=theirs, env=os.environ | {"COLUMNS": "99"}
    ) as run:
        os.close(theirs)
        with suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    assert run.returncode == 0, shown.decode()
    return shown.decode()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("habits") / "run {2}"
    folder.mkdir()
    write_config(folder)
    return folder, on_a_terminal(command(folder, None))


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "run {3}")


def test_a_terminal_gets_one_bar_and_each_job_a_record_of_its_time(finished):
    folder, shown = finished
    assert "20/20 replicates" in shown and "rule evaluate" not in shown
    records = {file.relative_to(folder).parts[2]: file for file in folder.glob("logs/**/*.tsv")}
    assert records.keys() >= {"simulate", "fit", "evaluate", "aggregate", "figures", "report"}
    assert {"s", "max_rss"} <= set(pd.read_csv(records["figures"], sep="\t"))


def test_a_target_runs_only_what_it_needs(tmp_path):
    write_config(tmp_path, sgts={"scenarios": {"b": LATTICE}}, notebooks=True)
    log = reproduce(tmp_path, None, "--dry-run", "reports/figures/regression_mse.png")
    own = {f"{rule}_regression" for rule in ("aggregate", "figures")}
    assert rules_run(log) == {"simulate", "fit", "evaluate", *own}
    assert "sgts" not in log.partition("Building DAG")[2]


def test_a_forced_rule_runs_after_any_edit_whatever_the_times_say(folder):
    with (folder / "config.yaml").open("a") as config:
        config.write("\n# A comment.\n")
    ran = rules_run(reproduce(folder, None, "--dry-run", "--forcerun", "evaluate"))
    assert ran >= {"simulate", "evaluate", "aggregate", "figures", "report"}
    assert "Nothing to be done" in reproduce(folder, None, "--dry-run")


def test_no_clock_decides_anything(folder):
    shutil.rmtree(folder / ".snakemake")
    for file in folder.rglob("*"):
        os.utime(file, (time.time() + 3600 * (1 + ("results" in file.parts)),) * 2)
    assert "Nothing to be done" in reproduce(folder, None, "--dry-run")
    write_config(folder, paper={"formats": ["png"], "width": "4in"})
    assert rules_run(reproduce(folder, None, "reports/paper/numbers.tex")) == {"latex"}
    assert not (folder / "reports/report.html").exists()
    write_config(folder, seed=2)
    log = reproduce(folder, None, "--dry-run", TABLE)
    assert "evaluate" in rules_run(log) and "new in regression/a: the config's seed changed" in log


def test_snakemake_reports_on_the_outputs_and_deletes_them(folder):
    reproduce(folder, None, "--report", str(folder / "snakemake.html"))
    page = (folder / "snakemake.html").read_text()
    assert "Test MSE against the training size" in page and "Each loss and measure by" in page
    assert base64.b64encode((folder / TABLE).read_bytes()).decode()[:200] in page
    reproduce(folder, None, "--delete-all-output")
    assert not [*folder.rglob("*.npz"), *folder.rglob("*.csv"), *folder.rglob("*.png")]


@pytest.mark.parametrize(
    ("option", "advice"), [("--touch", "Run without it"), ("--containerize", "conda env create")]
)
def test_what_cannot_work_stops_with_advice(option, advice, folder):
    assert advice in refused(folder, None, option)


def test_as_a_module_it_takes_that_modules_config_and_feeds_later_rules(tmp_path):
    def run(name, *arguments):
        study = {"regression": STUDY | {"scenarios": {name: PROCESS}}}
        (tmp_path / "project.yaml").write_text(json.dumps({"study": study}))
        return succeed([sys.executable, "-m", "snakemake", "-c1", *arguments], cwd=tmp_path)

    (tmp_path / "Snakefile").write_text(USERS_SNAKEFILE)
    assert "study_figures" not in run("first")
    assert (tmp_path / "results/count.txt").read_text().split() == ["first", "scenario"]
    assert len(depbayes.replicates(tmp_path, measure="mse")) == 20
    assert "Nothing to be done" in run("first", "--dry-run")
    assert rules_run(run("second", "--dry-run")) >= {"study_evaluate", "count"}


def test_cleaning_leaves_another_pipelines_folder_alone(tmp_path):
    theirs = [".snakemake/conda/env/python", "logs/workflow/plan.log", "logs/workflow/report/a.log"]
    for name in theirs:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert "nothing was deleted" in CliRunner().invoke(main, ["clean", str(tmp_path)]).output
    assert all((tmp_path / name).exists() for name in theirs)


def test_a_folder_that_cannot_be_written_gets_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # Root may always write.
    result = CliRunner().invoke(main, ["reproduce", "--out", str(tmp_path)])
    assert result.exit_code == 1 and "You may not write to" in result.output


def test_a_dry_run_lists_a_pilot_that_is_due(tmp_path):
    log = reproduce(tmp_path, small_config(tmp_path, target_se=0.02), "--dry-run")
    assert "checkpoint allocate" in log
    later = re.search(r"results/\S+/0-100/estimated-scores", log)[0].replace("0-100", "100-200")
    assert "has no job" in refused(tmp_path, None, f"{later}.npz", "--dry-run")


def test_only_forcing_replaces_stored_results_and_a_lock_keeps_them(folder):
    (scores,) = folder.rglob("*.npz")
    stored = scores.stat().st_ino
    write_config(folder, regression=STUDY | {"replicates": 30})
    reproduce(folder, None, TABLE)
    assert scores.stat().st_ino == stored and len([*folder.rglob("*.npz")]) == 2
    ran = rules_run(reproduce(folder, None, TABLE, "--forcerun", "evaluate"))
    assert scores.stat().st_ctime > (folder / "config.yaml").stat().st_ctime
    assert ran == {"simulate", "fit", "evaluate", "aggregate"}
    (folder / ".snakemake/locks").mkdir(exist_ok=True)
    (folder / ".snakemake/locks/0.output.lock").write_text(TABLE)
    assert "A run is using" in CliRunner().invoke(main, ["clean", str(folder)]).output
    assert "--resume" in refused(folder, None) and scores.exists()
