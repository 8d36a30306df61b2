"""What makes a result out of date. Jobs run as the workflow runs them, but without Snakemake."""

import json
import os
import re
import shutil
import time
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import pytest

from depbayes.jobs.store import checksums, source
from tests import planned
from tests.planned import PROCESS, ROOT

METHODS = """
import importlib, sys
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent

def scale():
    return 1

def guess(training, table):
    import installed, library, package.util
    sys.path.append(str(HERE.parent / "elsewhere"))
    importlib.import_module("helper")
    try:
        import optional
    except ImportError:
        pass
    np.loadtxt(HERE / "data.txt"), (HERE.parent / "above.txt").read_text()
    list((HERE / "many").glob("*"))
    with open(HERE / "calls.log", "a") as log:
        log.write(".")
    return lambda x: scale() * x[:, 0]

def other(training):
    return lambda x: 2 * x[:, 0]
"""
USED = [
    "study/data.txt",
    "study/package/__init__.py",
    "study/package/util.py",
    "study/named.bin",
    "above.txt",
    "elsewhere/helper.py",
    "libraries/library/__init__.py",
    "libraries/library/inner.py",
    "sklearn/site-packages/installed.py",
]


def content(name, number):
    return f"str({number})\n" if name.endswith(".py") else f"{number}\n"


def state_of(root, monkeypatch):
    for name in ("libraries", "sklearn/site-packages"):
        monkeypatch.syspath_prepend(root / name)
    return planned.state_of(root / "study")


def due(state):
    """The methods that must be computed again; the built-in ones are "s"."""
    labels = (job.task["batch"]["label"] for job in planned.due(state) if job.rule == "evaluate")
    return {re.split(r"[/.]", label)[-1] for label in labels}


def digest(text, *names):
    (found,) = source.reached_names({Path("mine.py"): text.encode()}, set(names)).values()
    return source.digest(text.encode(), found, Path())


def run_jobs(state):
    planned.run_jobs(state, only=["evaluate"])


def write_config(study, **changes):
    own = {
        "guess": {"call": "mine:guess", "options": {"table": "named.bin"}},
        "other": "mine:other",
    }
    scenario = PROCESS | {"replicates": 20, "sizes": [15], "sigma_modes": ["estimated"]}
    scenario |= {"methods": ["obr", "iid"], "own_methods": own} | changes
    (study / "config.yaml").write_text(json.dumps({"regression": {"scenarios": {"s": scenario}}}))
    return own


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("finished")
    for name in [*USED, "study/many/1"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(
            "import library.inner\n" if "y/__init__" in name else content(name, 1)
        )
    (root / "study" / "mine.py").write_text(METHODS)
    write_config(root / "study")
    with pytest.MonkeyPatch.context() as monkeypatch:
        state = state_of(root, monkeypatch)
        run_jobs(state)
    return root


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "a copy", copy_function=shutil.copy)


def edit(file, old, new):
    """Of the same size and time, so that only the content tells."""
    before = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_copy_with_reordered_methods_and_new_words_is_current(copy, monkeypatch):
    own = write_config(copy / "study")
    reordered = {"methods": ["iid", "obr"], "own_methods": dict(reversed(own.items()))}
    write_config(
        copy / "study", **reordered, about="Words.", compare=["iid/estimated < obr/estimated"]
    )
    (copy / "study" / "calls.log").unlink()
    edit(copy / "study" / "mine.py", "def scale():", "# A comment.\ndef scale():")
    assert due(state_of(copy, monkeypatch)) == set()


@pytest.mark.parametrize("name", USED)
def test_whatever_a_method_used_decides_for_it_alone(name, copy, monkeypatch):
    (copy / name).write_text(content(name, 2))
    assert due(state_of(copy, monkeypatch)) == {"guess"}


@pytest.mark.parametrize("name", ["many/2", "optional.py", "library.py"])
def test_so_does_a_new_file_that_it_would_find(name, copy, monkeypatch):
    (copy / "study" / name).write_text("1\n")
    assert due(state_of(copy, monkeypatch)) == {"guess"}


@pytest.mark.parametrize(
    ("old", "new", "methods"),
    [
        ("return 1", "return 3", {"guess"}),
        ("2 * x", "3 * x", {"other"}),
        ("import numpy as np", "import numpy as np; print()", {"guess", "other"}),
    ],
)
def test_an_edit_to_a_shared_file_counts_for_the_methods_that_reach_it(
    old, new, methods, copy, monkeypatch
):
    edit(copy / "study" / "mine.py", old, new)
    assert due(state_of(copy, monkeypatch)) == methods


