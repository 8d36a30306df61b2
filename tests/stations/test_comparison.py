from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from depbayes import InputError, SGTSClassifier
from depbayes.stations.comparison import compare_classifiers
from depbayes.stations.folds import deal_folds
from depbayes.stations.notes import describe_classes, describe_comparison
from tests.station_samples import station_frame

X, y = station_frame(0, size=30, delta=1.0)
CLASSIFIER = SGTSClassifier(coords=("x", "y"))


@pytest.fixture(scope="module")
def comparison():
    return compare_classifiers(CLASSIFIER, X, y, folds=3)


@pytest.mark.parametrize(
    ("method", "estimator", "columns"),
    [
        ("depbayes", CLASSIFIER, X.columns),
        ("plugin", clone(CLASSIFIER).set_params(rule="plugin"), X.columns),
        ("lda", LinearDiscriminantAnalysis(), X.columns[2:]),
    ],
)
def test_scores_are_those_of_scikit_learns_cross_validation(comparison, method, estimator, columns):
    folds = PredefinedSplit(comparison.folds.numbers)
    wet = cross_val_predict(estimator, X[columns], y, cv=folds, method="predict_proba")[:, 1]
    expected = {
        "errors": ((wet > 0.5) != (y == "wet")).sum(),
        "stations": 30,
        "brier": ((wet - (y == "wet")) ** 2).mean(),
        "predicted_error": np.minimum(wet, 1 - wet).mean(),
    }
    found = comparison.scores.set_index("method").loc[method].to_dict()
    assert found == pytest.approx(expected, abs=1e-4)


def test_nothing_is_learned_from_held_out_stations():
    first = compare_classifiers(CLASSIFIER, X, y, folds="blocks:3")
    watched, *others = np.flatnonzero(first.folds.numbers == 0)
    changed_X, changed_y = X.copy(), y.copy()
    changed_X.iloc[others, 2:] *= -40
    changed_y.iloc[[watched, *others]] = "dry"
    second = compare_classifiers(CLASSIFIER, changed_X, changed_y, folds="blocks:3")
    for method, probabilities in first.probabilities.items():
        assert second.probabilities[method][watched] == pytest.approx(
            probabilities[watched], abs=1e-12
        )


def test_row_order_changes_nothing(comparison):
    reverse = compare_classifiers(CLASSIFIER, X[::-1], y[::-1], folds=3)
    pd.testing.assert_frame_equal(reverse.scores, comparison.scores)


def test_a_class_that_is_wholly_held_out_counts_as_errors():
    X, y = station_frame(1, size=36, classes=3)
    X.loc[y == "wild", "x"] += 50
    found = compare_classifiers(CLASSIFIER, X, y, folds="blocks:3", methods=["depbayes", "lda"])
    assert found.mistakes("depbayes")[y == "wild"].all()
    assert found.probabilities["lda"].sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("only_ours", "only_theirs", "verdict"),
    [
        (2, 9, "depbayes beats lda, with 7 fewer wrong; that could be chance"),
        (10, 2, "lda beats depbayes, with 8 fewer wrong; that is unlikely to be chance"),
    ],
)
def test_the_verdict_is_mcnemars_exact_test(comparison, only_ours, only_theirs, verdict):
    """Three more stations are wrong under both methods, and say nothing of which is better."""
    kind = np.repeat(["ours", "theirs", "both", "neither"], [only_ours, only_theirs, 3, 30])[:30]
    probabilities = {
        method: np.eye(2)[comparison.labels ^ np.isin(kind, [wrong, "both"])]
        for method, wrong in (("depbayes", "ours"), ("lda", "theirs"))
    }
    found, error = describe_comparison(replace(comparison, probabilities=probabilities))
    p = mcnemar([[15, only_ours], [only_theirs, 3]], exact=True).pvalue
    assert found == f"{verdict} (McNemar's p = {p:.2g})."
    errors = only_ours + 3
    low, high = proportion_confint(errors, 30, alpha=0.1, method="beta")
    assert error.endswith(
        f"{errors} of 30 stations, or {errors / 30:.3f} (90% interval {low:.3f} to {high:.3f})."
    )


def test_each_class_has_scikit_learns_recall_and_precision(comparison):
    for method, found in comparison.class_scores.groupby("method"):
        given = comparison.predictions.query("method == @method")["class"].to_numpy()
        precision, recall, _, stations = precision_recall_fscore_support(y, given)
        columns = found[["precision", "recall", "stations"]].to_numpy().T
        assert columns == pytest.approx(np.array([precision, recall, stations]))
        assert (comparison.confusion(method) == pd.crosstab(y.to_numpy(), given)).all(axis=None)


@pytest.mark.parametrize(("found", "word"), [(0, "never"), (2, "seldom")])
def test_a_class_that_is_hardly_found_gets_a_warning(comparison, found, word):
    given = (comparison.labels == 1) & (np.cumsum(comparison.labels) <= found)
    poor = replace(comparison, probabilities={"depbayes": np.eye(2)[given.astype(int)]})
    dry, _, warning = describe_classes(poor, "depbayes")
    assert dry == (
        f"Class 'dry': recall 1.00 (15 of 15 found), precision {15 / (30 - found):.2f}"
        f" (15 of {30 - found} right)."
    )
    assert (
        warning == f"WARNING: the class 'wet' is {word} found: {found} of its 15 held-out stations."
    )


@pytest.mark.parametrize("kind", ["loo", 3, "blocks:3"])
def test_rows_at_one_place_share_a_fold(kind):
    again = X.assign(t1=X.t1 + 1)[::-1]
    found = compare_classifiers(
        CLASSIFIER, pd.concat([X, again]), [*y, *y[::-1]], methods=["neighbours"], folds=kind
    )
    assert (found.folds.numbers[:30] == found.folds.numbers[:29:-1]).all()
    once = compare_classifiers(CLASSIFIER, X, y, methods=["neighbours"], folds=kind)
    assert found.probabilities["neighbours"][:30] == pytest.approx(once.probabilities["neighbours"])


def folds(kind, size):
    places = np.random.default_rng(0).random((size, 2))
    return deal_folds(kind, np.vstack([places, places[:1]]), np.arange(size + 1) % 2, seed=0)


@pytest.mark.parametrize(("size", "name"), [(20, "leave-one-out"), (21, "10 folds")])
def test_the_default_folds_follow_the_size_and_keep_a_place_together(size, name):
    found = folds("auto", size)
    assert found.name == name
    assert found.numbers[-1] == found.numbers[0]


@pytest.mark.parametrize("kind", ["1", "31", "blocks:0", "ten", "-3"])
def test_impossible_folds_are_refused(kind):
    with pytest.raises(InputError, match="folds"):
        folds(kind, 30)
