"""The step `manuscript`: pdflatex and the bibliography, until the references settle.

pdflatex runs in the manuscript's folder and writes to a temporary one. It looks for a file in the
temporary folder first, so links there make `reports/` lead to this run's results.
"""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from depbayes.errors import InputError, quoted
from depbayes.files.atomic import atomic, write_text
from depbayes.jobs.manuscripts import MANUSCRIPT_READS, named_files
from depbayes.jobs.plan import Job
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.jobs.store.folder import normal
from depbayes.jobs.store.places import Places
from depbayes.jobs.worker import Context
from depbayes.publish.typesetting import first_page

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # Outside a job there is no log.

_MOST_PASSES, _MOST_SECONDS = 6, 600
# No date, path or random identifier goes into the PDF, so it has the same bytes on every run.
_REPRODUCIBLE = r"\pdfinfoomitdate=1 \pdfsuppressptexinfo=-1 \pdftrailerid{}"
_ENVIRONMENT = {"SOURCE_DATE_EPOCH": "0", "MISSFONT_LOG": "0", "max_print_line": "100000"}
_FLAGS = ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "-file-line-error")
# What compiling by hand leaves beside a manuscript, and LaTeX would read again.
_SIDE_FILES = (".aux", ".bbl", ".toc", ".lof", ".lot", ".out", ".nav", ".loa", ".lol", ".brf")
_IS_A_PART = re.compile(r"Part \d+ of \d+\.")
_NOT_READ_AGAIN = (".pdf", ".log", ".fls", ".blg")


def compile_manuscript(context: Context) -> None:
    """It also lists the user's files and the results that LaTeX read, for the archive."""
    home, places = Path(context.plan.home), Places(context.plan)
    reads = write_pdfs(context.job, home, Path.cwd(), context.staging, context.uses)
    listed = {name: places.dependency(path, "") for name, path in sorted(reads.items())}
    write_text(context.staging / MANUSCRIPT_READS, json.dumps(listed, indent=1))


def write_pdfs(
    job: Job, home: Path, folder: Path, staging: Path, on_read: Callable[[Path], object] = bool
) -> dict[str, Path]:
    """Compile the job's files with the results in ``folder``."""
    reads: dict[str, Path] = {}
    for pdf, name in job.task["files"].items():
        on_read(source := normal(home / name))
        reads |= write_pdf(source, [home, folder], folder / REPORTS, staging / pdf, on_read)
    return reads


def write_pdf(
    source: Path,
    folders: Sequence[Path],
    reports: Path,
    pdf: Path,
    on_read: Callable[[Path], object] = bool,
) -> dict[str, Path]:
    """Compile as if ``reports`` lay beside the manuscript, and in each of the ``folders``.

    Returns the files that were read, other than TeX's own, each under a name by which LaTeX would
    find it from the manuscript's folder.
    """
    with TemporaryDirectory(prefix="depbayes-") as scratch:
        build = _Build(source, reports, Path(scratch), on_read)
        build.prepare([source.parent, *folders])
        build.compile()
        with atomic(pdf) as draft:
            shutil.copyfile(build.side_file(".pdf"), draft)
    for warning in dict.fromkeys([*build.warnings, *_parts_left_out(build.reads, reports)]):
        print(f"Warning: {source.name} {warning}", file=sys.stderr)
    return build.reads


def _parts_left_out(reads: Mapping[str, Path], reports: Path) -> Iterator[str]:
    """A table that has grown goes on in further files, which the author may not know of."""
    read = {path.name for path in reads.values() if path.parent == reports / "paper"}
    for part in sorted((reports / "paper").glob("*.tex")):
        first = first_page(part.name)
        if first in read and part.name not in read and _IS_A_PART.search(_text(part)):
            yield f"inputs {first}, but not {part.name}, in which that table goes on."


