"""Routes by which a method reads its inputs. Each is on its list, or else the check finds it."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import depbayes
from depbayes.jobs.store.recorder import _is_input
from depbayes.jobs.store.selection import _OTHER_ANSWERS
from tests.planned import PROCESS, due, run_jobs, state_of
from tests.workflow.running import reproduce

MINE = """
import ctypes, os, sqlite3, subprocess, sys
from functools import cache
from pathlib import Path
import numpy as np

os.chdir(Path(__file__).parent)
ELSEWHERE = Path("../elsewhere")

def predicting(read):
    return lambda training: lambda x: np.full(len(x), float(read()))

def plain(training):
    return predicting(lambda: 0)(training)

def parquet(training):
    import pyarrow.parquet
    table = pyarrow.parquet.read_table("data/a" + ".parquet")
    return predicting(table[0][0].as_py)(training)

def by_replicate(training):
    import pandas as pd
    file = "data/r.parquet" if training.y[0] > 1 else "data/a.parquet"
    return predicting(lambda: pd.read_parquet(file)["a"][0])(training)

def unseen(training):
    return predicting(lambda: os.stat("data/c.txt").st_size)(training)

def on_path(training):
    return predicting(from_path)(training)

@cache
def from_path():
    return subprocess.check_output("fit-model 1", shell=True)

def opened(training):
    return predicting(Path("data/b.txt").read_text)(training)

def sized(training):
    return predicting(lambda: os.path.getsize("data/b.txt"))(training)

def named(training):
    return predicting((ELSEWHERE / "flags" / "on").exists)(training)

def flagged(training):
    return predicting(lambda: os.path.exists(".flag") + Path("../flag.yaml").is_file())(training)

def spelt_out(training):
    return predicting(Path("STUDY/data/c.txt").read_text)(training)

def compiled(training):
    ctypes.CDLL(ELSEWHERE / "library.so")
    return predicting(lambda: 0)(training)

def database(training):
    with sqlite3.connect(f"file:{ELSEWHERE}/a.db?mode=ro", uri=True) as file:
        return predicting(lambda: file.execute("select * from t").fetchone()[0])(training)

def mapped(training):
    return predicting(lambda: np.memmap(ELSEWHERE / "a.bin")[0])(training)

def variable(training):
    return predicting(lambda: os.getenv("TEMPERATURE", 0))(training)

@cache
def from_program():
    return subprocess.check_output([ELSEWHERE / "program"])

def program(training):
    return predicting(from_program)(training)

@cache
def from_worker():
    return subprocess.check_output([sys.executable, "-Bc", "import helper; print(helper.X)"])

def worker(training):
    return predicting(from_worker)(training)
"""
LISTED = {
    name: []
    for name in ("database", "mapped", "variable", "program", "flagged", "spelt_out", "on_path")
}
LISTED["named"] = ["../elsewhere/flags", "../elsewhere/a.shp"]
UNLISTED = {"plain", "parquet", "worker", "opened", "sized", "compiled", "by_replicate", "unseen"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("inputs")
    for folder in ("study/data", "elsewhere/flags", "bin-1", "bin-2"):
        (root / folder).mkdir(parents=True)
    own = {name: f"mine:{name}" for name in sorted(UNLISTED)}
    own |= {name: {"call": f"mine:{name}", "inputs": files} for name, files in LISTED.items()}
    scenario = PROCESS | {"replicates": 20, "sizes": [15], "sigma_modes": ["estimated"]}
    config = {"regression": {"scenarios": {"s": scenario | {"own_methods": own}}}}
    texts = {"config.yaml": json.dumps(config), "helper.py": "X = 1", "data/c.txt": "1"}
    texts["mine.py"] = MINE.replace("STUDY", str(root / "study"))
    for name, text in (texts | {"data/b.txt": "1", "paper.tex": "", "results.ipynb": ""}).items():
        (root / "study" / name).write_text(text)
    for name in "ar":
        pd.DataFrame({"a": [1.0]}).to_parquet(root / f"study/data/{name}.parquet")
    for number in "12":
        (root / f"bin-{number}/fit-model").write_text(f"#!/bin/sh\necho 1 # {number}\n")
        (root / f"bin-{number}/fit-model").chmod(0o755)
    (root / "elsewhere/a.shp").touch()
    np.ones(1).tofile(root / "elsewhere/a.bin")
    with closing(sqlite3.connect(root / "elsewhere/a.db")) as file:
        file.executescript("create table t(a); insert into t values (1)")
    (root / "elsewhere/program").write_text("#!/bin/sh\necho ${LEVEL:-1}\n")
    shutil.copy(
        next(Path(np.__file__).parents[1].glob("markupsafe/*.so")), root / "elsewhere/library.so"
    )
    (root / "elsewhere/program").chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(root / "bin-1"), prepend=os.pathsep)
        run_jobs(state_of(root / "study"), only=["evaluate"])
        assert depbayes.replicates(root / "study")["value"].notna().all()
        yield root


@pytest.fixture
def study(finished, tmp_path):
    """In place, since what lies outside the study's folder is known by its whole path."""
    shutil.copytree(finished, tmp_path / "saved")
    yield finished / "study"
    shutil.rmtree(finished)
    shutil.copytree(tmp_path / "saved", finished)


