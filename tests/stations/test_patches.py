"""Several labelled pixels in each field."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import permutation_test, sem
from sklearn.metrics import adjusted_rand_score
from statsmodels.stats.proportion import proportion_confint

from depbayes import (
    EmpiricalErrorModel,
    ErrorModel,
    InputError,
    SGTSClassifier,
    check_error_model,
    compare_classifiers,
    error_map,
    remove_stations,
)
from depbayes.spatial.correlation import Matern
from depbayes.spatial.network import Network
from depbayes.stations.model.blend import Blend
from depbayes.stations.model.forecast import Forecast
from depbayes.stations.model.patches import Patches
from depbayes.stations.notes import describe_comparison, describe_fit
from tests.station_samples import FIXED, ar1, field_pixels, measured

X, y, FIELDS = field_pixels(0, 24)
PLACES, LABELS = X[["x", "y"]].to_numpy(), FIELDS % 2
CLASSIFIER = SGTSClassifier(coords=("x", "y"), **FIXED)


@pytest.mark.parametrize("jitter", [0, 3])
def test_the_fields_are_found_in_any_order_and_beside_single_pixels(jitter):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero((FIELDS < 10) | (np.arange(len(X)) % 9 == 0)))
    places = PLACES[rows] + rng.normal(0, jitter, (len(rows), 2))
    assert (Patches.find(places, LABELS[rows]).numbers == pd.factorize(FIELDS[rows])[0]).all()


@pytest.mark.parametrize("size", [15, 40, 300])
def test_scattered_stations_towns_and_lattices_have_no_patches(size):
    rng = np.random.default_rng(size)
    lattice = np.column_stack(np.divmod(np.arange(size), int(size**0.5))) / size**0.5
    for _ in range(5):
        anywhere, towns = rng.random((size, 2)), rng.random((6, 2))[rng.integers(6, size=size)]
        for places in (anywhere, lattice, np.vstack([anywhere, rng.normal(towns, 0.05)])):
            labels = np.sin(7 * places[:, 0]) * np.cos(6 * places[:, 1]) > 0
            assert Patches.find(places, labels.astype(int)).are_single


def mosaic(seed, side=6, times=12):
    """Square fields of 3 × 3 pixels that touch. The classes differ little, and the fields much."""
    rng, pixels = np.random.default_rng(seed), np.indices((3 * side, 3 * side)).reshape(2, -1).T
    fields, crops = pixels // 3 @ [side, 1], rng.permutation(side**2) % 2
    means = rng.normal(size=(side**2, times)) + 0.4 * crops[:, None]
    series = means[fields] + rng.normal(0, 0.3, (len(fields), times))
    frame = pd.DataFrame(np.hstack([10 * pixels, series])).rename(columns={0: "x", 1: "y"})
    return frame.rename(columns=str), crops[fields], fields


@pytest.mark.parametrize(("jitter", "gaps"), [(0, 0), (10, 0), (0, 0.15)])
def test_fields_that_touch_are_found_from_their_series(jitter, gaps):
    rng, (X, y, fields) = np.random.default_rng(0), mosaic(0)
    places = X[["x", "y"]].to_numpy() + rng.uniform(0, jitter, (len(X), 2))
    series = np.where(rng.random((len(X), 12)) < gaps, np.nan, X.iloc[:, 2:])
    assert adjusted_rand_score(fields, Patches.find(places, y, series).numbers) > 0.9


def test_with_fields_that_touch_the_errors_printed_are_those_of_other_fields():
    excess = []
    for seed in range(6):
        (X, y, _), (new, truth, _) = mosaic(seed), mosaic(seed + 10, side=12)
        model, new = EmpiricalErrorModel.fit(CLASSIFIER, X, y, folds=3), new.assign(x=new.x + 200)
        stated = [model.comparison.mistakes("depbayes").mean(), model.expected_error(new).value]
        excess.append(np.subtract(stated, 1 - model.classifier.score(new, truth)))
    assert (np.abs(np.mean(excess, axis=0)) < 3.5 * sem(excess)).all()


@pytest.mark.parametrize("times", [1, 3, 12])
@pytest.mark.parametrize("delta", [0, 2, 30])
def test_smooth_series_and_distinct_classes_make_no_patches(times, delta):
    rng = np.random.default_rng(times)
    for size in (30, 100, 250):
        places = rng.random((size, 2))
        labels = np.digitize(np.sin(7 * places[:, 0]) * np.cos(6 * places[:, 1]), [-0.2, 0.2])
        sites = measured(rng, Network(places, labels, Matern(0.5, 1.5, 0.001)), times, delta)
        assert Patches.find(places, labels, sites.series).are_single


def test_a_class_is_as_common_as_its_stations_and_not_as_its_patches():
    """Half the fields are wheat, but with a ninth of the pixels each; the series say nothing."""
    found = []
    for seed in range(8):
        X, y, fields = field_pixels(seed, 40, delta=0.0)
        kept = (y == "maize") | (np.arange(len(X)) % 9 == 0)
        fitted = CLASSIFIER.fit(X[kept], y[kept], fields[kept])
        found.append(fitted.predict_proba(field_pixels(seed + 10, 50, side=1)[0])[:, 0].mean())
    assert abs(np.mean(found) - 0.9) < 3.5 * sem(found)
    assert "'maize' 0.900, 'wheat' 0.100." in describe_fit(fitted)[-1]


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_the_covariance_within_patches_is_that_about_their_means(gaps):
    rng, patches = np.random.default_rng(0), Patches(np.arange(4000) // 8)
    series = rng.multivariate_normal(np.zeros(3), ar1(3), 4000)
    series += rng.normal(0, 3, (500, 3))[patches.numbers]
    series[rng.random(series.shape) < gaps] = np.nan
    found = patches.within_cov(rng.random((4000, 2)), series)
    assert found == pytest.approx(ar1(3) * 7 / 8, abs=4 * np.sqrt(2 / 3000))


def test_a_forecast_has_the_variance_of_one_pixel_and_not_of_a_patchs_mean():
    """Each pixel has noise of variance 9, beside 1.09 for the field and its small variation."""
    X, y, _ = field_pixels(2, 150)
    X.iloc[:, 2:] += np.random.default_rng(0).normal(0, 3, (len(X), 4))
    fitted = SGTSClassifier(coords=("x", "y"), rule="predictive", **FIXED).fit(X, y)
    model = fitted.model_
    for forecast in (Forecast.at(model, fitted.sites_of(X + 50)), Forecast.left_out(model, [0, 1])):
        variance = forecast.scales.mean() * model.temporal_cov.diagonal().mean()
        assert variance == pytest.approx(10.09, abs=4 * 10.09 * np.sqrt(2 / (4 * 1200)))


def test_copies_of_a_series_in_its_patch_add_nothing_to_the_weights():
    fitted = CLASSIFIER.fit(X[::9], y[::9])
    owners = np.repeat(np.arange(24), 1 + np.arange(24) % 5)
    copies = Blend(fitted.model_, fitted.sites_of(X[::9])[owners], owners, np.ones(2))
    assert copies.weights == pytest.approx(fitted.weights_.to_numpy(), abs=1e-3)


def test_the_probabilities_and_the_map_are_honest_in_other_fields():
    excess = []
    for seed in range(10):
        X, y, fields = field_pixels(seed, 230, side=2)
        known, new = fields < 30, (fields >= 30) & (np.arange(len(X)) % 4 == 0)
        model = EmpiricalErrorModel.fit(CLASSIFIER, X[known], y[known], folds=3)
        classes = model.classifier.classify(X[new])
        stated = [
            1 - classes["probability"].mean(),
            model.comparison.mistakes("depbayes").mean(),
            model.errors_at(X[new][:20]).rates.mean(),
        ]
        excess.append(np.subtract(stated, np.mean(classes["class"] != y[new])))
    assert (np.abs(np.mean(excess, axis=0)) < 3.5 * sem(excess)).all()


@pytest.mark.parametrize("folds", ["loo", 3, "blocks:3"])
@pytest.mark.parametrize("groups", [None, FIELDS // 2])
def test_a_patch_or_a_group_of_two_classes_stays_in_one_fold(folds, groups):
    found = compare_classifiers(CLASSIFIER, X, y, groups=groups, methods=[], folds=folds)
    whole = FIELDS if groups is None else groups
    assert (pd.Series(found.folds.numbers).groupby(whole).nunique() == 1).all()
    assert (found.patches.numbers == FIELDS).all()


def test_intervals_and_verdicts_count_patches_and_not_pixels():
    found = compare_classifiers(CLASSIFIER, X, y, methods=[], folds=3)
    wrong = {"depbayes": FIELDS < 3, "lda": (FIELDS > 17) & (np.arange(len(X)) % 9 <= FIELDS % 9)}
    wrong["lda"] |= FIELDS == 10
    found = replace(found, probabilities={m: np.eye(2)[LABELS ^ w] for m, w in wrong.items()})
    expected = proportion_confint(3, 24, alpha=0.1, method="beta")
    assert found.error_interval("depbayes") == pytest.approx(expected)
    leads = np.bincount(FIELDS, 1 * wrong["lda"] - wrong["depbayes"])
    exact = permutation_test([leads[leads != 0]], np.sum, permutation_type="samples")
    assert describe_comparison(found)[0].endswith(f"p = {exact.pvalue:.2g}).")


def test_a_design_removes_whole_patches_under_either_model():
    own = EmpiricalErrorModel.fit(CLASSIFIER, X, y, folds=3)
    for model in (own, ErrorModel.fit(CLASSIFIER, X, y)):
        sites = remove_stations(model, 2, region=X[::20] + 500).sites
        assert list(sites["patch"]) == [1] * 9 + [2] * 9
        assert len(set(FIELDS[sites.index])) == 2
        assert error_map(model, X[:2] + 500).table["eer"].between(0.01, 0.5).all()
    assert check_error_model(model, folds=3).stations == len(X)


def test_the_limit_counts_patches():
    X, y, fields = field_pixels(0, 60, side=10)
    assert CLASSIFIER.fit(X, y).model_.network.size == 60
    with pytest.raises(InputError, match="5,400 patches of labelled stations, and the limit"):
        CLASSIFIER.fit(X, y, np.where(fields < 12, np.arange(6000) // 2, np.arange(6000)))


def test_pixels_that_are_alike_or_have_gaps_still_fit():
    odd = X.assign(t1=X.groupby(FIELDS)["t1"].transform("mean"), t2=X["t2"].mask(FIELDS % 5 == 0))
    odd.iloc[::7, 4] = np.nan
    new, truth, _ = field_pixels(1, 200, side=1)
    assert CLASSIFIER.fit(odd, y).score(new, truth) > 0.5 + 3.5 * np.sqrt(0.25 / 200)
