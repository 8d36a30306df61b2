"""`depbayes classify`."""

from typing import TYPE_CHECKING

from depbayes.cli.flags import command_for
from depbayes.stations.options import ClassifyOptions

if TYPE_CHECKING:
    from depbayes.plotting.result import Result


@command_for("classify", ClassifyOptions, "Classify the stations whose label is empty.")
def command(options: ClassifyOptions) -> "Result":
    """Classify the stations whose label is empty, from their series and their places.

    Writes classes.csv, a map, a confusion matrix, a plot of the fitted correlation and, with
    --lonlat, classes.geojson. Prints the error to expect at these stations, each class's recall and
    precision, and how many series are unlike every class.

    \b
    Example:
      depbayes classify stations.csv --label zone --lonlat lon,lat --id name --out zones
    """
    from depbayes.stations.commands.classify import run

    return run(options)
