"""The files in a study's folder that users' code might read without our hearing it.

Compiled code and other programs open files unheard. So a file here that could be data counts for
all own code, unless that code lists its `inputs`.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from depbayes.errors import InputError
from depbayes.jobs.paths import WORK
from depbayes.jobs.plan import Plan
from depbayes.jobs.provenance.dependencies import OUR_FOLDERS, SearchRoots

MOST_FILES = 20_000

# Manuscripts, notebooks, notes and logs, with what their tools leave behind. Code never reads them.
_DOCUMENTS = (
    *(".tex", ".bib", ".sty", ".cls", ".bst", ".aux", ".bbl", ".bcf", ".blg", ".toc", ".lof"),
    *(".lot", ".fls", ".fdb_latexmk", ".synctex.gz", ".run.xml", ".nav", ".snm", ".dvi", ".pdf"),
    *(".ipynb", ".qmd", ".rmd", ".md", ".rst", ".html", ".docx", ".odt", ".pptx", ".mplstyle"),
    *(".log", ".err", ".smk", "snakefile", "config.schema.json", "~", "#"),
)
# Python's own libraries read these, which we hear. Only another process can read them unheard.
_READ_BY_PYTHON = (".py", ".yaml", ".yml", ".png", ".jpg", ".jpeg", ".svg", ".eps")
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")
_ARCHIVE = {"manifest.json", "SHA256SUMS"}
_RUN_FOLDER = "{results}/"  # in front of a name that starts where the workflow runs


def study_files(plan: Plan, roots: SearchRoots) -> dict[str, str]:
    """The checksum of each file that is no document, by its `name_in_study`."""
    home, found = roots.folders["config"], {}
    modules = (
        Path(os.path.normpath(home / each)) for each in plan.source.get("module_folders", ())
    )
    configs, seen = set(map(Path, plan.source["files"])), set[Path]()
    for top in dict.fromkeys([home, roots.folders["folder"], *modules]):
        for path in files_below(top, roots, seen):
            if not (_is_document(path, top) or path in configs or is_archive(path)):
                found[name_in_study(path, roots)] = path
            if len(found) > MOST_FILES:
                raise InputError(
                    f"{top} holds more than {MOST_FILES:,} files, and your code might read any of"
                    " them. Give each function the key `inputs`, such as `inputs: []`, or move the"
                    " study to a folder of its own."
                )
    return {name: roots.state(path) for name, path in found.items()}


def _is_document(path: Path, top: Path) -> bool:
    if path.suffix == ".out":  # A log or LaTeX's; but among data, a program's output.
        is_a_log = path.parent == top or re.search("log|slurm", str(path.relative_to(top)))
        return bool(is_a_log) or path.with_suffix(".aux").exists()
    return path.name.lower().endswith(_DOCUMENTS)


def could_be_read_unheard(name: str) -> bool:
    """By code that starts no other process."""
    return not name.lower().endswith(_READ_BY_PYTHON)


def name_in_study(path: Path, roots: SearchRoots) -> str:
    home, folder = roots.folders["config"], roots.folders["folder"]
    if path.is_relative_to(folder) and not path.is_relative_to(home):
        return _RUN_FOLDER + path.relative_to(folder).as_posix()
    return os.path.relpath(path, home)


def path_in_study(name: str, roots: SearchRoots) -> Path:
    anchor = "folder" if name.startswith(_RUN_FOLDER) else "config"
    return Path(os.path.normpath(roots.folders[anchor] / name.removeprefix(_RUN_FOLDER)))


def files_below(top: Path, roots: SearchRoots, seen: set[Path]) -> Iterator[Path]:
    """Without hidden files, installed software, unpacked archives and any workflow's outputs."""
    for name, folders, files in os.walk(top, followlinks=True):
        here, names = Path(name), {*folders, *files}
        is_foreign = here != top and (names & set(_ENVIRONMENTS) or names >= _ARCHIVE)
        if is_foreign or here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        runs_here = (
            here == roots.folders["folder"] or ".snakemake" in names or (here / WORK).is_dir()
        )
        skipped = {"__pycache__", "node_modules", *(OUR_FOLDERS if runs_here else ())}
        folders[:] = sorted(each for each in folders if each[0] != "." and each not in skipped)
        yield from (here / each for each in sorted(files) if each[0] != ".")


def is_environment(folder: Path) -> bool:
    return any((folder / name).exists() for name in _ENVIRONMENTS)


def is_archive(path: Path) -> bool:
    """One of ours, or Snakemake's report."""
    if path.suffix == ".zip":
        with suppress(OSError, BadZipFile), ZipFile(path) as archive:
            names = set(archive.namelist())
            return names >= _ARCHIVE or f"{path.stem}/report.html" in names
    return False