@dataclass
class _Build:
    """``scratch`` stands for the top of the disk, so that a name with `..` stays within it."""

    source: Path
    reports: Path
    scratch: Path
    on_read: Callable[[Path], object]
    reads: dict[str, Path] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    _stale_folders: list[Path] = field(default_factory=list)

    @property
    def output(self) -> Path:
        return self._mirrored(self.source.parent)

    def side_file(self, suffix: str) -> Path:
        return self.output / f"{self.source.stem}{suffix}"

    def prepare(self, folders: Sequence[Path]) -> None:
        """Link `reports/` into each of the ``folders``, and hide the user's old side files."""
        for folder in set(folders):
            place = self._mirrored(folder) / REPORTS
            shutil.copytree(self.reports, place, copy_function=_link_result, dirs_exist_ok=True)
            if (folder / REPORTS).resolve() != self.reports.resolve():
                self._stale_folders.append(folder / REPORTS)
        for suffix in _SIDE_FILES:
            is_wanted = suffix == ".bbl" and self._has_only_a_bbl
            if self.source.with_suffix(suffix).exists() and not is_wanted:
                self.side_file(suffix).touch()

    def compile(self) -> None:
        log = self._pdflatex()
        self._bibliography()
        for _ in range(_MOST_PASSES - 1):
            before, log = self._side_files(), self._pdflatex()
            if "Please (re)run B" in log:  # biblatex asks for it
                self._bibliography()
            if self._side_files() == before:
                break
        else:
            self.warnings.append(f"has references that still change after {_MOST_PASSES} passes.")
        if not self.side_file(".pdf").is_file() or "No pages of output" in log:
            raise InputError(f"paper.manuscript: {self.source.name} has no pages.")
        for kind in ("Reference", "Citation"):
            found = re.findall(rf"Warning: {kind} [`'](.*?)' on page \S+ undefined", log)
            if keys := list(dict.fromkeys(found)):
                self.warnings.append(f"has an undefined {kind.lower()}: {quoted(keys)}.")

    def _pdflatex(self) -> str:
        """One pass. Returns its log."""
        call = ["pdflatex", *_FLAGS, "-recorder", f"-output-directory={self.output}"]
        call += [f"-jobname={self.source.stem}", rf"{_REPRODUCIBLE}\input{{{self.source.name}}}"]
        succeeded, printed = _run(call, self.source.parent)
        self._note_reads()
        if succeeded:
            return printed
        # `\include{chapters/one}` needs that folder for its side file.
        if unwritable := re.search(r"I can't write on file `\"?([^.].*)/[^/]*\.aux\"?'", printed):
            folder = normal(self.output / unwritable[1])
            if folder.is_relative_to(self.output) and not folder.exists():
                folder.mkdir(parents=True)
                self.side_file(".aux").write_bytes(b"")
                return self._pdflatex()
        raise self._failure(_latex_error(printed), printed)

    def _bibliography(self) -> None:
        name = f"./{self.source.stem}"
        asked = "".join(map(_text, self.output.rglob("*.aux")))
        if self._has_only_a_bbl:
            return
        if control := _text(self.side_file(".bcf")):
            if not shutil.which("biber"):
                self.warnings.append("has no bibliography, because biber is not installed.")
            call = ["biber", "--onlylog", name]
            files = re.findall(r"<bcf:datasource[^>]*>(.*?)</", control)
        elif r"\bibdata" in asked and r"\citation" in asked:
            call, files = ["bibtex", "-terse", name], []
            for command, suffix in (("bibdata", ".bib"), ("bibstyle", ".bst")):
                listed = ",".join(re.findall(rf"\\{command}{{(.*?)}}", asked)).split(",")
                files += [each.strip().removesuffix(suffix) + suffix for each in listed]
        else:
            return
        for file in files:
            self._link(file)
        succeeded, printed = _run(call, self.output) if shutil.which(call[0]) else (True, "")
        if not succeeded:
            log = _text(self.side_file(".blg"))
            errors = re.findall(r"ERROR - (.*)", log) or printed.splitlines()
            lines = [line for line in errors if not line.startswith("Warning")]
            raise self._failure("\n".join([f"{call[0]} failed:", *lines[:3]]), printed + log)

    @cached_property
    def _has_only_a_bbl(self) -> bool:
        """A preprint server takes the finished bibliography, without its database."""
        named = named_files(self.source, self.reports)
        has_database = any(name.endswith(".bib") for name in named)
        return self.source.with_suffix(".bbl").is_file() and not has_database

    def _link(self, name: str) -> None:
        """Put a file of the bibliography where its program, in the temporary folder, will look."""
        link = normal(self.output / name)
        if link.is_relative_to(self.scratch) and link.exists():
            return
        if found := _run(["kpsewhich", "--", name], self.source.parent)[1].strip():
            self._note_read(found)
            if link.is_relative_to(self.scratch):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(self.source.parent / found)

    def _note_reads(self) -> None:
        for listing in self.output.glob("*.fls"):
            for name in dict.fromkeys(re.findall(r"^INPUT (.*)", _text(listing), re.MULTILINE)):
                self._note_read(name)

    def _note_read(self, found: str) -> None:
        """``found`` is relative to the manuscript's folder, or absolute."""
        path = normal(self.source.parent / found)
        if path.is_relative_to(self.scratch):
            if not path.is_symlink():  # LaTeX wrote it.
                return
            link, path = path, normal(path.readlink())
            name = os.path.relpath(link.with_name(path.name), self.output)
        elif any(map(path.is_relative_to, self._tex_folders)):
            return
        elif Path(found).is_absolute() and not path.is_relative_to(self.source.parent):
            name = path.name  # It was found on TeX's search path.
        else:
            name = os.path.relpath(path, self.source.parent)
        if any(map(path.is_relative_to, self._stale_folders)) and _is_published(path):
            raise InputError(
                f"paper.manuscript: {self.source.name} reads {name}, which this run does not make."
                f" {path} is left from another run."
            )
        self.reads[name] = path
        self.on_read(path)

    @cached_property
    def _tex_folders(self) -> list[Path]:
        """Those of the installation, without the user's own tree."""

        def expanded(variables: str) -> set[Path]:
            printed = _run(["kpsewhich", f"--expand-path={variables}"], self.scratch)[1]
            return {normal(each) for each in printed.strip().split(os.pathsep) if each}

        return list(expanded("$TEXMF:$TEXMFCNF:$VARTEXFONTS") - expanded("$TEXMFHOME"))

    def _side_files(self) -> dict[Path, bytes]:
        files = (
            path for path in self.output.rglob("*") if path.is_file() and not path.is_symlink()
        )
        return {path: path.read_bytes() for path in files if path.suffix not in _NOT_READ_AGAIN}

    def _mirrored(self, folder: Path) -> Path:
        return self.scratch / folder.relative_to(folder.anchor)

    def _failure(self, brief: str, printed: str) -> InputError:
        _log.error(printed)
        return InputError(f"paper.manuscript: {brief.replace(f'{self.output}/', '')}")


