import json
import os
import shutil
from pathlib import Path

import pandas as pd

from tests.workflow.running import command, succeed


def test_a_study_from_another_package_runs_through_the_workflow(tmp_path):
    metadata = tmp_path / "packages" / "toy-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[depbayes.studies]\ntoy = toy_study:STUDY\n")
    shutil.copy(Path(__file__).with_name("toy_study.py"), metadata.parent)
    toy = {"methods": ["mean", "median"], "measures": ["bias"]}
    toy["scenarios"] = {"s": {"sweep": {"n": [5, 25]}}}
    (tmp_path / "config.yaml").write_text(json.dumps({"toy": toy}))
    succeed(command(tmp_path, None), env=os.environ | {"PYTHONPATH": str(metadata.parent)})

    reports = tmp_path / "reports"
    risks = pd.read_csv(reports / "tables/measures.csv").query(
        "method == 'mean' and measure == 'risk'"
    )
    assert (
        len(risks) == 2 and ((risks["value"] - 1 / risks["n"]).abs() < 4 * risks["value_se"]).all()
    )
    assert list(pd.read_csv(reports / "tables/claims.csv")["verdict"]) == ["holds"]
    assert (reports / "report.html").read_text().count("<img") == 2
