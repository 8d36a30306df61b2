import base64
import io
import json
import re
import sys
import tempfile
from pathlib import Path

import nbformat
from matplotlib.image import imread

from depbayes.publish.notebooks import execute_notebook

CELL = """
import sys
import matplotlib.pyplot as plt

print("Running in", sys.prefix)
plt.plot([0, 1]);
"""
FOREIGN_KERNEL = {"argv": ["false"], "display_name": "Another Python", "language": "python"}
RED_AXES = "import matplotlib; matplotlib.rcParams['axes.facecolor'] = 'red'"
USERS_FILES = {
    "jupyter/kernels/python3/kernel.json": json.dumps(FOREIGN_KERNEL),
    "jupyter/nbconvert/templates/lab/index.html.j2": "A template that shows nothing.",
    "ipython/profile_default/ipython_config.py": "c.InlineBackend.figure_formats = {'pdf'}",
    "ipython/profile_default/startup/style.py": RED_AXES,
    "startup.py": RED_AXES,
    "matplotlibrc": "backend: pdf\naxes.facecolor: red",
}


def test_the_users_settings_change_neither_the_kernel_nor_the_figures(tmp_path, monkeypatch):
    for name, text in USERS_FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    scratch = tmp_path / ("long" * 50)
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", None)  # It remembers the old TMPDIR.
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("PYTHONSTARTUP", str(tmp_path / "startup.py"))
    monkeypatch.setenv("MATPLOTLIBRC", str(tmp_path / "matplotlibrc"))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.chdir(tmp_path)
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)]), "tiny.ipynb")

    page = execute_notebook(Path("tiny.ipynb"))

    assert f"Running in {sys.prefix}\n" in page
    (figure,) = re.findall(r'<img [^>]*src="data:image/png;base64,([^"]+)"', page)
    pixels = imread(io.BytesIO(base64.b64decode(figure)))
    assert (pixels == 1).all(axis=-1).mean() > 0.8  # Mostly white, so the axes are not red.
    assert Path.cwd() == tmp_path
    assert not list(scratch.iterdir())
