"""The job that compiles the manuscript, and the files that its text names."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from depbayes.errors import InputError
from depbayes.jobs.plan import ALL, Job, Plan

MANUSCRIPT = "reports/manuscript.pdf"
MANUSCRIPT_READS = "results/paper/manuscript.json"

Given = str | list[str] | None  # the value of `paper.manuscript`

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


def by_pdf(given: Given) -> dict[str, str]:
    """Each LaTeX file, by the file that it becomes."""
    names = [given] if isinstance(given, str) else given or []
    pdfs = {f"reports/{Path(x).stem}.pdf" if i else MANUSCRIPT: x for i, x in enumerate(names)}
    if len({pdf.lower() for pdf in pdfs}) < len(names):
        raise InputError("paper.manuscript: two of these files would become one PDF; rename one")
    return pdfs


def sources(given: Given, home: Path) -> list[str]:
    """Refuses a file that is not in ``home``, or that LaTeX cannot read."""
    for name in (names := list(by_pdf(given).values())):
        if not (home / name).is_file():
            raise InputError(f"paper.manuscript: there is no file {home / name}")
        if re.search(r'[%#{}"]', Path(name).name):
            raise InputError('paper.manuscript: LaTeX cannot read a name with %, #, { } or "')
    return names


def compiled_files(given: Given) -> dict[str, str]:
    """The caption of each PDF that can be made here."""
    pdfs = by_pdf(given) if shutil.which("pdflatex") else {}
    return {pdf: f"The manuscript, compiled from {Path(name).name}." for pdf, name in pdfs.items()}


def manuscript_jobs(given: Given, earlier: Sequence[Job]) -> Iterator[Job]:
    """The manuscript may read whatever the ``earlier`` jobs publish."""
    if captions := compiled_files(given):
        read = (job for job in earlier if job.rule not in ("report", "notebook"))
        yield Job(
            rule="manuscript",
            name=ALL,
            task={"files": by_pdf(given), "has_biber": bool(shutil.which("biber"))},
            outputs=[*captions, MANUSCRIPT_READS],
            inputs=[file for job in read for file in job.outputs],
            captions=captions,
        )


def not_compiled(plan: Plan) -> list[str]:
    names = () if plan.jobs_of("manuscript") else plan.source["manuscript"]
    return [f"{name} was not compiled, because pdflatex is not installed." for name in names]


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
