"""What the Snakefile asks: the plan's jobs, with their inputs and outputs.

Snakemake decides what runs, from the files that exist. A missing cell is in a batch of a new name.
A published file has a fixed name, so it is taken down first if it is out of date.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from snakemake.io import ancient

from depbayes.errors import InputError
from depbayes.jobs import progress
from depbayes.jobs.config import Source
from depbayes.jobs.paths import LOGS, WORK, is_locked
from depbayes.jobs.plan import ALL, Job, Plan
from depbayes.jobs.state import State
from depbayes.jobs.store.places import PLANNERS_VARIABLES
from depbayes.jobs.workarounds import Invocation

_LATEST = 2**31 - 1  # a date that any file system can hold
_USUAL = ("mem_mb", "runtime")
_ENVIRONMENT = "environment.yml"
_PAGES = {"notebook": "reports/notebooks/{page}.html", "case": "reports/cases/{page}/report.html"}
# The names of inputs, by the rule that makes them. Any other rule makes `published` files.
_INPUTS = {"simulate": "samples", "fit": "fits", "evaluate": "scores", "measure": "scores"}
_INPUTS |= {"formulas": "formulas", "allocate": "pilots", "aggregate": "tables", "join": "tables"}


@contextmanager
def exit_on_bad_input(title: str = "Error") -> Iterator[None]:
    """Snakemake would print a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"{title}: {error}")


