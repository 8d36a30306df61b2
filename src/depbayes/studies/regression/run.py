"""A run of the regression study: its model, with its methods and measures."""

from typing import Any

from depbayes.montecarlo import Arrays, Chunk, OwnCode
from depbayes.montecarlo.contracts import RELATIVE_MSE
from depbayes.montecarlo.statements import Statement
from depbayes.studies.regression.measures import MEASURES
from depbayes.studies.regression.methods import METHODS
from depbayes.studies.regression.model import RegressionModel
from depbayes.studies.regression.rules import PerReplicateRule, Sample


class Run(RegressionModel):
    METHODS = METHODS
    MEASURES = MEASURES
    LOSSES = {"risk": "Risk", "mse": "Mean squared error"}
    SPLITS_BY_SIZE = True
    ORACLE_INPUTS = ("prior",)
    PROCESS_ARGUMENTS = ("rng", "n", "m")
    MEASURE_ARGUMENTS = ("sd", "x")
    SIZE_KEYS = "sizes, test_points, order"

    def sample(self, mode: str, drawn: Arrays, chunk: Chunk) -> Sample:
        return Sample(self, mode, drawn, chunk)

    def as_judged(self, results: Any, statement: Statement) -> tuple[Any, str | None, str]:
        """Ratios to one method rank as their MSEs do, whose difference has the better test."""
        is_ratio = statement.measure == RELATIVE_MSE and RELATIVE_MSE in self.MEASURES
        return results, "mse" if is_ratio else statement.measure, ""

    def own_rule(self, name: str, code: OwnCode, sample: Sample) -> PerReplicateRule:
        return PerReplicateRule(name, code, sample)
