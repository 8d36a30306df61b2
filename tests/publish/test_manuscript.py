"""The manuscript and its archive. The tests that need pdflatex run with `make test-latex`."""

import json
import os
import shutil
import subprocess
import zipfile
from contextlib import chdir

import pytest
from PIL import Image

from depbayes.errors import InputError
from depbayes.jobs.ending import closing_lines
from depbayes.jobs.manuscripts import named_files
from depbayes.publish.archive.container import read_zip
from depbayes.publish.manuscript import write_pdf
from tests.planned import PROCESS, due, run_jobs, state_of
from tests.plotting.pdfs import text_of
from tests.publish.archive.helpers import files_in, invoke, write

BIB = "@book{key, author = {A. Author}, title = {A Title}, publisher = {P}, year = {2000}}"
MAIN = r"""
\documentclass{article}
\usepackage{booktabs,graphicx,macros}
\graphicspath{{pictures/}}
\input{reports/paper/numbers}
\begin{document}
\include{parts/one}
% \input{commented.txt}
\texttt{private.csv} \includegraphics[width=1cm]{photo}
\includegraphics{../reports/figures/regression_mse.pdf}
\input{./reports/paper/counted.tex}
\bibliographystyle{plain}\bibliography{../../library/refs}
\end{document}
"""
MINE = """
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def mean(training):
    return lambda x: np.full(len(x), training.y.mean())


def counted(results):
    printed = subprocess.run([HERE / "tool", HERE.parent / "far"], capture_output=True, check=True)
    return pd.DataFrame({"count": [int(printed.stdout)]})
"""
CONFIG = {
    "paper": {
        "width": "3in",
        "formats": ["pdf"],
        "manuscript": "text/my paper.tex",
        "tables": {"counted": {"call": "mine:counted", "inputs": ["../far"]}},
    },
    "regression": {
        **{"replicates": 20, "sizes": [20], "test_points": 10, "sigma_modes": ["estimated"]},
        **{"methods": ["iid"], "own_methods": {"mean": "mine:mean"}, "scenarios": {"a": PROCESS}},
    },
}
FILES = {
    "study/config.yaml": json.dumps(CONFIG),
    "study/mine.py": MINE,
    "study/tool": '#!/bin/sh\nread count < "$1/count.txt"; echo $count\n',
    "study/text/my paper.tex": MAIN,
    "study/text/my paper.aux": r"\damaged",
    "study/text/macros.sty": r"\newcommand{\word}{Hello}",
    "study/text/parts/one.tex": r"\section{One}\label{s}\word\ \ref{s} \cite{key} \input{x.dat}",
    "study/text/x.dat": r"\depbayes{regression/a/iid/estimated/mse/n=20}",
    "study/text/commented.txt": "",
    "study/text/private.csv": "",
    "library/refs.bib": BIB,
    "far/count.txt": "41\n",
}
READ = {
    *("my paper.tex", "macros.sty", "parts/one.tex", "x.dat", "pictures/photo.png"),
    *("../../library/refs.bib", "reports/paper/numbers.tex", "reports/paper/counted.tex"),
    "../reports/figures/regression_mse.pdf",
}


def state_in(top):
    return state_of(top / "out", "../study/config.yaml")


def run_study(top):
    write(top, FILES)
    (top / "study/tool").chmod(0o755)
    for folder in ("out", "study/text/pictures"):
        (top / folder).mkdir()
    Image.new("RGB", (4, 4)).save(top / "study/text/pictures/photo.png")
    before = files_in(top / "study")
    run_jobs(state_in(top))
    assert files_in(top / "study") == before
    return top


def check_archive(top):
    """It holds what the manuscript and the table read, and names the rest on the console alone."""
    result = invoke("archive", top / "out", "--out", top / "study.zip")
    assert result.exit_code == 0, result.output
    members = read_zip(top / "study.zip")
    text = next(name for name in members if name.endswith("/my paper.tex")).rpartition("/")[0]
    others = ("../config.yaml", "../mine.py", "../tool", "../../far/count.txt")
    expected = {os.path.normpath(f"{text}/{name}") for name in (*READ, *others)}
    assert {name for name in members if name.startswith("inputs/")} == expected
    left_out = result.stdout.partition("Left out")[2].splitlines()[1:]
    assert left_out == ["  text/commented.txt", "  text/my paper.aux", "  text/private.csv"]
    assert b"private.csv" not in members["README.md"]
    return text


def test_without_pdflatex_it_says_so_and_still_knows_the_manuscripts_files(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    top = run_study(tmp_path)
    assert "pdflatex is not installed" in closing_lines(top / "out")[-1]
    assert named_files(top / "study/text/my paper.tex", top / "out/reports").keys() == READ
    check_archive(top)
    write(top, {"study/text/x.dat": r"\input{new.dat}", "study/text/new.dat": "1"})
    assert not due(state_in(top))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("manuscript"))


