"""Keeping the author's folders and user name out of an archive."""

import csv
import getpass
import io
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from markupsafe import escape

from depbayes.errors import InputError
from depbayes.publish.archive.container import Members

REMOVED = "[removed]"

_MESSAGES = ("first_error", "first_warning")
_TEXT = (".csv", ".geojson", ".html", ".json", ".md", ".svg", ".tex", ".txt")
# A slash after one of these characters is a division, or part of a relative path or a URL.
_START = r"(?<![\w)\]}])"
_ANY_HOME = r"/(?:home|Users)/[\w.-]+|[A-Z]:\\+Users\\+[\w.-]+"


@dataclass(frozen=True)
class Privacy:
    """``paths`` finds the folders of an absolute path, as its group 1. It skips base64 images."""

    paths: re.Pattern[bytes]
    user: str

    @classmethod
    def of(cls, folders: Iterable[Path]) -> "Privacy":
        """Hides these folders and their parents, and the home, temporary and Python folders."""
        private = {*folders, Path.home(), Path(tempfile.gettempdir())}
        private |= {
            folder
            for path in (*private, Path(sys.prefix), Path(sys.base_prefix))
            for folder in (path, *path.parents)
            if len(folder.parts) > 2
        }
        starts = [
            re.escape(str(folder)) + (r"(?![\w-])" if len(folder.parts) > 2 else "(?=/)")
            for folder in sorted(private - {Path("/")}, reverse=True)
        ]
        path = rf"{_START}(?:{'|'.join([*starts, _ANY_HOME])})(?:/[\w.@+-]+(?=/))*"
        return cls(re.compile(rf";base64,[\w+/=]+|({path})".encode()), _user())

    def check(self, name: str, content: bytes, shown: object) -> None:
        """Refuse a file that holds an absolute path. The message calls the file ``shown``."""
        if self.user in name.split("/")[:-1]:
            raise InputError(f"{shown} lies in a folder with your user name. Rename or move it.")
        if found := next((each for each in self.paths.finditer(content) if each[1]), None):
            line = content.count(b"\n", 0, found.start()) + 1
            raise InputError(
                f"{shown}, line {line}, holds the absolute path {found[1].decode()}, which a"
                " referee does not have and should not see. Remove it, or name the file from your"
                " module's folder, as in `Path(__file__).parent / 'data.csv'`, or from the"
                " config's. Then run again."
            )

    def names_user(self, content: bytes) -> bool:
        return bool(self.user and re.search(rf"\b{re.escape(self.user)}\b".encode(), content))

    def cleaned(self, published: Members) -> dict[str, bytes]:
        """The published files, with `REMOVED` in place of folders and the user's name."""
        messages = sorted(set(_messages(published)), key=len, reverse=True)
        cuts = [
            (quote(message).encode(), quote(self._cut(message)).encode())
            for message in messages
            for quote in (_as_in_csv, _as_in_html)
        ]
        return {
            name: self._cleaned(content, cuts) if name.endswith(_TEXT) else content
            for name, content in published.items()
        }

    def _cleaned(self, content: bytes, cuts: list[tuple[bytes, bytes]]) -> bytes:
        for message, cut in cuts:
            content = content.replace(message, cut)
        content = self.paths.sub(lambda found: REMOVED.encode() if found[1] else found[0], content)
        # A relative path in the report's config may hold the user's name: `../../name/x.csv`.
        relative = rf"(\.\./(?:[\w.-]+/)*){re.escape(self.user)}/".encode()
        return re.sub(relative, rf"\1{REMOVED}/".encode(), content) if self.user else content

    def _cut(self, message: str) -> str:
        """Remove all from the first path on, since a long message may be cut within a path."""
        user = rf"|\b{re.escape(self.user)}\b" if self.user else ""
        return re.sub(rf"(?:{_START}(?<![.:/])/(?=\w|$)|(?<=file:)/{user}).*", REMOVED, message)


def _messages(published: Members) -> Iterator[str]:
    """The errors and warnings of the study's own code, as the tables quote them."""
    for name, content in published.items():
        if name.endswith(".csv"):
            for row in csv.DictReader(io.StringIO(content.decode(), newline="")):
                yield from filter(None, map(row.get, _MESSAGES))


def _as_in_csv(text: str) -> str:
    return text.replace('"', '""')


def _as_in_html(text: str) -> str:
    return str(escape(text))


def _user() -> str:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return getpass.getuser()
    return ""
