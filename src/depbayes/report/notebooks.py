"""Executing a tutorial notebook into one offline HTML page."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


def execute_notebook(source: Path) -> str:
    import nbformat
    from nbconvert import HTMLExporter
    from nbconvert.preprocessors import ExecutePreprocessor
    from traitlets.config import Config

    # These libraries are untyped.
    read: Any = nbformat.read
    executor: Any = ExecutePreprocessor
    exporter: Any = HTMLExporter

    notebook = read(source, as_version=4)
    with TemporaryDirectory() as folder:
        settings = Config()
        settings.KernelSpecManager.kernel_dirs = []  # This interpreter, not the user's `python3`.
        settings.KernelManager.update(transport="ipc", ip=f"{folder}/kernel")
        runner = executor(config=settings, timeout=900, record_timing=False, kernel_name="python3")
        runner.preprocess(notebook, {"metadata": {"path": folder}})
    offline = {name: "" for name in HTMLExporter.class_trait_names() if name.endswith("_url")}
    page, _ = exporter(**offline).from_notebook_node(notebook, {"metadata": {"name": source.stem}})
    return str(page)
