"""`depbayes figures`."""

from pathlib import Path

import click


@click.command("figures", short_help="List a study's figures.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """List the figures of the study that ran in FOLDER, by the names that `redraw` takes.

    Your own tables and the manuscript are listed too.

    \b
    Example:
      depbayes figures study
    """
    from depbayes.publish.redrawing import list_figures

    figures = list_figures(folder)
    for name in sorted(figures):
        click.echo(f"{name:{max(map(len, figures))}}  {figures[name]}")