def reasons(study):
    """By method."""
    return dict(re.findall(r"(\w+) again: (.*)\.", "\n".join(state_of(study).causes())))


@pytest.mark.parametrize(
    ("file", "methods"),
    [
        ("data/a.parquet", {"parquet", "by_replicate", "worker"}),
        ("data/r.parquet", {"by_replicate", "worker"}),
        ("data/b.txt", {"opened", "sized", "worker"}),
        (".flag", {"flagged"}),
        ("../flag.yaml", {"flagged"}),
        ("helper.py", {"worker"}),
        ("../elsewhere/flags/on", {"named"}),
        ("../elsewhere/a.dbf", {"named"}),
        ("../elsewhere/a.db", {"database"}),
        ("../elsewhere/a.bin", {"mapped"}),
        ("../elsewhere/program", {"program"}),
        ("../elsewhere/library.so", {"compiled"}),
    ],
)
def test_a_changed_file_is_named_as_the_cause_for_all_code_that_may_read_it(file, methods, study):
    if file.endswith(".parquet"):  # The same values, so that only the list can tell.
        pd.DataFrame({"a": [1.0], "b": 0}).to_parquet(study / file)
    else:
        with (study / file).open("ab") as changed:
            changed.write(b"\nY = 2" if file.endswith(".py") else b"\n")
    found = reasons(study)
    assert found.keys() == methods
    cause = "flags" if "flags/" in file else os.path.split(file)[1]
    assert all(cause in reason for reason in found.values())


def test_documents_comments_and_new_files_count_for_nothing(study):
    for name in ("paper.tex", "results.ipynb", "LICENSE", "data/new.csv", "reports/mine.csv"):
        (study / name).parent.mkdir(exist_ok=True)
        (study / name).write_text("1")
    (study / "helper.py").write_text('"""Words."""\nX = 1  # More words.')
    assert not reasons(study)


def test_a_program_is_looked_up_again(study, monkeypatch):
    monkeypatch.setenv("PATH", str(study.with_name("bin-2")), prepend=os.pathsep)
    assert reasons(study) == {"on_path": "the program fit-model has changed"}


def test_the_check_finds_what_is_not_on_the_list_and_undoing_that_costs_nothing(study):
    (study / "data/c.txt").write_text("22")
    assert "other answers" in reasons(study)["unseen"]
    run_jobs(state_of(study), only=["evaluate"])
    longer = depbayes.replicates(study, method="unseen")["value"]
    assert not reasons(study)
    (study / "data/c.txt").write_text("1")
    assert not [job for job in run_jobs(state_of(study), only=()) if job.rule == "evaluate"]
    assert not np.isclose(depbayes.replicates(study, method="unseen")["value"], longer).any()


