"""What a scenario of the estimation study estimates. A point is one estimand at one size."""

import math
from typing import Any, Literal

import numpy as np

from depbayes import montecarlo
from depbayes.errors import InputError
from depbayes.montecarlo import PROCESS, Cost, OwnCode
from depbayes.montecarlo.trials import MOST_TRIED
from depbayes.studies.estimation.config import EstimationScenario
from depbayes.studies.estimation.process import Example, OwnData


class EstimationModel(montecarlo.Run):
    """A trial of the process fills in the fields below `scenario`."""

    scenario: EstimationScenario
    names: list[str] = [""]
    """Of the estimands."""
    values_per_row: float = 1
    """About how many floats' worth of data a replicate has, for each unit of its size."""
    examples: list[list[float]] = []
    """Of the truth, at some sizes."""

    @property
    def process(self) -> OwnData:
        assert self.scenario.process is not None
        code = OwnCode(PROCESS, self.scenario.process)
        return OwnData(code, self.seeds("process"), self.scenario.sizes, self.names)

    @property
    def points(self) -> list[int]:
        return self.scenario.sizes * len(self.names)

    @property
    def estimands(self) -> list[str]:
        return [name for name in self.names for _ in self.scenario.sizes]

    @property
    def cost(self) -> Cost:
        stored = int(sum(32 + self.values_per_row * n for n in self.scenario.sizes))
        return Cost(stored, stored, 2e-5 * len(self.scenario.sizes))

    @property
    def alpha(self) -> float:
        """The tests' nominal size, without the rounding of a subtraction."""
        return round(1 - self.scenario.level, 14)

    @property
    def has_true_null(self) -> bool:
        nulls = list(map(self._null, self.names))
        return any(_equal(truth, nulls).any() for truth in self.examples)

    @property
    def nulls(self) -> list[float]:
        """At each point."""
        return [self._null(name) for name in self.estimands]

    def learn_from_process(self) -> dict[str, Any]:
        found = {n: self.process.example(n) for n in self.scenario.sizes}
        if not (examples := {n: each for n, each in found.items() if isinstance(each, Example)}):
            error = found[self.points[0]]
            raise InputError(f"it failed on each of its first {MOST_TRIED} replicates: {error}")
        first, last = examples[min(examples)], examples[max(examples)]
        if first.truth.keys() != last.truth.keys():
            raise InputError(
                f"its truth must have the same estimands at every size, but has {[*last.truth]}"
                f" after {[*first.truth]}"
            )
        # A power of two, so that a slightly longer pickle leaves the run as it is.
        values_per_row = 2.0 ** math.ceil(math.log2(last.size / 8 / max(examples)))
        truths = [[each.truth[name] for name in last.truth] for each in (first, last)]
        finite = [truth for truth in truths if np.isfinite(truth).all()]
        return {"names": [*last.truth], "values_per_row": values_per_row, "examples": finite}

    def best(self, measure: str) -> Literal["low", "high"] | float:
        known: dict[str, Any] = {"coverage": self.scenario.level, "relative_precision": "high"}
        return known.get(measure) or super().best(measure)

    def ideals(self, measure: str, results: Any) -> Any:
        """A rejection rate is a size where the truth equals the null, and otherwise a power.

        Where it does so in some replicates only, the rate is neither.
        """
        if measure != "rejection":
            return None
        always, never = np.ones((2, len(self.points)), dtype=bool)
        for truth in results.stream(*next(iter(results.pairs)), "output.truth"):
            is_null = _equal(truth, self.nulls)
            always &= (is_null | np.isnan(truth)).all(axis=0)
            never &= ~is_null.any(axis=0)
        return np.select([never, always], [1.0, self.alpha], np.nan)

    def describe(self) -> dict[str, str]:
        scenario, null = self.scenario, self.scenario.null
        assert scenario.process is not None
        nulls = [f"{name}: {x:g}" for name, x in null.items()] if isinstance(null, dict) else []
        return {
            "Process": scenario.process.call,
            "Estimands": ", ".join(self.names),
            "Sizes": ", ".join(map(str, scenario.sizes)),
            "Level": f"{scenario.level:g}",
            "Null": ", ".join(nulls) or f"{self._null(''):g}",
        }

    def _null(self, estimand: str) -> float:
        null = self.scenario.null
        return null.get(estimand, 0.0) if isinstance(null, dict) else null


def _equal(truth: Any, null: Any) -> Any:
    """To within the rounding of a truth that was computed."""
    return np.isclose(truth, null, rtol=1e-12, atol=1e-15)
