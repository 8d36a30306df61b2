"""Where the workflow's files are."""

from pathlib import Path


def project_folder() -> Path:
    """The folder of the Snakefile: inside an installed package, or the root of a checkout."""
    package = Path(__file__).parents[1]
    return package / "project" if (package / "project").is_dir() else package.parents[1]