class Jobs:
    """``workflow`` and ``config`` are those of the Snakefile."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self.call, self.state = Invocation(workflow), None
        self._scratch = TemporaryDirectory(prefix="depbayes-")
        # Named through the environment, so that no rule's command changes from run to run.
        os.environ["DEPBAYES_PYTHON"] = sys.executable
        if not self.call.is_main_process:
            with exit_on_bad_input():
                self._use(Plan.read())
            return
        os.environ.pop(PLANNERS_VARIABLES, None)
        with exit_on_bad_input():
            self._refuse_what_cannot_work()
        with exit_on_bad_input("Error in the config"):
            self.state = State(self._source(config), self.call.project)
        os.environ[PLANNERS_VARIABLES] = json.dumps(self.state.places.variables)
        self._use(self.state.plan)
        for line in self.state.causes():
            print(line, file=sys.stderr)
        if self.call.runs_jobs:
            if self.plan.source["skips_notebooks"] and any(self.state.reasons.values()):
                print("The notebooks are skipped; they need depbayes[notebooks].", file=sys.stderr)
            with exit_on_bad_input():
                self.state.begin()
            progress.expect(self.state.due_blocks())

    @property
    def environment(self) -> str | None:
        """For the record of each result. Under a module, `--sdm conda` is for the user's rules."""
        pattern = re.sub(r"[{}]", r"\g<0>\g<0>", str(self.call.project / _ENVIRONMENT))
        return None if self.call.deploys_conda else pattern

    def job(self, rule: str, wildcards: Any) -> Job:
        """The job that these wildcards name. ``rule`` is the id of a job that has none."""
        if (name := "/".join([rule.removesuffix("/{page}"), *wildcards])) not in self.plan.jobs:
            sys.exit(
                f"Error: the config has no job {name}. A dry run (-n) lists those that are due."
            )
        return self.plan.jobs[name]

    def rules(self, *kinds: str) -> dict[str, Job]:
        """A rule for each such job, by name. The notebooks share one, and so do the cases."""
        found = {}
        for job in self.plan.jobs_of(*kinds):
            rule = "aggregate" if job.rule == "join" else job.rule
            if pattern := _PAGES.get(rule):
                found[rule] = job.model_copy(update={"name": "{page}", "outputs": [pattern]})
            else:
                found[rule if job.name == ALL else re.sub(r"\W", "_", f"{rule}_{job.name}")] = job
        return found

    def inputs(self, job: Job, name: str = "") -> Any:
        """Its files of one ``name``, or else all of them by their names."""
        named: dict[str, list[Any]] = {}
        newer, reason = set[str](), self.state.reasons.get(job.id) if self.state else None
        if self.state:
            self.call.allow_braces_in_folder()
            with exit_on_bad_input():
                self.state.check_free(job)
            # A dry run has taken nothing down, and has set no date right.
            if not self.call.runs_jobs and reason == "":
                newer = self.state.newer_inputs(job)
            elif not self.call.runs_jobs and reason:
                named[name or "change"] = [self._latest_file] * job.has_record
        for file in job.inputs:
            kind = _INPUTS.get(self._makers[file].rule, "published")
            named.setdefault(kind, []).append(ancient(file) if file in newer else file)
        return named.get(name, []) if name else named

    def resources(self, rule: str) -> dict[str, Callable[..., Any]]:
        """Each that any job of the rule names. A retry asks for more memory and time."""

        def asking_for(name: str) -> Callable[..., Any]:
            def amount(wildcards: Any, input: Any, attempt: int, threads: int) -> Any:
                if (asked := self.job(rule, wildcards).resources.get(name)) is None:
                    given = {"input": input, "attempt": attempt, "threads": threads}
                    return self.call.default_resource(name, wildcards, rulename=rule, **given)
                return attempt * asked if name in _USUAL else asked

            return amount

        named = {name for job in self.plan.jobs_of(rule) for name in job.resources}
        return {name: asking_for(name) for name in sorted({*_USUAL, *named} - {"threads"})}

    def follow_pilots(self, pilots: list[Job]) -> None:
        """Once they have decided, the plan gets the further batches."""
        if self.state and self.state.follow_pilots(pilots):
            self._use(self.state.plan)
            if self.call.runs_jobs:
                self.state.write_plan()
                progress.expect(self.state.due_blocks())

    def targets(self, part: str) -> list[str]:
        """All that the `studies` or the `cases` publish."""
        if part not in self.plan.targets:
            sys.exit("Error in the config: cases: there are none; add one under series or stations")
        jobs = map(self.plan.jobs.__getitem__, self.plan.targets[part])
        return [file for job in jobs for file in job.outputs if file.startswith("reports/")]

    def outputs(
        self, job: Job, update: Callable[..., Any], report: Callable[..., Any]
    ) -> list[Any]:
        """Snakemake would delete a plain output before its job, whoever had written it."""
        files = {x: update(x) if x.startswith("reports/") else x for x in job.outputs}
        for file, text in job.captions.items():
            caption = Path(self._scratch.name, f"{Path(file).name}.rst")
            caption.write_text(re.sub(r"([*`|_\\])", r"\\\1", text), encoding="utf-8")
            category = Path(file).parent.name.capitalize()
            labels = {"name": Path(file).stem, "format": Path(file).suffix[1:]}
            files[file] = report(files[file], str(caption), category, labels=labels)
        return list(files.values())

    @cached_property
    def _latest_file(self) -> str:
        """As an input, it shows a dry run that a job's outputs are out of date."""
        (file := Path(self._scratch.name, "out-of-date")).touch()
        os.utime(file, (_LATEST, _LATEST))
        return str(file)

    def _use(self, plan: Plan) -> None:
        self.plan = plan
        self._makers = {file: job for job in plan.jobs.values() for file in job.outputs}

    def _source(self, config: Mapping[str, Any]) -> Source:
        """With no config, the folder's own config.yaml, or else the papers'."""
        if self.call.is_module and config:
            return Source([], given=json.loads(json.dumps(config, default=str)))
        files, overrides = ([], []) if self.call.is_module else self.call.take_config()
        own, project = Path("config.yaml"), self.call.project
        is_a_study = own.is_file() and not project.samefile(Path())
        return Source(files or [own if is_a_study else project / "config" / own], overrides)

    def _refuse_what_cannot_work(self) -> None:
        if not self.call.is_module and (self.call.deploys_conda or "--containerize" in sys.argv):
            raise InputError(
                "depbayes runs its jobs in the environment that runs Snakemake, so `--sdm conda`"
                " and `--containerize` have nothing to deploy. Create that environment with"
                f" `conda env create -f {self.call.project / _ENVIRONMENT}`, on this machine or in"
                " your image, activate it, and run without the option."
            )
        if {"--touch", "-t"} & {*sys.argv}:
            raise InputError(
                "--touch cannot mark results as current, since depbayes judges them by their"
                " content and never by their times. Run without it: a copied or moved folder"
                " is current as it is, and a dry run (-n) says why a job is due."
            )
        if self.call.has_prefix:
            raise InputError(
                "depbayes writes to results/ and reports/, so its module takes no `prefix`."
                " Remove it, and choose the folder with `workdir:` or `--directory`."
            )
        if self.call.runs_jobs and is_locked(Path()) and "--nolock" not in sys.argv:
            raise InputError(
                f"Another run is using {Path.cwd()}. If it was killed, finish it with `depbayes"
                " reproduce --resume` or `make resume`, and the same arguments as before."
            )
        for folder in map(Path, (".", "results", WORK, "reports", LOGS)):
            if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise InputError(
                    f"{folder.resolve()} is not a folder that you may write to. Copy the study to"
                    " one that is, or choose another with `--out` or `--directory`."
                )
