"""Matching a column name as typed to the names in a file."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from depbayes.errors import InputError, quoted


def name_key(name: str) -> str:
    """What is left of a name without its case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_name(wanted: str, names: Sequence[str], kind: str = "column") -> str:
    """The one of ``names`` that ``wanted`` means; an exact match comes first."""
    if wanted.strip() in names:
        return wanted.strip()
    matches = [name for name in names if name_key(name) == name_key(wanted)]
    if len(matches) > 1:
        raise InputError(f"'{wanted}' matches the {kind}s {quoted(matches)}. Type one exactly.")
    if not matches:
        hint = suggestion(wanted, names) or f"The {kind}s are {quoted(names)}."
        raise InputError(f"There is no {kind} '{wanted}'. {hint}")
    return matches[0]


def suggestion(wanted: str, names: Iterable[str]) -> str:
    """A question naming the nearest match, or "" if nothing is near."""
    by_key = {name_key(name): name for name in names if name}
    nearest = get_close_matches(name_key(wanted), by_key, n=1, cutoff=0.5)
    return f"Did you mean '{by_key[nearest[0]]}'?" if nearest else ""
