"""Keeping the author's folders and user name out of an archive."""

import csv
import getpass
import io
import re
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from markupsafe import escape

from depbayes.errors import InputError
from depbayes.jobs.paths import project_folder
from depbayes.publish.archive.container import Members, is_safe

REMOVED = "[removed]"

_MESSAGES = ("first_error", "first_warning")
_TEXT = (".csv", ".geojson", ".html", ".json", ".md", ".svg", ".tex", ".txt")
# A slash after one of these characters is a division, or part of a relative path or a URL.
_START = r"(?<![\w)\]}])"
_ANY_HOME = r"/(?:home|Users)/[\w.-]+|[A-Z]:\\+Users\\+[\w.-]+"


class Privacy:
    """Hides these ``folders`` and their parents, and the home, temporary and Python folders."""

    def __init__(self, folders: Iterable[Path]) -> None:
        private = {*folders, project_folder(), Path.home(), Path(tempfile.gettempdir())}
        paths = (*private, Path(sys.prefix), Path(sys.base_prefix))
        private |= {x for path in paths for x in (path, *path.parents) if len(x.parts) > 2}
        starts = "|".join(
            re.escape(str(folder)) + (r"(?![\w-])" if len(folder.parts) > 2 else "(?=/)")
            for folder in sorted(private - {Path("/")}, reverse=True)
        )
        # Group 1 has the folders of an absolute path. Images in base64 are skipped.
        path = rf"{_START}(?:{starts}|{_ANY_HOME})(?:/[\w.@+-]+(?=/))*"
        self._paths = re.compile(rf";base64,[\w+/=]+|({path})".encode())

    def check(self, name: str, content: bytes, shown: object) -> None:
        """Refuse a file that holds an absolute path. The message calls the file ``shown``."""
        if not is_safe(name):
            raise InputError(f"{shown} has a name that a zip file cannot hold safely. Rename it.")
        if f"/{user()}/" in name:
            raise InputError(f"{shown} lies in a folder with your user name. Rename or move it.")
        for found in (each for each in self._paths.finditer(content) if each[1]):
            line = content.count(b"\n", 0, found.start()) + 1
            raise InputError(
                f"{shown}, line {line}, holds the absolute path {found[1].decode()}, which a"
                " referee does not have and should not see. Remove it, or name the file from your"
                " module's folder, as in `Path(__file__).parent / 'data.csv'`, or from the"
                " config's. Then run again."
            )

    def cleaned(self, published: Members) -> dict[str, bytes]:
        """The published files, with `REMOVED` in place of folders and the user's name."""
        tables = (published[name].decode() for name in published if name.endswith(".csv"))
        rows = (row for text in tables for row in csv.DictReader(io.StringIO(text, newline="")))
        messages = {text for row in rows for text in map(row.get, _MESSAGES) if text}
        # All from a message's first path on is removed, since it may be cut within a path.
        start = rf"{_START}(?<![.:/])/(?=\w|$)|(?<=file:)/|\b{(name := re.escape(user()))}\b"
        pairs = [(x, re.sub(f"({start}).*", REMOVED, x)) for x in sorted(messages, key=len)[::-1]]
        cuts = [[x.replace('"', '""').encode() for x in pair] for pair in pairs]
        cuts += [[escape(x).encode() for x in pair] for pair in pairs]

        def clean(text: bytes) -> bytes:
            for message, cut in cuts:
                text = text.replace(message, cut)
            text = self._paths.sub(lambda found: REMOVED.encode() if found[1] else found[0], text)
            # A relative path in the report's config may hold the user's name: `../../name/x.csv`.
            return re.sub(rf"(\.\./(?:[\w.-]+/)*){name}/".encode(), rf"\1{REMOVED}/".encode(), text)

        return {file: clean(x) if file.endswith(_TEXT) else x for file, x in published.items()}


def names_user(*texts: bytes) -> bool:
    return bool(re.search(rf"\b{re.escape(user())}\b".encode(), b"\n".join(texts)))


def user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "no such user"  # A container's user may have no name.
