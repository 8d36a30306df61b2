import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from depbayes import SGTSClassifier, compare_classifiers
from depbayes.cli import main
from tests.station_samples import field_pixels, station_frame

X, y = station_frame(0, size=30)
y = y.replace({"dry": "=SUM(A1)", "wet": "_$x_1"})
PLAN = "--coords x,y --times 4 --delta 2 --range 0.3"


@pytest.fixture(autouse=True)
def stations(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Saving is most of the time here. The cases' tests save the same figures in earnest.
    monkeypatch.setattr(
        "depbayes.plotting.result.save_figure", lambda _, stem: stem.with_suffix(".png").touch()
    )
    X.assign(zone=y[3:]).to_csv("stations.csv")
    X[["x", "y"]][:6].add(0.01).assign(zone=y[:2]).to_csv("sites.csv")


def run(command, options, path="stations.csv", code=0):
    arguments = [command, path, "--label", "zone", "--out", "out", *options.split()]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def written(name):
    return pd.read_csv(f"out/{name}.csv", dtype={"id": str})


def test_classify():
    output = run("classify", "--lonlat x,y --id id --folds 3")
    expected = SGTSClassifier(lonlat=("x", "y")).fit(X[3:], y[3:]).classify(X[:3])
    classes = written("classes")
    assert list(classes)[:5] == ["id", "class", "probability", "p_=SUM(A1)", "p__$x_1"]
    assert list(classes["novelty"]) == pytest.approx(list(expected["novelty"]))
    assert "Series unlike every class (the column novel): 0 of 3." in output
    assert "Class '_$x_1': recall" in output
    assert written("confusion").iloc[:, 1:].to_numpy().sum() == 27
    assert list(classes["id"]) == ["0000", "0007", "0014"]
    assert list(classes["class"]) == list(expected["class"].replace("=SUM(A1)", "'=SUM(A1)"))
    assert list(classes["probability"]) == pytest.approx(list(expected["probability"]), abs=1e-5)
    feature = json.loads(Path("out/classes.geojson").read_text())["features"][1]
    assert feature["geometry"]["coordinates"] == pytest.approx(list(X.iloc[1, :2]))
    assert f": {y[3:].value_counts(normalize=True).min():.3f}." in output.split("commonest")[1]
    assert "Series (4 times): t1, t2, t3, t4." in output
    assert "Cross-validated error of depbayes (3 folds)" in output
    assert {"map.png", "correlation.png"} <= {path.name for path in Path("out").iterdir()}


def test_compare_counts_the_stations_with_gaps():
    X.assign(zone=y, t2=X["t2"][5:]).to_csv("gaps.csv")
    output = run("compare", "--coords x,y --folds blocks:3", "gaps.csv")
    scores = written("scores")
    assert list(scores.columns) == ["method", "errors", "stations", "brier", "predicted_error"]
    assert list(scores["method"]) == ["depbayes", "plugin", "lda", "neighbours", "forest"]
    assert (scores["stations"] == 30).all()
    assert "Training stations with gaps: 5" in output


def test_with_no_rows_to_classify_compare_answers_for_a_new_region_too():
    zones = y.mask(X.x > 0.8, y.iloc[0])
    X.assign(zone=zones).to_csv("all.csv")
    output = run("compare", "--coords x,y --folds 3", "all.csv")
    for folds, question in (
        (3, "(3 folds), for new stations among the labelled ones"),
        ("blocks", "(5 spatial blocks), for new stations in a region with no labels"),
    ):
        found = compare_classifiers(SGTSClassifier(coords=("x", "y")), X, zones, folds=folds)
        assert f"{question}: {found.mistakes('depbayes').sum()} of 30" in output
    assert f"commonest class, '{y.iloc[0]}': {np.mean(zones != y.iloc[0]):.3f}." in output


@pytest.mark.parametrize("command", ["classify", "compare", "error-map", "design --remove 2"])
def test_every_command_takes_the_patches_from_a_column(command):
    """Each field's two halves are named apart, which the places alone would not show."""
    pixels, crops, fields = field_pixels(0, 8, side=2)
    named = pixels.assign(zone=crops[1:], plot=2 * fields + np.arange(32) % 2)
    named.to_csv("pixels.csv", index_label="id")
    name, *more = command.split()
    output = run(name, f"--coords x,y --folds 3 --group plot {' '.join(more)}", "pixels.csv")
    assert "Fitted to 16 patches" in output
    assert "(3 folds, 16 patches kept whole)" in output


def test_the_error_map_leads_with_the_default_rule():
    output = run("error-map", "--coords x,y --folds 3 --range 0.3 --smoothness 0.5 --nugget 0.1")
    rates = written("error_rates")
    assert list(rates.columns[:6]) == ["x", "y", "error", "error_lower", "error_upper", "bayes"]
    assert ((rates.error_lower <= rates.error) & (rates.error < rates.error_upper)).all()
    assert f"{rates.error.mean():.3f}" in output.splitlines()[0]
    assert "Region: the stations' convex hull." in output
    assert not any(word in output for word in ("WARNING", "contradict", "aer"))
    assert Path("out/summary.txt").read_text() in output


def test_the_papers_rule_is_mapped_on_request():
    output = run("error-map", "--coords x,y --folds 3 --rule plugin --at sites.csv")
    rates = written("error_rates")
    assert list(rates.columns[:6]) == ["x", "y", "bayes", "aer", "eer", "eer_se"]
    assert ((rates.eer_lower < rates.eer) & (rates.eer < rates.eer_upper)).all()
    assert "paper's plug-in rule" in output


def test_a_design_hands_on_the_candidates_series():
    X.assign(zone=y)[3:].to_csv("stations.csv")
    X[:3].to_csv("sites.csv")
    run("design", "--coords x,y --folds 3 --add 3 --candidates sites.csv --region sites.csv")
    expected = SGTSClassifier(coords=("x", "y")).fit(X[3:], y[3:]).predict_proba(X[:3])
    assert written("design").set_index("id").sort_index().iloc[:, -2:].to_numpy() == pytest.approx(
        expected, abs=0.05
    )


def test_a_plan_needs_no_measurements():
    X[["x", "y"]].assign(zone=y).to_csv("places.csv")
    run("error-map", f"{PLAN} --at sites.csv", "places.csv")
    rates = written("error_rates")
    assert len(rates) == 6
    assert (rates.bayes < rates.eer).all()


@pytest.mark.parametrize("change", ["--add 2 --candidates sites.csv", "--remove 2"])
def test_design(change):
    run("design", f"{PLAN} {change} --region sites.csv")
    chosen, rates = written("design"), written("error_rates").mean()
    assert len(chosen) == 2
    assert set(chosen["id"]) <= set(X.index[:6] if "add" in change else X.index[3:])
    assert rates.eer_after < rates.eer_before + 0.01 * ("remove" in change)
    assert Path("out/design.png").exists()


@pytest.mark.parametrize(
    ("command", "options", "code", "message"),
    [
        ("classify", "", 2, "--coords X,Y or --lonlat"),
        ("classify", "--coords x,y --lonlat x,y", 2, "--coords X,Y or --lonlat"),
        ("classify", "--coords x", 2, "X,Y"),
        ("classify", "--coords x,y --folds many", 2, "not 'many'"),
        ("classify", "--coords x,y --range nan", 2, "--range"),
        ("compare", "--coords x,yy", 1, "Did you mean 'y'"),
        ("error-map", "--coords x,y --times 4", 2, "--times, --delta and --range"),
        ("error-map", "--coords x,y --covariates t1", 1, "no values of 't1'"),
        ("error-map", "--coords x,y --at sites.csv --region sites.csv", 2, "--at or --region"),
        ("compare", "--coords x,y --folds none", 2, "needs folds"),
        ("design", "--coords x,y", 2, "either --add"),
        ("design", f"{PLAN} --remove 25", 1, "only 21"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(command, options, code, message):
    assert message in run(command, options, code=code)
    assert not Path("out").exists()


def test_an_input_is_not_overwritten():
    Path("out").mkdir()
    before = Path("sites.csv").rename("out/error_rates.csv").read_bytes()
    assert "error_rates.csv" in run("error-map", f"{PLAN} --at out/error_rates.csv", code=1)
    assert Path("out/error_rates.csv").read_bytes() == before


def test_commands_share_a_folder_and_a_rerun_removes_only_its_own_outdated_files():
    def contents():
        return {path.name: path.read_bytes() for path in Path("out").glob("*.*") if path.is_file()}

    run("classify", "--lonlat x,y --folds none")
    Path("out/notes.txt").write_text("mine")
    first = contents()
    run("design", f"{PLAN} --add 1 --candidates sites.csv --region sites.csv")
    second = contents()
    assert first.items() < second.items()
    assert b"Planned" in second["design-summary.txt"]

    run("classify", "--coords x,y --folds none")
    assert "classes.geojson" in first and "classes.geojson" not in contents()
    for name in ("notes.txt", "design.csv", "design-summary.txt"):
        assert contents()[name] == second[name]
