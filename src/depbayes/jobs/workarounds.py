"""All that depbayes uses of Snakemake beyond its manual. pyproject.toml limits the versions.

None of it decides what runs.
"""

import os
import re
import sys
from pathlib import Path
from typing import Any

# With one of these, Snakemake reads the Snakefile and runs no job.
_RUNS_NO_JOB = re.compile(
    r"-[lSD]|--(lint|list|dag|rulegraph|filegraph|d3dag|summary|detailed-summary|unlock|delete-"
    r"|cleanup-|archive|print-compilation|generate-unit-tests|conda-c).*|--report(=.*)?"
)


class Invocation:
    """How Snakemake was called, which a Snakefile is not told."""

    def __init__(self, workflow: Any) -> None:
        self._workflow, methods = workflow, workflow.deployment_settings.deployment_method
        self.is_module = not workflow.modifier.is_main_snakefile()
        self.is_main_process = workflow.is_main_process
        self.project = Path(workflow.current_basedir.get_path_or_uri(secret_free=True))
        self.deploys_conda = any(method.name == "CONDA" for method in methods)
        self.has_prefix = workflow.modifier.modify_path("results/") != "results/"
        only_looks = (
            any(map(_RUNS_NO_JOB.fullmatch, sys.argv)) and "--report-after-run" not in sys.argv
        )
        self.runs_jobs = not (workflow.output_settings.dryrun or only_looks)

    def take_config(self) -> tuple[list[Path], list[str]]:
        """The files and the overrides, which we read ourselves."""
        settings = self._workflow.config_settings
        # A Snakefile that includes ours may have a `configfile:`, which the command line overrides.
        named = map(Path, self._workflow.configfiles[len(settings.configfiles) :])
        # A cluster's node would read the files again, and fail on one that is being edited.
        files, settings.configfiles = [*named, *settings.configfiles], []
        return files, settings.config_args or []

    def default_resource(self, name: str, wildcards: Any, **context: Any) -> Any:
        """What a job would get, had its rule not named this resource for the sake of another."""
        default = self._workflow.resource_settings._parsed_default_resources.get(name)
        return default.evaluate(wildcards, async_run=self._workflow.async_run, **context).value

    def allow_braces_in_folder(self) -> None:
        """Snakemake would take them for a wildcard, in the path of its lock."""
        persistence = self._workflow.persistence
        if "{" in str(getattr(persistence, "_lockdir", "")):
            persistence._lockdir = os.path.relpath(persistence._lockdir)
