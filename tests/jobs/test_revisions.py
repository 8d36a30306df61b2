"""A revision calls own code for its new cells alone. Each call writes a letter to a log."""

import json
import shutil
from collections import Counter
from unittest.mock import patch

import pandas as pd
import pytest

import depbayes
from tests.planned import due, run_jobs, state_of

MINE = '''
"""A study."""
import os
import time
import numpy as np
from helper import centre

def count(letter):
    with open("../calls.log", "a") as log:
        log.write(letter)

def draw(rng, n, shift=0):
    count("p")
    return shift + rng.standard_normal(n), shift

def mean(data, letter="a"):
    count(letter)
    return {"estimate": centre(data), "se": len(data) ** -0.5, "rows": len(data)}

def interval(data, level):
    count("i")
    return {"lower": data.mean() - level, "upper": data.mean() + level}

def noisy(data, rng):
    count("v")
    return data.mean(axis=1) + rng.normal(size=len(data)) * rng.normal(size=len(data))

def late(data):
    count("t")
    time.sleep(30 * (data[0] > 2))
    return data.mean()

def rows(result, truth):
    count("m")
    return result.get("rows", 0)

def series(rng, n, m):
    count("p")
    return rng.normal(size=(n, 2)), rng.normal(size=(m, 2))

def constant(training):
    count("a")
    return lambda x: (np.full(len(x), training.y.mean()), 1)
'''
HELPER = "def centre(data):\n    return data.mean()\n"
A = {"call": "mine:mean", "keep": ["rows"]}
STUDY = {
    "replicates": 50,
    "sizes": [10, 20],
    "measures": ["bias", "coverage"],
    "own_methods": {"a": A, "i": "mine:interval"},
    "process": "mine:draw",
    "sweep": {"process.options.shift": [0, 1]},
}
SWEPT = "process.options.shift"
JOBS = ["evaluate", "measure", "aggregate"]


def revised(folder, study="estimation", base=STUDY, **keys):
    """The calls that the jobs make after this change of the config."""
    (folder / "config.yaml").write_text(json.dumps({study: {"scenarios": {"s": base | keys}}}))
    (log := folder.with_name("calls.log")).write_text("")
    state = state_of(folder)
    assert max(Counter(log.read_text()).values(), default=0) <= 100
    log.write_text("")
    run_jobs(state, JOBS)
    return dict(Counter(log.read_text()))


def started(folder):
    folder.mkdir()
    (folder / "mine.py").write_text(MINE)
    (folder / "helper.py").write_text(HELPER)
    return folder


def table(folder):
    return (folder / "reports/tables/measures.csv").read_text()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = started(tmp_path_factory.mktemp("revisions") / "study")
    assert revised(folder) == dict.fromkeys("pai", 200)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study")


B = {"b": {"call": "mine:mean", "keep": ["rows"], "options": {"letter": "b"}}}


@pytest.mark.parametrize(
    ("keys", "calls"),
    [
        ({"sweep": {SWEPT: [2, 0, 1]}}, dict.fromkeys("pai", 100)),
        ({"sizes": [5, 10, 20]}, dict.fromkeys("pai", 100)),
        ({"replicates": 130}, dict.fromkeys("pai", 320)),
        ({"own_methods": STUDY["own_methods"] | B}, dict.fromkeys("pb", 200)),
        ({"level": 0.9, "null": 1}, dict.fromkeys("pi", 200)),
        ({"sweep": {SWEPT: [0], "level": [0.95, 0.8]}}, dict.fromkeys("pi", 100)),
        ({"own_measures": {"rows": "mine:rows"}}, {"m": 400}),
        ({"sweep": {SWEPT: [1]}, "sizes": [20], "replicates": 30}, {}),
        ({"sweep": {SWEPT: [1, 0]}, "own_methods": {"i": "mine:interval", "a": A}}, {}),
        ({"measures": ["mse", "rejection"], "process": {"call": "mine:draw", "inputs": []}}, {}),
        ({"own_methods": {"a": A | {"time_limit": 60}}}, {}),
    ],
)
def test_only_new_cells_are_computed_and_the_table_is_a_new_runs(keys, calls, folder, tmp_path):
    assert revised(folder, **keys) == calls
    assert not [job for job in due(state_of(folder)) if job.rule in JOBS]
    revised(fresh := started(tmp_path / "fresh"), **keys)
    assert table(folder) == table(fresh)
    assert revised(folder) == {}


def test_an_own_measure_is_computed_once_for_each_stored_result(folder):
    measures = {"own_measures": {"rows": "mine:rows"}}
    revised(folder, **measures)
    assert revised(folder, **measures, sizes=[10, 20, 40])["m"] == 200
    assert revised(folder, **measures, sizes=[40]) == {}
    assert set(depbayes.replicates(folder, measure="rows", method="a")["value"]) == {40}
    (folder / "mine.py").write_text(MINE.replace('"rows", 0', '"rows", 1'))
    assert revised(folder, **measures, sizes=[40]) == {"m": 200}


