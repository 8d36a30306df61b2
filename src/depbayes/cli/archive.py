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

    contents = archive(folder, out)
    click.echo(f"Wrote {out} ({out.stat().st_size / 10**6:.1f} MB), with the checksums of:")
    for line in contents.listing:
        click.echo(f"  {line}")
    if contents.left_out:
        click.echo("Left out, because the study does not read them:")
    for line in contents.left_out:
        click.echo(f"  {line}")
    for warning in contents.warnings:
        click.echo(f"Warning: {warning}", err=True)
