"""`depbayes verify`."""

import sys
from pathlib import Path

import click


@click.command("verify", short_help="Run an archived study again, and compare its tables.")
@click.argument("archive", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new or empty folder to work in.  [default: study-verified, for study.zip]",
)
@click.option("--cores", type=click.IntRange(min=1), metavar="N", help="[default: all]")
def command(archive: Path, out: Path | None, cores: int | None) -> None:
    """Check the checksums of ARCHIVE, run its study again, and compare every table.

    ARCHIVE is a zip file, or the folder that it was unzipped to. This runs the archive's code,
    with your rights, so verify only what you trust. An archive of more than 1 GB, unpacked, or
    20,000 files is refused.

    The exit code is 0 if the tables agree, to rounding or to a twentieth of an estimate's Monte
    Carlo error. It is 1 if they differ, or the archive was altered or does not run. If another
    version of depbayes made the archive, only the estimates that both report must agree.

    \b
    Example:
      depbayes verify study.zip
    """
    from depbayes.publish.archive.verifying import verify

    if not verify(archive, out, str(cores or "all"), click.echo):
        sys.exit(1)
