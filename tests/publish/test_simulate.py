"""One call gives the workflow's numbers, from plain functions."""

import json
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest

import depbayes
from depbayes import InputError
from depbayes.publish.reading import Tables
from tests.planned import LATTICE, PROCESS, ROOT, run_jobs, state_of

NEW_PYTHONS = True
HERE = "tests.publish.test_simulate"


def normal(rng, n, shift=0):
    return shift + rng.normal(size=n), shift


def mean(data, rng):
    return {"estimate": data.mean() + 0.01 * rng.normal(), "se": len(data) ** -0.5}


def constant(training):
    return lambda x: np.full(len(x), training.y.mean())


@pytest.mark.parametrize(
    ("study", "process", "own", "keys"),
    [
        ("estimation", normal, mean, {"sweep": {"shift": [0, 1]}, "target_se": {"bias": 0.02}}),
        ("regression", None, constant, PROCESS | {"methods": ["obr"], "measures": ["bias"]}),
        ("sgts", None, None, LATTICE | {"methods": ["plugin"], "grid": 0}),
    ],
)
def test_its_tables_are_the_workflows(study, process, own, keys, tmp_path, monkeypatch):
    keys = keys | {"replicates": 130} | ({} if study == "sgts" else {"sizes": [10, 20]})
    named = {"process": process and f"{HERE}:{process.__name__}"}
    named["own_methods"] = {"m": f"{HERE}:{own.__name__}"} if own else {}
    config = {"seed": 4, study: {"scenarios": {"main": keys | named}}}
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    monkeypatch.syspath_prepend(ROOT)
    for _ in range(1 + ("target_se" in keys)):  # A pilot comes first.
        run_jobs(state := state_of(tmp_path), ["formulas", "evaluate", "allocate"])
    run_jobs(state_of(tmp_path), ["aggregate"])
    stored = Tables(state.folder.glob("reports/tables/*.csv"))

    methods, own_methods = keys.pop("methods", []), {"m": own} if own else {}
    found = depbayes.simulate(
        process, methods, study=study, seed=4, n_jobs=2, own_methods=own_methods, **keys
    )
    assert found.tables.keys() == stored.keys()
    for name in stored:
        pd.testing.assert_frame_equal(found.tables[name], stored[name], rtol=1e-12)


def test_lambdas_partials_and_vectorised_functions_work(tmp_path, monkeypatch):
    def shrunk(data, weight):
        return weight * data.mean()

    monkeypatch.chdir(tmp_path)
    methods = {"half": partial(shrunk, weight=0.5), "whole": lambda data: data.mean()}
    methods["all"] = {"call": lambda data: data.mean(axis=1), "vectorised": True}
    results = depbayes.simulate(
        lambda rng, n, value: (value + rng.normal(size=n), value),
        methods,
        sizes=np.array([4]),
        replicates=400,
        sweep={"value": range(2, 5, 2)},
    )
    bias = results.table("bias", rows="method", columns="value").astype(float).to_numpy()
    np.testing.assert_allclose(bias, [[-1, -2], [0, 0], [0, 0]], atol=4 * 0.5 / 20)
    np.testing.assert_allclose(bias[1], bias[2])
    assert "<table" in results._repr_html_() and not [*tmp_path.iterdir()]


def test_failures_are_counted_and_said():
    with pytest.warns(UserWarning, match=r"m failed on \d+ .* ZeroDivisionError"):
        results = depbayes.simulate(normal, {"m": lambda x: 1 / int(x[0] > -1)}, replicates=100)
    assert 5 < results.failures["failures"][0] < 30


@pytest.mark.parametrize(
    ("method", "keys", "message"),
    [
        (lambda data: data.maen(), {}, r"(<lambda>|simulate.py), line \d+: AttributeError"),
        (lambda data: np.random.default_rng().random(), {}, "another answer"),
        (partial(lambda data, lock: 0, lock=threading.Lock()), {}, "cannot be sent"),
        ({"call": mean, "options": {"weights": np.ones(2)}}, {}, "functools.partial"),
        (mean, {"size": [5]}, "did you mean 'sizes'"),
        (mean, {"sweep": {"drift": [1]}}, "drift"),
        (mean, {"study": "estimate"}, "did you mean 'estimation'"),
        (mean, {"n_jobs": 0}, "n_jobs"),
    ],
)
def test_a_mistake_is_explained(method, keys, message):
    with pytest.raises(InputError, match=message):
        depbayes.simulate(normal, {"m": method}, **keys)
