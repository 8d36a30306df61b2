"""Executing a tutorial notebook into one offline HTML page."""

import os
import sysconfig
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_SECONDS_PER_CELL = 900


def execute_notebook(source: Path) -> str:
    """Run a notebook in this interpreter's kernel, and return it as HTML with its figures.

    The user's settings for Jupyter, IPython and Matplotlib have no effect. The working directory
    changes while the notebook runs, so do not call this from several threads.
    """
    import nbformat
    from nbconvert import HTMLExporter

    # These libraries are untyped.
    read: Any = nbformat.read
    exporter: Any = HTMLExporter

    notebook = read(source, as_version=4)
    with TemporaryDirectory() as folder, chdir(folder):
        _run_cells(notebook)

    offline = {name: "" for name in HTMLExporter.class_trait_names() if name.endswith("_url")}
    templates = Path(sysconfig.get_path("data"), "share", "jupyter", "nbconvert", "templates")
    html = exporter(extra_template_basedirs=[str(templates)], **offline)
    page, _ = html.from_notebook_node(notebook, {"metadata": {"name": source.stem}})
    return str(page)


def _run_cells(notebook: Any) -> None:
    """Fill in the notebook's outputs, with the kernel's files in the working directory."""
    from nbclient import NotebookClient

    client = NotebookClient(
        notebook, kernel_name="python3", timeout=_SECONDS_PER_CELL, record_timing=False
    )
    kernel = client.create_kernel_manager()
    kernel.kernel_spec_manager.kernel_dirs = []  # With none to search, `python3` is this Python.
    # The sockets' path is relative, because a long TMPDIR would not fit in its 100 or so bytes.
    kernel.transport, kernel.ip = "ipc", "kernel"
    defaults = {
        "IPYTHONDIR": str(Path.cwd()),
        "MATPLOTLIBRC": os.devnull,
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "PYTHONSTARTUP": "",
    }
    client.execute(env=os.environ | defaults)
