"""The measures that appear only when asked for, and the verdicts that use them."""

import numpy as np
import pytest
from scipy import stats

from depbayes.errors import InputError
from depbayes.montecarlo import delta
from tests.studies.estimation.own import call, output, studied

HERE = f"{__name__}:"
SWEEP = {"process.options.centre": [0, 0.5]}


def cauchy(x):
    return x[0] / x[1]


def greater(x, factor=1.0):
    return {
        "estimate": x.mean(),
        "lower": x.mean() - factor * 1.645 / len(x) ** 0.5,
        "upper": np.inf,
    }


def one(result, truth):
    return 1


def test_each_is_its_formula_and_none_is_there_by_default(tmp_path):
    asked = ["rmse", "median_bias", "median_absolute_error"]
    methods = {"median": call("median", fails_above=1.5)}
    study = studied(tmp_path, "moving", methods, measures=asked, replicates=1200)
    errors = output(study, "median", "error")
    errors = errors[~np.isnan(errors)]
    expected = np.mean(errors**2) ** 0.5, np.median(errors), np.median(abs(errors))
    assert [study.table.loc[("median", name, "", 8), "value"] for name in asked] == pytest.approx(
        expected
    )
    usual = studied(tmp_path, "moving", methods).table.index.get_level_values("measure")
    assert {*asked, "seconds", "adjusted_power"}.isdisjoint(usual)


def test_an_own_measure_keeps_such_a_name(tmp_path):
    study = studied(tmp_path, "normal", {"mean": "mean"}, own_measures={"rmse": HERE + "one"})
    assert study.table.loc[("mean", "rmse", "", 8), "value"] == 1


def test_a_statement_on_one_that_is_not_listed_says_so(tmp_path):
    with pytest.raises(InputError, match="add it to `measures`"):
        studied(tmp_path, "normal", {"a": "mean", "b": "median"}, compare=["a < b on rmse"])


def spread_ratio(pseudo_values):
    """The mean standard error over the real spread, of ``(replicates, studies)``."""
    errors = pseudo_values.std(axis=0, ddof=1) / len(pseudo_values) ** 0.5
    return errors.mean() / pseudo_values.mean(axis=0).std()


@pytest.mark.parametrize("law", [stats.norm, stats.expon, stats.cauchy])
def test_a_medians_error_is_its_spread(law):
    found = delta.at_each_point(delta.median, law.rvs(size=(500, 600), random_state=1))
    assert 0.92 < spread_ratio(found) < 1.15


@pytest.mark.parametrize("shared", [True, False])
def test_adjusted_power_is_that_of_the_exact_test_and_its_error_is_its_spread(shared):
    null, other = np.random.default_rng(2).normal(size=(2, 1000, 400))
    oversized = (2 * stats.norm.sf(3 * abs(z)) for z in (2 + (null if shared else other), null))
    found = delta.at_each_point(lambda *p: delta.adjusted_power(0.05, *p), *oversized)
    assert found.mean() == pytest.approx(0.516, abs=0.006)
    assert 0.9 < spread_ratio(found) < 1.15


def test_a_test_that_always_rejects_has_the_power_of_its_size():
    np.testing.assert_allclose(delta.adjusted_power(0.05, np.zeros(70), np.zeros(70)), 0.05)


def test_power_is_adjusted_by_the_setting_that_differs_in_one_key(tmp_path):
    methods = {"t": "mean", "narrow": call("mean", factor=0.3), "z": "z_test"}
    methods["always"] = call("returning", value={"p_value": 0})
    compare = ["narrow < t on rejection", "always < t on rejection"]
    sweep = SWEEP | {"sizes": [[8], [8, 16]], "level": [0.9, 0.95]}
    keys = {"measures": ["rejection", "adjusted_power"], "replicates": 1500, "compare": compare}
    study = studied(tmp_path, call("normal", centre=0), methods, sweep=sweep, **keys)
    rows = study.table.xs("adjusted_power", level="measure").reset_index()
    assert len(rows) == 4 * 2 * 3 * 2
    shift = rows["process.options.centre"] * rows["n"] ** 0.5
    critical = stats.norm.ppf((1 + rows["level"]) / 2)
    exact = stats.norm.sf(critical - shift) + stats.norm.cdf(-critical - shift)
    assert (abs(rows["value"] - exact) <= 3.5 * rows["value_se"] + 1e-9)[
        rows["method"] == "z"
    ].all()
    t, narrow = (rows.loc[rows["method"] == name, "value"] for name in ("t", "narrow"))
    np.testing.assert_allclose(t, narrow)
    powers = study.findings[study.findings["setting"].str.contains("centre=0.5")]
    assert set(powers["note"]) == {"power is adjusted for size"}
    assert set(powers.loc[[compare[0]], "verdict"]) == {"too close to call"}
    assert set(powers.loc[[compare[1]], "verdict"]) == {"fails"}


