from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from depbayes.spatial.error_rates import approximate_excess
from depbayes.spatial.labelling import improve_labels
from depbayes.studies.sgts.curves import curve_arrays
from depbayes.studies.sgts.optimised import search_labels
from depbayes.studies.sgts.rates import run_rates
from depbayes.studies.sgts.study import STUDY
from depbayes.studies.sgts.verdicts import theorem_cells, theorem_verdict
from tests.planned import LATTICE, losses, plan_of, results_of, run_of
from tests.reference.draws import assert_mean_is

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
    rates, exact, sampled = run_rates(run, mode, 0), losses(run, mode), losses(run, mode, "sampled")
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
    assert run_rates(run, "ar", 0)["checks/aer"] == pytest.approx(0.1334, abs=5e-5)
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
    labels = [tuple(entry.run.load().labels) for entry in plan.entries]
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
        return run_rates(run.updated(labels=labels), "estimated", 18)["mean/common"]

    best = min(
        (score([int(i in chosen) for i in range(6)]) for chosen in combinations(range(5), 3)),
        key=np.mean,
    )
    assert_mean_is(score(search_labels(run)["labels"].tolist()) - best, 0)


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
    assert entries[0].run.load().labels == [0, 1, 1]
    assert entries[0].run.load().coordinates[1] == [1, 0.5]
    assert entries[0].cells == entries[1].cells != entries[2].cells


def test_the_lemma_is_judged_against_each_locations_own_formula(tmp_path):
    checks = {"checks": [[0.02, 0], [1.5, 1.5]], "grid": 0, "replicates": 100, "prior": 0.5}
    results = results_of("sgts", LATTICE | checks, tmp_path)
    assert np.ptp(results[0].formula("known-rates")["checks/bayes"]) > 0.1
    (lemma,) = STUDY.claims(results)
    assert lemma["fails_at"] == "" and lemma["verdict"] in ("holds", "too close to call")


def test_the_lemma_and_the_theorem_over_the_whole_grid(tmp_path):
    scenario = {"layout": {"lattice": 6}, "correlation": {"range": 2}, "times": 12, "delta": 1.5}
    scenario |= {"ar": [0.5], "grid": 0, "curves": {}, "replicates": 100}
    results = results_of("sgts", scenario, tmp_path)
    lemma, theorem = STUDY.claims(results)
    assert theorem["verdict"] == "holds" and "420 cells" in theorem["contrast"]
    run = results[0].run
    gaps = losses(run, "known", "sampled")["bayes"] - losses(run, "known")["bayes"]
    assert lemma["estimate"] == pytest.approx(gaps.mean())
    assert lemma["se"] == pytest.approx(stats.sem(gaps.mean(axis=1)))

    tables = STUDY.tables(results)
    cells = tables["sgts_curves"].query("curve == 'validity' and sigma_mode == 'estimated'")
    close = (np.abs(cells["aer"] - cells["eer"]) <= 0.01).sum()
    assert f"in {close} of the 210 " in " ".join(STUDY.headline(tables)) and 0 < close < 210


@pytest.mark.parametrize(
    "wrong",
    [
        lambda geometry, times, noise: (geometry, times + 1, noise),
        lambda geometry, times, noise: (replace(geometry, covariance=0), times, noise),
        lambda geometry, times, noise: (replace(geometry, centre_variance=0), times, noise),
        lambda geometry, times, noise: (geometry, times, replace(noise, along=noise.along / 2)),
        lambda geometry, times, noise: (geometry, times, replace(noise, across=noise.across * 1.1)),
    ],
    ids=["T for T - 1", "no cross term", "no centre", "half the gamma term", "a tenth more across"],
)
def test_a_wrong_term_fails_the_theorem(wrong, monkeypatch):
    def planted(geometry, separation, prior, times, noise):
        geometry, times, noise = wrong(geometry, times, noise)
        return approximate_excess(geometry, separation, prior, times, noise)

    small = {"sides": [4, 6], "times": [1, 4], "deltas": [0.5, 2], "ranges": [1], "ar": [0]}
    run = run_of("sgts", LATTICE)
    monkeypatch.setattr("depbayes.studies.sgts.theorem.approximate_excess", planted)
    verdict = theorem_verdict(theorem_cells({"s": curve_arrays(run, **small)}))
    assert verdict["verdict"] == "fails" and "n=16, T=" in verdict["fails_at"]


def test_the_measures_are_scikit_learns():
    rng = np.random.default_rng(0)
    y, first, weights = np.repeat([1, 2], 5), rng.random(10), np.repeat([0.14, 0.06], 5)
    given = y, None, np.column_stack([first, 1 - first]), weights
    brier = metrics.brier_score_loss(y, first, sample_weight=weights, pos_label=1)
    assert STUDY.run.MEASURES["brier"].score(*given) == pytest.approx(brier)
    log_loss = metrics.log_loss(y, given[2], sample_weight=weights)
    assert STUDY.run.MEASURES["log_score"].score(*given) == pytest.approx(log_loss)


def test_the_bayes_rules_probabilities_are_calibrated():
    """Then its Brier score is the mean of p(1 − p)."""
    own = {"spread": "tests.studies.test_sgts_study:spread"}
    run = run_of("sgts", LATTICE | {"replicates": 200, "measures": ["brier"], "own_measures": own})
    brier, expected = (losses(run, "known", f"measure.{name}") for name in ("brier", "spread"))
    assert_mean_is(brier["bayes"] - expected["bayes"], 0)


def spread(y, predicted, probabilities, weights):
    return weights @ probabilities.prod(axis=1)
