"""Calling a user's method, and reading what it returned."""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from difflib import get_close_matches
from functools import cache
from math import isnan, nan
from typing import Any

import cloudpickle
import numpy as np

from depbayes.errors import InputError
from depbayes.montecarlo import Call
from depbayes.montecarlo.returned import unexpected
from depbayes.studies.estimation.data import unpacked
from depbayes.studies.estimation.process import as_number

FIELDS = ("estimate", "se", "df", "lower", "upper", "p_value")

_NEVER_SHARED = ("estimate", "p_value")  # by the replicates of a vectorised call
_EXPECTED = "it must return a dict with an estimate, with lower and upper, or with a p_value"
_NOT_A_NUMBER = {field: f"its {field} must be a number" for field in FIELDS}


class StoredResult:
    """A method's dict for one estimand. It becomes that dict in the process of an own measure."""

    def __init__(self, further: bytes, *numbers: float) -> None:
        self._parts = further, numbers

    def __reduce__(self) -> tuple[Any, ...]:
        return _as_dict, self._parts


def _as_dict(further: bytes, numbers: Sequence[float]) -> dict[str, Any]:
    given = {field: x for field, x in zip(FIELDS, numbers, strict=True) if not isnan(x)}
    return given | (pickle.loads(further) if further else {})


def call_method(
    names: Sequence[str], settings: Mapping[str, Any], call: Call, *stored: Any
) -> tuple[Any, Any]:
    """The method's numbers for each estimand and, if it has further keys, their pickles.

    The numbers are the `FIELDS`, and then one whose bits say which of them were given. The method
    gets the ``settings`` by name, with its generator as `rng`.
    """
    named = {key: call.rng if key == "rng" else copy(value) for key, value in settings.items()}
    entries = _by_estimand(call(unpacked(*stored), **named), names)
    numbers = [_numbers(entry, call.replicates) for entry in entries]
    further = [{key: entry[key] for key in entry if key not in FIELDS} for entry in entries]
    if call.replicates is None:
        return numbers, list(map(_pickled, further)) if any(further) else None
    stacked = np.array([[np.broadcast_to(x, call.replicates) for x in each] for each in numbers])
    rows = range(call.replicates if any(further) else 0)
    pickles = [[_pickled(_row(each, row, call.replicates)) for each in further] for row in rows]
    return stacked.transpose(2, 0, 1), pickles or None


def _pickled(further: dict[str, Any]) -> bytes:
    with suppress(Exception):  # Nothing may ever read it, and a measure that does will say so.
        return cloudpickle.dumps(further)  # type: ignore[no-any-return]
    return b""


def _by_estimand(result: Any, names: Sequence[str]) -> list[dict[str, Any]]:
    """A dict for each estimand, which is empty if the method leaves that one out."""
    if names[0] and hasattr(result, "items"):
        given = {str(name): entry for name, entry in result.items() if entry is not None}
        if not given.keys().isdisjoint(names):
            _check_spelling(tuple(given), tuple(names))
            return [_entry(given[name]) if name in given else {} for name in names]
    if len(names) == 1:
        return [_entry(result)]
    raise InputError(f"it must return a dict with a result for some of {', '.join(names)}")


def _entry(result: Any) -> dict[str, Any]:
    """A bare number is an estimate, and None is no value."""
    if hasattr(result, "items"):
        entry = {key: value for key, value in result.items() if value is not None}
        _check_keys(tuple(entry))
        return entry
    if isinstance(result, int | float | np.number | np.ndarray):
        return {"estimate": result}
    raise unexpected(_EXPECTED, result)


@cache
def _check_keys(keys: tuple[Any, ...]) -> None:
    _check_spelling(keys, FIELDS)
    if ("lower" in keys) != ("upper" in keys):
        raise InputError("it must return both lower and upper; an open end is ±inf")
    if {"estimate", "lower", "p_value"}.isdisjoint(keys):
        raise InputError(f"{_EXPECTED}, not one with the keys {list(keys)}")


@cache
def _check_spelling(keys: tuple[Any, ...], known: tuple[str, ...]) -> None:
    """Further keys are allowed, but a mistyped `df` or estimand must not pass for one."""
    absent = {name.lower(): name for name in known if name not in keys}
    for key in (str(key) for key in keys if key not in known):
        if nearest := get_close_matches(key.lower(), absent, n=1, cutoff=0.8):
            meant = absent[nearest[0]]
            raise InputError(f"it returned the key '{key}'; name it '{meant}', or less alike")


def _numbers(entry: dict[str, Any], replicates: int | None) -> list[Any]:
    numbers: list[Any] = [nan] * len(FIELDS) + [0]
    for index, field in enumerate(FIELDS):
        if field in entry:
            if replicates and field in _NEVER_SHARED and np.ndim(entry[field]) == 0:
                raise InputError(
                    f"its {field} is one number for all the replicates; is `axis=` missing?"
                )
            numbers[index] = as_number(entry[field], replicates, _NOT_A_NUMBER[field])
            numbers[-1] += 1 << index
    return numbers


def _row(entry: dict[str, Any], row: int, replicates: int) -> dict[str, Any]:
    return {
        key: value[row] if np.shape(value)[:1] == (replicates,) else value
        for key, value in entry.items()
    }
