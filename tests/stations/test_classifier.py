import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import sem
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from depbayes import InputError, SGTSClassifier
from tests.station_samples import FIXED, station_frame

RULES = ["blend", "predictive", "plugin"]
X, y = station_frame(0)
TARGETS = station_frame(1, size=9)[0]
MANY = pd.DataFrame(np.random.default_rng(0).random((5001, 3)), columns=["x", "y", "t1"])


def fitted(X=X, y=y, **settings):
    return SGTSClassifier(**{"coords": ("x", "y")} | settings).fit(X, y)


def expected_failures(_):
    reason = "its data have two columns, which the coordinates take, and so no series"
    checks = (
        "classifier_data_not_an_array",
        "classifiers_classes",
        "classifiers_train",
        "estimators_fit_returns_self",
        "estimators_overwrite_params",
        "fit_check_is_fitted",
        "fit_idempotent",
        "n_features_in",
        "readonly_memmap_input",
    )
    gaps = {"check_estimators_pickle": "it puts NaN in the coordinates"}
    return {f"check_{name}": reason for name in checks} | gaps


@parametrize_with_checks([SGTSClassifier(coords=(0, 1))], expected_failed_checks=expected_failures)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_cross_val_score_works_with_named_columns():
    scores = cross_val_score(SGTSClassifier(coords=("x", "y")), X, y, cv=4, error_score="raise")
    assert scores.mean() > 0.5 + 3 * np.sqrt(0.25 / len(y))


def test_a_pickle_and_an_array_give_the_same_probabilities():
    expected = fitted().predict_proba(TARGETS)
    assert (pickle.loads(pickle.dumps(fitted())).predict_proba(TARGETS) == expected).all()
    by_position = fitted(X.to_numpy(), y.to_numpy(), coords=(0, 1))
    assert by_position.predict_proba(TARGETS.to_numpy()) == pytest.approx(expected)


@pytest.mark.parametrize("rule", RULES)
def test_units_rotation_and_row_order_change_nothing(rule):
    def changed(frame):
        turned = {
            "x": 6e5 + 600 * frame.x - 800 * frame.y,
            "y": 5e6 + 800 * frame.x + 600 * frame.y,
        }
        return (1e6 + 30 * frame).assign(**turned)

    expected = fitted(rule=rule).predict_proba(TARGETS)
    found = fitted(changed(X)[::-1], y[::-1], rule=rule).predict_proba(changed(TARGETS))
    assert found == pytest.approx(expected, abs=1e-3)


def test_the_date_line_changes_nothing():
    def probabilities(west):
        def moved(frame):
            return frame.assign(x=(west + 20 * frame.x + 180) % 360 - 180, y=40 + 20 * frame.y)

        return fitted(moved(X), coords=None, lonlat=("x", "y")).predict_proba(moved(TARGETS))

    assert probabilities(170) == pytest.approx(probabilities(0), abs=1e-3)


@pytest.mark.parametrize("rule", RULES)
def test_three_classes_more_times_than_stations_and_gaps(rule):
    X, y = station_frame(2, size=75, times=40, delta=5.0, classes=3)
    X.iloc[::4, 5:9] = np.nan
    found = fitted(X[:30], y[:30], rule=rule).classify(X[30:])
    assert list(found) == ["class", "probability", "p_dry", "p_wet", "p_wild", "novelty", "novel"]
    assert (found["class"] == y[30:]).mean() > 0.9


@pytest.mark.parametrize("rule", RULES)
def test_a_covariate_is_used_in_any_units(rule):
    X, y = station_frame(3, size=120, delta=2.0)
    height = np.random.default_rng(0).normal(size=120)
    X[["t1", "t2", "t3", "t4"]] += 6 * height[:, None]
    X["height"] = 2000 + 500 * height
    aware = fitted(X[:60], y[:60], rule=rule, covariates=["height"]).score(X[60:], y[60:])
    X = X.drop(columns="height")
    assert aware > fitted(X[:60], y[:60], rule=rule).score(X[60:], y[60:]) + 0.2


@pytest.mark.parametrize("nugget", [None, 0.0])
@pytest.mark.parametrize("rule", RULES)
def test_a_target_on_a_station_gets_that_class(rule, nugget):
    found = fitted(rule=rule, nugget=nugget).classify(X)
    assert (found["class"] == y).all()
    assert found["probability"].between(0.5 if rule == "blend" else 1, 1).all()


@pytest.mark.parametrize("rule", RULES)
def test_a_target_with_no_values_is_classified_by_its_place(rule):
    west = np.where(X.x < 0.5, "west", "east")
    targets = pd.DataFrame({"x": [0.05, 0.95], "y": 0.5}).reindex(columns=X.columns)
    assert list(fitted(y=west, rule=rule).predict(targets)) == ["west", "east"]


def test_a_constant_time_a_total_and_a_copied_station_are_left_out():
    def padded(frame):
        return frame.assign(t5=7.0, total=frame.t1 + frame.t2)

    copy = X[:1].rename(index={"0000": "copy"})
    classifier = fitted(padded(pd.concat([X, copy])), pd.concat([y, y[:1]]))
    assert (classifier.skipped_times_, classifier.copies_) == (["t5", "total"], ["copy"])
    assert classifier.predict_proba(padded(TARGETS)) == pytest.approx(
        fitted().predict_proba(TARGETS)
    )


