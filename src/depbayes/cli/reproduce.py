"""`depbayes reproduce`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click

from depbayes.errors import InputError

# As `-m snakemake`, but collecting garbage less often, which is a fifth of its start-up.
_SNAKEMAKE = (
    "import gc, runpy; gc.set_threshold(100_000);"
    " runpy.run_module('snakemake', run_name='__main__', alter_sys=True)"
)
# With one of these, Snakemake's own text is what the user wants to see.
_ASKS_FOR_TEXT = re.compile(r"-[a-zA-Z]*[npq]|--(dry-?run|quiet|verbose|printshellcmds|debug)")
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command("reproduce", context_settings={"ignore_unknown_options": True})
@click.option("--out", type=_FOLDER, help="Another way to name FOLDER.")
@click.option(
    "--configfile",
    "configs",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The config to run. A further one changes keys of the first.  [default: config.yaml in"
    " the folder, or else the papers']",
)
@click.option("--resume", is_flag=True, help="Finish a run that was killed.")
@click.option("--slurm", is_flag=True, help="Submit the jobs to Slurm.")
@click.option("--brief", is_flag=True, help="Leave the list of jobs out of a log too.")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="FOLDER [ARGUMENTS]...")
def command(
    out: Path | None,
    configs: tuple[Path, ...],
    resume: bool,
    slurm: bool,
    brief: bool,
    arguments: tuple[str, ...],
) -> None:
    """Regenerate both papers' results, or run your own config.

    It works in FOLDER, and writes reports/report.html there. Further ARGUMENTS go to Snakemake.
    On a terminal, a progress bar replaces its list of jobs.

    \b
    Examples:
      depbayes reproduce papers
      depbayes reproduce study --configfile other.yaml --cores 4
      depbayes reproduce papers cases
    """
    from importlib.util import find_spec

    from depbayes.jobs.paths import project_folder
    from depbayes.jobs.yaml import read_yaml

    if out is None:
        if not arguments or arguments[0].startswith("-"):
            raise click.UsageError("Name the FOLDER first, as in `depbayes reproduce study`.")
        out, arguments = _FOLDER(arguments[0]), arguments[1:]
    for config in configs:
        read_yaml(config)  # Snakemake reads it first, and would not name the faulty line.
    project = project_folder()
    call = [sys.executable, "-P", "-c", _SNAKEMAKE, "--snakefile", str(project / "Snakefile")]
    if not slurm:
        call += ["--cores", "all", "--scheduler", "greedy"]  # The usual one starts a solver.
        call += ["--max-jobs-per-timespan", "10000/1s"]  # The usual limit delays a run's end.
    elif find_spec("snakemake_executor_plugin_slurm"):
        call += ["--profile", str(project / "workflow" / "profiles" / "slurm")]
    else:
        raise InputError("--slurm needs the extra depbayes[slurm].")
    out.mkdir(parents=True, exist_ok=True)
    if not all(os.access(each, os.W_OK) for each in (out, out / ".snakemake") if each.exists()):
        raise InputError(f"You may not write to {out}. Choose another folder.")
    if configs:
        call += ["--configfile", *map(str, configs)]
    call += ["--directory", str(out.resolve())]
    if resume:
        if failure := subprocess.call([*call, "--unlock", *arguments]):
            sys.exit(failure)
        call.append("--rerun-incomplete")
    if (brief or sys.stderr.isatty()) and not any(map(_ASKS_FOR_TEXT.match, arguments)):
        from depbayes.cli.progress_bar import run_with_progress_bar

        sys.exit(run_with_progress_bar([*call, *arguments], out))
    # Snakemake takes this process's place, so signals and the exit code are its own.
    os.execv(sys.executable, [*call, *arguments])