def _link_result(result: str, link: str) -> None:
    """In the temporary folder LaTeX adds no suffix to a name, so `numbers` gets a link too."""
    for name in {link, link.removesuffix(".tex")}:
        with suppress(FileExistsError):
            Path(name).symlink_to(result)


def _run(call: Sequence[str], folder: Path) -> tuple[bool, str]:
    """Whether the program succeeded, and what it printed."""
    try:
        done = subprocess.run(
            call,
            cwd=folder,
            env=os.environ | _ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_MOST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"paper.manuscript: {call[0]} did not end in {_MOST_SECONDS} s.") from None
    return not done.returncode, done.stdout.decode(errors="replace")


def _latex_error(printed: str) -> str:
    """The first error, with its file and line, and the text where LaTeX stopped."""
    message = re.search(r"^(?:!\s*|\S.*?:\d+: )(.+)", printed, re.MULTILINE)
    place = re.search(r"^(?:\./)?(\S.*?):(\d+): ", printed, re.MULTILINE)
    text = re.search(r"^l\.\d+ (.+)", printed, re.MULTILINE)
    if not message:
        return f"pdflatex failed: {printed.strip()[-300:]}"
    brief = f"{place[1]}, line {place[2]}: {message[1]}" if place else message[1]
    return f"{brief}\n  {text[1].strip()}" if text else brief


def _is_published(path: Path) -> bool:
    folder = next(each for each in path.parents if each.name == REPORTS.name)
    return path.relative_to(folder).as_posix() in published_files(folder.parent)


def _text(file: Path) -> str:
    return file.read_text("utf-8", errors="replace") if file.is_file() else ""
