"""The one exception that users are meant to see, and how its messages list names."""

from collections.abc import Sequence

_MOST_NAMES = 12


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the fix."""


def quoted(names: Sequence[object]) -> str:
    shown = ", ".join(f"'{name}'" for name in names[:_MOST_NAMES])
    return shown if len(names) <= _MOST_NAMES else f"{shown} and {len(names) - _MOST_NAMES} more"


def describe(problem: BaseException | str) -> str:
    """An exception or a warning on one short line."""
    text = problem if isinstance(problem, InputError) else f"{type(problem).__name__}: {problem}"
    return " ".join(str(text).split())[:200]
