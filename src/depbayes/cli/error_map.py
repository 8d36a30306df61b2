"""`depbayes error-map`."""

from typing import TYPE_CHECKING

from depbayes.cli.flags import command_for
from depbayes.stations.options import ErrorMapOptions

if TYPE_CHECKING:
    from depbayes.plotting.result import Result


@command_for("error-map", ErrorMapOptions, "Map where a new station would be misclassified.")
def command(options: ErrorMapOptions) -> "Result":
    """Map the error to expect of `classify`, with a 90% interval.

    Writes error_rates.csv and the maps. With --rule plugin it maps the error rates of the paper's
    rule, for two classes. With --times, --delta and --range it plans for that rule from the
    coordinates and labels alone.

    \b
    Examples:
      depbayes error-map stations.csv --label zone --lonlat lon,lat --out errors
      depbayes error-map sites.csv --label zone --coords x,y \\
          --times 12 --delta 1.5 --range 40 --out plan
    """
    from depbayes.stations.commands.map_errors import run

    return run(options)
