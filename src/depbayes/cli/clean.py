"""`depbayes clean`."""

from pathlib import Path

import click


@click.command("clean", short_help="Delete a study's working files, to free the space.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Delete the scores, logs and other working files that the workflow wrote in FOLDER.

    The reports stay, and so does every file that the workflow did not write.

    \b
    Example:
      depbayes clean study
    """
    from depbayes.jobs.cleaning import clean, is_ours
    from depbayes.jobs.older import first_format_runs

    if is_ours(folder):
        clean(folder)
    else:
        click.echo(f"{folder} holds no working files of depbayes, so nothing was deleted.")
    if kept := first_format_runs(folder):
        click.echo(f"Kept {len(kept)} folders of version 0.1's scores, such as {kept[0]}.")
