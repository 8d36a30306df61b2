"""What a scenario of the estimation study estimates. A point is one estimand at one size."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from depbayes import montecarlo
from depbayes.errors import InputError
from depbayes.montecarlo import PROCESS, Cost, OwnCode
from depbayes.montecarlo.own import MOST_TRIED
from depbayes.montecarlo.statements import Pair, Statement
from depbayes.studies.estimation import power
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
        return any(power.is_null(truth, nulls).any() for truth in self.examples)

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
        known: dict[str, Any] = {"coverage": self.scenario.level}
        known |= dict.fromkeys({"relative_precision", "adjusted_power"} & {*self.MEASURES}, "high")
        return known.get(measure) or super().best(measure)

    def ideals(self, measure: str, results: Any, pairs: Sequence[Pair] = ()) -> Any:
        if measure != "rejection":
            return None
        found = np.array([power.ideal_rates(results, pair) for pair in pairs or results.pairs])
        return np.where((found == found[0]).all(axis=0), found[0], np.nan)

    def as_judged(self, results: Any, statement: Statement) -> tuple[Any, str | None, str]:
        if statement.measure != "rejection":
            return super().as_judged(results, statement)
        adjusted, note = power.with_adjusted_power(results, statement)
        return adjusted, statement.measure, note

    def has_measure(self, method: str, measure: str, estimand: str | None = None) -> bool:
        is_power = measure == "adjusted_power" and measure in self.MEASURES
        return super().has_measure(method, measure, estimand) and not (
            is_power and not self.setting
        )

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
