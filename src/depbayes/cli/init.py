"""`depbayes init`."""

import os
import shlex
from pathlib import Path

import click

from depbayes.errors import InputError

# Each file's name in the new folder, and in the project's `config/`.
_FILES = {
    "config.yaml": "starter.yaml",
    "mine.py": "mine.py",
    "config.schema.json": "config.schema.json",
    "manuscript.tex": "manuscript.tex",
    "results.ipynb": "starter.ipynb",
}


@click.command("init", short_help="Start a study: a process, two methods and a config.")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write a small estimation study into FOLDER, for you to edit.

    It has a commented config, a process and two methods in mine.py, a manuscript and a notebook.
    No file is ever replaced.

    \b
    Example:
      depbayes init study
    """
    from depbayes.jobs.paths import project_folder

    kept = [name for name in _FILES if os.path.lexists(folder / name)]
    if "config.yaml" in kept:
        raise InputError(f"{folder / 'config.yaml'} exists already. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    written = [name for name in _FILES if name not in kept]
    for name in written:
        with (folder / name).open("xb") as file:
            file.write((project_folder() / "config" / _FILES[name]).read_bytes())
    click.echo(f"Wrote {', '.join(written)} in {folder}.")
    if kept:
        click.echo(f"Kept what was there already: {', '.join(kept)}.")
    run = shlex.join(["depbayes", "reproduce", str(folder)])
    click.echo(f"Edit mine.py and the config, then run:\n  {run}")
