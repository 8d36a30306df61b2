"""The job that compiles the manuscript, and the files that its text names."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from depbayes.errors import InputError
from depbayes.jobs.plan import ALL, Job, Plan

MANUSCRIPT = "reports/manuscript.pdf"
MANUSCRIPT_READS = "results/paper/manuscript.json"

Given = str | list[str] | None  # the value of `paper.manuscript`

_COMMAND = re.compile(
    r"""\\(input|[a-zA-Z]+[iI]nput(?:listing)?|include\w*|subfile|(?:sub)?import|bibliography(?:style)?
        |addbibresource|externaldocument|usepackage|RequirePackage|documentclass|LoadClass
        |pgfplotstable(?:read|typeset)|csv\w+|addplot[^;]*?\b(?:table|file|graphics))\*?
    \s*(?:\[[^\]]*\]\s*)*\{([^{}]*)\}(?:\{([^{}]*)\})?""",
    re.VERBOSE,
)
_LATEX = (".tex", ".sty", ".cls")
_SUFFIXES = {
    "includegraphics": ".pdf .png .jpg .jpeg .PDF .PNG .JPG .JPEG .eps",
    "includepdf": ".pdf",
    "bibliography": ".bib",
    "bibliographystyle": ".bst",
    "usepackage": ".sty",
    "RequirePackage": ".sty",
    "documentclass": ".cls",
    "LoadClass": ".cls",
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
    pdfs = by_pdf(given) if shutil.which("latexmk") else {}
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
    return [f"{name} was not compiled, because latexmk is not installed." for name in names]


def named_files(sources: Sequence[Path], read: Callable[[Path], bytes | None]) -> dict[Path, str]:
    """The files that a manuscript's commands name, with the text of those that are LaTeX.

    It needs no LaTeX. ``read`` gives the content of a file, or None if there is none.
    """
    found, folders = dict[Path, str](), [""]

    def add(path: Path, top: Path, *, is_latex: bool) -> None:
        content = (read(path) or b"") if is_latex else b""
        found[path] = text = re.sub(r"(?<!\\)%.*", "", content.decode(errors="replace"))
        for listed in re.findall(r"\\graphicspath\s*\{((?:\s*\{[^{}]*\})+)", text):
            folders.extend(re.findall(r"\{([^{}]*)\}", listed))
        for command, first, second in _COMMAND.findall(text):
            for name in (f"{first}/{second}" if command.endswith("import") else first).split(","):
                ends = (*_SUFFIXES.get(command, ".tex").split(), "")
                names = (start + name.strip(' \n"') + end for end in ends for start in folders)
                tried = (Path(os.path.normpath(top / each)) for each in names)
                if (file := next((x for x in tried if read(x) is not None), path)) not in found:
                    add(
                        file,
                        top,
                        is_latex=file.suffix in _LATEX or command == "input",
                    )

    for source in sources:
        add(source, source.parent, is_latex=True)
    return found
