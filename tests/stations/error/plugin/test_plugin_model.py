import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from depbayes import InputError, SGTSClassifier, compare_classifiers
from depbayes.stations.error.design import add_stations, remove_stations
from depbayes.stations.error.mapping import check_error_model, error_map
from depbayes.stations.error.plugin.model import ErrorModel
from depbayes.stations.error.results import ErrorCheck, MeanError
from depbayes.stations.model.intervals import error_interval
from tests.station_samples import FIXED, station_frame

LATTICE = pd.DataFrame([(x, y) for x in range(6) for y in range(6)], columns=["x", "y"])
SIDES = np.where(LATTICE.x < 3, "left", "right")
CLASSIFIER = SGTSClassifier(coords=("x", "y"), **FIXED)
REGION = np.random.default_rng(0).uniform(0, 5, (60, 2))


def planned(stations=LATTICE, classes=SIDES, **changes):
    settings = {"coords": ("x", "y"), "times": 12, "delta": 1.0, "range": 2.0} | changes
    return ErrorModel.plan(stations, classes, **settings)


def test_a_plan_gives_the_reference_values():
    row = error_map(planned(), [[1.5, 2.5]]).table.iloc[0]
    assert [row.bayes, row.aer] == pytest.approx([0.154146, 0.444110], abs=1e-6)
    assert abs(row.eer - 0.2970) < 4 * np.hypot(row.eer_se, 1e-4)


@pytest.mark.parametrize("nugget", [0.0, 0.2])
def test_the_error_on_a_station_is_zero(nugget):
    table = error_map(planned(nugget=nugget), LATTICE).table
    assert (table[["bayes", "aer", "eer", "eer_se"]] == 0).all(axis=None)


def test_with_a_covariate_the_separation_varies_over_the_map():
    X, y = station_frame(0, size=80, delta=0.0)
    X.loc[y == "wet", "t1"] += 4 * X.x
    classifier = SGTSClassifier(coords=("x", "y"), covariates=["x"], **FIXED)
    west, east = error_map(
        ErrorModel.fit(classifier, X, y), [[0.1, 0.5], [0.9, 0.5]]
    ).table.itertuples()
    assert west.delta_upper < east.delta_lower
    assert west.eer_lower > east.eer_upper


def test_too_few_stations_are_explained():
    with pytest.raises(InputError, match=r"needs 24 stations.*there are 23"):
        ErrorModel.fit(CLASSIFIER, *station_frame(0, size=23, times=20))
    with pytest.raises(InputError, match="needs 37 stations, and there are 36"):
        planned(times=35)


def test_three_classes_are_refused():
    with pytest.raises(InputError, match="two classes"):
        ErrorModel.fit(CLASSIFIER, *station_frame(0, classes=3))


def test_the_check_seldom_alarms_where_the_model_holds():
    models = [ErrorModel.fit(CLASSIFIER, *station_frame(seed, 60, delta=1.2)) for seed in range(10)]
    alarms = sum(check_error_model(model, folds=3).contradicts for model in models)
    assert alarms <= 4  # At a rate of 10%, more has probability 0.002.


def test_a_contradiction_leads():
    X, _ = station_frame(1, size=200, delta=0.0)
    sides = np.where(X.x < 0.5, "west", "east")
    # The prior is far less sure than classes that follow the map deserve.
    model = ErrorModel.fit(CLASSIFIER, X, sides)
    lines = model.describe_map(error_map(model, [[0.5, 0.5]]), {"folds": 5})
    assert lines[0].startswith("WARNING: cross-validation contradicts")
    assert "too high" in lines[0]


@pytest.mark.parametrize(("errors", "stations"), [(0, 20), (3, 35), (16, 330), (9, 9)])
def test_the_error_interval_is_clopper_and_pearsons_at_90_percent(errors, stations):
    expected = proportion_confint(errors, stations, alpha=0.1, method="beta")
    assert error_interval(errors, stations) == pytest.approx(expected)


def test_a_contradiction_is_newcombes_interval_leaving_out_zero():
    for errors in range(25):
        low, high = proportion_confint(errors, 100, alpha=0.1, method="beta")
        rate = errors / 100
        lower = rate - 0.1 - np.hypot(rate - low, 0.16 - 0.1)
        upper = rate - 0.1 + np.hypot(high - rate, 0.1 - 0.07)
        found = ErrorCheck(errors, 100, "", MeanError(0.1, 0.07, 0.16), (low, high))
        assert found.contradicts == (not lower <= 0 <= upper)


def test_the_check_expects_the_eer_of_each_folds_own_network():
    X, y = station_frame(2, size=30)
    model = ErrorModel.fit(CLASSIFIER, X, y)
    check = check_error_model(model, folds=3)
    found = compare_classifiers(CLASSIFIER, X, y, methods=["plugin"], folds=3)
    delta = error_map(model, X[:1]).table["delta"].iloc[0]
    maps = [
        error_map(
            planned(X.iloc[train], y.iloc[train], times=4, delta=delta, **FIXED), X.iloc[test]
        )
        for train, test in found.folds.splits()
    ]
    expected = pd.concat(each.table for each in maps)
    assert check.errors == found.scores["errors"].item()
    assert abs(check.expected.value - expected["eer"].mean()) < 5 * expected["eer_se"].mean()


def test_the_printed_means_are_those_of_the_table():
    model = ErrorModel.fit(CLASSIFIER, *station_frame(3, delta=3.0))
    rates = error_map(model, REGION / 5)
    mean, text = rates.table.mean(), " ".join(model.describe_map(rates, None))
    assert f"{mean.eer:#.4g} (90% interval {mean.eer_lower:#.3g} to {mean.eer_upper:#.3g})" in text
    assert (
        f"{mean.delta:.2f} (90% interval {mean.delta_lower:.2f} to {mean.delta_upper:.2f})" in text
    )


def test_a_design_is_scored_as_the_map_is_but_with_the_prior_fixed():
    model = planned(times=3)
    design = add_stations(model, 2, REGION[:8] + 0.3, region=REGION)
    mapped = error_map(model, REGION).mean
    noise = np.hypot(mapped.standard_error, design.before.standard_error)
    assert abs(design.before.value - mapped.value) < 4 * noise
    assert design.after.value < design.before.value
    chances = design.sites[["p_left", "p_right"]].to_numpy()
    assert chances == pytest.approx(model.prior(design.sites))


def test_candidates_keep_their_class_and_never_stand_on_a_station():
    candidates = pd.DataFrame({"x": [2.0, 2.5, 2.5, 0.5], "y": [2.0, 2.5, 2.5, 4.5]}, list("abcd"))
    classes = ["left", "right", "left", None]
    sites = add_stations(planned(), 2, candidates, classes=classes, region=REGION).sites
    assert sites["class"].fillna("unknown").to_dict() == {"b": "right", "d": "unknown"}
    with pytest.raises(InputError, match="only 2"):
        add_stations(planned(), 3, candidates, region=REGION)
    with pytest.raises(InputError, match="'b' has the class 'up'"):
        add_stations(planned(), 1, candidates, classes=[None, "up", None, None])


def test_one_of_two_close_stations_is_missed_least():
    stations = pd.concat([LATTICE, pd.DataFrame({"x": [1.001], "y": [3.0]}, ["twin"])])
    design = remove_stations(planned(stations, [*SIDES, "left"]), 1, region=REGION)
    assert design.sites[["x", "y"]].iloc[0].tolist() == pytest.approx([1, 3], abs=0.002)
    with pytest.raises(InputError, match="only 22"):
        remove_stations(planned(), 23)
