"""The files that a manuscript names, found from its text, without LaTeX.

pdflatex itself says what it read. This serves before it has run, and where it is not installed.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_COMMAND = re.compile(
    r"""\\(?P<name>input|[a-zA-Z]+[iI]nput(listing)?|include\w*|subfile|(sub)?import|bibliography(style)?|addbibresource
        |usepackage|RequirePackage|documentclass|LoadClass|pgfplotstable(read|typeset)|csv\w+
        |addplot[^;]*?\b(table|file|graphics))\*?
    \s*(\[[^\]]*\]\s*)*\{(?P<first>[^{}]*)\}(\{(?P<second>[^{}]*)\})?""",
    re.VERBOSE,
)
_SUFFIXES = {
    "includegraphics": (".pdf", ".png", ".jpg", ".jpeg", ".PDF", ".PNG", ".JPG", ".JPEG"),
    "includepdf": (".pdf",),
    "bibliography": (".bib",),
    "bibliographystyle": (".bst",),
    **dict.fromkeys(["usepackage", "RequirePackage"], (".sty",)),
    **dict.fromkeys(["documentclass", "LoadClass"], (".cls",)),
}
_READS_LATEX = {
    *("input", "include", "subfile", "import", "subimport", "includestandalone"),
    *("usepackage", "RequirePackage", "documentclass", "LoadClass"),
}


def named_files(manuscript: Path, reports: Path) -> dict[str, Path]:
    """Each file by the name that leads to it from the manuscript's folder.

    A name that goes through `reports/` leads into ``reports``, if that has the file.
    """
    found, folders = {manuscript.name: manuscript}, [""]
    waiting = [manuscript] if manuscript.is_file() else []
    while waiting:
        text = without_comments(waiting.pop().read_text("utf-8", errors="replace"))
        for listed in re.findall(r"\\graphicspath\s*\{((?:\s*\{[^{}]*\})+)", text):
            folders += re.findall(r"\{([^{}]*)\}", listed)
        for command, names in _candidates(text, folders):
            paths = ((name, _place(name, manuscript.parent, reports)) for name in names)
            name, path = next((each for each in paths if os.path.isfile(each[1])), ("", manuscript))  # noqa: PTH113
            if name and name not in found:
                found[name] = path
                if command in _READS_LATEX and not path.is_relative_to(reports):
                    waiting.append(path)
    return found


def without_comments(text: str) -> str:
    return re.sub(r"(?<!\\)%.*", "", text)


def latex_inputs(text: str) -> list[str]:
    """Each name that LaTeX would try for the chapters, packages and classes that a text loads."""
    found = _candidates(text, [""])
    return [name for command, names in found if command in _READS_LATEX for name in names]


def _candidates(text: str, folders: list[str]) -> Iterator[tuple[str, list[str]]]:
    """For each file that a command names: the command, and the names that LaTeX would try."""
    for command in _COMMAND.finditer(text):
        argument = command["first"]
        if command["name"].endswith("import"):
            argument = f"{argument}/{command['second']}"
        suffixes = (*_SUFFIXES.get(command["name"], (".tex",)), "")
        starts = folders if command["name"] == "includegraphics" else [""]
        for name in (each.strip(' \n"') for each in argument.split(",")):
            tried = [os.path.normpath(start + name + end) for end in suffixes for start in starts]
            yield command["name"], tried


def _place(name: str, folder: Path, reports: Path) -> Path:
    through = re.fullmatch(rf"(?:\.\./)*{reports.name}/(.+)", name)
    if through and os.path.isfile(reports / through[1]):  # noqa: PTH113 (any text may be here)
        return reports / through[1]
    return Path(os.path.normpath(folder / name))
