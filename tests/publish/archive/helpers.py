from click.testing import CliRunner

from depbayes.cli import main

USER = "rosalind"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
