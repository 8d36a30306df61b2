"""The files that own code depends on unseen: its `inputs`, or else those of the study's folder."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from depbayes.errors import InputError
from depbayes.jobs.paths import WORK

MOST_FILES = 20_000
OUR_FOLDERS = {"results", "reports", "logs"}
SYSTEM = (
    *("/bin/", "/dev/", "/etc/", "/lib/", "/lib64/", "/proc/", "/run/", "/sbin/", "/sys/"),
    *("/usr/bin/", "/usr/lib/", "/usr/sbin/", "/usr/share/"),
)

# Manuscripts, notebooks, notes, pictures, archives and logs, with what their tools leave behind.
_DOCUMENTS = (
    *(".tex", ".bib", ".sty", ".cls", ".bst", ".aux", ".bbl", ".bcf", ".blg", ".toc", ".lof"),
    *(".lot", ".fls", ".fdb_latexmk", ".synctex.gz", ".run.xml", ".nav", ".snm", ".dvi", ".pdf"),
    *(".ipynb", ".qmd", ".rmd", ".md", ".rst", ".html", ".docx", ".odt", ".pptx", ".mplstyle"),
    *(".png", ".svg", ".eps", ".zip", ".log", ".err", ".out", ".smk", "snakefile", "~", "#"),
)
# A folder with one of these holds installed software, or an unpacked archive.
_NOT_THE_STUDYS = {"pyvenv.cfg", "conda-meta", "SHA256SUMS"}


def normal(name: Any) -> Path:
    """Absolute and without "..", but with its links, which may come to lead elsewhere."""
    return Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100


def listed_files(home: Path, calls: Iterable[Any]) -> set[Path]:
    """Those that the `inputs` of these functions list, with all in its folders."""
    listed = (normal(home / name) for own in calls for name in own.inputs or ())
    return {path for top in listed for path in with_contents(top)}


def with_contents(path: Path) -> set[Path]:
    """A folder with its files and inner folders, or a shapefile with its other parts."""
    if path.suffix.lower() == ".shp":
        return {path, *map(path.with_suffix, (".cpg", ".dbf", ".prj", ".shx"))}
    return {path, *(each for file in files_below(path) for each in (file, file.parent))}


def study_files(folders: Iterable[Path]) -> set[Path]:
    """All but the documents."""
    found = (path for top in set(folders) for path in files_below(top))
    files = set(islice((x for x in found if not x.name.lower().endswith(_DOCUMENTS)), MOST_FILES))
    if len(files) == MOST_FILES:
        raise InputError(
            f"Your code starts a process, which might read any of over {MOST_FILES:,} files in the"
            " study's folder. Give it the key `inputs`, such as `inputs: []`."
        )
    return files


def files_below(top: Path) -> Iterator[Path]:
    """Without hidden files, installed software, unpacked archives and any workflow's outputs."""
    seen = set()
    for name, folders, files in os.walk(top, followlinks=True):
        here = Path(name)
        if here.resolve() in seen or (here != top and _NOT_THE_STUDYS & {*folders, *files}):
            folders.clear()
            continue
        seen.add(here.resolve())
        skipped = {"__pycache__", "node_modules", *(OUR_FOLDERS if (here / WORK).is_dir() else ())}
        folders[:] = sorted(each for each in folders if each[0] != "." and each not in skipped)
        yield from (here / each for each in sorted(files) if each[0] != ".")
