"""`depbayes redraw`."""

from pathlib import Path

import click


@click.command("redraw", short_help="Draw one figure of a study again.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("figure")
def command(folder: Path, figure: str) -> None:
    """Draw FIGURE again, as the section `paper` of the config in FOLDER now asks.

    It simulates nothing, and leaves the other figures and the report to the next `reproduce`.

    \b
    Example:
      depbayes redraw study regression_mse
    """
    from depbayes.publish.redrawing import redraw

    click.echo(f"Wrote {', '.join(map(str, redraw(folder, figure)))}.")
