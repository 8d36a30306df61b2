"""The config of the spatial study."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from depbayes.montecarlo.config import (
    Count,
    Distinct,
    Name,
    NotBoolean,
    Positive,
    Replicates,
    Scenario,
    SimulationSettings,
    StudyConfig,
    one_of,
)
from depbayes.options import FileName, Model, described_as

MOST_STATIONS = 2500

Side = Annotated[int, Field(ge=2, le=50), NotBoolean]
Times = Annotated[int, Field(ge=1, le=500), NotBoolean]
Probability = Annotated[float, Field(gt=0, lt=1)]
Sorted = AfterValidator(sorted)
Design = Literal[
    "halves", "checkerboard", "stripes", "core-and-ring", "random", "optimised", "given"
]


class Layout(Model):
    """Where the stations stand. Give one of the three."""

    lattice: Side | None = None
    """The side of a square lattice of unit spacing."""
    scatter: Annotated[int, Field(ge=2, le=MOST_STATIONS), NotBoolean] | None = None
    """This many random points, one to a unit of area."""
    file: FileName | None = None
    """A table with columns `x`, `y` and, for the design `given`, `label` (1 or 2). The path is
    relative to the config file."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.lattice, self.scatter, self.file].count(None) != 2:
            raise ValueError("give exactly one of lattice, scatter and file")
        return self


class Correlation(Model):
    """Matérn correlation in space."""

    range: Positive
    """With smoothness ½, the correlation is exp(−distance / range)."""
    smoothness: Annotated[float, Field(gt=0, le=20)] = 0.5
    """η."""
    nugget: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of the variance that no two observations share."""


class Curves(Model):
    """Values to vary one at a time, at one location of a lattice under the design `halves`."""

    sides: Annotated[list[Side], Field(min_length=2), Distinct, Sorted] = [6, 8, 10, 12, 16, 20]
    """Lattice sides, so n is their square."""
    times: Annotated[list[Times], Field(min_length=1), Distinct, Sorted] = [1, 2, 4, 8, 12, 16, 24]
    """T."""
    deltas: Annotated[list[Positive], Field(min_length=1), Distinct, Sorted] = [0.5, 1, 1.5, 2, 3]
    """Δ."""
    ranges: Annotated[list[Positive], Field(min_length=1), Distinct, Sorted] = [0.25, 0.5, 1, 2, 4]
    """Spatial ranges."""
    ar: Annotated[
        list[Annotated[float, Field(gt=-1, lt=1)]], Field(min_length=1), Distinct, Sorted
    ] = [-0.6, -0.3, 0, 0.3, 0.6, 0.9]
    """AR(1) coefficients, at the scenario's own mean difference and variance."""


class SgtsSettings(SimulationSettings):
    """Keys that the study sets for all its scenarios, and that a scenario may set for itself."""

    replicates: Replicates = 2000
    """Training samples for the brute-force errors."""
    test_points: Count = 50
    """Test series of each class, at each check location of each replicate."""
    grid: Annotated[int, Field(ge=0, le=300)] | None = None
    """Locations along each side of the map; 0 for no map. By default 60, and none for your own
    process."""
    sigma_modes: Annotated[list[str], one_of("known", "estimated", "ar"), Distinct] = [
        "known",
        "estimated",
    ]
    """Any of `known`, `estimated` and `ar`: Σ is given, estimated freely, or fitted as an AR(p) of
    the true order."""
    methods: Annotated[list[str], Distinct] = ["plugin", "bayes"]
    """Any of `plugin`, `bayes`, `predictive`, `independent`, `wrong_range` and
    `estimated_range`. Differences are from the first."""
    measures: Annotated[list[str], Distinct] = []
    """Any of `brier` and `log_score`."""


class SgtsScenario(SgtsSettings, Scenario):
    """A field observed at stations of two classes. Give either `delta` or `coefficients`,
    unless it has a `process` of your own.
    """

    PRESENTATION = Scenario.PRESENTATION | {"designs", "curves", "grid"}
    UNSWEPT = Scenario.UNSWEPT | {"curves"}

    layout: Layout
    """The stations."""
    designs: Annotated[list[Design], Field(min_length=1), Distinct] | None = None
    """How the stations get their classes; `given` for a file, `halves` otherwise."""
    draw: Count = 1
    """Which random draw of a `scatter` layout, and of the design `random`. All replicates share
    it, so sweep it to see how much the results depend on it."""
    correlation: Correlation | None = None
    """R. With your own process, it is what the methods assume, and only they need it."""
    times: Times
    """T."""
    ar: list[float] = []
    """The AR coefficients φ₁, …, φ_p of Σ. With your own process, only their number counts."""
    variance: Positive = 1.0
    """The variance at each time: the diagonal of Σ."""
    covariates: Annotated[list[Literal["x", "y", "xx", "xy", "yy"]], Distinct] = []
    """Products of the coordinates that enter the mean, after the constant."""
    delta: Annotated[float, Field(ge=0)] | None = None
    """Δ, for class means that differ by the same amount at every place and time."""
    coefficients: (
        Annotated[list[float | list[float]], described_as("a list of numbers, or of lists of them")]
        | None
    ) = None
    """The 2q rows of B, those of class 1 first. A row is T numbers, or one for all times."""
    prior: Annotated[
        Literal["inverse-distance"] | Probability,
        described_as("'inverse-distance', or a probability between 0 and 1"),
    ] = "inverse-distance"
    """The paper's prior, or a fixed probability of class 1."""
    common_prior: Probability = 0.5
    """The probability of class 1 under which designs are compared and optimised."""
    checks: (
        Annotated[list[tuple[float, float]], Field(min_length=1, max_length=50), Distinct] | None
    ) = None
    """The (x, y) at which methods are simulated; by default four, spread over the region."""
    range_factor: Positive = 2.0
    """The range that `wrong_range` assumes, as a multiple of the true one."""
    curves: Curves | None = None
    """Error rates against n, T, Δ, the range and the AR coefficient; `{}` for the defaults."""

    @model_validator(mode="before")
    @classmethod
    def _point_to_sweep(cls, given: Any) -> Any:
        single = ("times", "delta", "variance", "range_factor") if isinstance(given, dict) else ()
        listed = [key for key in single if isinstance(given.get(key), list)]
        if listed:
            raise ValueError(f"{listed[0]} takes one value; put the list under sweep.{listed[0]}")
        return given


class Config(SgtsSettings, StudyConfig):
    """Study 2. A scenario may set any of these keys for itself, except `scenarios`."""

    scenarios: Annotated[dict[Name, SgtsScenario], Field(min_length=1)]
    """The scenarios, by name. The name is part of the seed."""
