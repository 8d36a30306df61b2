"""`depbayes nowcast`."""

from typing import TYPE_CHECKING

from depbayes.cli.flags import command_for
from depbayes.series.options import NowcastOptions

if TYPE_CHECKING:
    from depbayes.plotting.result import Result


@command_for("nowcast", NowcastOptions, "Predict a series that is published later than others.")
def command(options: NowcastOptions) -> "Result":
    """Predict the trailing rows of DATA whose target is empty.

    DATA is a CSV, TSV, Excel or Parquet table with one row per period. The rows to predict may
    hold all, some or none of the predictors, and a quarterly target may stand among monthly ones.
    Writes predictions.csv, fan_chart.png and .pdf, the fitted equation in equation.csv and, with
    --previous, changes.csv, .png and .pdf.

    \b
    Example:
      depbayes nowcast economy.csv --target consumption --time quarter --out results
    """
    from depbayes.series.commands import run_nowcast

    return run_nowcast(options)