@pytest.fixture
def top(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.mark.latex
def test_it_is_compiled_with_its_references_and_the_same_bytes_anywhere(top):
    pdf = top / "out/reports/manuscript.pdf"
    before = pdf.read_bytes()
    assert "Hello 1 [1] " in text_of(pdf) and "A Title" in text_of(pdf) and "41" in text_of(pdf)
    pdf.unlink()
    assert "manuscript" in {job.rule for job in run_jobs(state_in(top))}
    assert pdf.read_bytes() == before


@pytest.mark.latex
@pytest.mark.parametrize("name", sorted(name for name in READ if "reports" not in name))
def test_an_edit_to_any_of_its_files_only_compiles_it_again(top, name):
    with (top / "study/text" / name).open("ab") as file:
        file.write(b"\n")
    state = state_in(top)
    assert [job.rule for job in due(state)] == ["manuscript"]
    assert state.outdated == ["manuscript.pdf"]


@pytest.mark.latex
def test_an_error_is_brief_and_leaves_no_old_pdf(top):
    write(top, {"study/text/x.dat": "Fine.\nNot \\fine at all."})
    with pytest.raises(AssertionError) as failure:
        run_jobs(state_in(top))
    expected = "Error: paper.manuscript: x.dat, line 2: Undefined control sequence.\n"
    assert str(failure.value).startswith(expected)
    assert not (top / "out/reports/manuscript.pdf").exists()
    write(top, {"study/text/parts/one.tex": "The file is no longer read."})
    assert [job.rule for job in run_jobs(state_in(top))] == ["manuscript"]
    assert not due(state_in(top))


@pytest.mark.latex
def test_its_archive_compiles_when_unzipped_and_verifies_without_pdflatex(top, monkeypatch):
    text = check_archive(top)
    for folder in ("study", "far", "library", "out"):
        shutil.rmtree(top / folder)
    with zipfile.ZipFile(top / "study.zip") as file:
        file.extractall(top / "unzipped")
    for program in (["pdflatex", "-interaction=batchmode"], ["bibtex"]):
        subprocess.run([*program, "my paper"], cwd=top / "unzipped" / text, check=True)
    (top / "bin").mkdir()
    (top / "bin/bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(top / "bin"))
    with chdir(top):
        result = invoke("verify", "study.zip")
    assert result.exit_code == 0, result.output
    assert "counted.csv: identical" in result.output


def compiled(folder, body, preamble="", **files):
    document = rf"\documentclass{{article}}{preamble}" + "\n" + r"\begin{document}"
    write(folder, {"m.tex": f"{document}\n{body}\n\\end{{document}}", **files})
    (folder / "out/reports").mkdir(parents=True, exist_ok=True)
    reads = write_pdf(folder / "m.tex", [], folder / "out/reports", folder / "out/m.pdf")
    return text_of(folder / "out/m.pdf"), set(reads)


@pytest.mark.latex
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (r"\input{gone}", r"m\.tex, line 3: LaTeX Error: File `gone.tex' not found"),
        (r"\cite{a}\bibliographystyle{plain}\bibliography{gone}", "bibtex failed:\n.*gone.bib"),
        ("", "has no pages"),
    ],
)
def test_what_cannot_be_compiled_is_refused_with_its_cause(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        compiled(tmp_path, body)


@pytest.mark.latex
def test_it_runs_no_command_and_warns_of_what_is_undefined(tmp_path, capsys):
    compiled(tmp_path, r"\immediate\write18{touch made}\ref{nowhere}\cite{nobody}")
    assert not (tmp_path / "made").exists()
    warnings = capsys.readouterr().err
    assert "reference: 'nowhere'" in warnings and "citation: 'nobody'" in warnings


@pytest.mark.latex
def test_it_warns_of_a_part_of_a_table_that_is_not_input(tmp_path, capsys):
    parts = {"t.tex": "Part 1 of 3.", "t.2.tex": "Part 2 of 3.", "t.3.tex": "Part 3 of 3."}
    files = {f"out/reports/paper/{name}": text for name, text in parts.items()}
    write(tmp_path, files)
    body = r"\input{reports/paper/t} \input{reports/paper/t.2}"
    write(
        tmp_path, {"m.tex": rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"}
    )
    write_pdf(tmp_path / "m.tex", [tmp_path], tmp_path / "out/reports", tmp_path / "out/m.pdf")
    (warning,) = capsys.readouterr().err.splitlines()
    assert "inputs t.tex, but not t.3.tex" in warning


@pytest.mark.latex
def test_another_runs_results_are_never_read(finished, tmp_path):
    shutil.copytree(finished / "out/reports", tmp_path / "reports")
    with pytest.raises(InputError, match="left from another run"):
        compiled(tmp_path, r"\input{reports/paper/counted}", r"\usepackage{booktabs}")


@pytest.mark.latex
def test_a_finished_bibliography_serves_without_its_database(tmp_path):
    bbl = r"\begin{thebibliography}{1}\bibitem{key} Typed\end{thebibliography}"
    text, reads = compiled(tmp_path, r"\cite{key}\bibliography{gone}", **{"m.bbl": bbl})
    assert text.startswith("[1]") and "Typed" in text and reads == {"m.tex", "m.bbl"}


@pytest.mark.latex
@pytest.mark.skipif(not shutil.which("biber"), reason="biber and biblatex are not installed")
@pytest.mark.parametrize("backend", ["biber", "bibtex"])
def test_biblatex_gets_its_bibliography(tmp_path, backend):
    preamble = rf"\usepackage[backend={backend}]{{biblatex}}\addbibresource{{refs.bib}}"
    files = {"refs.bib": BIB, "m.bbl": r"\damaged"}
    text, reads = compiled(tmp_path, r"\cite{key}\printbibliography", preamble, **files)
    assert text.startswith("[1]") and "A Title" in text and reads == {"m.tex", "refs.bib"}


@pytest.mark.latex
def test_a_file_from_the_users_own_tex_tree_counts(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXMFHOME", str(tmp_path / "texmf"))
    write(tmp_path, {"texmf/tex/latex/mine.sty": ""})
    assert compiled(tmp_path / "s", "A", r"\usepackage{mine}")[1] == {"m.tex", "mine.sty"}
