"""What `verify` accepts and refuses, on a small archive that is not run again."""

import hashlib
import shutil
import stat
import unicodedata
import zipfile
from importlib.metadata import version

import numpy as np
import pytest

from depbayes.publish.archive import container, verifying
from depbayes.publish.archive.container import Manifest, read_archive, write_zip
from depbayes.publish.archive.workspace import Workspace
from depbayes.publish.manuscript import NO_LATEXMKRC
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


FINDINGS = "statement,estimate,se,verdict\n"
ARCHIVED = {
    "reports/t.csv": "method,risk,risk_se\nobr,0.5,0.01\niid,0.7,0.01\n",
    "reports/findings.csv": FINDINGS + "a < b,-2.0,0.1,holds\n",
    "reports/paper/numbers.tex": r"\set{obr}{{0.500}{0.010}{}{}{}}",
}


@pytest.mark.parametrize(
    ("name", "text", "codes", "listed"),
    [
        ("t.csv", "method,risk,risk_se\nobr,0.5001,0.01\niid,0.7,0.01", (0, 0), "0.01 standard"),
        ("t.csv", "method,risk,risk_se\nobr,0.501,0.01\niid,0.7,0.01", (1, 1), "0.10 standard"),
        ("t.csv", "method,kind,risk,risk_se\niid,mean,0.7,0.01", (1, 0), "was not checked"),
        ("t.csv", "method,kind,risk,risk_se\niid,mean,0.8,0.01", (1, 1), "requirements.txt"),
        ("findings.csv", FINDINGS + "|a| < |b|,2.0,0.1,fails", (1, 0), "'holds' in the archive"),
        ("new.csv", "a\n1", (1, 0), "'absent' in the archive"),
        ("paper/numbers.tex", "%\n" + ARCHIVED["reports/paper/numbers.tex"], (1, 0), "laid out"),
        ("paper/numbers.tex", r"\set{obr}{{0.400}{0.010}{}{}{}}", (1, 1), "'0.400' in the rerun"),
    ],
)
def test_only_another_version_may_word_judge_and_lay_out_differently(
    small, monkeypatch, name, text, codes, listed
):
    rerun = encoded(ARCHIVED | {f"reports/{name}": text})
    monkeypatch.setattr(verifying, "_rerun", lambda *_: rerun)
    for made_by, code in zip((None, "0.0.1"), codes, strict=True):
        result = verify_made_by(made_by, small)
        assert result.exit_code == code, result.output
    assert listed in result.output


def test_another_version_must_share_an_estimate(small, monkeypatch):
    rerun = encoded({"reports/t.csv": "method,risk,risk_se\nother,0.5,0.01"})
    monkeypatch.setattr(verifying, "_rerun", lambda *_: rerun)
    assert "Not verified" in verify_made_by("0.0.1", small).output


@pytest.mark.parametrize(
    ("made_by", "ratio", "code"), [("0.2.0", 1.00002, 0), ("0.2.0", 1.0002, 1), ("9", 1.00002, 1)]
)
def test_the_theorem_of_version_0_2_has_four_decimals(small, monkeypatch, made_by, ratio, code):
    old, new = ({"reports/sgts_theorem.csv": f"n,ratio,ratio_se\n9,{x},1e-5"} for x in (1.0, ratio))
    monkeypatch.setattr(verifying, "_rerun", lambda *_: encoded(new))
    assert verify_made_by(made_by, small, old).exit_code == code


def verify_made_by(made_by, path, tables=ARCHIVED):
    other = f'"depbayes":"{made_by}","depbayes source":"other"'
    this = f'"depbayes":"{version("depbayes")}"'
    manifest = MANIFEST.replace('"numpy":"1.0"', other if made_by else this)
    write_zip(encoded(tables | {"manifest.json": manifest}), path)
    return invoke("verify", path)


def encoded(texts):
    return {name: text.encode() for name, text in texts.items()}


