"""`depbayes diff`."""

import sys
from pathlib import Path

import click

_MOST_LISTED = 20


@click.command("diff", short_help="List what changed between two revisions of a study.")
@click.argument("old", type=click.Path(exists=True, path_type=Path))
@click.argument("new", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help=f"List every estimate that moved, not only the {_MOST_LISTED} largest of each table.",
)
def command(old: Path, new: Path, everything: bool) -> None:
    """List the config's keys, files, verdicts and estimates that differ between OLD and NEW.

    Each is a folder in which a study ran, or an archive. None of their code is run. An estimate is
    listed if it moved by more than its standard error. A number that the manuscript quotes is
    listed if it prints differently.

    The exit code is 0 if nothing differs, and 1 otherwise.

    \b
    Example:
      depbayes diff submitted.zip study
    """
    from depbayes.publish.diff.listing import list_changes
    from depbayes.publish.diff.revision import read_revision

    most = None if everything else _MOST_LISTED
    lines = list_changes(read_revision(old), read_revision(new), most)
    click.echo("\n".join(lines) or f"Nothing differs between {old} and {new}.")
    sys.exit(1 if lines else 0)
