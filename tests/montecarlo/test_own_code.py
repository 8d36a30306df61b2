"""Users' processes, methods and measures, in both studies."""

import random
import warnings

import numpy as np
import pytest

from config.extended_processes import garch, varma
from depbayes import InputError
from depbayes.montecarlo import summaries
from depbayes.studies.registry import load_study
from tests.planned import LATTICE, PROCESS, losses, plan_of, results_of, run_of, scores_of
from tests.reference.draws import assert_mean_is

HERE = "tests.montecarlo.test_own_code"
PROTOCOL = {"sigma_modes": ["estimated"], "replicates": 20, "test_points": 6}
OWN_ROWS = PROTOCOL | {"process": f"{HERE}:rows", "methods": ["iid"], "sizes": [15, 30]}
OWN_FIELD = PROTOCOL | {"process": f"{HERE}:field", "methods": ["independent"]}
OWN_FIELD |= {"layout": {"lattice": 4}, "times": 2}
BUILT_IN = {"regression": PROCESS | PROTOCOL | {"sizes": [15]}, "sgts": LATTICE | PROTOCOL}


def call(name, **options):
    return {"call": f"{HERE}:{name}", "options": options}


def trouble(rng, problem):
    if problem and rng.random() < 0.3:
        if problem == "raise":
            raise OverflowError("too large")
        warnings.warn("nearly singular", stacklevel=1)


def rows(rng, n, m, problem=""):
    trouble(rng, problem)
    drawn = rng.normal(size=(n + m, 2)) + np.random.rand() + random.random()  # noqa: NPY002
    return drawn[:n], drawn[n:]


def field(rng, coordinates, labels, locations, times, m, problem=""):
    trouble(rng, problem)
    test = rng.normal(size=(len(locations), 2, m, times)) + np.array([[[1]], [[2]]])
    return rng.normal(size=(len(labels), times)) + labels[:, None], test


def unseeded(rng, n, m):
    return rows(np.random.default_rng(), n, m)


def constant(first, *others, value):
    return value


def predicting(training, value):
    return lambda *arguments: tuple(value) if isinstance(value, list) and len(value) == 2 else value


def normal(training):
    return lambda x: (np.full(len(x), training.y.mean()), training.y.std())


def from_the_prior(training):
    return lambda x: np.full(len(x), training.prior.mean[-1, 0])


def by_the_prior(training):
    return lambda location, series, prior: np.tile(prior, (len(series), 1))


def squared(y, predicted):
    return np.mean((y - predicted) ** 2)


def mistakes(y, predicted, weights):
    return weights @ (y != predicted)


def spread(y, predicted, sd):
    return sd.mean()


def moody(y, predicted, rng):
    y[:] = 0
    trouble(rng, "raise")
    return np.random.rand()  # noqa: NPY002


@pytest.mark.parametrize(
    ("study", "scenario", "message"),
    [
        (
            "regression",
            OWN_ROWS | {"methods": ["obr"], "order": 1},
            "s.methods: 'obr' needs a prior",
        ),
        ("regression", OWN_ROWS | {"methods": ["plugin"]}, "s.methods: 'plugin' needs a lag order"),
        (
            "regression",
            OWN_ROWS | {"methods": ["plugin"], "order": 1, "sigma_modes": ["known"]},
            "s.sigma_modes: 'known' needs Σ",
        ),
        (
            "regression",
            OWN_ROWS | {"own_methods": {"m": call("from_the_prior") | {"needs": ["prior"]}}},
            "s.own_methods: 'm' needs a prior",
        ),
        ("regression", OWN_ROWS | PROCESS, "s.lags: belongs to the study's process"),
        (
            "regression",
            OWN_ROWS | {"process": call("rows", theta=1)},
            "s.process: .* cannot be called as",
        ),
        (
            "regression",
            OWN_ROWS | {"process": call("unseeded")},
            "another answer to the same replicate.*without a seed",
        ),
        (
            "regression",
            OWN_ROWS | {"process": call("constant", value=3)},
            r"s.process: .* shapes \(15, q\) and \(6, q\).*not an? int",
        ),
        ("sgts", OWN_FIELD | {"methods": ["plugin"]}, "s.methods: 'plugin' needs an R"),
        (
            "sgts",
            OWN_FIELD | {"methods": ["bayes"], "correlation": {"range": 1}},
            "s.methods: 'bayes' needs the true B",
        ),
        ("sgts", OWN_FIELD | {"grid": 10}, "s.grid: the map's formulas need"),
        ("sgts", OWN_FIELD | {"curves": {}}, "s.curves: their formulas need"),
        ("sgts", OWN_FIELD | {"designs": ["optimised"]}, "s.designs: 'optimised' needs"),
        ("sgts", OWN_FIELD | {"sigma_modes": ["known"]}, "s.sigma_modes: 'known' needs"),
        ("sgts", OWN_FIELD | {"delta": 1}, "s.delta: belongs to the study's process"),
        (
            "sgts",
            OWN_FIELD | {"process": call("constant", value=[[1], [2]])},
            r"s.process: .* shape \(4, 2, 6, 2\)",
        ),
    ],
)
def test_what_cannot_run_is_refused_with_its_key(study, scenario, message):
    with pytest.raises(InputError, match=message):
        plan_of(study, scenario)


