"""A replicate's data, which may be any object.

They are pickled where the process made them, and unpickled where a method needs them. So each
method has its own copy, and no object of the user's is ever built outside an isolated call.
"""

import math
import pickle
from collections.abc import Callable, Sequence
from functools import lru_cache
from io import BytesIO
from typing import Any
from zlib import crc32

import cloudpickle
import numpy as np

from depbayes.arrays import Floats
from depbayes.errors import InputError, describe

_ROOT = 1 / 8
_ARRAYS = "an array, or a tuple or dict of arrays"


def packed(data: Any) -> tuple[bytes, float]:
    """The pickle, and a checksum that rounding barely moves."""
    if (numbers := _plain_numbers(data)) is not None:
        return pickle.dumps(data, pickle.HIGHEST_PROTOCOL), _checksum(numbers)
    pickler = _NumberFinder(file := BytesIO())
    try:
        pickler.dump(data)
    except (TypeError, ValueError, AttributeError, RuntimeError, pickle.PicklingError) as error:
        raise InputError(
            f"its data cannot be stored for the methods ({describe(error)}); return values, and"
            " not an open file, a generator or the like"
        ) from None
    return file.getvalue(), _checksum(pickler.numbers)


def packed_chunk(data: Any, replicates: int) -> tuple[bytes, Floats]:
    """The same for the data of a vectorised process, with a checksum for each replicate."""
    checksums = np.zeros(replicates)

    def checked(part: Any) -> Any:
        if np.isscalar(part) or part is None:  # It serves every replicate.
            return part
        if (array := np.asarray(part)).shape[:1] != (replicates,):
            raise InputError(
                f"its data must be {_ARRAYS}, with the {replicates} replicates on the first axis;"
                f" one has the shape {array.shape}"
            )
        if array.dtype.kind in "biuf":
            sums = _finite(array.reshape(replicates, -1)) @ _weights(array[0].size)
            checksums[:] += np.sign(sums) * np.abs(sums) ** _ROOT
        else:
            checksums[:] += [packed(row.tolist())[1] for row in array.reshape(replicates, -1)]
        return array

    return packed(_mapped(checked, data))[0], checksums


def unpacked(pickles: Any, rows: Any = None) -> Any:
    """A copy of one replicate's data or, from an array of pickles, of several replicates' data.

    If the process is vectorised, each pickle holds the whole chunk, of which ``rows`` are wanted.
    """
    if rows is not None:
        chunk = _loaded(pickles if isinstance(pickles, bytes) else pickles[0])
        return _mapped(lambda x: x.take(rows, axis=0) if np.ndim(x) else x, chunk)
    if isinstance(pickles, bytes):
        return pickle.loads(pickles)
    return _mapped(_stacked, *map(pickle.loads, pickles))


_loaded = lru_cache(maxsize=1)(pickle.loads)


class _NumberFinder(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps a number for each array, number and text that it pickles, however they are nested."""

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file)
        self.numbers: list[float] = []
        self._has_arrays = False

    def persistent_id(self, value: Any) -> None:
        """Pickle asks this of every object."""
        if hasattr(type(value), "__array__") and not hasattr(value, "iloc"):
            self._has_arrays = True
            if (array := np.asarray(value)).dtype.kind in "biufc":
                self.numbers.append(_weighted_sum(array.real))
        elif isinstance(value, int | float):
            self.numbers.append(value)
        elif isinstance(value, str):
            self.numbers.append(crc32(value.encode(errors="replace")))
        elif isinstance(value, bytes) and not self._has_arrays:  # Or they may be an array's own.
            self.numbers.append(crc32(value))


def _plain_numbers(data: Any) -> list[float] | None:
    """A quicker way for the usual data: arrays and numbers, alone or in one tuple or dict."""
    numbers = []
    for part in data.values() if type(data) is dict else data if type(data) is tuple else [data]:
        if type(part) is np.ndarray and part.dtype.kind in "biuf":
            numbers.append(_weighted_sum(part))
        elif type(part) in (int, float, np.float64):
            numbers.append(part)
        else:
            return None
    return numbers


def _checksum(numbers: Sequence[float]) -> float:
    """Of their roots, so that a large constant cannot hide a small random part."""
    total = 0.0
    for number in numbers:
        if abs(number) < 1e300:
            total = 0.999 * total + math.copysign(abs(number) ** _ROOT, number)
    return total


def _weighted_sum(array: Any) -> float:
    """Without the values that are missing or infinite."""
    values, weights = array.ravel(), _weights(array.size)
    total = float(np.vdot(weights, values))
    return total if math.isfinite(total) else float(np.vdot(weights, _finite(values)))


def _finite(values: Any) -> Any:
    return np.where(np.isfinite(values), values, 0)


@lru_cache(maxsize=16)
def _weights(count: int) -> Floats:
    return np.cos(np.arange(count))


def _mapped(function: Callable[..., Any], *alike: Any) -> Any:
    """``function`` of the matching parts of some tuples or dicts, in their structure."""
    first = alike[0]
    if isinstance(first, dict):
        return {key: _mapped(function, *(each[key] for each in alike)) for key in first}
    if isinstance(first, tuple):
        parts = (_mapped(function, *part) for part in zip(*alike, strict=True))
        return getattr(first, "_make", tuple)(parts)
    return function(*alike)


def _stacked(*parts: Sequence[Any]) -> Any:
    arrays = [np.asarray(part) for part in parts]
    if arrays[0].dtype.hasobject or len({array.shape for array in arrays}) > 1:
        raise InputError(
            f"a vectorised method needs data that are {_ARRAYS}, of the same shapes in every"
            " replicate; remove vectorised"
        )
    return np.stack(arrays)
