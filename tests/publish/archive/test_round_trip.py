"""The workflow runs twice here: once to make the study, and once to verify its archive."""

import csv
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import chdir

import numpy as np
import pytest

from depbayes.publish.archive.container import read_archive, write_zip
from tests.publish.archive.helpers import USER, files_in, invoke, write

METHODS = """
import warnings
from pathlib import Path

import humanfriendly
import numpy as np
from far_helper import WEIGHT

SHIFT = float((Path(__file__).parents[2] / "data" / "shift.txt").read_text())


def shrunk(training, scale):
    warnings.warn(f"a long way from {__file__} " * 9)
    guess = WEIGHT * training.y.mean() * np.loadtxt(scale) + SHIFT
    return lambda x: np.full(len(x), guess)
"""
CONFIG = """
regression:
  replicates: 20
  sizes: [20]
  test_points: 10
  sigma_modes: [estimated]
  methods: []
  scenarios:
    a: {lags: [[[0.8, 0], [0.2, 0.4]]], noise_cov: 0.2}
cases:
  series:
    never-run: {data: private.csv, target: y}
"""
MORE = """
paper: {style: journal.mplstyle}
regression:
  own_methods:
    shrunk:
      call: "mine.methods:shrunk"
      options: {scale: "%s"}
      inputs: [../data/shift.txt, ../lib/far_helper.py]
"""


@pytest.fixture(autouse=True)
def own_modules_are_forgotten():
    yield
    for name in ("mine", "mine.methods", "far_helper"):
        sys.modules.pop(name, None)


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    """Two configs and an override, a package, a helper on PYTHONPATH, and data in three places."""
    top = tmp_path_factory.mktemp("work") / USER
    files = {
        "paper/config.yaml": CONFIG,
        "paper/private.csv": "x,y\n1,2\n",
        "paper/mine/__init__.py": "",
        "paper/mine/methods.py": METHODS,
        "paper/mine/unused.py": "",
        "data/shift.txt": "0.25",
        "far/away/scale.txt": "1.5",
        "lib/far_helper.py": "WEIGHT = 0.5",
        "other/journal.mplstyle": "axes.grid: False",
        "other/more.yaml": MORE % (top / "far/away/scale.txt"),
    }
    write(top, files)
    call = [sys.executable, "-c", "from depbayes.cli import main; main()", "reproduce"]
    call += ["--out", "out", "--configfile", "paper/config.yaml", "--configfile", "other/more.yaml"]
    environment = os.environ | {"PYTHONPATH": str(top / "lib")}
    subprocess.run([*call, "--config", "seed=7"], cwd=top, env=environment, check=True)
    return top


@pytest.fixture(scope="module")
def archived(top):
    path = top.parent / "study.zip"
    result = invoke("archive", top / "out", "--out", path)
    assert result.exit_code == 0, result.output
    return path, result.output


@pytest.fixture
def members(archived):
    return {name: each for name, each in read_archive(archived[0]).items() if name != "SHA256SUMS"}


def test_it_holds_and_lists_what_the_study_used_and_nothing_else(top, archived, members):
    assert {name for name in members if name.startswith("inputs/")} == {
        "inputs/study/paper/config.yaml",
        "inputs/study/paper/mine/__init__.py",
        "inputs/study/paper/mine/methods.py",
        "inputs/study/data/shift.txt",
        "inputs/study/lib/far_helper.py",
        "inputs/data-1/scale.txt",
        "inputs/data-2/journal.mplstyle",
    }
    assert b"seed: 7" in members["inputs/study/paper/config.yaml"]
    table = "reports/tables/measures.csv"
    assert members[table] == (top / "out" / table).read_bytes()
    assert all(name in archived[1] for name in members)
    assert "cases have not been run" in archived[1]
    pins = members["requirements.txt"].decode()
    assert f"numpy=={np.__version__}\n" in pins
    assert "humanfriendly==" in pins


