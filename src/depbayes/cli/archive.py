"""`depbayes archive`."""

from pathlib import Path

import click


@click.command("archive", short_help="Pack a finished study into one zip file, for a referee.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The zip file to write. Only an earlier archive is replaced.",
)
def command(folder: Path, out: Path) -> None:
    """Pack all that the study in FOLDER needs and shows, for `depbayes verify`.

    That is its config with the overrides, your modules and the data that they read, the
    manuscript and its files, the exact versions, and the published files. The folder must be up to
    date. It also lists what it left out.

    \b
    Example:
      depbayes archive study --out study.zip
    """
    from depbayes.publish.archive.packing import archive

    for warning in archive(folder, out, click.echo):
        click.echo(f"Warning: {warning}", err=True)
