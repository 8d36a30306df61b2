"""A run of the regression study: its model, with its methods and measures."""

from depbayes.montecarlo import Arrays, Chunk, OwnCode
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

    def own_rule(self, name: str, code: OwnCode, sample: Sample) -> PerReplicateRule:
        return PerReplicateRule(name, code, sample)
