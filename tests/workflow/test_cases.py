import subprocess

import numpy as np
import pandas as pd

from tests.workflow.running import command, reproduce, small_config


def test_a_case_follows_its_file_and_leaves_with_its_entry(tmp_path):
    config, out = tmp_path / "config.yaml", tmp_path / "out"
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])

    def rmse(name, scale):
        (scale * table).to_csv(tmp_path / "mine.csv", index=False)
        config.write_text(f"cases: {{series: {{{name}: {{data: mine.csv, target: y}}}}}}")
        reproduce(out, config, "cases")
        assert [case.name for case in (out / "reports" / "cases").iterdir()] == [name]
        return pd.read_csv(out / "reports" / "cases" / name / "scores.csv")["rmse"]

    first = rmse("first", 1)
    np.testing.assert_allclose(rmse("first", 10), 10 * first)
    np.testing.assert_allclose(rmse("second", 1), first)


def test_a_config_without_cases_says_so(tmp_path):
    call = command(tmp_path, small_config(tmp_path), "cases")
    done = subprocess.run(call, capture_output=True, text=True)
    assert done.returncode == 1 and "cases: there are none" in done.stderr
    assert "Traceback" not in done.stderr