@pytest.mark.parametrize(
    ("file", "old", "new", "calls"),
    [
        ("mine.py", "shift + rng", "shift + 2 * rng", dict.fromkeys("pai", 200)),
        ("helper.py", "data.mean()", "data.max()", dict.fromkeys("pa", 200)),
        ("mine.py", "- level", "- 0 * level", dict.fromkeys("pi", 200)),
        ("mine.py", "import os", "import os, tqdm  # A comment.", {}),
        ("mine.py", '    count("p")\n', '    """Words."""\n    count("p")\n', {}),
        ("helper.py", "def centre", "def unused(): pass\n# A comment.\ndef centre", {}),
    ],
)
def test_an_edit_counts_for_the_code_that_reaches_it_and_is_free_to_undo(
    file, old, new, calls, folder
):
    before, text = table(folder), (folder / file).read_text()
    (folder / file).write_text(text.replace(old, new))
    # The list alone must tell, as it has to for a slow function.
    with patch("depbayes.jobs.store.selection.Store.probes", lambda store: {}):
        assert revised(folder) == calls
    assert (table(folder) == before) == (not calls)
    (folder / file).write_text(text)
    assert revised(folder) == {} and table(folder) == before


def test_a_newly_listed_input_counts(folder):
    (folder / "table.bin").touch()
    listed = STUDY["own_methods"] | {"a": A | {"inputs": ["table.bin"]}}
    assert revised(folder, own_methods=listed) == dict.fromkeys("pa", 200)


def test_a_vectorised_method_keeps_only_whole_chunks(tmp_path):
    keys = {"own_methods": {"v": {"call": "mine:noisy", "vectorised": True}}, "sweep": {}}
    revised(folder := started(tmp_path / "study"), **keys, replicates=150, sizes=[10])
    # Its check takes a whole chunk of the process.
    with patch("depbayes.jobs.store.selection.Store.probes", lambda store: {}):
        assert revised(folder, **keys, replicates=130, sizes=[10]) == {"p": 30, "v": 1}
    assert not [job for job in due(state_of(folder)) if job.rule in JOBS]
    revised(fresh := started(tmp_path / "fresh"), **keys, replicates=130, sizes=[10])
    assert table(folder) == table(fresh)


def test_a_time_limit_counts_only_if_it_stopped_a_call(tmp_path):
    def limited(seconds):
        own = {"t": {"call": "mine:late", "time_limit": seconds}}
        return revised(folder, own_methods=own, sizes=[10], sweep={}, replicates=100)

    folder = started(tmp_path / "study")
    assert limited(0.3)["t"] >= 100 and depbayes.read_results(folder).failures["failures"][0] > 0
    assert limited(0.3) == {} and limited(0.4)["t"] >= 100


def test_the_regression_study_keeps_sizes_and_measures_of_own_code(tmp_path):
    base = {"replicates": 20, "sizes": [10], "test_points": 3, "sigma_modes": ["estimated"]}
    base |= {"process": "mine:series", "methods": ["iid"], "own_methods": {"a": "mine:constant"}}
    revised(folder := started(tmp_path / "study"), "regression", base)
    more = {"sizes": [8, 10], "measures": ["crps"], "order": None, "sweep": {"prior.shift": [0, 1]}}
    assert revised(folder, "regression", base, **more) == {"p": 20, "a": 20}
    revised(fresh := started(tmp_path / "fresh"), "regression", base, **more)
    assert table(folder) == table(fresh) and "crps" in table(folder)


def test_the_trial_of_a_long_sweep_stays_within_its_calls(tmp_path):
    keys = {"sweep": {SWEPT: list(range(150))}, "replicates": 20, "sizes": [5, 9, 12]}
    assert revised(folder := started(tmp_path / "study"), **keys)["p"] == 150 * 20 * 3
    assert revised(folder, **keys, level=0.9)["i"] == 150 * 20 * 3


def test_what_is_finished_can_be_read_with_its_counts(folder):
    more = STUDY | {"replicates": 300, "block_size": 100, "sweep": {SWEPT: [0, 1, 2]}}
    (folder / "config.yaml").write_text(json.dumps({"estimation": {"scenarios": {"s": more}}}))
    state = state_of(folder)
    last = (x for x in due(state) if ".a-" in x.name and "/200-300" in x.name)
    chosen = next(job for job in last if len(job.task["cells"]) == 4)
    with patch("tests.planned.due", lambda state: [chosen]):
        run_jobs(state)
    results = depbayes.read_results(folder, partial=True)
    counts = results.measures.groupby(["method", SWEPT])["replicates"].agg(set).to_dict()
    assert counts == {("a", 0): {150}, ("a", 1): {150}, ("i", 0): {50}, ("i", 1): {50}}
    rows = results.replicates(method="a", measure="bias", n=10, **{SWEPT: 0})
    assert list(rows["replicate"]) == [*range(50), *range(200, 300)]
    assert results.measures["value"][0] == pytest.approx(rows["value"].mean())
    assert not results.measures["failures"].any() and isinstance(results.findings, pd.DataFrame)
    with pytest.raises(depbayes.InputError, match="missing"):
        depbayes.read_results(folder)


def test_a_script_that_is_edited_between_two_blocks_stops_the_run(tmp_path):
    folder = started(tmp_path / "study")
    (folder / "value.txt").write_text("1")
    (folder / "other.py").write_text(
        "import os\ndef f(data):\n    return float(os.popen('date >>x.tmp; cat val*').read())\n"
    )
    keys = {"own_methods": {"f": "other:f"}, "sweep": {}, "sizes": [10]}
    revised(folder, **keys, replicates=20)
    (folder / "config.yaml").write_text(
        json.dumps({"estimation": {"scenarios": {"s": STUDY | keys}}})
    )
    state = state_of(folder)
    assert [job.task["block"] for job in due(state) if job.rule == "evaluate"] == ["20-50"]
    (folder / "value.txt").write_text("2")
    with pytest.raises(AssertionError, match=r"value\.txt has changed since the run began"):
        run_jobs(state, JOBS)
    assert not (folder / "reports/tables/measures.csv").exists()
