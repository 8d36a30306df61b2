"""What the trial of users' code refuses, what it allows, and how little it calls."""

import json
import sys

import numpy as np
import pytest

import depbayes
from depbayes import InputError
from tests.planned import plan_of, run_jobs, state_of

MINE = """
import time
import numpy as np

def normal(rng, n, scale=1):
    return scale * rng.normal(size=n), 0.0

def many(rng, n, replicates):
    return rng.normal(size=(replicates, n)), 0.0

def wide(rng, n):
    return rng.normal(size=(n, 1000)), 0.0

def mean(data):
    return data.mean()

def typo(data):
    return data.maen()

def large_only(data):
    return data[15]

def chatty(data):
    return {"estimate": data.mean(), "converged": data[0] > 0}

def other_names(data):
    return {"estimate": data.mean(), "ci_lower": -1, "ci_upper": 1}

def test(data):
    return {"p_value": 0.5}

def interval(data):
    return {"lower": -1, "upper": 1}

def jitter(data):
    return data.mean() + 1e-6 * np.random.default_rng().normal()

def wrong_axis(data):
    return data.mean(axis=0)

def slow(data):
    with open(__file__ + ".calls", "a") as log:
        log.write("x")
    time.sleep(0.6)
    return data.mean()

def converged(result, truth):
    return result["converged"]
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path


def scenario(method, **keys):
    own = {"call": f"mine:{method}"} | keys.pop("own", {})
    return {"process": "mine:normal", "replicates": 20, "own_methods": {"m": own}} | keys


def ran(folder, given):
    (folder / "config.yaml").write_text(json.dumps({"estimation": {"scenarios": {"s": given}}}))
    run_jobs(state_of(folder), ["evaluate", "measure", "aggregate"])
    return depbayes.read_results(folder, partial=True)


MANY = {"process": {"call": "mine:many", "vectorised": True}, "own": {"vectorised": True}}


@pytest.mark.parametrize(
    ("method", "keys", "message"),
    [
        ("typo", {}, r"every call of the trial: mine.py, line 18: AttributeError"),
        ("other_names", {}, "nothing reads its 'ci_lower', 'ci_upper'. The known keys are est"),
        ("chatty", {}, r"add `keep: \[converged\]`"),
        ("test", {"null": 1}, "null"),
        ("interval", {"level": 0.9}, "level"),
        ("wrong_axis", MANY | {"sizes": [100]}, "every call"),
        ("wrong_axis", MANY | {"sizes": [7]}, "every call"),
    ],
)
def test_a_mistake_stops_the_study_before_it_starts(method, keys, message, folder):
    with pytest.raises(InputError, match=message):
        plan_of("estimation", scenario(method, **keys), folder)


@pytest.mark.parametrize(
    ("method", "keys"),
    [
        ("large_only", {"sizes": [10, 20]}),
        ("jitter", {}),
        ("test", {}),
        ("interval", {}),
        ("chatty", {"own_measures": {"c": "mine:converged"}}),
        ("mean", {"process": "mine:wide", "sizes": [200]}),
    ],
)
def test_sound_code_passes_and_is_never_imported_here(method, keys, folder):
    assert plan_of("estimation", scenario(method, **keys), folder).jobs_of("evaluate")
    assert "mine" not in sys.modules


def test_kept_numbers_serve_replicates_and_a_later_measure(folder):
    given = scenario("chatty", own={"keep": ["converged"]})
    kept = ran(folder, given).replicates(measure="converged")["value"]
    later = ran(folder, given | {"own_measures": {"share": "mine:converged"}})
    np.testing.assert_array_equal(later.replicates(measure="share")["value"], kept)
    assert 0 < kept.sum() < len(kept) == 20


def test_a_slow_method_gets_few_calls_and_says_so(folder, capsys):
    keys = {"sizes": [5, 10, 20], "sweep": {"scale": [1, 2, 3]}}
    plan_of("estimation", scenario("slow", **keys), folder)
    assert len((folder / "mine.py.calls").read_text()) <= 4
    assert "Waiting" in capsys.readouterr().err


def test_a_method_with_resources_is_not_tried_and_gets_short_jobs(folder):
    resources = {"seconds": 180, "gpu": 1, "mem_mb": 8000}
    given = scenario("slow", own={"resources": resources}, replicates=200)
    jobs = plan_of("estimation", given, folder).jobs_of("evaluate")
    assert not (folder / "mine.py.calls").exists()
    assert all(job.resources["runtime"] <= 60 for job in jobs)
    assert {(job.resources["gpu"], job.resources["mem_mb"]) for job in jobs} == {(1, 8000)}


def test_short_jobs_have_the_same_draws(folder):
    usual = ran(folder, scenario("mean")).measures
    (other := folder / "other").mkdir()
    (other / "mine.py").write_text(MINE)
    short = ran(other, scenario("mean", own={"resources": {"seconds": 100}})).measures
    assert len([*other.glob("results/*/*/*/*scores.npz")]) > 2 and short.equals(usual)


def test_the_job_of_an_untried_method_fails_if_every_call_does(folder):
    with pytest.raises(AssertionError, match=r"every call of this job: mine.py, line 18"):
        ran(folder, scenario("typo", own={"resources": {"gpu": 1}}))
    assert not [*folder.glob("results/*/*/*/*scores.npz")]
