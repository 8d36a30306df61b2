"""Reading the tables back, for the figures and the report."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from depbayes.files.writing import write_csv

_TEXT = [
    *("study", "scenario", "scenarios", "setting", "design", "method", "measure", "against"),
    *("handed", "errors", "swept", "rest", "first_error", "first_warning", "withheld"),
    *("holds_at", "fails_at", "sigma_mode", "against_mode", "best", "over", "drawn"),
    "estimand",
]


class Tables(Mapping[str, pd.DataFrame]):
    """The CSV tables among some files, read on first use. Names stay text, even `1` or `NA`."""

    def __init__(self, files: Iterable[Path | str]) -> None:
        """Of two files with one name, the later counts."""
        self.files = {file.stem: file for file in map(Path, files) if file.suffix == ".csv"}
        self._read: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            # Beside `swept`, the column `value` holds a setting; elsewhere it is a result.
            swept = "swept" in pd.read_csv(self.files[name], nrows=0)
            text = [*_TEXT, "value"] if swept else _TEXT
            table = pd.read_csv(
                self.files[name],
                dtype=dict.fromkeys(text, str),
                keep_default_na=False,
                na_values=[""],
            )
            if swept:  # `write_csv` put an apostrophe before what looked like a formula.
                table["value"] = table["value"].str.replace(r"^'(?=\s*[=+@-])", "", regex=True)
            self._read[name] = table.fillna(dict.fromkeys(text, ""))
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


class ComputedTables(Tables):
    """Each is computed on first use. It goes through text, so that it has the usual types."""

    def __init__(self, functions: Mapping[str, Callable[[], pd.DataFrame]]) -> None:
        super().__init__(f"{name}.csv" for name in functions)
        self._functions = functions

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name in self._read:
            return self._read[name]
        with TemporaryDirectory() as scratch:
            write_csv(self._functions[name](), file := Path(scratch, self.files[name]))
            return self._read.setdefault(name, Tables([file])[name])
