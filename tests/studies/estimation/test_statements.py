"""Verdicts on estimators and tests whose true ranking is known."""

import numpy as np
import pytest
from scipy import stats

from depbayes.studies.estimation.verdicts import Share
from tests.studies.estimation.own import call, output, studied

NOMINAL = "the {} of {} is nominal ({})"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The truth of a is the null, and that of b is not."""
    methods = {"good": "each", "narrow": call("each", factor=0.5), "a": call("each", only="a")}
    methods |= {"poor-a": call("each", noisy="a"), "poor-b": call("each", noisy="b")}
    compare = ["poor-a < poor-b on empirical_se", "poor-a < poor-b on empirical_se for b at n=8"]
    compare += ["good < poor-a on relative_precision for a", "a < poor-a on width"]
    compare += [f"good < narrow on rejection{where}" for where in ("", " for a", " for b")]
    compare += [f"good < narrow on {measure}" for measure in ("coverage", "se_error", "bias")]
    folder = tmp_path_factory.mktemp("study")
    return studied(folder, "two", methods, sizes=[4, 8], replicates=600, compare=compare)


@pytest.mark.parametrize(
    ("statement", "verdict", "best", "over"),
    [
        ("poor-a < poor-b on empirical_se", "mixed", "low", "n = 4, 8 and the estimands a, b"),
        ("poor-a < poor-b on empirical_se for b at n=8", "holds", "low", "n = 8 for b"),
        ("good < poor-a on relative_precision for a", "holds", "high", "n = 4, 8 for a"),
        ("a < poor-a on width", "holds", "low", "n = 4, 8 for a"),
        ("good < narrow on rejection for a", "holds", "0.05", "n = 4, 8 for a"),
        ("good < narrow on rejection for b", "fails", "1", "n = 4, 8 for b"),
        ("good < narrow on rejection", "mixed", "its ideal", "n = 4, 8 and the estimands a, b"),
        ("good < narrow on coverage", "holds", "0.95", "n = 4, 8 and the estimands a, b"),
        ("good < narrow on se_error", "holds", "0", "n = 4, 8 and the estimands a, b"),
        ("good < narrow on bias", "equal", "0", "n = 4, 8 and the estimands a, b"),
        ("poor-a < good", "fails", "low", "n = 4, 8 and the estimands a, b"),
    ],
)
def test_a_statement_goes_by_its_measures_ideal_or_direction(study, statement, verdict, best, over):
    assert list(study.findings.loc[statement, ["verdict", "best", "over"]]) == [verdict, best, over]


def test_a_mixed_verdict_names_its_estimands(study):
    row = study.findings.loc["poor-a < poor-b on empirical_se"]
    assert (row["holds_at"], row["fails_at"]) == ("n=4 for b; n=8 for b", "n=4 for a; n=8 for a")


def test_an_estimand_that_a_method_leaves_out_has_no_rows_and_no_failures(study):
    assert set(study.table.loc["a"].index.get_level_values("estimand")) == {"a"}
    assert not study.table["failures"].any()


def test_a_size_is_judged_only_where_the_truth_is_the_null(study):
    row = study.findings.loc[NOMINAL.format("size", "narrow", "0.025 to 0.075")]
    assert (row["verdict"], row["over"]) == ("fails", "n = 4, 8 for a")
    assert (
        study.findings.loc[NOMINAL.format("size", "good", "0.025 to 0.075"), "verdict"] != "fails"
    )


def test_a_rate_whose_null_is_true_only_sometimes_is_neither_size_nor_power(tmp_path):
    methods = {"good": call("each", only="b"), "narrow": call("each", only="b", factor=0.5)}
    compare = ["good < narrow on rejection"]
    found = studied(tmp_path, call("two", slab=0.5), methods, compare=compare).findings
    assert found.loc[compare[0], "withheld"] == "rejection has no ideal value here"
    assert not found.index.str.contains("size").any()


def test_a_contrast_of_spreads_is_on_the_shared_successes(tmp_path):
    methods = {"mean": "mean", "median": call("median", fails_above=1)}
    compare = ["mean < median on empirical_se"]
    study = studied(tmp_path, "moving", methods, compare=compare)
    first, second = (output(study, method, "error")[:, 0] for method in methods)
    both = ~np.isnan(second)
    expected = first[both].std(ddof=1) - second[both].std(ddof=1)
    assert study.findings.loc[compare[0], "estimate"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("replicates", "level", "verdict"),
    [(60, 0.95, "too close to call"), (60, 0.999, "too close to call"), (300, 0.95, "fails")],
)
def test_a_coverage_of_one_is_not_taken_for_certain(replicates, level, verdict, tmp_path):
    methods = {"wide": call("mean", factor=100)}
    found = studied(tmp_path, "normal", methods, replicates=replicates, level=level).findings
    assert list(found["verdict"]) == [verdict, verdict]
    assert found["lower"].iloc[0] == pytest.approx(0.005 ** (1 / replicates))


def test_coverages_of_one_and_zero_are_not_ranked_by_a_hair(tmp_path):
    methods = {"wide": call("mean", factor=1e6), "point": call("mean", factor=0)}
    compare = ["wide < point on coverage"]
    found = studied(tmp_path, "normal", methods, level=0.51, compare=compare).findings
    assert found.loc[compare[0], "verdict"] == "too close to call"


@pytest.mark.parametrize("hits", [0, 1, 57, 60])
def test_a_shares_interval_is_the_exact_one(hits):
    expected = stats.binomtest(hits, 60).proportion_ci(0.995)
    assert Share(hits / 60, 0, 60).interval(tests=2) == pytest.approx(tuple(expected))
