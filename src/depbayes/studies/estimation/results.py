"""Calling a user's method, and reading what it returned."""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache
from math import isnan, nan
from typing import Any

import numpy as np

from depbayes.errors import InputError
from depbayes.montecarlo import Call
from depbayes.montecarlo.calls import noted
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


class _Result(dict[str, Any]):
    """It notes the keys that a measure reads."""

    def __getitem__(self, key: str) -> Any:
        noted.add(("read", key))
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        noted.add(("read", key))
        return super().get(key, default)

    def __contains__(self, key: Any) -> bool:
        noted.add(("read", key))
        return super().__contains__(key)


def _as_dict(further: bytes, numbers: Sequence[float]) -> dict[str, Any]:
    given = {field: x for field, x in zip(FIELDS, numbers, strict=True) if not isnan(x)}
    return _Result(given | (pickle.loads(further) if further else {}))


def call_method(
    names: Sequence[str], settings: Mapping[str, Any], keep: Sequence[str], call: Call, *stored: Any
) -> tuple[Any, Any]:
    """The method's numbers for each estimand and, if it has further keys, their pickles.

    The numbers are the `FIELDS`, those to ``keep``, and then one whose bits say which fields were
    given. The method gets the ``settings`` by name, with its generator as `rng`.
    """
    named = {key: call.rng if key == "rng" else copy(value) for key, value in settings.items()}
    entries = _by_estimand(call(unpacked(*stored), **named), names)
    further = [{key: entry[key] for key in entry if key not in FIELDS} for entry in entries]
    noted.update(("returned", str(key)) for each in further for key in each)
    numbers = [_numbers(entry, keep, call.replicates) for entry in entries]
    if call.replicates is None:
        return numbers, list(map(_pickled, further)) if any(further) else None
    stacked = np.array([[np.broadcast_to(x, call.replicates) for x in each] for each in numbers])
    rows = range(call.replicates if any(further) else 0)
    pickles = [[_pickled(_row(each, row, call.replicates)) for each in further] for row in rows]
    return stacked.transpose(2, 0, 1), pickles or None


def _pickled(further: dict[str, Any]) -> bytes:
    import cloudpickle  # Most results need none.

    with suppress(Exception):  # Nothing may ever read it, and a measure that does will say so.
        return cloudpickle.dumps(further)  # type: ignore[no-any-return]
    return b""


def _by_estimand(result: Any, names: Sequence[str]) -> list[dict[str, Any]]:
    """A dict for each estimand, which is empty if the method leaves that one out.

    A key that is no estimand is a further key of them all.
    """
    if names[0] and hasattr(result, "items"):
        given = {str(name): entry for name, entry in result.items() if entry is not None}
        if not given.keys().isdisjoint(names):
            further = {key: given[key] for key in given if key not in names}
            noted.update(("returned", key) for key in further)
            further = {key: further[key] for key in further if key not in FIELDS}
            return [further | _entry(given[name]) if name in given else {} for name in names]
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
    if ("lower" in keys) != ("upper" in keys):
        raise InputError("it must return both lower and upper; an open end is ±inf")
    if {"estimate", "lower", "p_value"}.isdisjoint(keys):
        raise InputError(f"{_EXPECTED}, not one with the keys {list(keys)}")


def _numbers(entry: dict[str, Any], keep: Sequence[str], replicates: int | None) -> list[Any]:
    numbers: list[Any] = [nan] * (len(FIELDS) + len(keep)) + [0]
    for index, key in enumerate(keep, start=len(FIELDS)):
        with suppress(LookupError, InputError):  # What is no number is kept for own measures alone.
            numbers[index] = as_number(entry[key], replicates, "")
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