@pytest.mark.parametrize(
    ("study", "method", "message"),
    [
        ("regression", call("constant", value=1), "must return a function, predict(x)"),
        ("regression", call("predicting", value=None), "must return 6 numbers, or a pair"),
        ("regression", call("predicting", value=[1, 2, 3]), "not a list of length 3"),
        ("regression", call("predicting", value=[[0] * 6, -1]), "positive sd"),
        ("sgts", call("constant", value=1), "must return a function, classify("),
        ("sgts", call("predicting", value=[0] * 12), "must return 12 labels, 1 or 2"),
        ("sgts", call("predicting", value=[[0.5, 0.6]] * 12), "rows add up to 1"),
    ],
)
def test_a_wrong_return_value_says_what_was_expected(study, method, message):
    with pytest.raises(
        InputError, match=r"every call of the trial: test_own_code.py, line"
    ) as error:
        run_of(study, BUILT_IN[study] | {"methods": [], "own_methods": {"m": method}})
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("study", "scenario", "rival"),
    [
        ("regression", OWN_ROWS, "sklearn.linear_model:LinearRegression"),
        ("sgts", OWN_FIELD | {"prior": 0.5}, "tests.montecarlo.test_summaries:lda"),
    ],
)
def test_every_method_sees_the_same_draws_of_an_own_process(study, scenario, rival, tmp_path):
    results = results_of(study, scenario | {"own_methods": {"rival": rival}}, tmp_path)
    ours, theirs = (next(results[0].stream(*pair)) for pair in results[0].pairs)
    np.testing.assert_allclose(ours, theirs)
    assert len(np.unique(ours.mean(axis=1))) > 5
    module = load_study(study)
    assert not list(module.claims(results))
    assert set(module.tables(results)) == set(module.table_names([results[0].run]))


@pytest.mark.parametrize(
    ("study", "scenario", "name"),
    [
        (
            "regression",
            OWN_ROWS | {"methods": ["obr", "iid"], "prior": {"mean": [[0] * 3] * 2}},
            "rows",
        ),
        (
            "sgts",
            OWN_FIELD
            | {
                "methods": ["plugin", "predictive", "estimated_range"],
                "correlation": {"range": 1},
                "sigma_modes": ["estimated", "ar"],
                "ar": [0.1],
            },
            "field",
        ),
    ],
)
def test_what_goes_wrong_in_a_process_counts_against_every_method(study, scenario, name):
    failing, warning = (
        run_of(study, scenario | {"process": call(name, problem=problem)})
        for problem in ("raise", "warn")
    )
    for mode in failing.modes:
        failed, warned = scores_of(failing, mode), scores_of(warning, mode)
        assert 0 < warned["warned"][:, 0].sum() < 20 and np.isfinite(warned["exact"]).all()
        np.testing.assert_array_equal(np.isnan(failed["exact"]).all(axis=2), warned["warned"])
        assert set(failed["errors"]) == {"The process: OverflowError: too large"}
        assert set(warned["warnings"]) == {"The process: UserWarning: nearly singular"}


@pytest.mark.parametrize(("study", "measure"), [("regression", "squared"), ("sgts", "mistakes")])
def test_an_own_measure_is_seeded_counted_and_spoils_nothing_else(study, measure, tmp_path):
    measures = {
        "moody": call("moody"),
        "same": call(measure),
    }
    results = results_of(study, BUILT_IN[study] | {"own_measures": measures}, tmp_path)
    scores, plain = (
        scores_of(run, "estimated") for run in (results[0].run, run_of(study, BUILT_IN[study]))
    )
    np.testing.assert_array_equal(scores["exact"], plain["exact"])
    np.testing.assert_allclose(scores["measure.same"], plain["sampled"])
    method = scores["methods"][0]
    stored = next(results[0].stream(method, "estimated", "measure.moody"))
    np.testing.assert_array_equal(stored, scores["measure.moody"][:, 0])
    problems = {
        row["measure"]: row for row in summaries.failure_rows(results) if row["method"] == method
    }
    assert 0 < problems["moody"]["failures"] == np.isnan(stored).any(axis=1).sum() < 20
    assert "same" not in problems
    wrong = {"own_measures": {"wrong": call("constant", value=[1, 2])}}
    with pytest.raises(InputError, match=r"wrong: it failed on every call.*must return one number"):
        run_of(study, BUILT_IN[study] | wrong)


