"""The examples of each page run in order, in an empty folder; the links all lead somewhere."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.workflow.running import ROOT, succeed

PAGES = [ROOT / "README.md", ROOT / "config" / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


def examples(page):
    blocks = BLOCK.findall(page.read_text())
    return [block for block in blocks if block[1] or block[0] in ("bash", "python")]


def needs_r(text):
    return '"Rscript"' in text


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_examples_run(page, tmp_path):
    # One script, so that the Python blocks share their variables.
    script = ["import subprocess as _subprocess, pathlib as _pathlib"]
    for language, title, text in examples(page):
        if title:
            script.append(f"_pathlib.Path({title!r}).write_text({text!r})")
        elif language == "bash":
            script.append(f"_subprocess.run(['bash', '-euc', {text!r}], check=True)")
        elif not needs_r(text):
            script.append(text)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    succeed(
        [sys.executable, "-c", "\n".join(script)], cwd=tmp_path, env=os.environ | {"PATH": path}
    )


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_method_in_r_runs_and_agrees_with_scipy(capsys):
    (text,) = [text for page in PAGES for *_, text in examples(page) if needs_r(text)]
    exec(text, defined := {"__name__": "__main__"})
    assert "wilcoxon" in capsys.readouterr().out
    samples = np.random.default_rng(0).normal(0.3, size=(7, 20))
    expected = stats.wilcoxon(samples, axis=1).pvalue
    assert defined["wilcoxon"](samples)["p_value"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
