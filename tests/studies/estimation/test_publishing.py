"""One study, from its config to its tables, figures and report."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import depbayes
from depbayes.montecarlo.summaries import failure_rows
from depbayes.plotting.names import Names
from depbayes.plotting.sheet import Sheet
from depbayes.studies.estimation.plots import zip_plot
from depbayes.studies.estimation.summaries import tables
from tests.planned import ROOT, plan_of, run_jobs, state_of
from tests.studies.estimation.own import call, scenario, studied

SCENARIOS = {
    "two": scenario(
        "two",
        {"good": call("each", only="a"), "plain": call("returning", value={"b": 0.5})},
        sizes=[4, 8],
        measures=["bias", "empirical_se", "coverage"],
        compare=["good < good on empirical_se for a at n=8"],
    ),
    "power": scenario("normal", {"test": "z_test"}, sweep={"process.options.centre": [0, 1]}),
    "no-size": scenario("normal", {"test": "z_test"}, null=1),
    "broken": scenario("normal", {"plain": call("returning", value="")}, measures=["bias"]),
}
PAPER = {"labels": {"estimands": {"a": "Slope"}}, "formats": ["png"], "width": "3.5in"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("estimation")
    config = {"estimation": {"scenarios": SCENARIOS}, "paper": PAPER}
    (folder / "config.yaml").write_text(json.dumps(config))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT)
        run_jobs(state_of(folder))
    return folder


def test_just_the_tables_and_figures_that_have_rows_are_made(folder):
    shown = ["broken.bias", "no-size.rejection", "power.rejection"]
    shown += ["two.bias", "two.coverage", "two.empirical_se"]
    latex = {file.stem: file.read_text() for file in folder.glob("reports/paper/*estimation*")}
    findings = ["findings.estimation.power", "findings.estimation.two"]
    assert sorted(latex) == [*(f"estimation.{name}" for name in shown), *findings]
    assert all("toprule" in text for text in latex.values())
    assert "failed" in latex["estimation.broken.bias"]
    assert "Slope & 4 &" in latex["estimation.two.bias"]
    figures = sorted(file.stem for file in folder.glob("reports/figures/*"))
    assert figures == [*(f"estimation_measure.{name}" for name in shown), "estimation_zip.two.a"]


def test_each_row_of_the_table_can_be_quoted(folder):
    keys = dict(
        line.split("\t")[:2]
        for line in (folder / "reports/paper/keys.txt").read_text().splitlines()
    )
    rows = pd.read_csv(folder / "reports/tables/measures.csv").query("scenario == 'two'")
    assert len(rows) == 10
    for row in rows.itertuples():
        printed = keys[f"estimation/two/{row.method}/{row.estimand}/{row.measure}/n={row.n}"]
        value = float(printed.split()[0].replace("−", "-"))
        assert value == pytest.approx(row.value, abs=row.value_se + 1e-12)


def test_the_report_says_where_a_size_was_judged(folder):
    page = (folder / "reports/report.html").read_text()
    assert "The coverage of good is nominal (0.925 to 0.975), at each of n = 4, 8 for Slope" in page
    assert "at n = 8” is too close to call at centre = 0 (" in page


def test_replicates_and_a_replay_give_the_estimates_behind_the_table(folder):
    rows = depbayes.replicates(folder, method="good", estimand="a", n=8)
    wide = rows.pivot_table(index="replicate", columns="measure", values="value")
    assert {"estimate", "se", "truth", "coverage"} <= set(wide) and "p_value" not in wide
    table = pd.read_csv(folder / "reports/tables/measures.csv").query("method == 'good' & n == 8")
    errors = wide["estimate"] - wide["truth"]
    expected = [errors.mean(), errors.std(), wide["coverage"].mean()]
    np.testing.assert_allclose(table["value"], expected)
    again = depbayes.replay(folder, method="good", replicate=37)
    assert again["estimate"][1] == wide.loc[37, "estimate"]


def test_a_method_that_often_gives_no_interval_is_marked_with_the_cause(tmp_path):
    methods = {"steady": "mean", "patchy": "sometimes_without_se"}
    results = studied(tmp_path, "normal", methods).results
    sheet = Sheet(7, Names(methods={name: name for name in methods}))
    zip_plot(sheet, tables([results])["estimation_intervals"])
    assert [axes.get_title() for axes in sheet.figure.axes] == ["steady", "patchy ‡"]
    causes = {(row["method"], row["first_error"]) for row in failure_rows([results])}
    assert causes == {("patchy", "the method left out a value that it needs")}


def test_each_estimand_has_its_own_figure_if_one_would_not_fit_a_page():
    methods = {"a-only": call("each", only="a"), "b-bare": call("returning", value={"b": 0.5})}
    sweep = {"process.options.slab": [0, 0.5], "level": [0.8, 0.9, 0.95]}
    given = scenario("two", methods, sizes=[4, 6, 8], measures=["bias", "width"], sweep=sweep)
    outputs = [
        file for job in plan_of("estimation", given).jobs_of("figures") for file in job.outputs
    ]
    tags = {Path(file).stem.removeprefix("estimation_measure.s.") for file in outputs}
    assert tags == {"bias.a", "bias.b", "width.a"}