def test_so_is_an_environment_variable_whose_value_is_not_stored(study, monkeypatch):
    monkeypatch.setenv("UNREAD", "1")
    monkeypatch.setenv("TEMPERATURE", "31337")
    monkeypatch.setenv("LEVEL", "2")
    assert reasons(study) == {
        "variable": "the environment variable TEMPERATURE has changed",
        "program": _OTHER_ANSWERS,
    }
    run_jobs(state_of(study), only=["evaluate"])
    files = filter(Path.is_file, study.glob("results/**/*"))
    assert not any(b'"31337"' in file.read_bytes() for file in files)


def test_a_copy_of_a_study_watches_the_file_that_its_code_spells_out(study):
    copy = shutil.copytree(study, study.with_name("copy"))
    assert all(job.rule != "evaluate" for job in due(state_of(copy)))
    (study / "data/c.txt").write_text("2")
    assert reasons(copy).keys() == {"spelt_out"}


IN_WORKERS = """
import os
from joblib import Parallel, delayed

def shifted(y):
    import helper
    return y + helper.X + float(os.environ.get("SHIFT", 0))

def parallel(training):
    dict(os.environ)
    mean = sum(Parallel(2)(delayed(shifted)(y) for y in training.y[:2])) / 2
    return lambda x: 0 * x[:, 0] + mean
"""


def test_what_joblibs_workers_use_counts_and_its_temporary_files_do_not(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(IN_WORKERS)
    (tmp_path / "helper.py").write_text("X = 0")
    scenario = PROCESS | {"replicates": 20, "sizes": [15], "sigma_modes": ["estimated"]}
    scenario |= {
        "methods": [],
        "own_methods": {"parallel": {"call": "mine:parallel", "inputs": []}},
    }
    (tmp_path / "config.yaml").write_text(
        json.dumps({"regression": {"scenarios": {"s": scenario}}})
    )
    reproduce(tmp_path, None, "--until", "aggregate")
    assert not reasons(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("SHIFT", "1")
        assert "other answers" in reasons(tmp_path)["parallel"]
    monkeypatch.setenv("UNREAD", "1")
    assert not reasons(tmp_path)
    (tmp_path / "helper.py").write_text("X = 1")
    assert "other answers" in reasons(tmp_path)["parallel"]


def test_a_new_file_does_not_keep_a_notebook_from_the_scores(study):
    depbayes.replicates(study, method="plain").to_csv(study / "export.csv")
    assert len(depbayes.replicates(study, method="plain")) == 40
    (study / "data/a.parquet").write_text("")
    with pytest.raises(depbayes.InputError, match=r"a\.parquet has changed"):
        depbayes.replicates(study, method="parquet")


@pytest.mark.parametrize(
    ("path", "counts"),
    [("/dev/shm/a", True), ("/run/media/me/disk/a", True), ("/dev/null", False), ("/etc/a", False)],
)
def test_disks_among_the_systems_folders_hold_inputs(path, counts):
    assert _is_input(Path(path)) == counts


def test_cleaning_a_temporary_folder_hides_no_input_of_the_same_name(tmp_path):
    (tmp_path / "x.txt").write_text("1")
    (tmp_path / "mine.py").write_text(
        "import pathlib, tempfile\n"
        "def draw(rng, n): return rng.normal(size=n), 0\n"
        "def f(data):\n"
        "    with tempfile.TemporaryDirectory() as top: pathlib.Path(top, 'x.txt').touch()\n"
        "    return data.mean() + 0 * int(pathlib.Path('x.txt').read_text())\n"
    )
    scenario = {"process": "mine:draw", "own_methods": {"f": "mine:f"}, "replicates": 20}
    (tmp_path / "config.yaml").write_text(
        json.dumps({"estimation": {"scenarios": {"s": scenario}}})
    )
    run_jobs(state_of(tmp_path), ["evaluate"])
    (tmp_path / "x.txt").write_text("2")
    assert "x.txt" in " ".join(state_of(tmp_path).causes())
