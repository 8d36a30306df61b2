from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import Block
from depbayes.studies.regression.study import STUDY
from tests.planned import PROCESS, ROOT, losses, plan_in, results_of, run_of
from tests.reference.draws import assert_mean_is

# At n = 20, 60 and 100, from 300,000 replicates with a standard error of at most 0.0002.
REFERENCE = {
    ("a", "known"): {"obr": [0.2130, 0.2045, 0.2025], "plugin": [0.2366, 0.2130, 0.2078]},
    ("b", "known"): {"obr": [0.2132, 0.2044, 0.2024], "plugin": [0.2538, 0.2208, 0.2128]},
    ("a", "estimated"): {
        "obr": [0.2520, 0.2125, 0.2069],
        "plugin": [0.2863, 0.2224, 0.2128],
        "iid": [0.2839, 0.2254, 0.2158],
    },
    ("b", "estimated"): {
        "obr": [0.2608, 0.2127, 0.2069],
        "plugin": [0.3012, 0.2293, 0.2174],
        "iid": [0.2863, 0.2329, 0.2221],
    },
}
SMALL = PROCESS | {"intercept": [1, -1], "sizes": [15, 40], "test_points": 30, "replicates": 100}


@pytest.mark.parametrize(("name", "mode"), REFERENCE)
def test_the_papers_scenarios_give_the_reference_risks(name, mode, tmp_path):
    larger = ["regression={replicates: 20000, sizes: [20, 60, 100], test_points: 5}", "sgts=null"]
    plan = plan_in(tmp_path, ROOT / "config" / "config.yaml", overrides=larger)
    run = plan.entries["ab".index(name)].run.load()
    for method, risks in losses(run, mode).items():
        # The reference has 15 times the replicates, and four decimals.
        reference_se = np.hypot(risks.std(axis=0) / np.sqrt(300_000), 3e-5)
        assert_mean_is(risks, REFERENCE[name, mode][method], reference_se)


@pytest.mark.parametrize(
    "changes",
    [{}, {"regime": "continuation"}, {"regime": "stationary"}, {"tail_freedom": 9}, {"order": 2}],
)
def test_the_sampled_mse_estimates_the_exact_risk(changes):
    run = run_of(
        "regression", SMALL | {"replicates": 2000, "methods": ["obr", "var_ols"]} | changes
    )
    exact, sampled = losses(run, "estimated"), losses(run, "estimated", "sampled")
    for method in exact:
        assert_mean_is(sampled[method] - exact[method], 0)


@pytest.mark.parametrize("regime", ["continuation", "stationary"])
def test_the_risk_is_the_error_on_a_later_row_of_the_same_path(regime):
    run = run_of("regression", SMALL | {"sizes": [15], "replicates": 8000, "regime": regime})
    longer, errors = run_of("regression", SMALL | {"sizes": [80]}), []
    for chunk in Block(0, 8000).chunks:
        rule = chain.fit(run, "known", chain.simulate(run, chunk))["obr"].rule.rule
        paths = chain.simulate(longer, chunk).arrays["paths"]
        x, y = paths[:, 15 if regime == "continuation" else -1].T
        errors.append(rule.intercept[:, 0] + rule.slopes[:, 0, 0] * x - y)
    assert_mean_is(np.hstack(errors) ** 2 - losses(run, "known")["obr"][:, 0], 0)


def test_with_the_truth_from_the_prior_obr_has_the_least_risk():
    drawn = {"truth": "prior", "prior": {"cov": [0.1, 0.005, 0.005]}, "replicates": 3000}
    risks = losses(
        run_of("regression", SMALL | drawn | {"methods": ["obr", "plugin", "var_ols"]}), "known"
    )
    for rival in ("plugin", "var_ols"):
        gap = risks[rival] - risks["obr"]
        assert (gap.mean(axis=0) > 4 * gap.std(axis=0) / np.sqrt(len(gap))).all()


def test_explosive_draws_are_failures_and_spoil_no_other_replicate():
    wild = SMALL | {"truth": "prior", "prior": {"cov": 1}, "sizes": [15, 900]}
    risks = losses(run_of("regression", wild), "estimated")["obr"]
    assert 10 < np.isnan(risks[:, 1]).sum() < 100
    assert np.nanmin(risks) >= 0.75


