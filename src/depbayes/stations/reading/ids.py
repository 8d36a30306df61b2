"""Station ids as people type them."""

import re
import unicodedata
from collections import Counter

import pandas as pd

from depbayes.errors import InputError, quoted
from depbayes.files.reading import Table


def read_ids(table: Table, column: str | None) -> tuple[pd.Index, list[str]]:
    """Each row's id, in the commonest of its spellings, and notes. Without a column, its number."""
    if column is None:
        return pd.Index(table.rows.astype(str), name="id"), ["Ids: the row numbers."]
    cells = filled_cells(table, column, "id")
    commonest: dict[str, str] = {}
    counts = Counter(cells).most_common()
    spelled = {cell: commonest.setdefault(id_key(cell), cell) for cell, _ in counts}
    notes = [f"Ids: column '{column}'."]
    if merged := list(dict.fromkeys(id for cell, id in spelled.items() if cell != id)):
        notes.append(f"Ids that differ only in case or spaces are one station: {quoted(merged)}.")
    return pd.Index(cells, name="id").map(spelled), notes


def filled_cells(table: Table, column: str, what: str) -> list[str]:
    """The text of a column that must say ``what`` on every row."""
    cells = table.text(column)
    if None in cells:
        raise InputError(f"Column '{column}', row {table.rows[cells.index(None)]}: no {what}.")
    return list(map(str, cells))


def check_unique(table: Table, ids: pd.Index) -> None:
    if ids.has_duplicates:
        repeated = ids[ids.duplicated()][0]
        first, second = table.rows[ids == repeated][:2]
        raise InputError(
            f"The station '{repeated}' is in rows {first} and {second}. Give each its own id"
            " or, for a long table, name the --time and --value columns."
        )


def id_key(id: str) -> str:
    """Without case and spaces, except a space between digits: 1 11 is not 11 1."""
    words = " ".join(unicodedata.normalize("NFKC", id).casefold().split())
    return re.sub(r"(?<!\d) | (?!\d)", "", words)
