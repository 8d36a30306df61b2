"""The options of `nowcast` and `backtest`: for the command line, a case and the Python calls."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from depbayes.files.options import ReadingOptions
from depbayes.options import Flag, Names, Options


class TableOptions(ReadingOptions):
    """Which series to take from a file."""

    data: Annotated[Path, Flag("DATA", positional=True)]
    """The file of series."""
    target: Annotated[str, Flag("COL")]
    """The column to predict."""
    time: Annotated[str | None, Flag("COL")] = None
    """The column of times, or `none` to take the rows in file order. By default, a column of
    dates, years or row numbers."""
    columns: Annotated[Names | None, Flag("A,B")] = None
    """The predictors; `''` for none. By default, the other numeric columns, except counters."""


class ModelOptions(Options):
    """What a user may decide in the model's place."""

    log: Annotated[Names | bool | None, Flag("A,B")] = None
    """Model the logarithms of these columns, of `all`, or of `none`. Results keep their units. By
    default this is learned."""
    season: Annotated[int | None, Field(ge=1), Flag("N")] = None
    """Use a season of N periods, or 1 for none. By default the time axis gives its length, and
    whether to use it, a week of hours or a year of days is learned."""
    pattern: Literal["learned", "fixed", "drifting"] = "learned"
    """Whether the seasonal pattern is one intercept for each season, or drifts."""
    lags: Annotated[int | None, Field(ge=0), Flag("N")] = None
    """Fix the lag order. By default the orders are averaged, and a series with no
    predictors may also be averaged with exponential smoothing."""
    max_lags: Annotated[int | None, Field(ge=0), Flag("N")] = None
    """The greatest order to average over. By default 4, or one more than the season, and less
    for a short series."""
    prior: Literal["learned", "flat"] = "learned"
    """`flat` is least squares, and needs `lags`. It learns neither logarithms nor seasons."""
    keep_shocks: bool = False
    """Give outlying periods their full weight."""

    @model_validator(mode="after")
    def _one_way_to_give_the_order(self) -> Self:
        if self.lags is not None and self.max_lags is not None:
            raise ValueError("give lags or max_lags, not both")
        return self


class PredictionOptions(ModelOptions):
    """The keywords of `depbayes.nowcast`."""

    level: Annotated[float, Field(gt=0, lt=1), Flag("P")] = 0.9
    """The probability of each interval."""
    horizon: Annotated[int, Field(ge=0, le=1000), Flag("N")] = 0
    """Periods of the target to forecast: past the end of the table in a nowcast, and from each
    origin in a backtest."""


class ReplayOptions(PredictionOptions):
    """The keywords of `depbayes.backtest`."""

    start: Annotated[int, Field(ge=1), Flag("N")]
    """The backtest predicts each row after the first N."""
    window: Annotated[int | None, Field(ge=1), Flag("N")] = None
    """The backtest fits the last N rows only. By default, all earlier rows."""


class NowcastOptions(PredictionOptions, TableOptions):
    """The options of `depbayes nowcast`."""

    previous: Annotated[Path | None, Flag("FILE")] = None
    """An earlier version of the file. The change in the nowcast is split among the new releases
    and the revisions."""


class BacktestOptions(ReplayOptions, TableOptions):
    """The options of `depbayes backtest`."""