PIPELINE = make_pipeline(StandardScaler(), LinearRegression())


@pytest.mark.parametrize(
    "call",
    ["sklearn.linear_model:LinearRegression", "tests.studies.test_regression_study:PIPELINE"],
)
def test_scikit_learn_sees_the_same_draws(call):
    own = {"own_methods": {"ols": call}}
    run = run_of("regression", SMALL | own)
    sampled, exact = losses(run, "estimated", "sampled"), losses(run, "estimated")
    np.testing.assert_allclose(sampled["ols"], sampled["iid"])
    assert_mean_is(exact["ols"] - exact["iid"], 0)


def test_random_estimators_repeat():
    trees = {"call": "sklearn.tree:ExtraTreeRegressor", "options": {"max_depth": 2}}
    run = run_of("regression", SMALL | {"replicates": 20, "own_methods": {"trees": trees}})
    np.testing.assert_array_equal(*(losses(run, "estimated")["trees"] for _ in range(2)))


def test_the_claims_are_their_literal_contrasts(tmp_path):
    second = {"lags": [*PROCESS["lags"], [[-0.5, 0], [0, 0.1]]]}
    results, risks = [], []
    for order, changes in enumerate(({}, second)):
        (folder := tmp_path / str(order)).mkdir()
        results += results_of("regression", SMALL | changes, folder)
        risks.append([losses(results[-1].run, mode) for mode in ("known", "estimated")])
    results[1] = replace(results[1], run=results[1].run.updated(name="second"))
    gains = [(sum(r["obr"] - r["plugin"] for r in each) / 2).mean(axis=1) for each in risks]
    costs = [(k["obr"] + k["plugin"] - e["obr"] - e["plugin"]) / 2 for k, e in risks]
    literal = {
        "obr_beats_plugin": [each / 2 for each in gains],
        "estimating_sigma_costs": [each.mean(axis=1) / 2 for each in costs],
        "sigma_costs_most_at_small_n": [(each[:, 0] - each[:, -1]) / 2 for each in costs],
        "gap_grows_with_order": [-gains[0], gains[1]],
    }
    claims = {row["claim"]: row for row in STUDY.claims(results)}
    assert list(claims) == list(literal)
    for name, parts in literal.items():
        assert claims[name]["estimate"] == pytest.approx(sum(map(np.mean, parts)))
        assert claims[name]["se"] == pytest.approx(np.hypot(*map(stats.sem, parts)))


def test_the_measures_are_their_definitions():
    rng = np.random.default_rng(0)
    (y, mean), sd = rng.normal(size=(2, 3, 7)), rng.uniform(0.3, 2, (3, 7))
    law, grid = stats.norm(mean, sd), np.linspace(0, 20, 20_001)[:, None, None]
    low, high = law.interval(0.9)
    crps = integrate.simpson(law.cdf(y - grid) ** 2 + law.sf(y + grid) ** 2, dx=1e-3, axis=0)
    expected = {"coverage": (low <= y) & (y <= high), "width": high - low, "crps": crps}
    measures = STUDY.run.MEASURES
    for name, values in (expected | {"log_score": -law.logpdf(y)}).items():
        np.testing.assert_allclose(measures[name].score(y, mean, sd), values.mean(axis=1))
    np.testing.assert_allclose(measures["bias"].score(y, mean), (mean - y).mean(axis=1))


def test_under_its_own_assumptions_obrs_intervals_are_exact():
    drawn = {"truth": "prior", "prior": {"cov": [1, 0.005, 0.005]}, "sizes": [2, 10]}
    scenario = SMALL | drawn | {"replicates": 3000, "sigma_modes": ["known"], "methods": ["obr"]}
    run = run_of("regression", scenario | {"measures": ["coverage"]})
    assert_mean_is(losses(run, "known", "measure.coverage")["obr"], 0.9)


def test_the_learned_prior_nears_the_floor_on_a_long_series():
    long = {
        "sizes": [400],
        "replicates": 20,
        "regime": "continuation",
        "methods": ["learned", "iid"],
    }
    risks = losses(run_of("regression", SMALL | long | {"sigma_modes": ["estimated"]}), "estimated")
    assert 0.75 < risks["learned"].mean() < 0.75 * (1 + 10 / 400) < risks["iid"].mean()
