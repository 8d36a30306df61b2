"""A run of the estimation study: its model, with its methods and measures."""

from depbayes.montecarlo import Arrays, Chunk, FailureLog, Outputs, OwnCode
from depbayes.studies.estimation.measures import MEASURES
from depbayes.studies.estimation.model import EstimationModel
from depbayes.studies.estimation.rule import Estimator, completed


class Run(EstimationModel):
    MEASURES = MEASURES
    LOSSES = {}
    OUTPUTS = ("estimate", "se", "lower", "upper", "p_value", "truth", "error")
    STORES_RESULTS = SPLITS_BY_SIZE = True
    MAIN_MEASURE = "mse"
    PROCESS_ARGUMENTS = ("rng", "n")
    METHOD_ARGUMENTS = ("data", "rng", "level", "null")
    SCORED_PAIR = ("result", "truth")
    MEASURE_ARGUMENTS = (
        "estimate",
        "se",
        "lower",
        "upper",
        "width",
        "p_value",
        "error",
        "rejected",
    )
    BLOCK_SIZE = 2000

    @property
    def WHY_NO_MEASURE(self) -> str:  # type: ignore[override]
        is_asked = "adjusted_power" in self.scenario.measures
        return "returns too little" + " or has no setting where the null is true" * is_asked

    def sample(self, mode: str, drawn: Arrays, chunk: Chunk) -> tuple[Arrays, Chunk]:
        return drawn, chunk

    def own_rule(self, name: str, code: OwnCode, sample: tuple[Arrays, Chunk]) -> Estimator:
        return Estimator(self, name, code, *sample)

    def completed(self, stored: Arrays, log: FailureLog) -> Outputs:
        return completed(self, stored, log)
