"""What the station commands print."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 30


def say(lines: list[str]) -> None:
    for line in lines:
        click.echo(line)


def write_summary(lines: list[str], folder: Path) -> None:
    """Keep the caveats beside the numbers that they are about."""
    (folder / "summary.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def show(table: "pd.DataFrame", written: Path) -> None:
    """The first rows of a table, and where the rest are."""
    text = table.head(_ROWS_SHOWN).to_string(index=False, na_rep="", float_format="{:.4f}".format)
    more = f"… and {len(table) - _ROWS_SHOWN} more.\n" if len(table) > _ROWS_SHOWN else ""
    click.echo(f"\n{text}\n{more}\nWrote {written} and the figures beside it.")
