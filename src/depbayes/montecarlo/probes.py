"""Checking that users' code still gives its stored scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import Block
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.scores import Scores

_ROUNDING, _NEGLIGIBLE = 1e-5, 1e-3  # of a value, and of the spread between replicates


class Probe(NamedTuple):
    """One ``replicate`` of a ``block`` within a chunk, with the block's ``stored`` scores.

    If those are own measures that were computed afterwards, ``results`` has what they measured.
    """

    run: Run
    mode: str
    block: Block
    replicate: int
    stored: Scores
    results: Scores | None = None

    def agrees(self) -> bool:
        """A vectorised method's random numbers may depend on how many replicates it is given."""
        is_vectorised = any(own.vectorised for own in self.run.scenario.own_methods.values())
        alone = Block(self.replicate, self.replicate + 1)
        return self._agrees(alone) or (is_vectorised and self._agrees(self.block))

    def _agrees(self, block: Block) -> bool:
        rows = slice(block.start - self.block.start, block.stop - self.block.start)
        (chunk,), (method,) = block.chunks, self.run.methods
        if self.results:
            now = chain.measure_stored(self.run, self.results[rows], block)
        else:
            draw = chain.simulate(self.run, chunk)
            now = chain.score(self.run, self.mode, draw, {})[method][chunk.unwanted :]
        may_fail = any(own.time_limit for own in self.run.own_calls.values())
        return all(
            agree(now.arrays.get(key, np.nan), stored[rows], stored, may_fail=may_fail)
            for key, stored in self.stored.numbers.items()
        )


def first_that_agrees(versions: Sequence[Sequence[Probe]]) -> int | None:
    """The index of the first of these whose stored scores users' code still gives, if any."""
    return next((i for i, probes in enumerate(versions) if all(map(Probe.agrees, probes))), None)


def agree(first: Any, second: Any, replicates: Any, *, may_fail: bool = False) -> bool:
    """But for rounding, and for noise that is far below the spread of some ``replicates``.

    With ``may_fail``, a failure on one side alone is no difference.
    """
    with np.errstate(invalid="ignore"):
        # The median distance between neighbours, which one wild replicate cannot make large.
        distances = np.nan_to_num(np.abs(np.diff(replicates, axis=0)), posinf=0)
        spread = np.median(distances, axis=0) if len(distances) else 0
        close = np.isclose(first, second, _ROUNDING, 1e-12 + _NEGLIGIBLE * spread, equal_nan=True)
    return bool((close | (may_fail & (np.isnan(first) | np.isnan(second)))).all())
