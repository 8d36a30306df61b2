"""What `verify` accepts and refuses, on a small archive that is not run again."""

import hashlib
import stat
import zipfile

import numpy as np
import pytest

from depbayes.publish.archive import container, verifying
from depbayes.publish.archive.container import Manifest, read_zip, write_zip
from tests.publish.archive.helpers import files_in, invoke, write

MANIFEST = Manifest(
    config="inputs/study/config.yaml",
    folder="inputs/study",
    targets=["all"],
    versions={"numpy": "1.0"},
).model_dump_json()
SMALL = {"manifest.json": MANIFEST.encode(), "reports/t.csv": b"method,risk\nobr,0.5\n"}


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_zip(SMALL, tmp_path / "small.zip")
    return tmp_path / "small.zip"


@pytest.mark.parametrize(
    ("risk", "code", "verdict"),
    [
        ("0.5", 0, "Verified: all 1 tables are identical"),
        ("0.50000000001", 0, "equal to rounding"),
        ("0.5001", 1, "The worst is in reports/t.csv, row 2 (method obr), column risk"),
    ],
)
def test_verdicts_and_exit_codes(small, monkeypatch, risk, code, verdict):
    rerun = {"reports/t.csv": f"method,risk\nobr,{risk}\n".encode()}
    monkeypatch.setattr(verifying, "_rerun", lambda *_: rerun)
    result = invoke("verify", small)
    assert result.exit_code == code
    assert verdict in result.output
    assert f"numpy: 1.0 in the archive, {np.__version__} here" in result.output


def test_verify_touches_no_folder_that_holds_files(small, tmp_path, monkeypatch):
    monkeypatch.setattr(verifying, "_rerun", lambda *_: SMALL)
    write(tmp_path, {"small-verified/manifest.json": "mine"})
    assert "is not empty" in invoke("verify", small, "--out", "small-verified").output
    assert "small-verified-2" in invoke("verify", small).output
    assert [path.read_text() for path in (tmp_path / "small-verified").iterdir()] == ["mine"]


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reports/t.csv": b"method,risk\nobr,0.4\n"}, "Wrong checksum: 'reports/t.csv'"),
        ({"inputs/study/more.py": b""}, "Added: 'inputs/study/more.py'"),
        ({"reports/t.csv": None}, "Missing: 'reports/t.csv'"),
        ({"SHA256SUMS": None}, "has no SHA256SUMS"),
        ({"../up.txt": b""}, "unsafe name"),
        ({"/top.txt": b""}, "unsafe name"),
        ({"inputs\\..\\up.txt": b""}, "unsafe name"),
        ({link("inputs/link"): b".."}, "is a link"),
        ({"inputs/study/results/.workflow/plan.json": b""}, "is the record of a run"),
        ({"zeros": bytes(200_000)}, "The limits are"),
    ],
)
def test_verify_refuses_before_it_unpacks(small, tmp_path, monkeypatch, change, message):
    monkeypatch.setattr(container, "MOST_BYTES", 100_000)
    changed = {**read_zip(small), **change}
    with zipfile.ZipFile(small, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in changed.items():
            if content is not None:
                file.writestr(name, content)
    result = invoke("verify", small)
    assert result.exit_code == 1
    assert message in result.output
    assert list(files_in(tmp_path)) == [small]


def test_verify_refuses_a_cut_file_and_a_folder_outside_its_own(small, tmp_path):
    small.write_bytes(small.read_bytes()[:-30])
    assert "is damaged" in invoke("verify", small).output
    manifest = MANIFEST.replace('"inputs/study"', '"inputs/../.."')
    write_zip(SMALL | {"manifest.json": manifest.encode()}, small)
    assert "no manifest.json that this version" in invoke("verify", small).output
    assert list(files_in(tmp_path)) == [small]


def test_the_checksums_are_in_the_usual_format(small):
    line = f"{hashlib.sha256(SMALL['reports/t.csv']).hexdigest()}  reports/t.csv\n"
    assert line.encode() in read_zip(small)["SHA256SUMS"]
