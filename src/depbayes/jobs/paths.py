"""Where the workflow's own files are."""

from pathlib import Path

WORK = "results/.workflow"
PLAN = f"{WORK}/plan.json"
VERDICTS = f"{WORK}/verdicts.txt"  # the report's, one a line, for the end of a run
LOCKS = ".snakemake/locks"
LOGS = "logs/workflow"


def project_folder() -> Path:
    """The folder of the Snakefile: inside an installed package, or the root of a checkout."""
    package = Path(__file__).parents[1]
    return package / "project" if (package / "project").is_dir() else package.parents[1]


def is_locked(folder: Path) -> bool:
    """Whether Snakemake is running there, or was killed there."""
    return any((folder / LOCKS).glob("*"))


def snakefile() -> str:
    """The path of the workflow's Snakefile, for a `module` in a Snakefile of your own.

    Returns
    -------
    str
        An absolute path, inside the installed package or the clone.
    """
    return str(project_folder() / "Snakefile")
