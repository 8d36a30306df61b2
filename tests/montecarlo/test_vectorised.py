"""`vectorised: true`, and scikit-learn's estimators as rivals."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from depbayes import InputError
from depbayes.montecarlo.blocks import Block
from tests.planned import LATTICE, PROCESS, losses, plan_of, run_of, score_block, scores_of
from tests.reference.draws import assert_mean_is

HERE = "tests.montecarlo.test_vectorised"
SMALL = {"sigma_modes": ["estimated"], "replicates": 130, "test_points": 6, "methods": []}

PIPELINE = make_pipeline(StandardScaler(), BayesianRidge())
BALANCED = LogisticRegression(class_weight="balanced", C=1e4)
LDA = LinearDiscriminantAnalysis()


def call(name, vectorised=False, **options):
    return {"call": f"{HERE}:{name}", "vectorised": vectorised, "options": options}


def rows(rng, n, m, replicates=None, holes=False):
    drawn = rng.normal(size=(replicates, n + m, 2) if replicates else (n + m, 2))
    if holes:
        drawn[3] = np.nan
    return drawn[..., :n, :], drawn[..., n:, :]


def field(rng, coordinates, labels, locations, times, m, replicates=None):
    leading = (replicates,) if replicates else ()
    test = rng.normal(size=(*leading, len(locations), 2, m, times)) + np.array([[[1]], [[2]]])
    return rng.normal(size=(*leading, len(labels), times)) + labels[:, None], test


def mean_and_sd(training):
    """It fails where the first y is large."""
    assert np.isfinite(training.series).all()
    mean = np.where(training.y[..., 0] > 1.5, np.nan, training.y.mean(axis=-1))
    return lambda x: (mean[..., None] + 0 * x[..., 0], training.y.std(axis=-1))


def nearest_mean(training):
    means = [training.series[..., training.labels == k, :].mean(axis=-2) for k in (1, 2)]

    def classify(location, series, prior):
        first, second = (np.linalg.norm(series - mean[..., None, :], axis=-1) for mean in means)
        return 1 + (second < first)

    return classify


@pytest.mark.parametrize("process_is_vectorised", [False, True])
@pytest.mark.parametrize("study", ["regression", "sgts"])
def test_the_two_kinds_mix_and_agree(study, process_is_vectorised):
    process, method, keys = {
        "regression": ("rows", "mean_and_sd", {"sizes": [5, 9], "measures": ["width"]}),
        "sgts": ("field", "nearest_mean", {"layout": {"lattice": 4}, "times": 2}),
    }[study]
    own = {"one": call(method), "all": call(method, True)}
    scenario = SMALL | keys | {"process": call(process, process_is_vectorised), "own_methods": own}
    run = run_of(study, scenario)
    scores = scores_of(run, "estimated")
    for key in (key for key, x in scores.items() if x.ndim == 3 and key != "seconds"):
        np.testing.assert_allclose(scores[key][:, 0], scores[key][:, 1])
    failed = np.isnan(scores["exact"][:, 0, 0]).sum()
    assert 0 < failed < 30 if study == "regression" else failed == 0
    assert len(np.unique(scores["exact"][:, 0].sum(axis=1))) > 20
    fewer = score_block(run, "estimated", Block(100, 107))["exact"]
    np.testing.assert_allclose(fewer, scores["exact"][100:107])


def test_nan_from_a_vectorised_process_fails_one_replicate_of_each_chunk():
    process = call("rows", True, holes=True)
    run = run_of("regression", SMALL | {"process": process, "methods": ["iid"], "sizes": [9]})
    assert list(np.flatnonzero(np.isnan(losses(run, "estimated")["iid"]))) == [3, 103]


def test_an_estimator_cannot_be_vectorised():
    with pytest.raises(InputError, match="remove vectorised"):
        plan_of("regression", PROCESS | SMALL | {"own_methods": {"m": call("PIPELINE", True)}})


def test_a_pipeline_keeps_its_standard_deviation():
    keys = {"own_methods": {"m": call("PIPELINE")}, "measures": ["coverage"], "sizes": [200]}
    run = run_of("regression", SMALL | keys | {"lags": [], "noise_cov": [1, 4], "replicates": 60})
    assert_mean_is(losses(run, "estimated", "measure.coverage")["m"], 0.9)


def test_more_predictors_than_rows_are_refused_only_for_a_method_that_cannot_take_them():
    wide = SMALL | {"lags": [], "noise_cov": [1] * 30, "sizes": [12], "replicates": 20}
    run = run_of("regression", wide | {"own_methods": {"m": "sklearn.linear_model:Ridge"}})
    assert np.isfinite(losses(run, "estimated")["m"]).all()
    with pytest.raises(InputError, match="for iid needs at least 34"):
        plan_of("regression", wide | {"methods": ["iid"]})


def test_a_classifier_that_sees_no_signal_follows_the_locations_prior():
    """Whatever shares it was fitted under. Here the first class has a quarter of the stations."""
    own = {"lda": call("LDA"), "balanced": call("BALANCED")}
    own["dummy"] = "sklearn.dummy:DummyClassifier"
    keys = {"own_methods": own, "prior": 0.8, "measures": ["brier"], "replicates": 20}
    keys |= {"designs": ["random"], "layout": {"lattice": 20}, "delta": 0, "grid": 0, "times": 1}
    run = run_of("sgts", LATTICE | SMALL | keys | {"correlation": {"range": 1, "nugget": 1}})
    unequal = run.updated(labels=[int(index % 4 > 0) for index in range(400)])
    for name, brier in losses(unequal, "estimated", "measure.brier").items():
        assert brier.mean() == pytest.approx(0.8 * 0.2, abs=0.01), name
