"""`depbayes verify`."""

import sys
from pathlib import Path

import click


@click.command("verify", short_help="Run an archived study again, and compare its tables.")
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new or empty folder to work in.  [default: study-verified, for study.zip]",
)
@click.option("--cores", type=click.IntRange(min=1), metavar="N", help="[default: all]")
def command(archive: Path, out: Path | None, cores: int | None) -> None:
    """Check the checksums of ARCHIVE, run its study again, and compare every table.

    This runs the archive's code, with your rights, so verify only what you trust. An archive of
    more than 1 GB, unpacked, or 20,000 files is refused.

    The exit code is 0 if the tables are identical or equal to rounding. It is 1 if they are
    different, or the archive was altered or does not run.

    \b
    Example:
      depbayes verify study.zip
    """
    from depbayes.publish.archive.comparison import Agreement
    from depbayes.publish.archive.verifying import verify

    if verify(archive, out, str(cores or "all"), click.echo) == Agreement.DIFFERENT:
        sys.exit(1)
