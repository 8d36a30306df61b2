"""Users' code with ordinary vices: it crashes, hangs, moves, or keeps state."""

import ctypes
import logging
import os
import random
import re
import signal
import time
import warnings
from pathlib import Path

import numpy as np
import pytest

from depbayes import InputError
from depbayes.montecarlo.blocks import Block, stream
from depbayes.montecarlo.isolation import Exhausted
from tests.planned import PROCESS, losses, plan_of, run_of, score_block, scores_of

NEW_PYTHONS = True
HERE = "tests.montecarlo.test_isolation"
SMALL = {"sigma_modes": ["estimated"], "replicates": 40, "test_points": 4, "sizes": [15]}
SMALL |= {"methods": []}


def with_method(name, keys=None, **options):
    method = {"call": f"{HERE}:{name}", "options": options} | (keys or {})
    return run_of("regression", PROCESS | SMALL | {"own_methods": {"m": method}})


def constant(value):
    return lambda x: np.full(len(x), value)


def unlucky(training, fault):
    """On about a fifth of the replicates."""
    if training.rng.random() < 0.2:
        if fault == "abort":
            os.abort()
        elif fault == "segfault":
            ctypes.string_at(0)
        elif fault == "exit":
            os._exit(3)
        elif fault == "hang":
            time.sleep(600)
        elif fault == "infinity":
            return constant(np.inf)
        else:
            raise ValueError("unlucky")
    return constant(training.y.mean())


def greedy(training, fault):
    if os.environ.get("LITTLE_MEMORY") and fault == "disk":
        Path("/dev/full").write_text("scratch")
    if os.environ.get("LITTLE_MEMORY") and fault == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if os.environ.get("LITTLE_MEMORY"):
        try:
            np.empty(10**17)
        except MemoryError as error:
            raise RuntimeError("the fit failed") from error
    return constant(0)


def untidy(training, settings, tidy=False):
    """It empties its option, moves, and turns later warnings into errors."""
    warnings.warn("loose fit", stacklevel=1)
    value = settings.pop("weight") * len(Path.cwd().parts)
    if not tidy:
        os.chdir("..")
        warnings.simplefilter("error")
    return constant(value)


def drawing(training):
    """Only some replicates draw from the global generators."""
    rarely = np.random.rand() + random.random() if training.y[0] > 1 else 0  # noqa: NPY002
    return constant(rarely + training.rng.random() + training.rng.spawn(1)[0].random())


def recorded(y, predicted):
    return predicted[0]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("abort", r"crashed with SIGABRT at test_isolation.py, line \d+"),
        ("segfault", r"crashed with SIGSEGV at test_isolation.py, line \d+"),
        ("exit", "ended its process with exit code 3"),
        ("hang", r"passed its time limit of 0.5 s at test_isolation.py, line \d+"),
        ("infinity", "returned infinity"),
    ],
)
def test_a_fault_fails_its_own_replicates_as_an_exception_would(
    fault, message, caplog, monkeypatch
):
    monkeypatch.setattr("depbayes.montecarlo.own._SECONDS_TO_COMPILE", 1)
    keys = {"time_limit": 0.5} if fault == "hang" else {}
    expected = score_block(with_method("unlucky", fault="raise"), "estimated", Block(0, 12))
    run = with_method("unlucky", keys, fault=fault)
    caplog.clear()
    with caplog.at_level(logging.ERROR):
        found = score_block(run, "estimated", Block(0, 12))
    failed = np.flatnonzero(np.isnan(expected["exact"]))
    assert 0 < len(failed) < 12
    np.testing.assert_array_equal(found["exact"], expected["exact"])
    assert re.fullmatch(message, found["errors"][0])
    assert fault == "infinity" or f"replicate {failed[-1]}: " in caplog.text


@pytest.mark.parametrize("fault", ["killed", "refused", "disk"])
def test_running_out_of_memory_or_disk_fails_the_job_and_no_replicate(fault, monkeypatch):
    run = with_method("greedy", fault=fault)
    monkeypatch.setenv("LITTLE_MEMORY", "1")
    with pytest.raises(Exhausted, match="disk space" if fault == "disk" else "memory"):
        scores_of(run, "estimated")


def test_no_call_changes_the_options_folder_or_warnings_of_another():
    before = Path.cwd()
    tidy, untidy = (
        scores_of(with_method("untidy", settings={"weight": 2}, tidy=tidy), "estimated")
        for tidy in (True, False)
    )
    assert np.isfinite(tidy["exact"]).all() and untidy["warned"].all() and Path.cwd() == before
    np.testing.assert_array_equal(tidy["exact"], untidy["exact"])


def test_each_call_has_the_generators_of_its_own_names():
    own = {"own_methods": {"m": f"{HERE}:drawing"}, "own_measures": {"p": f"{HERE}:recorded"}}
    run = run_of("regression", PROCESS | SMALL | own | {"replicates": 100})
    found = losses(run, "estimated", "measure.p")["m"][:, 0]
    firsts = run.process.paths(run.var, 0, 100)[:, 0, -1]
    assert firsts[0] < 1 and (firsts > 1).sum() > 3
    for replicate, first in enumerate(firsts):
        rng = stream(1, "regression", "s", "method", "m", replicate, 15)
        seed = int(rng.integers(2**31))
        rarely = np.random.RandomState(seed).rand() + random.Random(seed).random()
        expected = (first > 1) * rarely + rng.random() + rng.spawn(1)[0].random()
        assert found[replicate] == pytest.approx(expected)


VICES = """
import numpy as np

GENERATOR, WEIGHT, FITS = np.random.default_rng(0), np.random.default_rng().random(), []

def predicting(value):
    return lambda x: np.full(len(x), value)

def unseeded(training):
    return predicting(np.random.default_rng().random())

def drawn_on_import(training):
    return predicting(WEIGHT)

def shared_generator(training):
    return predicting(GENERATOR.random())

def first_fit(training):
    FITS.append(training.y.mean())
    return predicting(FITS[0])

def noisy_measure(y, predicted):
    return GENERATOR.random()

def self_seeding(rng, n, m):
    np.random.seed(1)
    return np.random.rand(n, 2), np.random.rand(m, 2)

def rounding(training):
    return predicting(1 + 1e-14 * np.random.default_rng().random())

def rare_events(rng, n, m):
    return np.full((n, 2), rng.random() < 0.1), np.zeros((m, 2))
"""


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"own_methods": {"m": "vices:unseeded"}}, "own_methods.m: .*without a seed"),
        ({"own_methods": {"m": "vices:drawn_on_import"}}, "own_methods.m: .*without a seed"),
        ({"own_methods": {"m": "vices:shared_generator"}}, "own_methods.m: .*is state"),
        ({"own_methods": {"m": "vices:first_fit"}}, "own_methods.m: .*is state"),
        ({"own_measures": {"x": "vices:noisy_measure"}}, "own_measures.x: .*is state"),
        ({"process": "vices:self_seeding", "lags": None}, "process: all its replicates are the"),
        ({"own_methods": {"m": "vices:rounding"}}, None),
        ({"process": "vices:rare_events", "lags": None}, None),
    ],
)
def test_code_that_cannot_be_repeated_is_refused_with_its_likely_cause(keys, message, tmp_path):
    (tmp_path / "vices.py").write_text(VICES)
    scenario = PROCESS | SMALL | {"methods": ["iid"]} | keys
    if message is None:
        assert plan_of("regression", scenario, tmp_path).jobs_of("evaluate")
        return
    with pytest.raises(InputError, match=message):
        plan_of("regression", scenario, tmp_path)
