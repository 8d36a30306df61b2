from itertools import combinations

import numpy as np
import pytest

from depbayes.spatial.labelling import improve_labels
from depbayes.studies.sgts import chain
from depbayes.studies.sgts.rates import run_rates
from tests.reference.draws import assert_mean_is
from tests.studies.planned import LATTICE, losses, plan_of, run_of

IRREGULAR = {
    "layout": {"scatter": 25},
    "correlation": {"range": 1, "smoothness": 1.5, "nugget": 0.1},
    "times": 5,
    "ar": [0.5, -0.3],
    "covariates": ["y"],
    "coefficients": [[0.2, 0, 0.4, 0.1, 0.3], 0.1, 0, 0.04],
    "grid": 0,
}


@pytest.mark.parametrize("mode", ["known", "estimated", "ar"])
def test_brute_force_agrees_with_the_formulas(mode):
    run = run_of("sgts", IRREGULAR | {"sigma_modes": [mode], "replicates": 4000, "test_points": 10})
    rates, exact, sampled = run_rates(run, mode), losses(run, mode), losses(run, mode, "sampled")
    assert_mean_is(exact["plugin"], rates["checks/eer"], rates["checks/eer_se"])
    assert_mean_is(sampled["plugin"] - exact["plugin"], 0)
    assert_mean_is(sampled["bayes"], rates["checks/bayes"])
    assert np.ptp(rates["checks/delta"]) > 0.1


def test_the_predictive_rule_reference_value():
    row = {"times": 10, "checks": [[0.5, 1.3]], "methods": ["plugin", "predictive"]}
    errors = losses(run_of("sgts", LATTICE | row | {"replicates": 10_000}), "estimated")
    rounding = 0.001 / np.sqrt(12)
    assert_mean_is(errors["plugin"], 0.334, rounding)
    assert_mean_is(errors["predictive"], 0.324, rounding)


def test_the_ar_mode_reference_value():
    scenario = {"layout": {"lattice": 10}, "correlation": {"range": 0.5}, "times": 8, "ar": [0.5]}
    scenario |= {"delta": 2, "checks": [[2.5, 4.5]], "sigma_modes": ["ar"], "test_points": 1}
    run = run_of("sgts", scenario | {"grid": 0})
    assert run_rates(run, "ar")["checks/aer"] == pytest.approx(0.1334, abs=5e-5)
    assert_mean_is(losses(run, "ar")["plugin"], 0.1337, 1e-4)


def test_assuming_independence_is_scikit_learns_lda():
    lda = {"lda": "tests.studies.test_sgts_study:lda"}
    scenario = LATTICE | {"prior": 0.5, "replicates": 30, "methods": ["independent"]}
    errors = losses(run_of("sgts", scenario | {"own_methods": lda}), "estimated", "sampled")
    np.testing.assert_array_equal(errors["lda"], errors["independent"])


def lda(training):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    model = LinearDiscriminantAnalysis().fit(training.series, training.labels)
    return lambda location, series, prior: model.predict(series)


def test_a_scikit_learn_classifier_enters_as_it_is():
    own = {
        "own_methods": {"guess": "sklearn.dummy:DummyClassifier"},
        "replicates": 20,
        "prior": 0.7,
    }
    assert losses(run_of("sgts", LATTICE | own), "estimated")["guess"] == pytest.approx(0.3)


def test_a_wrong_range_costs_and_the_true_one_does_not():
    scenario = LATTICE | {"correlation": {"range": 3}, "replicates": 300, "delta": 1.5}
    scenario |= {"methods": ["plugin", "wrong_range", "estimated_range"]}
    true = losses(run_of("sgts", scenario | {"range_factor": 1, "replicates": 20}), "estimated")
    np.testing.assert_allclose(true["wrong_range"], true["plugin"])
    errors = losses(run_of("sgts", scenario | {"range_factor": 0.05}), "estimated")
    gap = (errors["wrong_range"] - errors["estimated_range"]).mean(axis=1)
    assert gap.mean() > 4 * gap.std() / np.sqrt(len(gap))


def test_the_designs_differ_and_are_balanced():
    designs = ["halves", "checkerboard", "stripes", "core-and-ring", "random"]
    plan = plan_of("sgts", LATTICE | {"layout": {"lattice": 6}, "designs": designs})
    labels = [tuple(entry.run.labels) for entry in plan.entries]
    assert [sum(each) for each in labels] == [18, 18, 18, 20, 18] and len(set(labels)) == 5


def test_the_optimised_design_is_the_best_of_all_on_a_small_layout():
    scenario = LATTICE | {
        "layout": {"scatter": 6},
        "times": 2,
        "grid": 18,
        "designs": ["optimised"],
    }
    run = run_of("sgts", scenario)

    def score(labels):
        return run_rates(run.model_validate(run.model_dump() | {"labels": labels}), "estimated")[
            "mean/common"
        ]

    best = min(
        (score([int(i in chosen) for i in range(6)]) for chosen in combinations(range(5), 3)),
        key=np.mean,
    )
    assert_mean_is(score(chain.specify(run).labels) - best, 0)


def test_swaps_keep_the_class_sizes():
    weights = np.array([3.0, 1, 4, 1.5, 5, 9])
    found = improve_labels(np.array([0, 0, 0, 0, 1, 1]), lambda labels: weights @ labels)
    assert found.tolist() == [0, 1, 0, 1, 0, 0]


def test_a_layout_file_is_part_of_the_fingerprint(tmp_path):
    scenario = LATTICE | {"layout": {"file": "s.csv"}, "times": 1}
    entries = []
    for text in (
        "x,y,label\n0,0,1\n1,0.5,2\n2,0,2\n",
        "X;Y;Label\n0;0;1\n1;0,5;2\n2;0;2\n",
        "x,y,label\n0,0,1\n1,0.5,1\n2,0,2\n",
    ):
        (tmp_path / "s.csv").write_text(text)
        entries += plan_of("sgts", scenario, tmp_path).entries
    assert entries[0].run.labels == [0, 1, 1] and entries[0].run.coordinates[1] == [1, 0.5]
    assert entries[0].folder == entries[1].folder != entries[2].folder
