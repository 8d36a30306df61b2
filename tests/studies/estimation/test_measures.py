"""The measures and their Monte Carlo errors, against their formulas and repeated studies."""

import numpy as np
import pytest
from scipy import stats

from config import extended_estimators
from depbayes.montecarlo import Results, precision
from depbayes.montecarlo.delta import Linearised
from depbayes.studies.estimation.measures import MEASURES
from tests.studies.estimation.own import call, output, studied


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    methods = {"mean": "mean", "normal": call("mean", student=False), "bounds": "z_bounds"}
    methods |= {"median": call("median", fails_above=1.5), "test": "z_test"}
    methods |= {"one-sided": call("z_bounds", open_above=True)}
    keys = {"replicates": 250, "block_size": 100, "level": 0.9, "null": 0.5}
    return studied(tmp_path_factory.mktemp("study"), "moving", methods, **keys)


def values(study, method):
    return study.table.loc[method, "value"].droplevel(["estimand", "n"]).to_dict()


@pytest.mark.parametrize(("method", "law"), [("mean", stats.t(7)), ("normal", stats.norm())])
def test_each_measure_is_its_formula(study, method, law):
    estimate, se, truth = (output(study, method, key)[:, 0] for key in ("estimate", "se", "truth"))
    error, half = estimate - truth, law.ppf(0.95) * se
    assert truth.std() > 5 and error.std() < 1
    assert values(study, method) == pytest.approx(
        {
            "bias": error.mean(),
            "empirical_se": error.std(ddof=1),
            "mse": np.mean(error**2),
            "model_se": np.mean(se**2) ** 0.5,
            "se_error": 100 * (np.mean(se**2) ** 0.5 / error.std(ddof=1) - 1),
            "coverage": np.mean(abs(error) <= half),
            "width": 2 * half.mean(),
            "rejection": np.mean(2 * law.sf(abs(estimate - 0.5) / se) <= 0.1),
            "relative_precision": 0,
        },
        rel=1e-10,
        abs=0,
    )


def test_a_method_gets_the_measures_that_its_result_allows(study):
    expected = {"bounds": {"coverage", "width", "rejection"}, "test": {"rejection"}}
    expected |= {"one-sided": {"coverage", "rejection"}}
    expected |= {"median": {"bias", "empirical_se", "mse", "relative_precision"}}
    run = study.results.run
    for method, names in expected.items():
        assert set(values(study, method)) == names
        assert {name for name in run.measure_labels if run.has_measure(method, name)} == names
    assert values(study, "bounds")["width"] == pytest.approx(2 * stats.norm.ppf(0.95) / 8**0.5)
    assert values(study, "bounds")["rejection"] == values(study, "test")["rejection"]


def test_relative_precision_is_on_the_shared_successes(study):
    first, own = (output(study, method, "error")[:, 0] for method in ("mean", "median"))
    both = ~np.isnan(own)
    row = study.table.loc["median", "relative_precision", "", 8]
    assert 5 < row["failures"] == 250 - both.sum()
    assert row["value"] == pytest.approx(100 * (first[both].var() / own[both].var() - 1))
    assert study.findings.loc["median < mean", "verdict"] == "no verdict"


@pytest.mark.parametrize("skewed", [False, True])
def test_each_monte_carlo_error_is_the_spread_over_repeated_studies(skewed, tmp_path):
    weights = {"even": [0.25] * 4, "uneven": [0.7, 0.1, 0.1, 0.1]}
    methods = {name: call("of_many", True, weights=each) for name, each in weights.items()}
    process = call("many", True, skewed=skewed)
    rows = studied(tmp_path, process, methods, sizes=[*range(1, 9)], replicates=600).table
    for measure, found in rows.loc["uneven"].groupby("measure"):
        ratio = found["value"].std() / np.mean(found["value_se"] ** 2) ** 0.5
        assert len(found) == 400 and abs(ratio - 1) < 3.5 / (2 * 400) ** 0.5, measure
    # The formula for normal estimates would not have passed.
    spread = rows.loc["uneven", "empirical_se"]["value"]
    assert (spread.std() > 1.5 * spread.mean() / (2 * 599) ** 0.5) == skewed


