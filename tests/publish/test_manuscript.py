"""The manuscript and its archive. The tests that need latexmk run with `make test-latex`."""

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
from depbayes.jobs.manuscripts import sources
from depbayes.publish.archive.container import read_archive
from depbayes.publish.manuscript import NO_LATEXMKRC, Manuscript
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
XR = r"\usepackage{xr}\externaldocument{%s}"
LIBRARY = "../../library/refs.bib"
READ = {
    *("my paper.tex", "macros.sty", "parts/one.tex", "x.dat", "pictures/photo.png"),
    *(LIBRARY, "reports/paper/numbers.tex", "reports/paper/counted.tex"),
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
    members = read_archive(top / "study.zip")
    text = next(name for name in members if name.endswith("/my paper.tex")).rpartition("/")[0]
    others = ("../config.yaml", "../mine.py", "../tool", "../../far/count.txt")
    expected = {os.path.normpath(f"{text}/{name}") for name in {*READ, *others} - {LIBRARY}}
    assert {name for name in members if name.startswith("inputs/")} == expected
    unread, withheld = (x.splitlines()[1:] for x in result.stdout.split("Left out")[1:])
    assert unread == ["    text/commented.txt", "    text/my paper.aux", "    text/private.csv"]
    assert withheld == ["    ../library/refs.bib  (outside the study's folder)"]
    assert "private.csv" not in " ".join(members)
    return text


def test_without_latexmk_it_says_so_and_still_knows_the_manuscripts_files(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    top = run_study(tmp_path)
    assert "latexmk is not installed" in "".join(closing_lines(top / "out"))
    named = Manuscript(["text/my paper.tex"], top / "study", top / "out").named
    assert {os.path.relpath(path, top / "study/text") for path in named} == READ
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
def test_an_edit_counts_when_the_workflow_runs_in_the_manuscripts_folder(tmp_path):
    regression = CONFIG["regression"] | {"own_methods": {}}
    config = {"paper": {"manuscript": "m.tex", "formats": ["png"]}, "regression": regression}
    write(tmp_path, {"config.yaml": json.dumps(config), "m.tex": document("A")})
    run_jobs(state_of(tmp_path))
    write(tmp_path, {"m.tex": document("B")})
    assert [job.rule for job in due(state_of(tmp_path))] == ["manuscript"]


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
def test_its_archive_compiles_when_unzipped_and_verifies_without_latexmk(top, monkeypatch):
    text = check_archive(top)
    for folder in ("study", "far", "library", "out"):
        shutil.rmtree(top / folder)
    with zipfile.ZipFile(top / "study.zip") as file:
        file.extractall(top / "unzipped")
    write(top / "unzipped" / text, {LIBRARY: BIB})  # It lay outside the study's folder.
    subprocess.run(["latexmk", "-pdf", "-quiet"], cwd=top / "unzipped" / text, check=True)
    (top / "bin").mkdir()
    (top / "bin/bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(top / "bin"))
    with chdir(top):
        result = invoke("verify", "study.zip")
    assert result.exit_code == 0, result.output
    assert "counted.csv: identical" in result.output


def document(body, preamble=""):
    return f"\\documentclass{{article}}{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}"


def compiled(folder, body, preamble="", names=("m.tex",), **files):
    """The first PDF's text, and the files that were read. The author's folder stays as it is."""
    write(folder, {"m.tex": document(body, preamble), **files})
    (folder / "out").mkdir(exist_ok=True)
    before, pdfs = files_in(folder), [folder / "out" / f"{name}.pdf" for name in names]
    reads = Manuscript(names, folder, folder / "out").compile(pdfs)
    assert {path for path, _ in files_in(folder).items() - before.items()} == {
        folder / "out",
        *pdfs,
    }
    return text_of(pdfs[0]), {path.name for path in reads}


EPS = "%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 90 20\n{} showpage\n"


@pytest.mark.latex
def test_it_has_an_eps_figure_an_index_and_a_bibliography_for_each_chapter(tmp_path):
    files = {
        "drawn.eps": EPS.format("0 0 moveto 90 20 lineto stroke"),
        "refs.bib": BIB + "\n" + BIB.replace("key", "other").replace("A Title", "Another"),
        "a.tex": r"\cite{key}\bibliographystyle{plain}\bibliography{refs}",
        "b.tex": r"\cite{other}\bibliographystyle{plain}\bibliography{refs}",
        "a.bbl": r"\damaged",
    }
    body = r"\includegraphics{drawn}\index{Zebra}\include{a}\include{b}\printindex"
    preamble = r"\usepackage{graphicx,makeidx,chapterbib}\makeindex"
    text, reads = compiled(tmp_path, body, preamble, **files)
    assert "Zebra" in text and text.count("A Title") == text.count("Another") == 1
    assert reads == {"m.tex", *files} - {"a.bbl"}
    assert b"/Subtype /Form" in (tmp_path / "out/m.tex.pdf").read_bytes()


@pytest.mark.latex
@pytest.mark.parametrize("program", ["pdflatex", "lualatex", "xelatex"])
def test_the_first_line_chooses_the_program_and_a_broken_figure_fails(tmp_path, program):
    test = rf"\if{program.removesuffix('latex')}tex \else\wrong\fi \includegraphics{{f.eps}}"
    text = f"% !TeX program = {program}\n" + document(test, r"\usepackage{iftex,graphicx}")
    for folder in (tmp_path / "one", tmp_path / "two"):
        found = compiled(folder, "", **{"m.tex": text, "f.eps": EPS.format("")})
        assert found[1] == {"m.tex", "f.eps"}
    assert len({path.read_bytes() for path in tmp_path.glob("*/out/*.pdf")}) == 1
    with pytest.raises(InputError, match=r"EPS figure, of 'f'|f\.eps"):
        compiled(tmp_path, "", **{"m.tex": text, "f.eps": EPS.format("nonsense")})


@pytest.mark.latex
@pytest.mark.parametrize("names", [["m.tex"], ["m.tex", "more.tex"]])
def test_a_manuscript_and_its_supplement_refer_to_each_other(tmp_path, capsys, names):
    more = document(r"\setcounter{section}{6}\section{B}\label{b}See \ref{a}.", XR % "m")
    body = r"\section{A}\label{a}See \ref{b}."
    assert "See 7." in compiled(tmp_path, body, XR % "more", names, **{"more.tex": more})[0]
    assert all("See 1." in text_of(pdf) for pdf in tmp_path.glob("out/more*"))
    assert not capsys.readouterr().err


@pytest.mark.latex
def test_the_authors_latexmkrc_is_followed_but_not_by_verify(tmp_path, monkeypatch):
    ran = tmp_path / "ran"
    settings = {"latexmkrc": f"mkdir '{ran}'; $out_dir = 'build'; $pdf_mode = 1;"}
    assert compiled(tmp_path / "a", "A", **settings)[1] == {"m.tex", "latexmkrc"}
    ran.rmdir()
    monkeypatch.setenv(NO_LATEXMKRC, "1")
    compiled(tmp_path / "b", "A", **settings)
    assert not ran.exists()


def test_two_files_may_not_become_one_pdf(tmp_path):
    with pytest.raises(InputError, match="one PDF"):
        sources(["main.tex", "more/Manuscript.tex"], tmp_path)


@pytest.mark.latex
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (r"\input{gone}", r"m\.tex, line 3: LaTeX Error: File `gone.tex' not found"),
        (r"\cite{a}\bibliographystyle{plain}\bibliography{gone}", "latexmk failed:\n.*gone.bib"),
        ("", "No pages"),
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
    compiled(tmp_path, r"\input{reports/paper/t} \input{reports/paper/t.2}", **files)
    (warning,) = capsys.readouterr().err.splitlines()
    assert "inputs t.tex, but not t.3.tex" in warning


@pytest.mark.latex
def test_another_runs_results_are_never_read(finished, tmp_path):
    shutil.copytree(finished / "out/reports", tmp_path / "reports")
    with pytest.raises(InputError, match=r"counted\.tex. not found"):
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
