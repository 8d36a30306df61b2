"""The statements under a scenario's `compare`, such as `obr/known < iid on crps at n=20`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from depbayes.errors import InputError
from depbayes.options import unknown

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}"
_METHOD = rf"({NAME})(?:/(\w+))?"
STATEMENT = rf"{_METHOD} < {_METHOD}(?: on ({NAME}))?(?: for (.+?))?(?: at n ?= ?([0-9]{{1,9}}))?"

Pair = tuple[str, str]  # a method and its Σ mode


@dataclass(frozen=True)
class Statement:
    """That the ``left`` method is better than the ``right``.

    A mode that was left out is "". Without a ``measure`` it is about the main loss, without a
    ``size`` about every training size, and without an ``estimand`` about every estimand.
    """

    left: Pair
    right: Pair
    measure: str | None = None
    size: int | None = None
    estimand: str | None = None

    @classmethod
    def parse(cls, text: str, main_measure: str | None = None) -> "Statement":
        match = re.fullmatch(STATEMENT, text)
        assert match, "the config has checked the pattern"
        left, left_mode, right, right_mode, measure, estimand, size = match.groups("")
        pairs = (left, left_mode), (right, right_mode)
        return cls(*pairs, measure or main_measure, int(size) if size else None, estimand or None)

    def resolved(
        self, running: Sequence[Pair], measures: Sequence[str], sizes: Sequence[int]
    ) -> "Statement":
        """With both modes filled in. Raises InputError if it names what the run does not have."""
        if self.measure and self.measure not in measures:
            raise InputError(unknown("measure", self.measure, measures))
        if self.size is not None and self.size not in sizes:
            known = ", ".join(map(str, dict.fromkeys(sizes)))
            raise InputError(f"n={self.size} is not a training size here; use one of {known}")
        left, right = (_running_pair(*pair, running) for pair in (self.left, self.right))
        return replace(self, left=left, right=right)


def pair_name(method: str, mode: str) -> str:
    """As a config writes it."""
    return f"{method}/{mode}" if mode else method


def _running_pair(method: str, mode: str, running: Sequence[Pair]) -> Pair:
    matches = [pair for pair in running if pair[0] == method and mode in ("", pair[1])]
    if not matches:
        known = [pair_name(*pair) for pair in running]
        raise InputError(unknown("method/mode", pair_name(method, mode), known))
    if len(matches) > 1:
        choices = " or ".join(pair_name(*pair) for pair in matches)
        raise InputError(f"'{method}' runs in several Σ modes; write {choices}")
    return matches[0]
