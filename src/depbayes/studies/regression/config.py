"""The config of the regression study."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from depbayes.files.options import ReadingOptions
from depbayes.macrodata import MACRODATA
from depbayes.montecarlo.config import (
    Count,
    Distinct,
    NotBoolean,
    Positive,
    Scenario,
    SimulationSettings,
    one_of,
)
from depbayes.options import Model, Names, described_as, from_home

Matrix = Annotated[list[list[float]], described_as("a matrix: a list of rows of numbers")]
_Variances = Positive | list[Positive] | list[list[float]]
Covariance = Annotated[_Variances, described_as("a positive variance, a list of them, or a matrix")]


def _not_ols(name: str) -> str:
    """Its nearest name, `var_ols`, is another method."""
    if name.lower() == "ols":
        raise ValueError(f"unknown method '{name}'; did you mean 'iid', which is least squares?")
    return name


_Method = Annotated[str, AfterValidator(_not_ols)]


class CoefficientPrior(Model):
    """The Gaussian prior of A = [c, A₁, …, A_p], which has q rows and k = 1 + pq columns."""

    mean: Matrix | None = None
    """A q × k matrix; by default the true coefficients, cut or padded with zeros to `order`."""
    shift: float = 0.0
    """Added to every entry of the mean, to make the prior wrong."""
    cov: Annotated[
        _Variances | Literal["flat"],
        described_as("a positive variance, a list of them, a matrix, or flat"),
    ] = 0.1
    """One variance; k variances or a k × k matrix, for the columns of A; or kq variances or a
    kq × kq matrix, for its columns stacked. `flat` is the prior that knows nothing, in any units;
    it has no mean."""

    @property
    def is_flat(self) -> bool:
        return self.cov == "flat"


class DataKeys(ReadingOptions):
    """The keys that name real data, and say how to read it."""

    data: Annotated[
        str | None, BeforeValidator(lambda name: name if name == MACRODATA else from_home(name))
    ] = None
    """A file of series, or `macrodata`, in place of a simulated process. Each row after the largest
    size is one replicate. See [real data](real-data.md)."""
    target: str | None = None
    """The column of the data to predict. Without it, `macrodata` predicts `realcons` from `realinv`
    and `realgdp`, in logarithms."""
    time: str | None = None
    """The column of times, or `none` to take the rows in file order. By default it is found."""
    columns: Names | None = None
    """The predictors. By default, the other numeric columns, except counters."""
    transform: Literal["none", "log", "growth"] | None = None
    """What the methods see of each series, and are scored on: its values, 100 times its logarithm,
    or the change in that."""
    horizon: Annotated[int, Field(ge=0, le=1000), NotBoolean] = 0
    """h. The y of row t is predicted from the rows up to t − h alone. With 0, it is predicted from
    the earlier rows and its own x."""
    window: Literal["rolling", "expanding"] = "rolling"
    """`rolling` trains on the last n rows. `expanding` trains on all earlier rows, and starts when
    there are n."""


class RegressionSettings(SimulationSettings):
    """Keys that the study sets for all its scenarios, and that a scenario may set for itself."""

    sizes: Annotated[
        list[Count], Field(min_length=1, max_length=100), Distinct, AfterValidator(sorted)
    ] = list(range(20, 101, 10))
    """The training sizes n."""
    test_points: Count = 1000
    """Test points in each replicate."""
    sigma_modes: Annotated[list[str], one_of("known", "estimated"), Distinct] = [
        "known",
        "estimated",
    ]
    """Any of `known` and `estimated`: whether the methods are given Σ."""
    methods: Annotated[list[_Method], Distinct] = ["obr", "plugin", "iid"]
    """Any of `obr`, `plugin`, `iid`, `var_ols`, `learned`, `mean` and `last`. Differences are
    from the first."""
    measures: Annotated[list[str], Distinct] = []
    """Any of `bias`, `coverage` and `width` of the 90% interval, `crps`, `log_score`,
    `relative_mse` and `seconds`. Real data always have `relative_mse`."""


class RegressionScenario(DataKeys, RegressionSettings, Scenario):
    """A VAR(p) process of q series, the last of which is y, and what the methods assume of it.

    It needs `lags` and `noise_cov`, unless it has a `process` of your own, or `data`.
    """

    lags: Annotated[
        list[list[list[float]]] | None, described_as("a list of q × q matrices, one a lag")
    ] = None
    """A₁, …, A_p; an empty list for independent rows."""
    intercept: list[float] | None = None
    """c; zero by default."""
    noise_cov: Covariance | None = None
    """Σ: one variance, q variances, or a q × q matrix. With your own process, it is what the mode
    `known` hands to the methods."""
    tail_freedom: Annotated[float, Field(gt=4)] | None = None
    """Degrees of freedom of Student-t noise with covariance Σ; Gaussian by default. Above 4, or
    squared errors would have no standard error."""
    prior: CoefficientPrior = CoefficientPrior()
    """The prior of `obr`."""
    truth: Literal["fixed", "prior"] = "fixed"
    """`prior` draws each replicate's coefficients from the prior."""
    order: Annotated[int, Field(ge=0, le=100)] | None = None
    """The lag order that the methods assume; by default the true one, or that of `prior.mean`."""
    regime: Literal["innovation", "continuation", "stationary"] = "innovation"
    """The test point: c + u as in the paper, the series' next row, or a row far in time. With
    your own process, it tells the methods what your test rows are."""