def test_a_folder_and_its_archive_do_not_differ_until_one_is_revised(
    top, archived, members, tmp_path
):
    """The folder counts as it ran, whatever was done to its config and code afterwards."""
    files = ("paper/config.yaml", "lib/far_helper.py", "paper/mine/methods.py")
    texts = {name: (top / name).read_text() for name in files}
    write(top, dict.fromkeys(files, "raise SystemExit"))
    revised = {name: each.replace(b"seed: 7", b"seed: 8") for name, each in members.items()}
    write_zip(revised | {"inputs/study/data/shift.txt": b"1"}, tmp_path / "revised.zip")
    try:
        same = invoke("diff", top / "out", archived[0])
        other = invoke("diff", top / "out", tmp_path / "revised.zip")
    finally:
        write(top, texts)
    assert same.exit_code == 0, same.output
    assert other.exit_code == 1
    assert other.output == "Config:\n  seed: 7 → 8\nFiles:\n  shift.txt: changed\n"


def test_it_gives_no_path_away(top, archived, members):
    assert USER in (top / "out/reports/tables/failures.csv").read_text()
    assert b"a long way from [removed]" in members["reports/tables/failures.csv"]
    for name, content in members.items():
        for private in (USER, str(top.parent), sys.prefix):
            assert private.encode() not in name.encode() + content, name


def test_a_copy_gives_the_same_bytes_and_replaces_an_earlier_archive(top, archived, tmp_path):
    copy = shutil.copytree(top / "out", tmp_path / "deep/er", copy_function=shutil.copyfile)
    earlier = tmp_path / "earlier.zip"
    write_zip({"manifest.json": read_archive(archived[0])["manifest.json"]}, earlier)
    usual = os.umask(0o077)
    try:
        assert invoke("archive", copy, "--out", earlier).exit_code == 0
    finally:
        os.umask(usual)
    assert earlier.read_bytes() == archived[0].read_bytes()
    with zipfile.ZipFile(earlier) as file:
        stamps = {(each.date_time, each.external_attr >> 16) for each in file.infolist()}
    assert stamps == {((1980, 1, 1, 0, 0, 0), 0o100644)}


def test_it_replaces_no_other_file(top, archived, tmp_path):
    mine = shutil.copyfile(archived[0], tmp_path / "mine.zip")
    with zipfile.ZipFile(mine, "a") as file:
        file.writestr("cover-letter.txt", "Dear editor")
    for path in (mine, top / "paper/private.csv"):
        before = path.read_bytes()
        result = invoke("archive", top / "out", "--out", path)
        assert (result.exit_code, path.read_bytes()) == (1, before)
        assert "Move it away" in result.output


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("data/shift.txt", "0.25", "0.26"),
        ("lib/far_helper.py", "0.5", "0.6"),
        ("paper/config.yaml", "replicates: 20", "replicates: 30"),
        ("out/reports/tables/measures.csv", "risk", "Risk"),
    ],
)
def test_it_refuses_a_folder_that_is_not_up_to_date(top, tmp_path, name, old, new):
    text = (top / name).read_text()
    (top / name).write_text(text.replace(old, new))
    try:
        result = invoke("archive", top / "out", "--out", tmp_path / "study.zip")
    finally:
        (top / name).write_text(text)
    assert result.exit_code == 1
    assert "is not up to date" in result.output
    assert not files_in(tmp_path)


def test_it_verifies_when_the_original_is_gone(top, archived, tmp_path, monkeypatch):
    """One cell is nudged, so the tables must have been computed again to tell."""
    members = dict(read_archive(archived[0]))
    del members["SHA256SUMS"]
    table = "reports/tables/measures.csv"
    value = next(csv.DictReader(members[table].decode().splitlines()))["value"]
    nudged = repr(float(value) * (1 + 1e-12))
    members[table] = members[table].replace(value.encode(), nudged.encode())
    write_zip(members, tmp_path / "referee/study.zip")
    for variable in ("HOME", "TMPDIR", "XDG_CACHE_HOME", "MPLCONFIGDIR"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    hidden = top.rename(top.with_name("gone"))
    try:
        with chdir(tmp_path / "referee"):
            result = invoke("verify", "study.zip")
    finally:
        hidden.rename(top)
    assert result.exit_code == 0, result.output
    assert "will run the archive's code" in result.output
    assert "No version differs" in result.output
    assert "failures.csv: identical" in result.output
    assert "numbers.tex: identical" in result.output
    assert result.output.count(": equal to rounding") == 1
    assert f"column value: '{nudged}' in the archive, '{value}' in the rerun" in result.output
    assert not files_in(tmp_path / "home")
    assert {path.name for path in (tmp_path / "referee").iterdir()} == {
        "study.zip",
        "study-verified",
    }
