"""The user's process: ``function(rng, n)`` returns a replicate's data and its truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from depbayes.errors import InputError
from depbayes.montecarlo import Arrays, Call, Chunk, FailureLog, OwnCode
from depbayes.montecarlo.calls import Seeds
from depbayes.montecarlo.own import MOST_TRIED
from depbayes.montecarlo.returned import as_numbers, unexpected
from depbayes.studies.estimation.data import packed, packed_chunk

MOST_ESTIMANDS = 50

_LONGEST_NAME = 40


@dataclass(frozen=True)
class Example:
    """One replicate: the truth by estimand, and the bytes that its data take."""

    truth: dict[str, float]
    size: int


@dataclass(frozen=True)
class OwnData:
    """Its sizes start from the same seed. A truth that is one number has the name ""."""

    code: OwnCode
    seeds: Seeds
    sizes: Sequence[int]
    names: Sequence[str]

    def simulate(self, chunk: Chunk, log: FailureLog) -> Arrays:
        drawn, shapes = Arrays(), [(len(self.names),), (), None]
        for n in self.sizes:
            adapter = partial(_draw, n, self.names)
            parts = self.code.call_each(adapter, chunk, self.seeds, log, shapes)
            drawn |= dict(zip((f"truth {n}", f"checksum {n}", f"data {n}"), parts, strict=True))
        return drawn

    def test_set(self, drawn: Arrays, chunk: Chunk) -> None:
        """Estimates are judged against the truth, which was drawn with the data."""

    def example(self, n: int) -> Example | str:
        """The first replicate that succeeds, or else the first error."""
        log = FailureLog()
        for chunk in (Chunk(0, 1), Chunk(0, MOST_TRIED)):
            (found,) = self.code.call_each(partial(_example, n), chunk, self.seeds, log, [None])
            if first := next(filter(None, found), None):
                return first  # type: ignore[no-any-return]
        return log.error


def _draw(n: int, names: Sequence[str], call: Call) -> tuple[Any, Any, Any]:
    truth, pickled, checksum = _called(n, call)
    if truth.keys() != set(names):
        raise InputError(
            "its truth must have the same estimands at every size and in every replicate, but has"
            f" {sorted(truth)} after {sorted(names)}"
        )
    values = [truth[name] for name in names]
    if call.replicates is None:
        return values, checksum, pickled
    return np.transpose(values), checksum, np.array(pickled, dtype=object)


def _example(n: int, call: Call) -> tuple[Example]:
    truth, pickled, _ = _called(n, call)
    if not 0 < len(truth) <= MOST_ESTIMANDS:
        raise InputError(f"its truth must have 1 to {MOST_ESTIMANDS} estimands, not {len(truth)}")
    for name in truth if [*truth] != [""] else ():
        is_plain = name.isprintable() and name == name.strip() and ";" not in name
        if not (is_plain and 0 < len(name) <= _LONGEST_NAME and name[0] not in "=+-@"):
            raise InputError(
                f"an estimand cannot be named {name!r}; use up to {_LONGEST_NAME} characters, with"
                " no ';', starting with a letter or digit"
            )
    first = {name: float(np.ravel(value)[0]) for name, value in truth.items()}
    return (Example(first, 1 + len(pickled) // (call.replicates or 1)),)


def _called(n: int, call: Call) -> tuple[dict[str, Any], bytes, Any]:
    """The truth by estimand, and the data's pickle and checksum."""
    count = call.replicates
    returned = call(call.rng, n, replicates=count) if count else call(call.rng, n)
    if not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise unexpected("it must return a pair, (data, truth)", returned)
    data, truth = returned
    named = truth.items() if hasattr(truth, "items") else [("", truth)]
    expected = "its truth must be a number, or a dict with one for each estimand"
    numbers = {str(name): as_number(value, count, expected) for name, value in named}
    pickled, checksum = packed_chunk(data, count) if count else packed(data)
    return numbers, pickled, checksum


def as_number(value: Any, replicates: int | None, expected: str) -> Any:
    """One number; or one for each of the ``replicates`` of a vectorised call, who may share it."""
    if replicates is None:
        return value if isinstance(value, float) else as_numbers(value, (), expected)
    shape = () if np.isscalar(value) else (replicates,)
    numbers = as_numbers(value, shape, f"{expected} (or {replicates} numbers, when vectorised)")
    return np.broadcast_to(numbers, replicates)
