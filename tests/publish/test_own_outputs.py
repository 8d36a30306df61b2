"""Own figures and tables. The jobs run without Snakemake."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import depbayes
from depbayes.errors import InputError
from depbayes.publish.own_tables import prepared
from depbayes.publish.typesetting import typeset
from tests.planned import PROCESS, due, run_jobs, state_of
from tests.plotting.pdfs import rows_in
from tests.publish.archive.helpers import invoke, write

MINE = """
import os
from pathlib import Path

import numpy as np


def mean(training):
    return lambda x: np.full(len(x), training.y.mean())


def spread(results, figure):
    import matplotlib.pyplot as plt

    line = np.loadtxt(Path(__file__).parent / "data" / ("line" + ".csv"))
    os.chdir("/")
    plt.rcParams["savefig.bbox"] = "tight"
    results.measures["value"] = 0
    plt.semilogy(results.replicates(method="mean", measure="mse", n=20)["value"])
    plt.axhline(line + np.random.random())
    return 7


def worst(results):
    return results.measures.groupby("method")[["value", "value_se"]].max()
"""
PAPER = {
    "width": "3.5in",
    "figures": {"spread": {"call": "mine:spread", "caption": "Each <b>replicate</b>."}},
    "tables": {"worst": "mine:worst"},
}
STUDY = {
    **{"replicates": 20, "sizes": [20], "test_points": 10, "sigma_modes": ["estimated"]},
    **{"methods": ["iid"], "own_methods": {"mean": "mine:mean"}, "scenarios": {"a": PROCESS}},
}


def configure(folder, **changes):
    write(folder, {"config.yaml": json.dumps({"paper": PAPER | changes, "regression": STUDY})})


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def due_rules(folder):
    return {job.rule for job in due(state_of(folder))}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    write(folder, {"mine.py": MINE, "data/line.csv": "1"})
    configure(folder)
    run_jobs(state_of(folder))
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study")


def test_they_are_published_and_shown_whatever_their_code_changed(finished):
    reports = finished / "reports"
    assert Image.open(reports / "figures/spread.png").width == 3.5 * 200
    measures = pd.read_csv(reports / "tables/measures.csv")
    worst = pd.read_csv(reports / "tables/worst.csv", index_col="method")
    assert worst["value"].to_dict() == measures.groupby("method")["value"].max().to_dict()
    assert rows_in((reports / "paper/worst.tex").read_text())[0] == ["method", "value"]
    page = (reports / "report.html").read_text()
    assert "Each &lt;b&gt;replicate" in page and "<th>value_se</th>" in page
    listed = [line.split()[0] for line in invoke("figures", finished).output.splitlines()]
    assert {"spread", "worst.csv", "regression_mse"} <= set(listed)
    assert not due_rules(finished)


def test_a_notebook_loads_the_same_results_while_they_are_current(folder):
    results = depbayes.read_results(folder)
    values = results.replicates(method="iid", measure="mse")["value"]
    (mean,) = results.measures.query("method == 'iid' and measure == 'mse'")["value"]
    assert len(values) == 20 and values.mean() == pytest.approx(mean)
    assert results.findings is results.tables["findings"]
    with pytest.raises(AttributeError, match="did you mean 'measures'"):
        _ = results.measure
    edit(folder / "mine.py", "training.y.mean()", "0")
    with pytest.raises(InputError, match="not current"):
        depbayes.read_results(folder)


@pytest.mark.parametrize(
    ("file", "old", "new", "rules"),
    [
        ("mine.py", "return 7", "return 8", {"figure", "report"}),
        ("mine.py", ".max()", ".min()", {"table", "report"}),
        ("data/line.csv", "1", "2", {"figure", "report"}),
        ("config.yaml", "Each", "Every", {"report"}),
    ],
)
def test_an_edit_makes_only_what_it_affects_again(folder, file, old, new, rules):
    edit(folder / file, old, new)
    assert due_rules(folder) == rules


def test_new_results_withdraw_them(folder):
    edit(folder / "mine.py", "training.y.mean()", "0")
    assert {"figures/spread.pdf", "tables/worst.csv", "paper/worst.tex"} <= {
        *state_of(folder).outdated
    }


def test_new_data_for_a_new_figure_simulates_nothing(folder):
    code = "def more(results, figure):\n    open('data/new.csv')\n"
    write(folder, {"mine.py": MINE + code, "data/new.csv": "1", "maps/a.dat": "1"})
    configure(folder, figures={"more": {"call": "mine:more", "inputs": ["maps"]}})
    assert due_rules(folder) == {"figure", "report"}


def test_mending_the_data_of_a_figure_that_failed_simulates_nothing(folder):
    write(folder, {"data/line.csv": "one"})
    with pytest.raises(AssertionError, match=r"paper\.figures\.spread: mine\.py, line 15: Value"):
        run_jobs(state_of(folder))
    assert not (folder / "reports/figures/spread.pdf").exists()
    write(folder, {"data/line.csv": "3"})
    assert due_rules(folder) == {"figure", "report"}


def test_drawing_again_gives_the_same_bytes(folder):
    pdf = folder / "reports/figures/spread.pdf"
    before = pdf.read_bytes()
    pdf.unlink()
    run_jobs(state_of(folder), only=["figure"])
    assert pdf.read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "code", "message"),
    [
        ("tables", "def f(results):\n    return [1]", "line 1: it returned a list"),
        ("tables", "def f(results):\n    raise SystemExit(3)", "line 2: SystemExit: 3"),
        ("tables", "def f(results):\n    return 1 +", "line 2: SyntaxError"),
        ("tables", "\nfrom nowhere import f", "line 2: ModuleNotFoundError"),
        ("tables", "import os\ndef f(results):\n    os.abort()", "SIGABRT at odd.py, line 3"),
        ("figures", "def f(results, figure):\n    pass", "line 1: it drew nothing"),
        ("figures", "def f(results, figure):\n    figure.subplots()", "line 1: it drew nothing"),
        ("figures", "def f(results):\n    pass", "line 1: TypeError: f() takes 1 positional"),
    ],
)
def test_an_error_names_the_output_and_the_line(folder, kind, code, message, capfd):
    write(folder, {"odd.py": code})
    configure(folder, **{kind: {"odd": "odd:f"}})
    with pytest.raises(AssertionError) as failure:
        run_jobs(state_of(folder), only=[kind[:-1]])
    printed = str(failure.value).splitlines()[0]
    assert printed.startswith(f"Error: paper.{kind}.odd: ")
    assert "odd.py" in printed and message in printed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"figures": {"Regression_MSE": "mine:spread"}}, "built-in figure"),
        *(
            ({"tables": {n: "mine:worst"}}, "built-in")
            for n in ("measures", "numbers", "precision")
        ),
        ({"tables": {"a-b": "mine:worst", "A_b": "mine:worst"}}, "too like paper.tables.a-b"),
        ({"tables": {"a": {"call": "mine:worst", "inputs": ["gone"]}}}, "no file or folder"),
        ({"figures": {"a": "mine:sprad"}}, "paper.figures.a: mine.py has no function sprad"),
        ({"figures": {"a": "mien:spread"}}, "paper.figures.a: there is no module mien"),
        ({"manuscript": "gone.tex"}, "paper.manuscript: there is no file"),
    ],
)
def test_a_faulty_config_is_refused(folder, changes, message):
    configure(folder, **changes)
    with pytest.raises(InputError, match=message):
        state_of(folder)


def test_redraw_makes_an_own_table_again(folder):
    edit(folder / "mine.py", ".max()", ".count()")
    try:
        assert invoke("redraw", folder, "worst.csv").exit_code == 0
    finally:
        sys.modules.pop("mine", None)
    assert "iid,2,2" in (folder / "reports/tables/worst.csv").read_text()


def rows_of(frame, width=7.2, names=()):
    return rows_in(*typeset([prepared(frame, names)[1]], "t", width).values())


def test_a_table_keeps_its_rows_its_order_and_its_text():
    frame = pd.DataFrame(
        {
            "rho": [0.25, 0.25, -1],
            "loss": [0.24812, 0.24812, np.nan],
            "note": ["50% & more", "50% & more", None],
            "n": pd.array([123456, 123456, None], dtype="Int64"),
            "loss_se": [0.0031, np.nan, 0.1],
            "ratio": [1 / 3, 2, np.inf],
        }
    )
    assert rows_of(frame) == [
        ["rho", "loss", "note", "n", "ratio"],
        ["0.25", "0.248 (0.003)", r"50\% \& more", "123456", "0.3333"],
        ["0.25", "0.2481", r"50\% \& more", "123456", "2.000"],
        ["-1", "--", "{--}", "--", r"\ensuremath{\infty}"],
    ]


def test_a_pivot_keeps_its_index_and_pairs_its_errors():
    long = pd.DataFrame({"n": [20, 20], "method": ["a", "b"], "v": [1.0, 2.0], "v_se": [0.2, 0.3]})
    wide = long.pivot(index="n", columns="method", values=["v", "v_se"])
    assert rows_of(wide) == [["", "v"], ["n", "a", "b"], ["20", "1.0 (0.2)", "2.0 (0.3)"]]
    assert list(prepared(wide)[0]) == ["n", "v a", "v b", "v a_se", "v b_se"]
    assert rows_of(long.iloc[:0, :2]) == [["n", "method"]]


def test_a_method_or_a_measure_is_not_taken_for_an_error():
    names = ["ols", "ols_se", "empirical_se"]
    methods = pd.DataFrame({"ols": [0.95], "ols_se": [0.74]})
    assert rows_of(methods, names=names) == [["ols", r"ols\textunderscore{}se"], ["0.95", "0.74"]]
    nested = pd.DataFrame({("value", "empirical_se"): [0.5], ("value_se", "empirical_se"): [0.02]})
    assert rows_of(nested, names=names)[-1] == ["0.50 (0.02)"]


def test_an_index_of_numbers_stays_unless_it_only_numbers_the_rows():
    assert rows_of(pd.Series({20: 0.9, 50: 0.95}))[1:] == [["20", "0.9"], ["50", "0.95"]]
    assert rows_of(pd.Series({1: 0.9, 0: 0.95}))[1:] == [["0.9"], ["0.95"]]
    assert rows_of(pd.DataFrame({"method": {7: "a", 3: "b"}})) == [["method"], ["a"], ["b"]]


def test_a_wide_or_long_table_is_set_in_parts_that_repeat_its_keys():
    frame = pd.DataFrame(np.random.default_rng(0).random((100, 8))).rename_axis("row")
    rows = rows_of(frame, width=3)
    assert [row[0] for row in rows].count("99") == 2
    assert sum(len(row) - 1 for row in rows if row[0] != "row") == 8 * 100
