"""`depbayes design`."""

from typing import TYPE_CHECKING

from depbayes.cli.flags import command_for
from depbayes.stations.options import DesignOptions

if TYPE_CHECKING:
    from depbayes.plotting.result import Result


@command_for("design", DesignOptions, "Choose where to add stations, or which to remove.")
def command(options: DesignOptions) -> "Result":
    """Choose stations to add or remove, for the least error over the region.

    Writes design.csv, and error_rates.csv and maps of the error before and after. With --rule
    plugin it designs for the paper's rule. With --times, --delta and --range it plans for that
    rule from the coordinates and labels alone.

    \b
    Example:
      depbayes design stations.csv --label zone --lonlat lon,lat --add 5 --out design
    """
    from depbayes.stations.commands.design import run

    return run(options)
