"""How work is dealt into jobs, and what a run shares with the next."""

import json
import tracemalloc
from collections import defaultdict
from unittest.mock import patch

import numpy as np
import pytest

import depbayes
from depbayes import InputError
from depbayes.files.atomic import write_text
from depbayes.jobs.paths import PLAN
from depbayes.jobs.plan import Plan
from depbayes.jobs.results import Reader
from depbayes.montecarlo.trials import Trial
from tests.planned import LATTICE, PROCESS, due, losses, plan_of, run_jobs, run_of, state_of

MINE = """
import os
import numpy as np

def process(rng, n, m):
    with open("calls.log", "a") as log:
        log.write(".")
    rows = rng.normal(size=(n + m, 2)) + os.access("../unseen", os.F_OK)
    return rows[:n], rows[n:]

def first(training):
    return lambda x: np.full(len(x), 1)

def second(training):
    if training.y[0] > 1:
        raise ValueError(f"{training.y[0]:.6f} is too large")
    return lambda x: np.full(len(x), training.rng.random())
"""


def planned(seconds, replicates=500, **others):
    """Of a sweep of three, with own methods that take these seconds for a replicate."""
    names = {"slow": seconds} | others
    own = dict.fromkeys(names, "sklearn.dummy:DummyRegressor")
    scenario = PROCESS | {"own_methods": own, "replicates": replicates, "sizes": [20]}
    scenario |= {"intercept": [0, 0], "sweep": {"intercept.1": [0, 1, 2]}}
    trials = [defaultdict(Trial, {name: Trial(seconds=names[name]) for name in names})] * 3
    with patch("depbayes.jobs.planner.Planner._tried", lambda *_: trials):
        return plan_of("regression", scenario)


def jobs_of(plan, method):
    return [job for job in plan.jobs_of("evaluate") if method in job.name]


def test_a_slow_method_gets_short_jobs_that_ask_for_enough_time():
    plan = planned(seconds=18, replicates=5000)
    jobs = jobs_of(plan, "slow")
    assert len(jobs) == 3 * 200
    minutes = 25 * 18 / 60
    assert all(1.5 * minutes < job.resources["runtime"] < 6 * minutes for job in jobs)
    assert len(jobs_of(planned(seconds=1e-4, replicates=5000), "slow")) < 10


def test_measured_times_decide_the_jobs_and_nothing_else():
    quick, slow = (planned(seconds, other=1e-4) for seconds in (1e-4, 18))
    assert len(jobs_of(quick, "other")) == len(jobs_of(slow, "other")) < len(jobs_of(slow, "slow"))
    assert quick.pieces.keys() == slow.pieces.keys()
    assert quick.jobs_of("aggregate")[0].task == slow.jobs_of("aggregate")[0].task


def test_planning_a_large_network_holds_no_matrix_of_its_stations(tmp_path):
    large = LATTICE | {"layout": {"scatter": 2500}, "grid": 0, "replicates": 20}
    large["sweep"] = {"correlation.range": [1, 2, 3]}
    plan_of("sgts", LATTICE | {"layout": {"scatter": 300}})  # for the imports
    tracemalloc.start()
    try:
        plan = plan_of("sgts", large)
        assert tracemalloc.get_traced_memory()[1] < 2500**2 * 8 / 2
    finally:
        tracemalloc.stop()
    write_text(tmp_path / PLAN, text := plan.as_json())
    assert text.count(str(plan.entries[2].run.fields["coordinates"][0])) == 1
    assert Plan.read(tmp_path).model_dump_json() == plan.model_dump_json()
    smooth = {"correlation": {"range": 50, "smoothness": 10}, "sweep": {}}
    with pytest.raises(InputError, match=r"s\.correlation: .* singular"):
        plan_of("sgts", large | smooth)


