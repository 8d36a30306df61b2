import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import depbayes
from depbayes.cli import COMMANDS, main
from tests.workflow.running import ROOT, succeed


@pytest.mark.parametrize("name", depbayes.__all__)
def test_each_export_loads_and_is_in_the_manual(name):
    assert getattr(depbayes, name).__name__ == name
    assert f"`{name}`" in (ROOT / "docs" / "api.md").read_text()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example(name):
    assert f"  depbayes {name} " in CliRunner().invoke(main, [name, "--help"]).output


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from depbayes.cli import main; main(['--help'], standalone_mode=False)\n"
        "sys.exit(bool({'numpy', 'snakemake'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"seed: 1\n\tsgts:", "line 2"), (b"# \xe9", "UTF-8"), (b"", "must hold keys")],
)
def test_reproduce_explains_a_broken_config_file(content, message, tmp_path):
    (tmp_path / "c.yaml").write_bytes(content)
    call = [sys.executable, "-c", "from depbayes.cli import main; main()", "reproduce"]
    call += ["--out", "out", "--configfile", "c.yaml"]
    done = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_reproduce_takes_the_folder_first_or_after_out(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(os, "execv", lambda _, call: calls.append(call))
    for folder in ([str(tmp_path)], ["--out", str(tmp_path)]):
        CliRunner().invoke(main, ["reproduce", *folder, "cases", "--cores", "2"])
    assert calls[0] == calls[1]
    assert calls[0][-5:] == ["--directory", str(tmp_path.resolve()), "cases", "--cores", "2"]
    for wrong in ([], ["--cores", "2", str(tmp_path)], [__file__]):
        assert CliRunner().invoke(main, ["reproduce", *wrong]).exit_code == 2


@pytest.mark.parametrize(
    "statement",
    [
        "main(['reproduce', 'study'])",
        "main(['archive', '.', '--out', 'study.zip'])",
        "main(['verify', '.'])",
        "import depbayes; depbayes.simulate",
        re.search("from depbayes.*", (ROOT / "Snakefile").read_text())[0],
    ],
)
def test_windows_is_pointed_to_wsl_before_any_import_fails(statement, tmp_path):
    # The libraries are loaded first, since they would believe the pretence too.
    script = f"""
import sys, pandas, pydantic, tqdm.auto
from depbayes.cli import main
sys.platform, sys.modules["resource"], sys.modules["fcntl"] = "win32", None, None
{statement}"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 1 and b"inside WSL" in done.stderr.splitlines()[-1]


def test_a_name_that_the_console_cannot_show_is_no_error(tmp_path):
    rows = "".join(f"{row * row % 7}\n" for row in range(20))
    (tmp_path / "d.csv").write_text("Δy\n" + rows, encoding="utf-8")
    call = [Path(sys.executable).with_name("depbayes"), "nowcast", "d.csv", "--target", "Δy"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "\\u0394y" in succeed(
        [*call, "--horizon", "1", "--out", "o"], cwd=tmp_path, env=environment
    )


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda n: n.stem)
def test_notebooks_are_stored_without_outputs(notebook):
    assert '"output_type"' not in notebook.read_text()
