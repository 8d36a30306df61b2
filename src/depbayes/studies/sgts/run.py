"""A run of the spatial study: its model, with its methods and measures."""

from depbayes.montecarlo import Arrays, Chunk, OwnCode
from depbayes.studies.sgts.measures import MEASURES
from depbayes.studies.sgts.methods import METHODS
from depbayes.studies.sgts.model import SgtsModel
from depbayes.studies.sgts.rules import PerReplicateRule, Sample


class Run(SgtsModel):
    METHODS = METHODS
    MEASURES = MEASURES
    LOSSES = {"error": "Error rate", "test_error": "Error rate on the test series"}
    ORACLE_INPUTS = ("correlation",)
    PROCESS_ARGUMENTS = ("rng", "coordinates", "labels", "locations", "times", "m")
    MEASURE_ARGUMENTS = ("probabilities", "weights")
    SIZE_KEYS = "layout, times, test_points"
    BLOCK_SIZE = 2000

    def sample(self, mode: str, drawn: Arrays, chunk: Chunk) -> Sample:
        return Sample(self, mode, drawn["measurements"], chunk, self.network)

    def own_rule(self, name: str, code: OwnCode, sample: Sample) -> PerReplicateRule:
        return PerReplicateRule(name, code, sample)