def test_the_delta_method_is_the_jackknifes_limit_whatever_the_blocks_or_the_offset():
    terms = np.random.default_rng(0).gamma(3, size=(4000, 2, 1))
    function = MEASURES["se_error"].score.function
    pseudo = Linearised.of(function, [terms]).pseudo_values(terms)
    error, se = terms[..., 0].T
    variances = (np.sum(error**2) - error**2 - (error.sum() - error) ** 2 / 3999) / 3998
    left_out = 100 * np.sqrt((np.sum(se**2) - se**2) / 3999 / variances)
    assert pseudo.std() == pytest.approx(3999 * left_out.std(), rel=0.01)
    moved = terms + np.array([[1e7], [0]])
    again = Linearised.of(function, np.split(moved, [7, 1000])).pseudo_values(moved)
    np.testing.assert_allclose(again, pseudo, atol=1e-4)


def test_a_constant_estimate_has_no_ratio_to_its_spread_and_no_failure(tmp_path):
    methods = {"mean": "mean", "constant": call("returning", value={"estimate": 0.3, "se": 1})}
    study = studied(tmp_path, "normal", methods)
    found = values(study, "constant")
    assert found["empirical_se"] == 0 and {"se_error", "relative_precision"}.isdisjoint(found)
    assert not study.table["failures"].any()


def test_a_target_is_on_the_measure_that_it_names(tmp_path):
    methods = {"mean": "mean", "wide": call("mean", factor=100), "test": "z_test"}
    results = studied(tmp_path, "normal", methods, replicates=400).results

    def needed(target, **keys):
        run = results.run.changed(target_se=target, **keys)
        return precision.total_replicates([Results(run, results.pages, results.read)])["needed"]

    # For normal errors of variance 1/8, by the usual formulas; the pilot's own error adds to them.
    assert 1 < needed({"empirical_se": 0.002}) / (1 / 8 / 2 / 0.002**2) < 1.6
    assert 1 < needed(0.002) / (2 / 64 / 0.002**2) < 1.6
    always_covers = {"wide": results.run.scenario.own_methods["wide"]}
    assert needed({"coverage": 0.001}, own_methods=always_covers) > 2000


def test_the_extended_studies_agree_with_what_is_known(tmp_path):
    def own(name, **options):
        return call(name, True, **options) | {"call": f"{extended_estimators.__name__}:{name}"}

    methods = {name: own("slope", differences=d) for d, name in enumerate(["levels", "steps"])}
    table = studied(tmp_path, own("walks"), methods, sizes=[50, 250], replicates=2000).table
    for method, rates in (("levels", [0.662, 0.847]), ("steps", [0.05, 0.05])):
        rows = table.loc[method, "rejection"]
        assert (abs(rows["value"] - rates) < 3.5 * rows["value_se"]).all()

    methods = {"gls": own("class_means", nugget=0), "plain": own("class_means", nugget=1)}
    table = studied(tmp_path, own("stations"), methods, sizes=[16], replicates=2000).table
    rows = table.loc["gls", "coverage"]
    assert (abs(rows["value"] - 0.95) < 3.5 * rows["value_se"]).all()
    assert (table.loc["plain", "coverage"]["value"] < 0.8).all()


def test_the_extended_var_estimates_are_those_of_plain_regressions(monkeypatch):
    from statsmodels.api import OLS

    paths, _ = extended_estimators.var_paths(np.random.default_rng(0), 30, 2)
    lags = np.column_stack([np.ones(30), np.vstack([np.zeros(3), paths[1, :-1]])])
    fit = OLS(paths[1, :, 1], lags).fit()
    monkeypatch.setattr(extended_estimators, "PRIOR_VARIANCE", 1e8)
    flat = extended_estimators.var_posterior(paths, centre=0)
    for found in (extended_estimators.var_least_squares(paths)["a21"], flat["a21"]):
        assert (found["estimate"][1], found["se"][1]) == pytest.approx((fit.params[1], fit.bse[1]))