def test_times_that_repeat_one_another_with_gaps_still_fit():
    X, y = station_frame(4, size=80, times=1, delta=4.0)
    X.iloc[0, 2] = np.nan
    X = X.assign(t2=X.t1, t3=X.t1, t4=X.t1)
    assert fitted(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


def test_novelty_is_the_distance_to_the_nearest_series_in_usual_distances():
    known, new = ((frame - X.mean()).div(X.std()).iloc[:, 2:] for frame in (X, TARGETS))
    usual = np.quantile(np.sort(cdist(known, known))[:, 1], 0.9)
    expected = cdist(new, known).min(axis=1) / usual
    assert list(fitted().classify(TARGETS)["novelty"]) == pytest.approx(expected)


@pytest.mark.parametrize("rule", ["blend", "plugin"])
def test_a_class_with_no_labels_is_flagged_and_the_others_seldom_are(rule):
    X, y = station_frame(5, size=900, delta=7.0, classes=3)
    known = (np.arange(900) < 150) & (y != "wild")
    novel = fitted(X[known], y[known], rule=rule, **FIXED).classify(X[150:])["novel"]
    assert novel[y[150:] == "wild"].mean() > 0.9
    assert novel[y[150:] != "wild"].mean() <= 0.02


def test_a_missing_class_is_flagged_although_its_series_are_not_extreme():
    """It lies between the two labelled classes, each of which it overlaps."""
    shares = []
    for seed in range(6):
        X, y = station_frame(seed, size=400, delta=2.5, classes=3)
        known, missing = np.arange(400) < 200, y[200:] == "wet"
        without, whole = (
            fitted(X[rows], y[rows], rule="plugin", **FIXED).classify(X[200:])
            for rows in (known & (y != "wet"), known)
        )
        assert without["novelty"][missing].median() < 2.5
        shares.append([without["novel"][missing].mean(), whole["novel"].mean()])
    (found, alarms), errors = np.mean(shares, axis=0), sem(shares)
    assert found > 0.35 and alarms < 0.02 + 3 * errors[1]


def test_a_new_region_with_the_same_classes_is_seldom_flagged():
    shares = []
    for seed in range(8):
        X, y = station_frame(seed, size=200)
        X["t1"] += 3 * X.x
        west = X.x < 0.7
        classifier = fitted(X[west], y[west], rule="plugin", **FIXED)
        shares.append(classifier.classify(X[~west])["novel"].mean())
    assert np.mean(shares) < 0.02 + 3 * sem(shares)


def test_novelty_takes_the_times_that_two_series_share():
    known, new = X.iloc[:, 2:], TARGETS.assign(t2=np.nan)
    ours, theirs = ((frame.iloc[:, -4:] - known.mean()) / known.std() for frame in (new, known))
    usual = np.quantile(np.sort(cdist(theirs, theirs))[:, 1], 0.9)
    expected = nan_euclidean_distances(ours, theirs).min(axis=1) / usual
    assert list(fitted().classify(new)["novelty"]) == pytest.approx(expected)


def with_cell(column, value):
    changed = X.astype({column: type(value)})
    changed.loc["0014", column] = value
    return changed


def test_stations_at_one_place_need_a_nugget():
    shared = X.copy()
    shared.loc["0014", ["x", "y"]] = X.loc["0035", ["x", "y"]]
    assert fitted(shared).shared_places_ == ["0014", "0035"]
    with pytest.raises(InputError, match="'0014', '0035' share"):
        fitted(shared, nugget=0.0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"coords": None}, "either coords"),
        ({"lonlat": ("x", "y")}, "either coords"),
        ({"coords": ("x", "why")}, "no column 'why'"),
        ({"X": with_cell("y", 91.0), "coords": None, "lonlat": ("x", "y")}, "'0014'.*'y'.*past 90"),
        ({"X": with_cell("x", np.nan)}, "'0014'.*'x'.*missing"),
        ({"X": with_cell("t2", np.inf)}, "'0014'.*'t2'.*not finite"),
        ({"X": with_cell("t2", "warm")}, "'0014'.*'t2'.*not a number"),
        ({"X": X.assign(x=1.0, y=1.0)}, "one place"),
        ({"X": X.assign(h=np.where(y == "wet", 3, X.x)), "covariates": ["h"]}, "'h'.*'wet'"),
        ({"X": X.assign(h=X.x * 2 + 1), "covariates": ["x", "h"]}, "'h'.*collinear"),
        ({"y": y.mask(X.x > 0.8, "Wet ")}, "'Wet ' and 'wet'"),
        ({"y": y.mask(X.x > 0.8)}, "missing"),
        ({"X": X[:3], "y": ["a", "b", "a"]}, "needs 4 labelled"),
        ({"X": MANY, "y": np.arange(5001) % 2}, "limit is 5,000"),
        ({"rule": "best"}, "blend, predictive, plugin"),
        ({**FIXED, "nugget": 2.0}, "between 0 and 1"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        fitted(**changes)
