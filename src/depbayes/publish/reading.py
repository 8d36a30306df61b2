"""Reading the tables back, for the figures and the report."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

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