@pytest.mark.parametrize(
    "text",
    [
        "def f(): return globals()['g' + 'h']()\ndef gh(): return 1",
        "import pickle\ndef f(file): return pickle.load(file)()\ndef g(): return 1",
        "def f(): return TABLE[0]()\ndef g(): return 1\nTABLE = [g]",
        "def f(): return KNOWN[0]()\nKNOWN = []\n@KNOWN.append\ndef g(): return 1",
        "def f(): return g()\ndef g(): return h()\ndef h(): return 1",
        "def f(): return A().m()\nclass A:\n def m(self): return g()\ndef g(): return 1",
        "class A: pass\nclass B(A): x = 1\ndef f(): return A.__subclasses__()",
        "class A:\n def __init_subclass__(c): A.x = c.x\nclass B(A): x = 1\ndef f(): return A.x",
        "K = []\nclass B:\n K.append(1)\ndef f(): return K",
        "if __name__ == '__main__': pass\nelse: A = 1\ndef f(): return A",
        "A = 1\nB = [A]\ndef f(): return B",
        "A = 1\ndef f(rows): return rows.query('x > @A')",
        "A = 1\ndef f(): return [A for A in [0]] + [A]",
        "A = 1\ndef f(x=A): assert x",
        "A = []\nB = A\nB += [1]\ndef f(): return A",
        "A = iter([0, 0])\nB = next(A, 1)\ndef f(): return next(A)",
        "from numpy import log1p as g\ndef f(): return g(0)",
        "def f():\n 'Its 1.'\n return f.__doc__",
    ],
)
def test_a_function_that_is_reached_indirectly_counts(text):
    assert digest(text, "f") != digest(text.replace("1", "2"), "f")


@pytest.mark.parametrize(
    "other",
    [
        "class Rival(Base):\n 'Words.'\n rate: float = 1\n @property\n def m(self): return 1",
        "from sklearn.svm import SVC\ng = SVC(C=1)",
        "@functools.lru_cache(maxsize=1)\ndef g(): return 1",
        "def g(): return 1\nif __name__ == '__main__': print(f(), g())",
    ],
)
def test_a_definition_that_runs_nothing_counts_only_if_it_is_reached(other):
    text = f"def f(): return 0\n{other}"
    edited = text.replace("1", "2")
    assert digest(text, "f") == digest(edited, "f")
    assert digest(text, "f", "Rival", "g") != digest(edited, "f", "Rival", "g")


def test_a_module_of_the_users_that_is_imported_for_its_effect_counts(tmp_path):
    (tmp_path / "patch.py").touch()
    plain, *others = (
        source.digest(f"{line}\ndef f(): pass".encode(), ("f",), tmp_path)
        for line in ("", "import tqdm", "import patch\ndef g(): patch.x", "import patch")
    )
    assert [each == plain for each in others] == [True, True, False]


def test_what_only_a_figure_needs_does_not_count_for_a_method():
    method = 'def f(spread):\n    """As in the figure worst."""\n    return np.std(spread)\n'
    before = f"import numpy as np\n{method}"
    after = (
        '"""With spread and worst."""\nimport numpy as np, pandas as pd\nfrom pathlib import Path\n'
        f'DATA = Path(__file__).parent / "a.csv"\n{method}'
        "def spread(results, figure): pd.read_csv(DATA)\ndef worst(results): getattr(results, 'a')"
    )
    assert digest(before, "f") == digest(after, "f")


@pytest.mark.parametrize("damaged", [lambda x: x[:99], lambda x: x[:300] + bytes(50) + x[350:]])
def test_a_damaged_score_is_due(damaged, copy, monkeypatch):
    (scores,) = copy.glob("study/results/regression/s-*/*/*.npz")
    scores.write_bytes(damaged(scores.read_bytes()))
    assert due(state_of(copy, monkeypatch)) == {"s"}


def test_a_new_version_of_numpy_is_due(copy, monkeypatch):
    with patch("depbayes.jobs.planner.version", lambda x: "99" if x == "numpy" else version(x)):
        assert due(state_of(copy, monkeypatch)) == {"s", "guess", "other"}


def test_scores_belong_to_the_code_that_really_ran(copy, monkeypatch):
    """The method is edited again between the plan and its job."""
    edit(copy / "study" / "mine.py", "2 * x", "3 * x")
    planned_for_three = state_of(copy, monkeypatch)
    edit(copy / "study" / "mine.py", "3 * x", "4 * x")
    run_jobs(planned_for_three)
    assert due(state_of(copy, monkeypatch)) == set()
    edit(copy / "study" / "mine.py", "4 * x", "3 * x")
    assert due(state_of(copy, monkeypatch)) == {"other"}


def test_an_edit_to_the_library_counts_only_for_the_jobs_that_load_it(copy, monkeypatch):
    library = shutil.copytree(ROOT / "src" / "depbayes", copy / "src" / "depbayes")
    monkeypatch.syspath_prepend(copy / "src")
    bystanders = ["plotting/style.py", "studies/regression/verdicts.py", "spatial/field.py"]
    for module, methods in [
        *((name, set()) for name in bystanders),
        ("var/ridge.py", {"s", "guess", "other"}),
    ]:
        (library / module).write_text((library / module).read_text() + "EDITED = True\n")
        assert due(state_of(copy, monkeypatch)) == methods


def test_a_checksum_is_remembered_until_its_file_is_touched(tmp_path, monkeypatch):
    (file := tmp_path / "scores").write_text("1")
    monkeypatch.setattr(checksums, "_SETTLED_SECONDS", -1)
    first = checksums.Checksums(tmp_path)
    known = first.of(file)
    first.save()
    with monkeypatch.context() as patch:
        patch.setattr("hashlib.file_digest", None)  # Reading the file would fail.
        assert checksums.Checksums(tmp_path).of(file) == known
    time.sleep(0.02)  # for the next tick of the file system's clock
    edit(file, "1", "2")
    assert checksums.Checksums(tmp_path).of(file) != known