def test_a_statement_is_adjusted_unasked_or_says_that_it_is_not(tmp_path):
    methods, compare = (
        {"t": "mean", "narrow": call("mean", factor=0.3)},
        ["narrow < t on rejection"],
    )
    process = call("normal", centre=0.5)
    alone = studied(tmp_path, process, methods, compare=compare).findings.loc[compare[0]]
    assert alone["verdict"] == "holds" and "not adjusted" in alone["note"]
    swept = studied(tmp_path, process, methods, compare=compare, sweep=SWEEP).findings
    assert list(swept.loc[compare[0], "verdict"]) == ["fails", "too close to call"]


def test_inside_a_one_sided_null_a_rejection_is_an_error(tmp_path):
    methods = {"valid": {"call": HERE + "greater"}}
    methods["invalid"] = {"call": HERE + "greater", "options": {"factor": 0.2}}
    compare = ["invalid < valid on rejection"]
    found = studied(tmp_path, call("normal", centre=-0.2), methods, compare=compare, replicates=500)
    sizes = [f"the size of {name} is nominal (at most 0.075)" for name in methods]
    assert list(found.findings.loc[[*compare, *sizes], "verdict"]) == ["fails", "holds", "fails"]


def test_where_a_few_replicates_make_the_mean_the_median_is_named(tmp_path):
    methods = {"mean": "mean", "wild": {"call": HERE + "cauchy"}, "median": "median"}
    compare = ["mean < wild", "mean < wild on bias", "mean < wild on median_absolute_error"]
    compare += ["mean < median on bias"]
    keys = {"measures": ["mse", "bias", "median_absolute_error"], "replicates": 500}
    found = studied(tmp_path, "normal", methods, compare=compare, **keys).findings.loc[compare]
    assert [note.rpartition(" ")[2] for note in found["note"]] == [
        "median_absolute_error",
        "median_bias",
        "",
        "",
    ]
    assert list(found["replicates_needed"].notna()) == [False, False, False, True]
    assert found["verdict"].iloc[2] == "holds"


def test_identical_estimators_are_equal_and_shares_that_happen_to_agree_are_not(tmp_path):
    methods = {"a": "mean", "copy": "mean", "wider": call("mean", factor=1.0001)}
    compare = [f"a < copy on {name}" for name in ("mse", "bias", "empirical_se", "coverage")]
    compare += ["a < wider on mse", "a < wider on coverage"]
    found = studied(tmp_path, "normal", methods, compare=compare).findings.loc[compare]
    assert list(found["verdict"]) == ["equal"] * 5 + ["too close to call"]


@pytest.mark.parametrize("statement", ["mean < noisy on bias", "noisy < mean on bias"])
def test_the_noise_in_either_methods_distance_from_the_ideal_widens_the_interval(
    tmp_path, statement
):
    methods = {"mean": call("each", only="a"), "noisy": call("each", only="a", noisy="a")}
    study = studied(tmp_path, "two", methods, compare=[statement], replicates=400)
    row, biases = study.findings.loc[statement], study.table.xs("bias", level="measure")["value"]
    shorter = min(row["upper"] - row["estimate"], row["estimate"] - row["lower"])
    assert shorter == pytest.approx(stats.t.ppf(0.995, 399) * row["se"] + biases.abs().sum())
