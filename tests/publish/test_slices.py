"""Slices of the measures as tables and figures, from the config and in a notebook."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import depbayes
from depbayes.errors import InputError
from depbayes.plotting.names import Names, short_keys
from depbayes.plotting.slices import View
from depbayes.publish.figures import notebook_figure
from tests.papers import write_config
from tests.planned import plan_in, run_jobs, state_of
from tests.plotting.pdfs import rows_in

CODE = """
def draw(rng, n, centre, noise):
    return centre + rng.normal(size=n) * (3 if noise == "wide" else 1), centre

def mean(x, shrink=1):
    return {"estimate": shrink * x.mean(), "se": x.std(ddof=1) / len(x) ** 0.5}
"""
CENTRE, NOISE = "process.options.centre", "process.options.noise"
SIZES = {"measure": "rejection", "where": {"centre": 0}, "rows": ["noise", "method"]}
PAPER = {
    "title": "Means & <errors>",
    "formats": ["png"],
    "labels": {"swept": {"centre": "μ", "n": "G"}, "methods": {"half": "Half"}},
    "tables": {"sizes": SIZES | {"columns": ["n"]}},
    "figures": {"power": {"measure": "rejection", "x": "centre", "rows": "noise", "columns": "n"}},
}
STUDY = {
    "replicates": 40,
    "sizes": [5, 10],
    "measures": ["bias", "rejection"],
    "own_methods": {"mean": "own:mean", "half": {"call": "own:mean", "options": {"shrink": 0.5}}},
    "scenarios": {
        "s": {
            "process": {"call": "own:draw", "options": {"centre": 0, "noise": ""}},
            "sweep": {CENTRE: [0, 0.5], NOISE: ["wide", "narrow"]},
        }
    },
}


def configure(folder, **paper):
    (folder / "own.py").write_text(CODE)
    write_config(folder, {"paper": PAPER | paper, "estimation": STUDY})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    configure(folder := tmp_path_factory.mktemp("slices"))
    run_jobs(state_of(folder))
    return folder


@pytest.fixture(scope="module")
def results(folder):
    return depbayes.read_results(folder)


def test_each_cell_is_its_row_of_the_measures(results):
    table = results.table(["rejection", "bias"], rows=["noise", "centre", "method"], columns="n")
    assert table.index.names == ["noise", "μ", "Method"] and table.columns.names[1] == "G"
    assert table.index[0] == ("wide", 0, "mean") and table.columns[0] == ("Rejection rate", 5)
    assert table.size == len(results.measures)
    for row in results.measures.to_dict("records"):
        method = row["method"].replace("half", "Half")
        measure = {"bias": "Bias", "rejection": "Rejection rate"}[row["measure"]]
        cell = table[measure, row["n"]][row[NOISE], row[CENTRE], method]
        assert (float(cell), cell.se) == (row["value"], row["value_se"])


def test_a_title_names_no_swept_value_that_varies_down_the_table(results):
    table = results.table("bias", where={"n": 5}, rows=["setting", "method"])
    assert "G = 5" in table.attrs["title"] and "μ" not in table.attrs["title"]


def test_a_table_of_the_config_has_its_latex_and_its_rows(folder, results):
    cells = results.table(**SIZES, columns=["n"]).map(str).to_numpy().tolist()
    head, *body = rows_in((folder / "reports/paper/sizes.tex").read_text())
    assert head == ["noise", "Method", "G = 5", "G = 10"]
    assert [row[0] for row in body] == ["wide", "", "narrow", ""]
    assert [row[2:] for row in body] == cells
    header, *lines = (folder / "reports/tables/measures.csv").read_text().splitlines()
    wanted = [line for line in lines if ",rejection," in line and "centre=0," in line]
    assert (folder / "reports/tables/sizes.csv").read_text().splitlines() == [header, *wanted]
    assert len(wanted) == 8 and "sizes" not in results.tables


def test_a_figure_has_each_row_in_its_panel_and_its_labels_at_the_margins(results):
    grid = results.plot(**PAPER["figures"]["power"], limits=[0, 1]).axes
    assert [axes.get_title() for axes in grid] == ["G = 5", "G = 10", "", ""]
    sides = ["".join(text.get_text() for text in axes.texts) for axes in grid]
    assert sides == ["", "noise = wide", "", "noise = narrow"]
    rows = results.measures.query("measure == 'rejection' and method == 'mean'")
    for axes, (_, own) in zip(grid, rows.groupby([NOISE, "n"], sort=False), strict=True):
        assert axes.lines[0].get_xydata().tolist() == own[[CENTRE, "value"]].to_numpy().tolist()
        assert axes.get_ylim() == (0, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "n varies. Put it in rows or columns"),
        ({"columns": ["n"], "where": {}}, "centre varies"),
        ({"columns": ["n", "noise"]}, "noise is placed twice"),
        ({"columns": ["size"]}, "unknown factor 'size'"),
        ({"columns": ["n"], "where": {"centre": 7}}, "unknown value of centre '7'; use one of 0, "),
        ({"measure": "bais"}, "did you mean 'bias'"),
        ({"measure": []}, "measure"),
    ],
)
def test_a_faulty_slice_is_refused_before_anything_runs(results, changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        results.table(**SIZES | changes)
    configure(tmp_path, tables={"t": SIZES | changes})
    with pytest.raises(InputError, match=rf"paper\.tables\.t.*{message}"):
        plan_in(tmp_path, tmp_path / "config.yaml")


def test_a_users_report_opens_with_their_findings_and_has_no_dead_link(folder):
    page = (folder / "reports/report.html").read_text()
    assert "<h1>Means &amp; &lt;errors&gt;</h1>" in page
    _, first, *_ = page.split("<h2")
    assert "Findings" in first and "Rejection rate" in first
    assert "The size of Half is nominal" in first
    assert not re.search("Reihanian|Karaliut|[Cc]laim|Study \\d|process.options.centre =", page)
    links = re.findall(r'<a href="([^#"]+)"', page)
    assert "tables/measures.csv" in links and all((folder / "reports" / x).exists() for x in links)


def test_results_show_their_table_and_verdicts(results):
    for text in (str(results), results._repr_html_()):
        assert "Rejection rate" in text and "The size of Half is nominal" in text
        assert str(results.table("bias").iloc[0, 0]) in text
    code = "import sys, depbayes.publish.results; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_swept_key_goes_by_its_last_part_only_where_that_is_unique():
    keys = ["a.rate", "b.rate", "a.shift", "a.n", "lags.0"]
    assert list(short_keys(keys).values()) == ["a.rate", "b.rate", "shift", "a.n", "lags.0"]


def plotted(**columns):
    rows = pd.DataFrame({"study": "s", "method": "m", "measure": "y"} | columns)
    rows = rows.assign(replicates=1000, failures=0)
    names = {"s": Names(methods={"m": ""})}
    return notebook_figure(View(measure="y", fills=True), {"measures": rows}, names)


@pytest.mark.parametrize(("se", "is_wild"), [(39, True), (0.5, False)])
def test_a_wild_value_does_not_set_the_axis_but_a_precise_one_does(se, is_wild):
    (axes,) = plotted(n=range(5), value=[0.1, -0.2, 0.3, 0, 40], value_se=[0.01] * 4 + [se]).axes
    arrows = [line.get_xydata().tolist() for line in axes.lines if not line.get_clip_on()]
    top = axes.get_ylim()[1]
    assert (top < 0.5) == is_wild and arrows == [[[4, top]]] * is_wild


def test_a_ratios_bar_is_its_own_interval():
    ends = {"value_lower": [0.5, np.nan], "value_upper": [3, np.nan]}
    (axes,) = plotted(n=[1, 2], value=1.0, value_se=0.4, **ends).axes
    bars = [segment[:, 1] for segment in axes.collections[0].get_segments()]
    np.testing.assert_allclose(bars, [[0.5, 3], [1 - 1.96 * 0.4, 1 + 1.96 * 0.4]])