def test_a_mean_and_sd_get_the_measures_that_need_a_distribution():
    own = {"normal": call("normal"), "ridge": "sklearn.linear_model:BayesianRidge"}
    scenario = BUILT_IN["regression"] | {"methods": ["iid"], "own_methods": own}
    run = run_of(
        "regression", scenario | {"measures": ["width"], "own_measures": {"sd": call("spread")}}
    )
    scores = scores_of(run, "estimated")
    assert list(scores["measure.width.applies"]) == list(scores["measure.sd.applies"]) == [0, 1, 1]
    np.testing.assert_allclose(scores["measure.width"], 3.289707 * scores["measure.sd"], rtol=1e-6)


def test_probabilities_give_labels_and_a_brier_score():
    own = {"prior": call("by_the_prior"), "dummy": "sklearn.dummy:DummyClassifier"}
    own["labels"] = call("predicting", value=[2] * 12)
    run = run_of(
        "sgts", BUILT_IN["sgts"] | {"prior": 0.7, "own_methods": own, "measures": ["brier"]}
    )
    errors, brier = losses(run, "estimated"), losses(run, "estimated", "measure.brier")
    assert (errors["prior"], errors["labels"]) == (pytest.approx(0.3), pytest.approx(0.7))
    assert (brier["prior"], brier["dummy"]) == (pytest.approx(0.21), pytest.approx(0.21))
    assert np.isnan(brier["labels"]).all()


def test_a_method_gets_the_prior_only_if_it_asks_and_is_then_marked():
    own = {"asks": call("from_the_prior") | {"needs": ["prior"]}}
    run = run_of("regression", BUILT_IN["regression"] | {"own_methods": own, "prior": {"shift": 1}})
    risks = losses(run, "estimated")
    assert_mean_is(risks["asks"], 2)
    assert run.oracle_inputs("asks", "estimated") == "prior"
    with pytest.raises(InputError, match="'NoneType' object has no attribute 'mean'"):
        run_of(
            "regression", BUILT_IN["regression"] | {"own_methods": {"m": call("from_the_prior")}}
        )


@pytest.mark.parametrize(("process", "option"), [("varma", "theta"), ("garch", "alpha")])
def test_the_extended_processes_start_at_the_papers(process, option):
    lag = [[0.8, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
    shared = {"sizes": [20], "replicates": 1000, "regime": "continuation", "methods": ["obr"]}
    shared |= {
        "noise_cov": [[0.2, 0.06, 0.12], [0.06, 0.2, 0.1], [0.12, 0.1, 0.2]],
        "test_points": 30,
    }
    own = {"process": {"call": f"config.extended_processes:{process}", "options": {option: 0}}}
    own["prior"] = {"mean": [[0, *row] for row in lag]}
    runs = run_of("regression", shared | own), run_of("regression", shared | {"lags": [lag]})
    assert_mean_is(losses(runs[0], "known")["obr"] - losses(runs[1], "known")["obr"], 0)


def test_the_extended_noise_has_its_stated_moments():
    rng = np.random.default_rng(0)
    first, second = (
        np.array(
            [
                (lambda v: v[-2:] - 0.8 * v[-3:-1])(np.vstack(draw(rng, 30, 1, value))[:, 0])
                for _ in range(1500)
            ]
        )
        for draw, value in ((varma, 0.6), (garch, 0.2))
    )
    assert_mean_is(first.prod(axis=1), 0.6 * 0.2)
    assert_mean_is(first**2, 1.36 * 0.2)
    assert_mean_is(second**2, 0.2)


@pytest.mark.parametrize(
    ("process", "options"), [("anisotropic", {"ratio": 1}), ("non_separable", {"interaction": 0})]
)
def test_the_extended_fields_start_at_the_separable_one(process, options):
    shared = {
        "layout": {"lattice": 4},
        "correlation": {"range": 2},
        "times": 2,
        "methods": ["plugin"],
    }
    shared |= {"sigma_modes": ["estimated"], "replicates": 2000, "test_points": 10}
    own = {"process": {"call": f"config.extended_processes:{process}", "options": options}}
    runs = run_of("sgts", shared | own), run_of("sgts", shared | {"ar": [0.5], "delta": 1})
    assert_mean_is(
        losses(runs[0], "estimated")["plugin"] - losses(runs[1], "estimated")["plugin"], 0
    )
