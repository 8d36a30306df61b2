"""A case study of time series, in the config."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from depbayes.macrodata import CONSUMPTION, MACRODATA
from depbayes.series.options import BacktestOptions, NowcastOptions

_CONSUMPTION = CONSUMPTION | {"log": ["all"]}


class SeriesCase(BacktestOptions, NowcastOptions):
    """Nowcast and backtest one column of a table of series."""

    data: str  # type: ignore[assignment]
    """`macrodata`, or the path of a file of series."""
    target: str | None = None  # type: ignore[assignment]
    """The column to predict. Without it, `macrodata` predicts `realcons` from `realinv` and
    `realgdp`, in logarithms."""
    start: Annotated[int, Field(ge=1)] = 20
    """The backtest predicts each row after this many."""
    about: str = ""
    """A sentence or two for the report."""
    withhold: Annotated[int, Field(ge=1)] = 3
    """If there is nothing to predict, how many of the target's last values to hide and nowcast."""

    @model_validator(mode="before")
    @classmethod
    def _consumption_by_default(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("data") == MACRODATA and not given.get("target"):
            return _CONSUMPTION | {key: value for key, value in given.items() if key != "target"}
        return given

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.target:
            raise ValueError("a file needs its target")
        return self
