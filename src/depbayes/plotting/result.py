"""What a command returns, and how it reaches a folder."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from matplotlib.figure import Figure

from depbayes.files.atomic import write_text
from depbayes.files.ledger import Ledger
from depbayes.files.writing import write_csv
from depbayes.plotting.style import save_figure


@dataclass(frozen=True)
class ResultTable:
    """Written as ``name.csv``."""

    name: str
    frame: pd.DataFrame
    caption: str = ""

    def write(self, folder: Path) -> None:
        write_csv(self.frame, folder / f"{self.name}.csv")


@dataclass(frozen=True)
class Chart:
    """Written as ``name.png`` and ``name.pdf``."""

    name: str
    figure: Figure
    caption: str = ""

    def write(self, folder: Path) -> None:
        save_figure(self.figure, folder / self.name)


@dataclass(frozen=True)
class File:
    """Any other file. ``name`` has its suffix, and ``save`` is handed the path to write."""

    name: str
    save: Callable[[Path], None]

    def write(self, folder: Path) -> None:
        self.save(folder / self.name)


@dataclass(frozen=True)
class Result:
    """``summary`` is printed and kept as summary.txt; ``preview`` is a table for the terminal."""

    summary: Sequence[str]
    parts: Sequence[ResultTable | Chart | File]
    preview: str = ""

    def write(self, folder: Path) -> None:
        for part in self.parts:
            part.write(folder)
        write_text(folder / "summary.txt", "\n".join(self.summary) + "\n")

    def publish(self, out: Path, command: str, inputs: Iterable[Path] = ()) -> list[str]:
        """Put the files in ``out`` in place of the command's last ones, and return their names.

        A name that another command holds there gets this command's in front: design-summary.txt.
        """
        ledger = Ledger(out, command)
        taken = ledger.owned_by_others()
        with TemporaryDirectory() as staging:
            self.write(Path(staging))
            sources = {
                f"{command}-{path.name}" if path.name in taken else path.name: path
                for path in sorted(Path(staging).iterdir())
            }
            ledger.publish(sources, keep=inputs)
        return list(sources)
