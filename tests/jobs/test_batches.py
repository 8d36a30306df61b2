"""How work is dealt into jobs, and what a run shares with the next."""

import json
import tracemalloc

import numpy as np
import pytest

import depbayes
from depbayes import InputError
from depbayes.jobs.batches import PlannedRun, Simulations
from depbayes.jobs.plan import Plan
from depbayes.jobs.results import load_results
from depbayes.studies.registry import load_study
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
    run = run_of("regression", PROCESS | {"own_methods": own, "replicates": replicates})
    runs = [run.changed(intercept=[0, shift]) for shift in range(3)]
    simulations = Simulations()
    simulations.add_scenario(load_study("regression"), [PlannedRun(r, 0, names) for r in runs])
    parts = {key: getattr(simulations, key) for key in ("entries", "samples", "scores")}
    return Plan(**parts, jobs={}, versions={}, home="", project="", search_path=[])


def jobs_of(plan, method):
    return [job for name in plan.scores if method in name for job in plan.evaluations(name, {})]


def test_a_slow_method_gets_short_jobs_that_ask_for_enough_time():
    plan = planned(seconds=18, replicates=5000)
    jobs = jobs_of(plan, "slow")
    assert len(jobs) == 3 * 50
    assert all(1.5 * 30 < job.minutes < 6 * 30 for job in jobs)  # Each takes 30 minutes.
    assert len(jobs_of(planned(seconds=1e-4, replicates=5000), "slow")) < 10


def test_one_methods_time_moves_no_file_of_another():
    quick, slow = (planned(seconds, other=1e-4) for seconds in (1e-4, 18))
    assert quick.samples == slow.samples and jobs_of(quick, "other") == jobs_of(slow, "other")
    for job in jobs_of(slow, "slow"):
        (samples,) = slow.temporary_inputs(job)
        assert samples.task["block"] == "0-500"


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
    (tmp_path / "plan").write_text(text := json.dumps(plan.as_json()))
    assert text.count(str(plan.entries[2].run.fields["coordinates"][0])) == 1
    assert Plan.read(tmp_path, "plan").model_dump_json() == plan.model_dump_json()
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


def calls_of_process(study, only):
    state = state_of(study)
    (study / "calls.log").write_text("")
    run_jobs(state, only)
    return len((study / "calls.log").read_text())


def test_a_replicate_is_simulated_once_and_a_later_method_sees_the_same_draws(study):
    assert calls_of_process(study, ["evaluate"]) == 30
    (study / "mine.py").write_text(MINE.replace("len(x), 1", "len(x), 2"))
    assert calls_of_process(study, ["evaluate"]) == 0
    (study / "mine.py").write_text(MINE.replace("rng.normal", "rng.uniform"))
    assert calls_of_process(study, ["evaluate"]) == 30
    (study / "mine.py").write_text(MINE)
    run_jobs(state_of(study), ["evaluate"])

    (study / "mine.py").write_text(MINE.replace("len(x), 1", "len(x), 3"))
    (study.parent / "unseen").touch()
    (kept,) = study.glob("results/.workflow/samples/*/*/*")
    kept.write_bytes(kept.read_bytes()[:99])
    with pytest.raises(AssertionError, match="has given other draws"):
        run_jobs(state_of(study), ["evaluate", "aggregate"])
    assert [job.rule for job in due(state_of(study))].count("evaluate") == 3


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
    assert sorted(len(batch.runs) for batch in state.plan.scores.values()) == [2, 4]
    for results in load_results(state.plan, tmp_path):
        for method, expected in losses(results.run, "estimated").items():
            np.testing.assert_allclose(next(results.stream(method, "estimated")), expected)


def test_a_failed_replicate_raises_again_in_this_process(study):
    run_jobs(state_of(study), ["evaluate"])
    risks = depbayes.replicates(study, method="second", measure="risk")["value"].to_numpy()
    failed, sound = np.flatnonzero(np.isnan(risks)), np.flatnonzero(np.isfinite(risks))
    (scores,) = study.glob("results/regression/s.second-*/*/*.npz")
    with pytest.raises(ValueError, match="is too large") as raised:
        depbayes.replay(study, method="second", replicate=failed[0])
    assert str(raised.value) in np.load(scores)["errors"][0]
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
