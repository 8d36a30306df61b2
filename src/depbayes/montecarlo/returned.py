"""Reading what users' code returned, with a message that says what was expected."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from depbayes.errors import InputError


def as_numbers(value: Any, shape: tuple[int, ...], expected: str) -> Any:
    """What a user's function returned, as floats of this shape, or an error that says so."""
    try:
        numbers = _floats(value)
    except (TypeError, ValueError):
        raise unexpected(expected, value) from None
    if value is not None and numbers.shape == shape:
        return numbers
    if value is None or numbers.squeeze().shape != tuple(size for size in shape if size != 1):
        raise unexpected(expected, value)
    return numbers.reshape(shape)


def as_arrays(value: Any, shapes: Sequence[tuple[int, ...]], expected: str) -> list[Any]:
    """What a process returned, as arrays of exactly these shapes, or an error that says so."""
    try:
        arrays = [_floats(each) for each in value]
    except (TypeError, ValueError):
        raise unexpected(expected, value) from None
    if [array.shape for array in arrays] != list(shapes):
        raise unexpected(expected, value)
    return arrays


def unexpected(expected: str, value: Any) -> InputError:
    return InputError(f"{expected}, not {_described(value)}")


def _floats(value: Any) -> Any:
    """A masked entry is NaN, and not the number that lies under its mask."""
    is_masked = isinstance(value, np.ndarray) and hasattr(value, "mask")
    return np.asarray(value.astype(float).filled(np.nan) if is_masked else value, dtype=float)


def _described(value: Any) -> str:
    if hasattr(value, "shape"):
        return f"an array of shape {value.shape}"
    if isinstance(value, tuple) and len(value) <= 3:
        return "(" + ", ".join(map(_described, value)) + ")"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of length {len(value)}"
    return "None" if value is None else f"a {type(value).__name__}"
