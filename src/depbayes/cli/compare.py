"""`depbayes compare`."""

from typing import TYPE_CHECKING

from depbayes.cli.flags import command_for
from depbayes.stations.options import CompareOptions

if TYPE_CHECKING:
    from depbayes.plotting.result import Result


@command_for("compare", CompareOptions, "Cross-validate the classifier against simple rivals.")
def command(options: CompareOptions) -> "Result":
    """Cross-validate the default rule (depbayes), the paper's (plugin), LDA, the neighbours
    alone and a random forest, with nothing learned from the held-out stations.

    Writes scores.csv, predictions.csv, each class's recall and precision, a confusion matrix and
    plots.

    \b
    Example:
      depbayes compare stations.csv --label zone --lonlat lon,lat --folds blocks --out scores
    """
    from depbayes.stations.commands.compare import run

    return run(options)
