"""The step `manuscript`: latexmk, in a copy of its folder that has this run's results."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from depbayes.errors import InputError, quoted
from depbayes.files.atomic import atomic, write_text
from depbayes.jobs.manuscripts import MANUSCRIPT_READS, named_files
from depbayes.jobs.plan import Job
from depbayes.jobs.publishing import REPORTS, published_files
from depbayes.jobs.store.folder import files_below, normal
from depbayes.jobs.worker import Context

NO_LATEXMKRC = "DEPBAYES_NO_LATEXMKRC"  # `verify` sets this variable, as that file is a program.

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # Outside a job there is no log.

_MOST_SECONDS, _MOST_COPIED = 600, 10**7  # A larger file of data is linked.
# No date, path or random identifier goes into the PDF, so it has the same bytes on every run.
_REPRODUCIBLE = (
    r"\ifdefined\pdftrailerid\pdfinfoomitdate=1 \pdfsuppressptexinfo=-1 \pdftrailerid{}\fi"
    r"\ifdefined\pdfvariable\pdfvariable suppressoptionalinfo 623\relax\fi"
)
_ENVIRONMENT = {"SOURCE_DATE_EPOCH": "0", "max_print_line": "100000"}
_FLAGS = (
    "-g -pvc- -pv- -outdir= -auxdir= -deps-out=depbayes.deps"
    " -interaction=nonstopmode -halt-on-error -file-line-error"
)
# What compiling by hand leaves, and LaTeX would read again.
_SIDE_FILE = r"\.(aux|bcf|toc|lo[afglt]|out|nav|brf|idx|fls|fdb_latexmk)$|-converted-to\.pdf$"


class Manuscript:
    """The LaTeX files with these ``names`` in ``home``, and the results of the run in ``folder``.

    Attributes
    ----------
    results
        The run's files, by the places where LaTeX finds them: in `reports/` beside the manuscript,
        and beside the config.
    named
        The files that its commands name, by their places, with their LaTeX.
    """

    def __init__(self, names: Iterable[str], home: Path, folder: Path) -> None:
        self.sources = [normal(home / name) for name in names]
        self.folders = {source.parent for source in self.sources}
        self._tops = {home, folder, *self.folders}
        self.results = {
            top / path.relative_to(folder): path
            for path in files_below(folder / REPORTS)
            for top in self._tops
        }
        self.named = named_files(self.sources, self._read)

    def compile(self, pdfs: Iterable[Path]) -> set[Path]:
        """Returns the places of the files that were read, other than TeX's own."""
        # With `xr`, one document reads the labels that compiling another one leaves.
        cited = re.findall(r"\\externaldocument.*?([^/{]*)\}", "".join(self.named.values()))
        others = [path for path in self.named if path.suffix == ".tex" and path.stem in cited]
        with TemporaryDirectory(prefix="depbayes-") as name:
            scratch, reads = Path(name).resolve(), set[Path]()
            self._copy(scratch)
            for source in (*others, *others, *self.sources):
                reads |= _latexmk(source, scratch)
            for source, pdf in zip(self.sources, pdfs, strict=True):
                _warn_of_undefined(copy := _within(scratch, source))
                with atomic(pdf) as draft:
                    shutil.copyfile(copy.with_suffix(".pdf"), draft)
        for part in sorted(self.results.keys() - reads):
            first = part.with_name(re.sub(r"\.\d+\.tex$", ".tex", part.name))
            if first in reads and re.search(r"Part \d+ of", _text(self.results[part])):
                _warn(f"the manuscript inputs {first.name}, but not {part.name}, which goes on.")
        return {x for x in reads if self._read(x) is not None and not self._is_side_file(x)}

    def _read(self, place: Path) -> bytes | None:
        with suppress(OSError, ValueError):
            return self.results.get(place, place).read_bytes()
        return None

    def _is_side_file(self, path: Path) -> bool:
        if path.suffix == ".bbl":  # A preprint server takes it without its database.
            return any(each.suffix == ".bib" for each in self.named)
        return path not in self.named and bool(re.search(_SIDE_FILE, path.name))

    def _copy(self, scratch: Path) -> None:
        """``scratch`` stands for the top of the disk, so that a name with `..` stays within it."""
        tops = (*self.folders, *(top / REPORTS for top in self._tops))
        stale = {top / REPORTS / name for top in self._tops for name in published_files(top)}
        files = {path: path for top in tops for path in files_below(top) if path not in stale}
        for place, path in (files | self.results).items():
            if path.is_file() and not self._is_side_file(place):
                _within(scratch, place).parent.mkdir(parents=True, exist_ok=True)
                is_large = path.stat().st_size > _MOST_COPIED and place.suffix != ".pdf"
                (os.symlink if is_large else shutil.copyfile)(path, _within(scratch, place))
        # TeX writes nothing outside the manuscript's folder, so links will do there.
        for above in {each for top in self._tops for each in (top / REPORTS).parents}:
            if not any(map(above.is_relative_to, self.folders)):
                for path in above.glob("*"):
                    with suppress(OSError):
                        _within(scratch, path).symlink_to(path)


