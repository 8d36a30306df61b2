"""What the Snakefile asks while Snakemake builds its graph: each job's inputs, and if it is due.

Receipts alone decide what runs. A job that is due is forced. A job that is current keeps the inputs
that it ran with, marked as ancient, so that neither a file's time nor another job can start it.
Those inputs include temporary files with the number of their run in their names, which is how one
method can be scored again while the others that shared its samples are left alone.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger

from depbayes.errors import InputError
from depbayes.jobs import progress
from depbayes.jobs.paths import LOGS, WORK
from depbayes.jobs.plan import ALL, Job, Plan
from depbayes.jobs.state import State
from depbayes.montecarlo.blocks import Block

_ENVIRONMENT = "environment.yml"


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
        self._workflow, self._modifier = workflow, workflow.modifier
        self.is_module = not workflow.modifier.is_main_snakefile()
        self.project = Path(workflow.current_basedir.get_path_or_uri(secret_free=True))
        self._scratch = TemporaryDirectory(prefix="depbayes-")
        self._due: dict[str, bool] = {}
        self._said: set[str] = set()
        self.state = None
        if workflow.is_main_process:
            with exit_on_bad_input():
                self._refuse_what_cannot_work()
            with exit_on_bad_input("Error in the config"):
                self.state = self._planned(config)
        self.plan = self.state.plan if self.state else self._stored_plan(config)
        # Named through the environment, so that no rule's command changes from run to run.
        os.environ.update(DEPBAYES_PYTHON=sys.executable, DEPBAYES_DRAFT=str(self._draft))

    @property
    def environment(self) -> str | None:
        """For the record of each result. Under a module, `--sdm conda` is for the user's rules."""
        pattern = re.sub(r"[{}]", r"\g<0>\g<0>", str(self.project / _ENVIRONMENT))
        return None if self._deploys_conda else pattern

    def job(self, rule: str, wildcards: Any) -> Job:
        """The job of a rule that these wildcards name."""
        parts = [value for key, value in wildcards.items() if key != "run"]
        try:
            return self.plan.job(f"{WORK}/{rule}/{'/'.join(parts)}.json")
        except (LookupError, ValueError):
            sys.exit(f"Error: the config has no job `{rule}` for {'/'.join(parts)}.")

    def rule_name(self, job: Job) -> str:
        """Of a rule that is written for one job."""
        rule = "aggregate" if job.rule == "join" else job.rule
        return rule if job.name == ALL else re.sub(r"\W", "_", f"{rule}_{job.name}")

    def inputs(self, job: Job, run: str | None = None) -> dict[str, Any]:
        """``run`` is the number in the name of the job's output, if that is temporary."""
        with exit_on_bad_input():
            plan, *files = self._inputs(job, run)
        return {"plan": plan, "files": files}

    def plan_file(self, job: Job) -> Any:
        """The first of its `inputs`, which is known even before the pilots have run."""
        is_current = self.state and not self.is_due(job)
        return self.inputs(job)["plan"] if is_current else self.plan.file

    def is_due(self, job: Job) -> bool:
        """Whether it is out of date, or it or a job before it is forced."""
        assert self.state
        if job.receipt not in self._due:
            self._due[job.receipt] = bool(
                self.state.inspector.reason(job.receipt)
                or self._is_forced(job)
                or any(map(self.is_due, self.plan.earlier_jobs(job)))
            )
        return self._due[job.receipt]

    def prepare(self) -> list[str]:
        """For the job `plan`, which has no inputs: leave it its orders."""
        self._adjust_snakemake()
        with exit_on_bad_input():
            if self._workflow.touch:
                raise InputError(
                    "--touch cannot mark results as current, since depbayes judges them by their"
                    " content and never by their times. Run without it: a copied or moved folder"
                    " is current as it is, and a dry run (-n) says why a job is due."
                )
            if self.state and not self._workflow.dryrun and not self._draft.exists():
                seconds = getattr(self._workflow.execution_settings, "latency_wait", 0)
                os.environ["DEPBAYES_LATENCY"] = str(seconds)
                orders = self.state.orders(redraw=self._forces("plan", "simulate", "evaluate"))
                self._draft.write_text(json.dumps(orders), encoding="utf-8")
                self.state.inspector.roots.checksums.save()
                if self.plan.source["skips_notebooks"]:
                    logger.warning("The notebooks are skipped; they need depbayes[notebooks].")
        return []

    def targets(self, part: str) -> list[str]:
        """All that the `studies` or the `cases` publish, and the plan if the folder's is old."""
        if part not in self.plan.targets:
            sys.exit("Error in the config: cases: there are none; add one under series or stations")
        jobs = map(self.plan.job, self.plan.targets[part])
        files = [file for job in jobs for file in job.outputs if file.startswith("reports/")]
        with exit_on_bad_input():
            return files + [self.plan.file] * bool(self.state and self.state.is_new)

    def outputs(
        self, job: Job, update: Callable[..., Any], report: Callable[..., Any]
    ) -> list[Any]:
        """Snakemake would delete a plain output before its job, whoever had written it."""
        files = {
            file: update(file) if file.startswith("reports/") else file for file in job.outputs
        }
        for file, text in job.captions.items():
            caption = Path(self._scratch.name, f"{Path(file).name}.rst")
            caption.write_text(re.sub(r"([*`|_\\])", r"\\\1", text), encoding="utf-8")
            category = Path(file).parent.name.capitalize()
            labels = {"name": Path(file).stem, "format": Path(file).suffix[1:]}
            files[file] = report(files[file], str(caption), category, labels=labels)
        return list(files.values())

    def group(self, job: Job) -> str | None:
        """On a cluster, the steps of a block travel as one job, unless their samples are shared."""
        batches = self.plan.scores.items()
        members = (each for name, each in batches if job.task["batch"] in (name, each.samples))
        return "block" if next(members).is_grouped else None

    @property
    def _draft(self) -> Path:
        return Path(self._scratch.name, "orders.json")

    @property
    def _deploys_conda(self) -> bool:
        methods = self._workflow.deployment_settings.deployment_method
        return any(method.name == "CONDA" for method in methods)

    def _adjust_snakemake(self) -> None:
        persistence = self._workflow.persistence
        if "{" in str(getattr(persistence, "_lockdir", "")):  # Snakemake would see a wildcard.
            persistence._lockdir = os.path.relpath(persistence._lockdir)
        # Its usual limit of 100 new jobs a second delays the end of every run by a second.
        settings = self._workflow.scheduling_settings
        limit = getattr(settings, "max_jobs_per_timespan", None)
        if limit and (limit.max_jobs, limit.timespan) == (100, 1) and self._workflow.local_exec:
            settings.max_jobs_per_timespan = None

    def _planned(self, config: Mapping[str, Any]) -> State:
        if self.is_module:
            return State.planned(self.project, given=json.loads(json.dumps(config, default=str)))
        settings = self._workflow.config_settings
        # A Snakefile that includes ours may have a `configfile:`, which the command line overrides.
        named = map(Path, self._workflow.configfiles[len(settings.configfiles) :])
        files = [*named, *settings.configfiles]
        state = State.planned(self.project, files, settings.config_args or [])
        # A cluster's node would read the files again, and fail on one that is being edited.
        settings.configfiles = []
        return state

    def _stored_plan(self, config: Mapping[str, Any]) -> Plan:
        """For a job that Snakemake runs in another process. A user's job may precede our plan."""
        with suppress(InputError):
            if (plan := Plan.read()).targets:
                return plan
        with exit_on_bad_input("Error in the config"):
            return self._planned(config).plan

    def _refuse_what_cannot_work(self) -> None:
        if not self.is_module and (self._deploys_conda or "--containerize" in sys.argv):
            raise InputError(
                "depbayes runs its jobs in the environment that runs Snakemake, so `--sdm conda`"
                " and `--containerize` have nothing to deploy. Create that environment with"
                f" `conda env create -f {self.project / _ENVIRONMENT}`, on this machine or in your"
                " image, activate it, and run without the option."
            )
        if self._modifier.modify_path("results/") != "results/":
            raise InputError(
                "depbayes writes to results/ and reports/, so its module takes no `prefix`."
                " Remove it, and choose the folder with `workdir:` or `--directory`."
            )
        for folder in map(Path, (".", "results", WORK, "reports", LOGS)):
            if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise InputError(
                    f"{folder.resolve()} is not a folder that you may write to. Copy the study to"
                    " one that is, or choose another with `--out` or `--directory`."
                )

    def _inputs(self, job: Job, run: str | None) -> list[Any]:
        if self.state is None:
            return self.plan.inputs(job)
        if run:
            return list(map(ancient, self._inputs_of_temporary(job, int(run))))
        self.state.check_free(job)
        if not self.is_due(job) and (receipt := self.state.inspector.receipt(job.receipt)):
            return list(map(ancient, receipt.inputs))
        self._workflow.dag.forcefiles.update(job.outputs)
        if job.rule == "evaluate":
            self._announce(job)
        return self.plan.inputs(job)

    def _inputs_of_temporary(self, job: Job, run: int) -> list[str]:
        """In an earlier run, `fit` had the inputs of its `evaluate`, but for its own output."""
        assert self.state
        plan = self.plan.model_copy(update={"number": run})
        scores = self.state.inspector.receipt(job.receipt.replace("/fit/", "/evaluate/", 1))
        if job.rule == "fit" and scores and plan.file in scores.inputs:
            return [file for file in scores.inputs if "-fits." not in Path(file).name]
        if job.rule == "simulate" and run == self.plan.number:
            self._announce(job)
        return plan.inputs(job)

    def _is_forced(self, job: Job) -> bool:
        """By `--forcerun`, `--force` or `--forceall`, or because a kill left it unfinished."""
        dag, names = self._workflow.dag, {"plan", job.rule, self.rule_name(job)}
        if job.rule == "evaluate":
            names |= {"simulate", *["fit"] * self.plan.scores[job.task["batch"]].stores_fits}
        if self._forces(*names) or dag.forcefiles.intersection(job.outputs):
            return True
        return bool(self._workflow.persistence._filter_incomplete_keys(job.outputs))

    def _forces(self, *rules: str) -> bool:
        forced = {rule.name for rule in self._workflow.dag.forcerules}
        return bool(forced.intersection(map(self._modifier.modify_rulename, rules)))

    def _announce(self, job: Job) -> None:
        """To the progress bar; and to the user, if it is a change that makes the job run."""
        assert self.state
        name, block = job.task["batch"], Block.parse(job.task["block"])
        if job.rule == "simulate":
            batch = self.plan.samples[name]
            scored = {f"{name}/{block}": len(block) * len(batch.runs)}
            progress.announce(job.receipt, len(block) * batch.seconds, scored)
            return
        progress.announce(job.receipt, len(block) * self.plan.scores[name].seconds, {})
        if cause := self.state.cause(job):
            line = f"Simulating {name.rpartition('-')[0]} again: {cause}."
            if line not in self._said:
                self._said.add(line)
                logger.warning(line)
