"""With a real pdflatex: `make test-latex`."""

import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from depbayes.cli import main
from depbayes.publish.estimates import Estimate, quoting_files
from depbayes.publish.typesetting import typeset
from tests.papers import Awkward
from tests.planned import run_jobs, state_of
from tests.plotting.pdfs import text_of

pytestmark = pytest.mark.latex

PROBLEMS = r"^(?:!|Overfull|Missing character|LaTeX Warning: Float too large).*"


def pdflatex(folder, name):
    """Whether it made a PDF, and the problems in its log."""
    (folder / f"{name}.pdf").unlink(missing_ok=True)
    call = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", name]
    done = subprocess.run(call, cwd=folder, capture_output=True, timeout=300)
    log = (folder / f"{name}.log").read_text(errors="replace")
    made = (folder / f"{name}.pdf").exists()
    assert made or done.returncode
    return made, re.findall(PROBLEMS, log, re.MULTILINE)


def document(folder, body, preamble="", size="10pt"):
    (folder / "test.tex").write_text(
        rf"\documentclass[{size}]{{article}}\usepackage{{booktabs}}{preamble}"
        + f"\\input{{paper/numbers.tex}}\\begin{{document}}\n{body}\n\\end{{document}}"
    )
    return pdflatex(folder, "test")


def write(folder, files):
    (folder / "paper").mkdir()
    for name, text in files.items():
        (folder / "paper" / name).write_text(text, encoding="utf-8")


def table_of(text):
    """With the text in every place."""
    columns = pd.MultiIndex.from_tuples([(text, text)])
    frame = pd.DataFrame([[Estimate(1, 0.1)]], pd.Index([text], name=text), columns)
    frame.attrs = {"title": text, "notes": [text]}
    return frame


def check_everything(folder, preamble="", size="10pt"):
    """Each table fits a page, and each listed key can be quoted."""
    names = sorted({path.name for path in (folder / "paper").glob("*.tex")} - {"numbers.tex"})
    table = r"\begin{table}[p]\caption{A table}\input{paper/%s}\end{table}\clearpage"
    lines = [line.split("\t") for line in (folder / "paper/keys.txt").read_text().splitlines()]
    quotes = [rf"\depbayes{'[verdict]' if rest else ''}{{{key}}}\par" for key, _, *rest in lines]
    assert names and quotes
    body = "\n".join([*(table % name for name in names), *quotes])
    assert document(folder, body, preamble, size) == (True, [])


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return Awkward(tmp_path_factory.mktemp("awkward"))


def test_the_starters_manuscript_compiles_after_a_renaming_and_quotes_a_number(tmp_path):
    CliRunner().invoke(main, ["init", str(tmp_path)])
    config, manuscript = tmp_path / "config.yaml", tmp_path / "manuscript.tex"
    config.write_text(config.read_text().replace("my-process", "renamed").replace("2000", "100"))
    quotation = r"An error of \depbayes{estimation/renamed/gls/mse/n=25}, \end{document}"
    manuscript.write_text(manuscript.read_text().replace(r"\end{document}", quotation))
    run_jobs(state_of(tmp_path))
    assert pdflatex(tmp_path, "manuscript") == (True, [])
    rows = pd.read_csv(tmp_path / "reports/tables/measures.csv")
    (mse,) = rows.query("method == 'gls' and measure == 'mse' and n == 25")["value"]
    quoted = re.search(r"error of (\d\.(\d+)),", text_of(tmp_path / "reports/manuscript.pdf"))
    assert float(quoted[1]) == round(mse, len(quoted[2]))
    (tmp_path / "paper").symlink_to(tmp_path / "reports" / "paper")
    check_everything(tmp_path)


@pytest.mark.parametrize(
    ("width", "preamble", "size"),
    [(3.5, r"\setlength{\textwidth}{3.5in}", "10pt"), (7.2, "", "10pt"), (7.2, "", "12pt")],
)
def test_an_awkward_studys_tables_fit_a_page(awkward, width, preamble, size, tmp_path):
    write(tmp_path, awkward.latex(width))
    check_everything(tmp_path, preamble, size)


def test_any_character_compiles_in_any_place(tmp_path):
    ranges = [(33, 0x250), (0x300, 0x460), (0x2010, 0x20B0), (0x2190, 0x2270), (0x1F600, 0x1F602)]
    characters = "".join(chr(code) for start, end in ranges for code in range(start, end))
    texts = [characters[start : start + 6] for start in range(0, len(characters), 6)]
    texts += [f"{character}a" for character in characters[:94]]
    files = quoting_files((text, Estimate(1, 0.1)) for text in texts)
    for start in range(0, len(texts), 5):
        files |= typeset(list(map(table_of, texts[start : start + 5])), f"t{start}", 7.2)
    write(tmp_path, files)
    check_everything(tmp_path)


def test_a_label_reads_as_it_was_typed(tmp_path):
    label = r"50% & $x$ #1 {a} \b <c> a--b"
    write(tmp_path, typeset([table_of(label)], "t", 7) | quoting_files([]))
    assert document(tmp_path, r"\input{paper/t.tex}") == (True, [])
    assert label.replace(" ", "") in text_of(tmp_path / "test.pdf").replace(" ", "")


def test_each_field_is_quoted_and_what_is_unknown_stops_latex(tmp_path):
    judged = Estimate(0.2481, 0.0031, "", (0.2401, 0.2561), "holds")
    write(tmp_path, quoting_files([("a_b/x < y", judged), ("formula", Estimate(0.5, None))]))
    fields = ("estimate", "se", "lower", "upper", "verdict")
    body = " ".join(rf"\depbayes[{field}]{{a_b/x < y}}" for field in fields)
    assert document(tmp_path, body + r"\section{$\depbayes{formula}$}") == (True, [])
    assert text_of(tmp_path / "test.pdf").startswith("0.248 0.003 0.240 0.257 holds")
    for quote in (r"\depbayes{gone}", r"\depbayes[se]{formula}", r"\depbayes[mean]{formula}"):
        made, problems = document(tmp_path, rf"A page.\newpage {quote}")
        assert not made and "Package depbayes Error" in problems[0]


@pytest.mark.skipif("DEPBAYES_REPORTS" not in os.environ, reason="no finished run is named")
def test_a_finished_runs_tables_compile(tmp_path):
    (tmp_path / "paper").symlink_to(Path(os.environ["DEPBAYES_REPORTS"], "paper").resolve())
    check_everything(tmp_path)
