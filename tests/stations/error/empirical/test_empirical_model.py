"""The map and the design of a classifier's own rule."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import sem

from depbayes import (
    EmpiricalErrorModel,
    ErrorModel,
    InputError,
    SGTSClassifier,
    add_stations,
    check_error_model,
    error_map,
    remove_stations,
)
from tests.station_samples import FIXED, station_frame

PLACE = ["x", "y"]
CLASSIFIER = SGTSClassifier(coords=PLACE, temporal="unstructured", **FIXED)


def landscape(seed, size, classes=2):
    """Classes in wavy bands, which the series hint at."""
    X, _ = station_frame(seed, size, times=2, delta=0.0)
    height = X.x + 0.15 * np.sin(9 * X.y + seed)
    X["t1"] += 3 * height
    return X, pd.Series(np.digitize(height, np.arange(1, classes) / classes), X.index)


def fitted(X, y, **settings):
    classifier = SGTSClassifier(**CLASSIFIER.get_params() | settings)
    return EmpiricalErrorModel.fit(classifier, X, y, folds=3)


@pytest.fixture(scope="module")
def trials():
    """Networks of 40 stations, each with 300 more that it has never seen."""
    worlds = [landscape(seed, 340) for seed in range(14)]
    return [(fitted(X[:40], y[:40]), X[40:], y[40:]) for X, y in worlds]


def test_the_map_predicts_the_mistakes_at_hidden_stations(trials):
    excess, saved = [], []
    for model, X, y in trials:
        mapped, wrong = model.errors_at(X[PLACE]).rates, model.classifier.predict(X) != y
        excess.append([mapped.mean() - wrong.mean(), model.expected_error(X).value - wrong.mean()])
        saved.append(wrong.var(ddof=0) - np.mean((mapped - wrong) ** 2))
    assert (np.abs(np.mean(excess, axis=0)) < 3 * sem(excess)).all()
    assert np.mean(saved) > 3 * sem(saved)  # over the best constant in hindsight


def test_a_design_beats_random_sites_and_brings_the_gain_that_it_prints(trials):
    leads, excess = [], []
    for model, X, y in trials:
        design = add_stations(model, 10, X[:100], region=X[100:200])
        chosen, printed = X.index.get_indexer(design.sites.index), design.gain
        before, ours, random = (
            CLASSIFIER.fit(
                pd.concat([model.stations, X.iloc[rows]]), [*model.y, *y.iloc[rows]]
            ).score(X[100:], y[100:])
            for rows in ([], chosen, range(10))
        )
        leads.append(ours - random)
        excess.append(printed.value - (ours - before))
    assert np.mean(leads) > 2 * sem(leads)
    assert abs(np.mean(excess)) < 3 * sem(excess)


def test_the_papers_rates_keep_their_columns(trials):
    model, X, _ = trials[0]
    rates = error_map(model, X[:5])
    papers = error_map(ErrorModel.fit(CLASSIFIER, model.stations, model.y), X[:5]).table
    assert list(rates.table.columns[:5]) == ["x", "y", "error", "error_lower", "error_upper"]
    pd.testing.assert_frame_equal(rates.table[papers.columns], papers)
    assert rates.table.eval("0 <= error_lower < error < error_upper <= 1").all()
    assert (rates.measure, rates.mean.value) == ("error", pytest.approx(rates.table.error.mean()))
    assert model.describe_map(rates, {})[0] == (
        f"Mean error of the default rule over 5 points: {rates.table.error.mean():.3f}"
        f" (90% interval {rates.mean.lower:.3f} to {rates.mean.upper:.3f})."
    )


def test_a_points_error_does_not_depend_on_the_other_points(trials):
    model, X, _ = trials[0]
    assert model.errors_at(X[7:8]).rates == pytest.approx(model.errors_at(X[:20]).rates[7])


def test_a_new_region_is_expected_to_go_worse_and_the_output_says_why():
    X, y = landscape(20, 200)
    known, far = X[X.y < 0.5], X[X.y > 0.7]
    model = fitted(known[:70], y[known.index][:70])
    among, beyond = model.expected_error(known[70:]), model.expected_error(far)
    assert beyond.value > among.value
    assert beyond.lower <= 1 - model.classifier.score(far, y[far.index]) <= beyond.upper
    expected, _, reason, blocks = model.describe_expected_error(far)
    ends = f"{len(far) * beyond.lower:.0f} to {len(far) * beyond.upper:.0f}"
    assert expected.endswith(f"about {len(far) * beyond.value:.1f} of {len(far)} ({ends}).")
    assert "100% of these stations lie further" in reason
    assert "5 spatial blocks" in blocks


def test_the_plugin_rules_error_is_not_taken_from_its_own_overconfidence():
    X, y = station_frame(0, size=430, times=20, delta=1.0)
    model = fitted(X[:30], y[:30], rule="plugin", temporal="auto")
    real, found = 1 - model.classifier.score(X[30:], y[30:]), model.expected_error(X[30:])
    assert 1 - model.classifier.predict_proba(X[30:]).max(axis=1).mean() < found.lower
    assert found.lower <= real <= found.upper


def test_three_classes_with_gaps_and_a_covariate():
    X, y = landscape(1, 70, classes=3)
    X["height"] = np.random.default_rng(0).normal(size=70)
    X.iloc[::6, 3] = np.nan
    model, sites = fitted(X[:50], y[:50], covariates=["height"]), X[50:]
    rates = error_map(model, sites)
    assert list(rates.table) == ["x", "y", "error", "error_lower", "error_upper"]
    assert "plug-in" not in " ".join(model.describe_map(rates, {}))
    more = add_stations(model, 2, sites, classes=y[50:], region=sites)
    assert list(more.table) == ["x", "y", "error_before", "error_after"]
    assert list(more.sites["class"]) == list(y[more.sites.index])
    assert (more.sites[["p_0", "p_1", "p_2"]].to_numpy() == np.eye(3)[y[more.sites.index]]).all()
    fewer = remove_stations(model, 30, region=sites)
    assert fewer.gain.value < 0 < more.gain.value
    assert f"Rise to expect: {-fewer.gain.value:.4f}" in model.describe_design(fewer, {})[2]
    with pytest.raises(InputError, match="only 41: each class needs 3"):
        remove_stations(model, 42, region=sites)


def test_of_two_candidates_the_one_whose_series_leaves_doubt_is_chosen():
    X, y = station_frame(0, size=60, times=2, delta=4.0)
    model = fitted(X[:40], y[:40])
    sites = pd.DataFrame({"x": 0.5 + 1e-6 * np.arange(20), "y": 0.5}, X.index[40:])
    measured = X[40:].assign(**sites)
    design = add_stations(model, 1, measured, region=sites[:1] + 0.001)
    assert design.uses_series
    assert design.sites.index == model.classifier.classify(measured)["probability"].idxmin()
    assert list(design.table)[2:] == ["error_before", "error_after", "eer_before", "eer_after"]
    assert design.gain.value == pytest.approx(
        design.table.eval("error_before - error_after").mean()
    )
    with pytest.raises(InputError, match="but not 't2'"):
        add_stations(model, 1, measured.drop(columns="t2"), region=sites)


def test_with_nothing_to_learn_the_map_allows_for_chance_and_no_gain_is_claimed():
    X, y = station_frame(0, size=160, times=2, delta=0.0)
    model = fitted(X[:80], y[:80])
    design = add_stations(model, 20, X[80:120], region=X[120:])
    assert design.before.lower < 0.5 < design.before.upper
    assert design.gain.lower < 0 < design.gain.upper


def test_a_network_too_small_for_blocks_is_still_mapped():
    X = np.array([[0, 0, 0.1], [0, 1, 0.5], [1, 0, 2.2], [1, 1, 1.7]]).repeat(2, axis=0)
    X[::2, 2] += 0.3
    classifier = SGTSClassifier(coords=(0, 1), **FIXED)
    model = EmpiricalErrorModel.fit(classifier, X, list("aaaabbbb"), folds="none")
    assert model.blocks is None
    with pytest.raises(InputError, match="cross-validated already"):
        check_error_model(model)
    assert error_map(model, [[0.5, 0.5], [9, 9]]).table.eval("0 < error < error_upper").all()
    assert 0 < model.expected_error(X).value < 0.5