def compile_manuscript(context: Context) -> None:
    """It also lists the files that LaTeX read, for the archive."""
    home, files = Path(context.plan.home), context.job.task["files"]
    manuscript = Manuscript(files.values(), home, Path.cwd())
    context.uses(*manuscript.named.keys() - manuscript.results)  # before any edit during the job
    with context.tracker.recorder.paused():  # The copy's files must not pass for the originals.
        reads = manuscript.compile(context.staging / pdf for pdf in files)
    context.uses(*reads.difference(manuscript.results), *map(_settings, manuscript.sources))
    names = sorted(os.path.relpath(path, home) for path in reads)
    write_text(context.staging / MANUSCRIPT_READS, json.dumps(names))


def write_pdfs(job: Job, home: Path, folder: Path, staging: Path) -> None:
    """Outside the workflow, with the results in ``folder``."""
    files = job.task["files"]
    Manuscript(files.values(), home, folder).compile(staging / pdf for pdf in files)


def _latexmk(source: Path, scratch: Path) -> set[Path]:
    copy, settings = _within(scratch, source), _settings(source)
    call = ["latexmk", "-norc", "-pdf", f"-usepretex={_REPRODUCIBLE}"]
    if settings.is_file() and NO_LATEXMKRC not in os.environ:
        call += ["-r", str(settings)]
    asked = re.findall(r"(?im)^%\s*!\s*TeX +(?:TS-)?program *= *((?:lua|xe)latex)", _text(source))
    call += [f"-{program.lower()}" for program in asked]
    call += ["-bibtex-cond" if copy.with_suffix(".bbl").exists() else "-bibtex", *_FLAGS.split()]
    # After this message of epstopdf's, LaTeX goes on with a blank figure.
    if "!!! Error" in (printed := _run([*call, f"./{copy.name}"], copy.parent)):
        _log.error(printed)
        drawn = sorted(set(re.findall(r"([^/<\s]+)-eps-converted", printed)))
        raise InputError(
            f"paper.manuscript: Ghostscript fails on an EPS figure, of {quoted(drawn)}."
        )
    listed = re.findall(r"(?m)^    (.*?)\\?$", _text(copy.with_name("depbayes.deps")))
    paths = {normal(source.parent / name.removeprefix(str(scratch))) for name in listed}
    installed = _tex_folders("$TEXMF:$TEXMFCNF:$VARTEXFONTS") - _tex_folders("$TEXMFHOME")
    paths |= {settings, source.with_suffix(".bbl")}
    return {x for x in paths if not any(map(x.is_relative_to, installed))}


def _settings(source: Path) -> Path:
    return max(map(source.with_name, ("latexmkrc", ".latexmkrc")), key=Path.exists)


def _tex_folders(variables: str) -> set[Path]:
    printed = _run(["kpsewhich", f"--expand-path={variables}"], Path("/"))
    return set(map(normal, re.findall("[^:\n]+", printed)))


def _run(call: list[str], folder: Path) -> str:
    """Returns what the program printed."""
    try:
        return subprocess.check_output(
            call,
            cwd=folder,
            env=os.environ | _ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            timeout=_MOST_SECONDS,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"paper.manuscript: {call[0]} did not end in {_MOST_SECONDS} s.") from None
    except subprocess.CalledProcessError as error:
        _log.error(error.output)
        raise InputError(f"paper.manuscript: {_first_error(error.output)}") from None


def _first_error(printed: str) -> str:
    """LaTeX's, with its file and line and the text where it stopped; or else another program's."""
    if found := re.search(r"(?m)^(?:! *|\S.*?:\d+: )(.+)", printed):
        place = re.findall(r"(?m)^(?:\./)?(\S.*?):(\d+): ", printed)[:1]
        start = "".join(f"{file}, line {line}: " for file, line in place)
        return "\n  ".join([start + found[1], *re.findall(r"(?m)^l\.\d+ (.+)", printed)[:1]])
    cause = re.search(
        r"(?m)^(No pages|I couldn't|.*---line|ERROR - |xdvipdfmx:.*[Ii]mage).*", printed
    )
    return f"latexmk failed:\n{cause[0] if cause else printed[-500:]}"


def _warn_of_undefined(copy: Path) -> None:
    log = _text(copy.with_suffix(".log"))
    for kind in ("Reference", "Citation"):
        if keys := re.findall(rf"Warning: {kind} [`'](.*?)' on page \S+ undefined", log):
            _warn(f"{copy.name} has an undefined {kind.lower()}: {quoted(sorted({*keys}))}.")


def _warn(text: str) -> None:
    print(f"Warning: {text}", file=sys.stderr)


def _within(scratch: Path, path: Path) -> Path:
    return Path(f"{scratch}{path}")


def _text(file: Path) -> str:
    return file.read_text("utf-8", errors="replace")
