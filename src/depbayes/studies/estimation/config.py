"""The config of the estimation study."""

from typing import Annotated

from pydantic import AfterValidator, Field

from depbayes.montecarlo.config import (
    Count,
    Distinct,
    Name,
    NotBoolean,
    Replicates,
    Scenario,
    SimulationSettings,
    StudyConfig,
)
from depbayes.options import described_as
from depbayes.studies.estimation.measures import MEASURES

Number = Annotated[float, NotBoolean]


class EstimationSettings(SimulationSettings):
    """Keys that the study sets for all its scenarios, and that a scenario may set for itself."""

    replicates: Replicates = 2000
    """Data sets at each size."""
    sizes: Annotated[
        list[Count], Field(min_length=1, max_length=100), Distinct, AfterValidator(sorted)
    ] = [100]
    """The values of n that the process is called with."""
    measures: Annotated[list[str], Distinct] = [
        name for name in MEASURES if not MEASURES[name].on_request
    ]
    """A method gets those that its result allows. You may also list `rmse`, `median_bias`,
    `median_absolute_error`, `adjusted_power` and `seconds`."""
    level: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    """Of the intervals. Tests have the size 1 − `level`."""
    null: Annotated[
        Number | dict[str, Number], described_as("a number, or one for each of some estimands")
    ] = 0.0
    """The value that tests are of. By estimand, as in `{slope: 1}`, the others have 0."""


class EstimationScenario(EstimationSettings, Scenario):
    """It needs a `process` of your own, which returns the data and the truth."""


class Config(EstimationSettings, StudyConfig):
    """Study 3. A scenario may set any of these keys for itself, except `scenarios`."""

    scenarios: Annotated[dict[Name, EstimationScenario], Field(min_length=1)]
    """The scenarios, by name. The name is part of the seed."""