def in_a_top_folder(members):
    return {"study/": b""} | {f"study/{name}": content for name, content in members.items()}


def by_macos(members):
    """Its names are decomposed, and not marked as UTF-8."""
    litter = {"__MACOSX/study/._SHA256SUMS": b"0", "study/reports/.DS_Store": b"0"}
    return litter | {
        unicodedata.normalize("NFD", name).encode().decode("cp437"): content
        for name, content in in_a_top_folder(members).items()
    }


def by_windows(members):
    files = in_a_top_folder(members | {"reports/Thumbs.db": b"0"})
    return {name.replace("/", "\\"): content for name, content in files.items()}


@pytest.mark.parametrize("repacked", [dict, in_a_top_folder, by_macos, by_windows])
@pytest.mark.parametrize("unzipped", [False, True])
def test_an_archive_may_be_unzipped_or_zipped_again(small, tmp_path, repacked, unzipped):
    write_zip(SMALL | {"inputs/é/a.py": b"", "inputs/é/b.py": b"", "inputs/ü.txt": b"1"}, small)
    members = read_archive(small)
    with zipfile.ZipFile(small, "w") as file:
        for name, content in repacked(members).items():
            file.writestr(name.replace("\\", "/") if unzipped else name, content)
    if unzipped:
        shutil.unpack_archive(small, tmp_path / "folder")
    assert read_archive(tmp_path / "folder" if unzipped else small) == members


def test_an_unzipped_archive_is_checked_and_left_as_it_is(small, tmp_path, monkeypatch):
    monkeypatch.setattr(verifying, "_rerun", lambda *_: SMALL)
    shutil.unpack_archive(small, folder := tmp_path / "v1.2")
    monkeypatch.chdir(folder)
    before = files_in(folder)
    assert invoke("verify", ".").exit_code == 0
    assert files_in(folder) == before and (tmp_path / "v1.2-verified").is_dir()
    (folder / "reports/t.csv").write_bytes(b"method,risk\nobr,0.4\n")
    assert "Wrong checksum: 'reports/t.csv'" in invoke("verify", ".").output
    (folder / "reports/link").symlink_to(small)
    assert "is a link" in invoke("verify", ".").output
    assert "has no SHA256SUMS" in invoke("verify", "reports").output


def test_joblib_works_in_a_folder_whose_name_is_not_ascii(tmp_path):
    """The archive's own module stands in for Snakemake."""
    code = b"import joblib; joblib.Parallel(2)(joblib.delayed(abs)(i) for i in range(2))"
    members = SMALL | {"inputs/study/snakemake.py": code}
    manifest = MANIFEST.replace('"module_path":[]', '"module_path":["inputs/study"]')
    assert Workspace(members | encoded({"manifest.json": manifest}), tmp_path / "é").run() == ""


def test_the_workflow_is_told_to_run_no_latexmkrc(tmp_path):
    members = SMALL | {
        "inputs/study/snakemake.py": f"import os; os.environ['{NO_LATEXMKRC}']".encode()
    }
    manifest = MANIFEST.replace('"module_path":[]', '"module_path":["inputs/study"]')
    assert Workspace(members | encoded({"manifest.json": manifest}), tmp_path).run() == ""


def test_a_program_that_is_missing_is_named(small, monkeypatch):
    monkeypatch.setattr(verifying, "_rerun", lambda *_: SMALL)
    manifest = MANIFEST.replace('"programs":[]', '"programs":["no-such-solver","sh"]')
    write_zip(SMALL | encoded({"manifest.json": manifest}), small)
    assert "not installed here: 'no-such-solver'.\n" in invoke("verify", small).output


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
        ({"reports/t.csv": b"method,risk\r\nobr,0.5\r\n"}, "Changed line ends: 'reports/t.csv'"),
        ({"reports\\t.csv": SMALL["reports/t.csv"]}, "twice"),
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
    changed = {**read_archive(small), **change}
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
    assert line.encode() in read_archive(small)["SHA256SUMS"]
