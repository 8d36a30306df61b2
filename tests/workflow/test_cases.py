import numpy as np
import pandas as pd

from tests.planned import run_jobs, state_of
from tests.workflow.running import refused, reproduce, small_config


def test_a_case_follows_its_file_and_leaves_with_its_entry(tmp_path):
    """Its file lies in the case's own folder."""
    config, folder = tmp_path / "config.yaml", tmp_path / "reports" / "cases" / "mine"
    config.write_text("cases: {series: {mine: {data: reports/cases/mine/data.csv, target: y}}}")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "y"])
    folder.mkdir(parents=True)

    def rmse(scale):
        (scale * table).to_csv(folder / "data.csv", index=False)
        reproduce(tmp_path, config, "cases" if scale == 1 else "reports/cases/mine/report.html")
        return pd.read_csv(folder / "scores.csv")["rmse"]

    np.testing.assert_allclose(10 * rmse(1), rmse(10))

    assert state_of(tmp_path).outdated == []
    table.to_csv(folder / "data.csv", index=False)
    assert "cases/mine/report.html" in state_of(tmp_path).outdated
    small_config(tmp_path)
    run_jobs(state_of(tmp_path), only=())
    assert [path.name for path in folder.iterdir()] == ["data.csv"]


def test_a_config_without_cases_says_so(tmp_path):
    assert "cases: there are none" in refused(tmp_path, small_config(tmp_path), "cases")