def test_a_study_past_a_limit_is_refused_before_its_code_is_loaded():
    scenario = PROCESS | {"own_methods": {"m": "absent:m"}, "replicates": 10**7}
    scenario["sweep"] = {"prior.shift": list(range(20))}
    with pytest.raises(InputError, match="divide it by") as refusal:
        plan_of("regression", scenario)
    factor = int(str(refusal.value).split("divide it by ")[1].split(",")[0])
    with pytest.raises(InputError, match="cannot load absent"):
        plan_of("regression", scenario | {"replicates": 10**7 // factor})


@pytest.fixture
def study(tmp_path):
    own = {"first": "mine:first", "second": "mine:second"}
    scenario = {"process": "mine:process", "own_methods": own, "methods": ["iid"], "sizes": [9]}
    scenario |= {"replicates": 30, "test_points": 3, "sigma_modes": ["estimated"]}
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "config.yaml").write_text(json.dumps({"regression": {"scenarios": {"s": scenario}}}))
    (folder / "mine.py").write_text(MINE)
    return folder


def test_methods_that_saw_other_draws_never_reach_a_table(study):
    run_jobs(state_of(study), ["evaluate"])
    (study / "mine.py").write_text(MINE.replace("len(x), 1", "len(x), 3"))
    state = state_of(study)
    (study.parent / "unseen").touch()
    with pytest.raises(AssertionError, match="has given other draws"):
        run_jobs(state, ["evaluate", "aggregate"])
    assert [job.rule for job in due(state_of(study))].count("evaluate") == 2


def test_each_run_of_a_batch_is_scored_on_its_own_samples(tmp_path):
    own = {"call": "sklearn.dummy:DummyRegressor", "options": {"strategy": "mean"}}
    scenario = PROCESS | {"replicates": 20, "sizes": [15], "sigma_modes": ["estimated"]}
    scenario |= {"own_methods": {"m": own}, "methods": ["iid"], "intercept": [0, 0]}
    scenario["sweep"] = {
        "own_methods.m.options.strategy": ["mean", "median"],
        "intercept.1": [0, 9],
    }
    (tmp_path / "config.yaml").write_text(
        json.dumps({"regression": {"scenarios": {"s": scenario}}})
    )
    state = state_of(tmp_path)
    run_jobs(state, ["evaluate"])
    assert sorted(len(job.task["cells"]) for job in state.plan.jobs_of("evaluate")) == [2, 4]
    for results in Reader(state.plan, tmp_path).results():
        for method, expected in losses(results.run, "estimated").items():
            np.testing.assert_allclose(next(results.stream(method, "estimated")), expected)


def test_a_failed_replicate_raises_again_in_this_process(study):
    run_jobs(state_of(study), ["evaluate"])
    risks = depbayes.replicates(study, method="second", measure="risk")["value"].to_numpy()
    failed, sound = np.flatnonzero(np.isnan(risks)), np.flatnonzero(np.isfinite(risks))
    with pytest.raises(ValueError, match="is too large") as raised:
        depbayes.replay(study, method="second", replicate=failed[0])
    assert (
        str(raised.value) in depbayes.read_results(study, partial=True).failures["first_error"][0]
    )
    assert depbayes.replay(study, method="second", replicate=sound[-1])["risk"] == risks[sound[-1]]
    with pytest.raises(InputError, match="No run"):
        depbayes.replay(study, method="third", replicate=0)


@pytest.mark.parametrize(
    ("last", "message"),
    [("Total,45,45,1", "is a total"), (",45,45,", "is the total"), ("k,-999,3,1", "'-999'")],
)
def test_a_layout_file_gets_the_checks_of_any_table(last, message, tmp_path):
    rows = [f"s{i},{i},{3 * i % 10},{1 + i % 2}" for i in range(10)]
    (tmp_path / "a.csv").write_text("\n".join(["name,x,y,label", *rows, last]))
    with pytest.raises(InputError, match=message):
        plan_of("sgts", LATTICE | {"layout": {"file": "a.csv"}, "designs": ["halves"]}, tmp_path)


def test_another_draw_moves_a_scattered_layout_and_a_random_design():
    keys = {"layout": {"scatter": 12}, "designs": ["random"], "sweep": {"draw": [1, 2]}}
    first, second = (entry.run.load() for entry in plan_of("sgts", LATTICE | keys).entries)
    assert first.coordinates != second.coordinates and first.labels != second.labels
    assert first.drawn == "layout and design" and run_of("sgts", LATTICE).drawn == ""
