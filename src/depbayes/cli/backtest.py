"""`depbayes backtest`."""

from typing import TYPE_CHECKING

from depbayes.cli.flags import command_for
from depbayes.series.options import BacktestOptions

if TYPE_CHECKING:
    from depbayes.plotting.result import Result


@command_for("backtest", BacktestOptions, "Test nowcasts on the past, against simple baselines.")
def command(options: BacktestOptions) -> "Result":
    """Predict each row of DATA from the rows before it and its own predictors.

    Compares the default model (depbayes) with the last value (last_value), that of the same
    season (seasonal_naive), least squares on the predictors (ols) and with lags as well (ardl),
    and exponential smoothing (exp_smoothing). The file's ragged edge is replayed at each origin,
    and --horizon scores each step ahead. Writes backtest.csv, scores.csv, and backtest.png
    and .pdf.

    \b
    Example:
      depbayes backtest economy.csv --target consumption --start 40 --out results
    """
    from depbayes.series.commands import run_backtest

    return run_backtest(options)
