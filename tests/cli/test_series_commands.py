from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from depbayes import VARRegressor
from depbayes.cli import main
from depbayes.plotting import style
from tests.reference.lutkepohl import west_german_levels

WHOLE = west_german_levels().rename_axis("quarter")
RAGGED = WHOLE.copy()
RAGGED.iloc[-3:, 2] = RAGGED.iloc[-1, 0] = RAGGED.iloc[40, 1] = np.nan


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RAGGED.to_csv("data.csv")
    monkeypatch.setitem(style._STYLE, "savefig.dpi", 20)


def run(command, *options, path="data.csv", target="cons", code=0):
    arguments = [command, path, "--target", target, "--out", "out", *options]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def outputs():
    return {path.name: path.read_bytes() for path in Path("out").glob("[!.]*")}


def test_nowcast_is_the_estimator():
    said = run("nowcast", "--time", "quarter", "--log", "all", "--level", "0.8")
    model = VARRegressor(log=True).fit(RAGGED.iloc[:-3, :2], RAGGED["cons"][:-3])
    expected = model.predict_interval(RAGGED.iloc[-3:, :2], level=0.8)
    written = pd.read_csv("out/predictions.csv")
    assert list(written) == ["time", "mean", "lower", "upper"]
    assert list(written["time"]) == ["1982Q2", "1982Q3", "1982Q4"]
    np.testing.assert_allclose(written.iloc[:, 1:], expected)
    assert all(text in said for text in ("1982Q4", "Weight of each lag order", "kept 5 row(s)"))
    assert set(outputs()) == {
        "summary.txt",
        "predictions.csv",
        "equation.csv",
        "fan_chart.png",
        "fan_chart.pdf",
    }


def test_a_file_as_saved_gives_the_same_bytes():
    run("nowcast")
    clean = outputs()
    saved = RAGGED.rename(columns={"cons": " CONS "})[::-1].to_csv(
        sep=";", decimal=",", na_rep="#N/A"
    )
    Path("saved.csv").write_text("West Germany\n\n" + saved, "utf-8-sig", newline="\r\n")
    run("nowcast", path="saved.csv")
    assert outputs()["predictions.csv"] == clean["predictions.csv"]


def test_a_complete_table_needs_a_horizon():
    WHOLE.to_csv("data.csv")
    assert "--horizon" in run("nowcast", code=1)
    assert "1983Q2" in run("nowcast", "--horizon", "2", "--columns", "")


def test_backtest_writes_its_tables():
    said = run("backtest", "--start", "60", "--window", "40")
    rows, scores = pd.read_csv("out/backtest.csv"), pd.read_csv("out/scores.csv")
    assert list(rows) == ["time", "method", "actual", "mean", "lower", "upper"]
    assert list(scores["method"]) == ["depbayes", "last_value", "ols", "ardl", "exp_smoothing"]
    assert (rows["time"].min(), rows["time"].max()) == ("1975Q1", "1982Q1")
    squares = ((rows["actual"] - rows["mean"]) ** 2).groupby(rows["method"], sort=False)
    np.testing.assert_allclose(scores["rmse"], np.sqrt(squares.mean()))
    assert ("wins" in said) == (scores["rmse"].idxmin() != 0)
    assert "backtest.png" in outputs()


@pytest.mark.parametrize("name", [r"=SUM(A1)<b>$\bad{$"])
def test_names_stay_text(name):
    RAGGED.rename(columns={"cons": name, "income": "=" + name}).to_csv("data.csv")
    assert name in run("nowcast", "--log", "none", target=name)
    assert "'=" + name in list(pd.read_csv("out/equation.csv")["term"])


@pytest.mark.parametrize("command", [["nowcast"], ["backtest", "--start", "20"]])
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"invest": 7}, ["--columns", "invest"], "'invest' is constant"),
        ({"invest": 2 * RAGGED["income"]}, ["--columns", "invest,income"], "'invest' and 'income'"),
        ({"copy": RAGGED["cons"] / 3}, ["--columns", "copy"], "'copy' and 'cons'"),
        ({"invest": RAGGED["invest"].replace(185, np.inf)}, [], "'invest', row 4"),
        ({"invest": RAGGED["invest"].astype(object).replace(185, "n.d")}, [], "'invest', row 4"),
        ({"invest": RAGGED["invest"].replace(185, 0)}, ["--log", "INVEST"], "'invest', row 4"),
        ({"cons": np.nan}, [], "'cons' has no values"),
        ({}, ["--columns", "incme"], "Did you mean 'income'"),
        ({}, ["--prior", "flat"], "number of lags"),
    ],
)
def test_a_failure_says_why_and_keeps_earlier_results(command, change, options, message):
    Path("out").mkdir()
    Path("out/predictions.csv").write_bytes(b"earlier")
    RAGGED.assign(**change).to_csv("data.csv")
    assert message in run(*command, *options, code=1)
    assert outputs() == {"predictions.csv": b"earlier"}


def test_previous_explains_the_change_and_a_rerun_clears_it_away():
    RAGGED.assign(income=RAGGED["income"][:-2]).rename(columns=str.upper).to_csv("old.csv")
    Path("out").mkdir()
    Path("out/mine.txt").write_text("mine")
    assert "from new releases" in run("nowcast", "--previous", "old.csv")
    assert {"changes.csv", "changes.png"} <= set(outputs())
    new, changes = pd.read_csv("out/predictions.csv"), pd.read_csv("out/changes.csv")
    run("nowcast", path="old.csv")
    moves = new["mean"] - pd.read_csv("out/predictions.csv")["mean"]
    np.testing.assert_allclose(changes.groupby("time")["change"].sum(), moves)
    assert "changes.csv" not in outputs()

    before = outputs()
    said = run("backtest", "--start", "85", "--horizon", "2")
    assert "Step 2: " in said
    assert "Known 2 row(s) further than the target at each origin: 'invest', 'income'." in said
    assert list(pd.read_csv("out/scores.csv")["step"]) == [1] * 5 + [2] * 5
    assert before.items() <= outputs().items()
    assert before["mine.txt"] == b"mine"


def test_the_input_is_not_overwritten():
    Path("out").mkdir()
    RAGGED.to_csv("out/predictions.csv")
    before = outputs()
    assert "in the way" in run("nowcast", path="out/predictions.csv", code=1)
    assert outputs() == before
