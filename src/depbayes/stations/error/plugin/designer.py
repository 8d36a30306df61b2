"""A design for the paper's plug-in rule: the best moves, and the EER that they leave."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from tqdm import tqdm

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError
from depbayes.stations.error.plugin.design_error import DesignProblem, rescore
from depbayes.stations.error.plugin.design_search import search_design
from depbayes.stations.error.plugin.moves import Moves
from depbayes.stations.error.plugin.separation import Separation
from depbayes.stations.error.results import Design, MeanError


@dataclass(frozen=True)
class PluginDesigner:
    """The ``moves`` on a network, judged by the EER at the L points of a ``region``."""

    region: pd.DataFrame
    moves: Moves
    separation: Separation
    prior: Floats  # (L, 2)
    times: int
    stations: int

    def search(self, count: int, seed: int, progress: bool) -> Ints:
        """Find the moves that leave the least mean EER, the one that matters most first."""
        if not self._deltas[0].any():
            raise InputError(
                "With Δ = 0 the series say nothing of the class, so no design is better."
            )
        bar = partial(tqdm, desc="Searching", leave=False, delay=1, disable=not progress or None)
        problem = self._problem(count, self._deltas[0])
        return search_design(problem, np.random.default_rng([seed, 1]), bar)

    def design(self, chosen: Ints, sites: pd.DataFrame, seed: int) -> Design:
        """Score the ``chosen`` moves, whose table is ``sites``."""
        before, after = self._eer(chosen[:0], seed), self._eer(chosen, seed)
        table = self.region.assign(
            eer_before=before[0].mean(axis=-1), eer_after=after[0].mean(axis=-1)
        )
        before_mean, after_mean, gain = map(MeanError.of, (before, after, before - after))
        assumes = not self.separation.estimate.all()
        return Design(sites, table, before_mean, after_mean, gain, "eer", assumes)

    def _eer(self, chosen: Ints, seed: int) -> Floats:
        """``(3, L, scrambles)``, from draws that every Δ shares and the search did not use."""
        distinct, index = np.unique(self._deltas, axis=0, return_inverse=True)
        estimates = [
            rescore(self._problem(len(chosen), delta), chosen, np.random.default_rng([seed, 2]))
            for delta in distinct
        ]
        return np.array([estimate.estimates for estimate in estimates])[index]

    @cached_property
    def _deltas(self) -> Floats:
        """Where Δ is estimated as 0 no station helps, so half its upper end is used instead."""
        found = self.separation
        estimate = np.where(found.estimate > 0, found.estimate, found.upper / 2)
        return replace(found, estimate=estimate).stacked

    def _problem(self, count: int, delta: Floats) -> DesignProblem:
        return DesignProblem(self.moves, count, delta, self.prior, self.times, self.stations)
