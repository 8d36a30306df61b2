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

_ARRAYS = "an array, or a tuple or dict of arrays"


def packed(data: Any) -> tuple[bytes, float]:
    """The pickle, and a checksum that rounding barely moves."""
    pickler = _SummingPickler(file := BytesIO())
    try:
        pickler.dump(data)
    except (TypeError, ValueError, AttributeError, RuntimeError, pickle.PicklingError) as error:
        raise InputError(
            f"its data cannot be stored for the methods ({describe(error)}); return values, and"
            " not an open file, a generator or the like"
        ) from None
    return file.getvalue(), pickler.checksum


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
            sums = _weighted_sums(array.reshape(replicates, -1))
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
_ROOT = 1 / 8  # of each part's sum, so that a large constant cannot hide a small random part


class _SummingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Adds up the numbers and texts that it meets, however they are nested."""

    checksum, has_arrays = 0.0, False

    def persistent_id(self, value: Any) -> None:
        """Pickle asks this of every object."""
        if isinstance(value, int | float):
            number = value if abs(value) < 1e300 else 0
        elif isinstance(value, str):
            number = crc32(value.encode(errors="replace"))
        elif isinstance(value, bytes) and not self.has_arrays:  # Or they may be an array's own.
            number = crc32(value)
        elif hasattr(type(value), "__array__") and not hasattr(value, "iloc"):
            self.has_arrays, array = True, np.asarray(value)
            number = _weighted_sums(array.real.ravel()) if array.dtype.kind in "biufc" else 0
        else:
            return
        self.has_arrays |= isinstance(value, np.generic)
        self.checksum = 0.999 * self.checksum + math.copysign(abs(number) ** _ROOT, number)


def _weighted_sums(rows: Any) -> Any:
    sums = rows @ _weights(rows.shape[-1])
    if np.isfinite(sums).all():
        return sums
    return np.where(np.isfinite(rows), rows, 0) @ _weights(rows.shape[-1])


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
