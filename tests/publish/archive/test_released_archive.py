"""Archives that versions 0.2.0 and 0.3.0 wrote still verify.

Each has two studies, a sweep, an own method and a data file, and the later one an own table and a
manuscript. Their figures were taken out, to keep them small.
"""

from pathlib import Path

from depbayes.publish.archive import verifying
from depbayes.publish.archive.container import CHECKSUMS, read_archive, write_zip
from tests.publish.archive.helpers import invoke

ARCHIVE = Path(__file__).with_name("made-by-0.2.0.zip")


def test_it_verifies_unless_an_estimate_is_edited(tmp_path, monkeypatch):
    result = invoke("verify", ARCHIVE, "--out", tmp_path / "vérifié")
    assert result.exit_code == 0, result.output
    assert "depbayes source: 89360837cd4a in the archive" in result.output

    folder = tmp_path / "vérifié/inputs/study"
    files = [*folder.glob("reports/tables/*"), *folder.glob("reports/paper/*")]
    rerun = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
    monkeypatch.setattr(verifying, "_rerun", lambda *_: rerun)
    members = {name: each for name, each in read_archive(ARCHIVE).items() if name != CHECKSUMS}
    tables = ("measures", "measure_averages", "regression_mse", "regression_averages")
    tables += ("sgts_averages", "sgts_curves", "sgts_error_rates", "sgts_methods", "sgts_theorem")
    for table in tables:
        name = f"reports/tables/{table}.csv"
        header, *rows = (line.split(",") for line in members[name].decode().splitlines())
        column = next(i for i, heading in enumerate(header) if f"{heading}_se" in header)
        rows[0][column] = repr(float(rows[0][column]) + float(rows[0][column + 1]))
        edited = "\n".join(map(",".join, [header, *rows])).encode()
        write_zip(members | {name: edited}, tmp_path / "edited.zip")
        result = invoke("verify", tmp_path / "edited.zip", "--out", tmp_path / table)
        assert result.exit_code == 1 and f"{name}: different" in result.output, table


def test_the_last_release_verifies_and_can_be_compared_with_a_revision(tmp_path):
    archive = ARCHIVE.with_name("made-by-0.3.0.zip")
    result = invoke("verify", archive, "--out", tmp_path / "new", "--cores", 1)
    assert result.exit_code == 0, result.output
    assert "depbayes: 0.3.0 in the archive" in result.output
    listed = invoke("diff", archive, tmp_path / "new/inputs/study").output
    assert not {"Files:", "Verdicts:"} & set(listed.splitlines()), listed
    assert "Estimates that moved" not in listed
    members = {name: each for name, each in read_archive(archive).items() if name != CHECKSUMS}
    write_zip(members | {"inputs/study/weight.txt": b"0.9"}, tmp_path / "revised.zip")
    assert (
        invoke("diff", archive, tmp_path / "revised.zip").output
        == "Files:\n  weight.txt: changed\n"
    )
