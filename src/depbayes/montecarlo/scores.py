"""One method's scores on some replicates, as they are computed, stored and read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from depbayes.montecarlo.blocks import Arrays
from depbayes.montecarlo.contracts import EXACT, SUCCEEDED

DRAWS = "draws"  # a checksum of each replicate's data
SECONDS = "seconds"  # the processor time of each call, which no two runs share


@dataclass(frozen=True)
class Scores:
    """Each array is ``(replicates, points)``, with NaN for a failure. docs/outputs.md has the keys.

    An array that is left out is NaN or False everywhere. ``messages`` has the first error and the
    first warning, of the method and of each measure.
    """

    arrays: Arrays
    messages: dict[str, str]

    @classmethod
    def assembled(cls, shape: tuple[int, int], parts: Iterable[tuple[Any, "Scores"]]) -> "Scores":
        """From parts, each with the index of its place. The earliest message counts."""
        arrays, messages = Arrays(), dict[str, str]()
        for place, part in parts:
            messages = part.messages | messages
            for key, values in part.arrays.items():
                if key not in arrays:
                    blank = {"f": np.nan, "b": False}.get(values.dtype.kind, b"")
                    arrays[key] = np.full(shape, blank, object if blank == b"" else None)
                arrays[key][place] = values
        return cls(arrays, messages)

    @classmethod
    def stacked(cls, parts: Sequence["Scores"]) -> "Scores":
        """Of consecutive replicates."""
        stops = np.cumsum([part.shape[0] for part in parts])
        places = map(slice, [0, *stops], stops)
        return cls.assembled((stops[-1], parts[0].shape[1]), zip(places, parts, strict=False))

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.arrays.values())).shape

    @property
    def numbers(self) -> Arrays:
        """Those that come out the same when the scores are computed again."""
        floats = (key for key, values in self.arrays.items() if values.dtype.kind == "f")
        return {key: self.arrays[key] for key in floats if not key.endswith(SECONDS)}

    @property
    def failed(self) -> Any:
        """The rows on which the method failed; of own measures alone, those on which they did."""
        keys = self.arrays.keys() & {EXACT, SUCCEEDED} or self.numbers
        return np.flatnonzero(sum(np.isnan(self.arrays[key]).any(axis=1) for key in keys))

    def __getitem__(self, rows: slice) -> "Scores":
        return Scores({key: values[rows] for key, values in self.arrays.items()}, self.messages)

    def __or__(self, other: "Scores") -> "Scores":
        """With further arrays of the same replicates."""
        return Scores(self.arrays | other.arrays, other.messages | self.messages)
