"""A plan beside what its folder holds: what is out of date, and taking that down."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, suppress
from functools import cached_property
from pathlib import Path

from depbayes.errors import InputError
from depbayes.files.atomic import write_text
from depbayes.jobs.config import Source
from depbayes.jobs.paths import LOGS, PLAN, project_folder
from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.planner import Planner
from depbayes.jobs.publishing import REPORTS, check_free, in_reports, published_files, withdraw
from depbayes.jobs.store.cells import DESCRIPTIVE
from depbayes.jobs.store.steps import NOT_RUN, Record


class State:
    """Looking at a folder writes nothing to it.

    Attributes
    ----------
    reasons
        By id, why each job must run; "" if its outputs are current.
    """

    def __init__(self, source: Source, project: Path, folder: Path = Path()) -> None:
        self.folder, self._planner = folder, Planner(source, project, folder)
        self.places = self._planner.places
        self.reasons: dict[str, str] = {}
        self.plan = self._planner.plan({})
        if pilots := self.plan.jobs_of("allocate"):
            self._judge()
            self.follow_pilots([job for job in pilots if not self.reasons[job.id]])
        self._judge()

    @classmethod
    def recalled(cls, folder: Path) -> "State":
        """For the config files, as they are now, and the overrides that last ran in ``folder``."""
        last, where = Plan.read(folder).moved_to(folder), folder.resolve()
        source = Source.of(last)
        if missing := [file for file in source.files if not file.is_file()]:
            raise InputError(f"The config {missing[0]}, which last ran in {folder}, is gone.")
        # Planning runs users' code, which must find its files and modules as it did in that run.
        usual, sys.path[:] = list(sys.path), [*sys.path, *last.search_path]
        try:
            with chdir(where):
                return cls(source, project_folder(), where)
        finally:
            sys.path[:] = usual

    def follow_pilots(self, pilots: list[Job]) -> bool:
        """Plan the replicates that these jobs have called for. Returns whether that is news."""
        decisions = {x.name: json.loads((self.folder / x.outputs[0]).read_bytes()) for x in pilots}
        totals = self.plan.totals | {name: each["replicates"] for name, each in decisions.items()}
        if is_news := totals != self.plan.totals:
            self.plan = self._planner.plan(totals)
        return is_news

    def due_blocks(self) -> list[Job]:
        """The jobs of the new batches, and those that draw their samples."""
        new = [x for x in self.plan.jobs_of("evaluate") if self.reasons.get(x.id) != ""]
        samples = {job.inputs[0] for job in new}
        return new + [job for job in self.plan.jobs_of("simulate") if job.outputs[0] in samples]

    def causes(self) -> Iterator[str]:
        """For the user: why scores are computed again. There is no cause the first time."""
        causes, last = self._planner.store.causes, None
        with suppress(InputError):
            last = Plan.read(self.folder)
        new = (job for job in self.plan.jobs_of("evaluate", "measure") if self.reasons[job.id])
        for label in dict.fromkeys(job.task["batch"]["label"] for job in new):
            scenario = label.partition(".")[0]
            if cause := causes.get(label):
                yield f"Simulating {label} again: {cause}."
            elif change := last and _config_change(last, self.plan, scenario):
                yield f"Simulating what is new in {label}: {change}."

    def check_free(self, job: Job) -> None:
        """Refuse, before any job starts, to replace a file that is not as we wrote it."""
        made, names = self.made(job.id), in_reports(job.outputs)
        if names:
            check_free({*names, *made}.difference(self._inputs) if made else names, self.folder)

    def made(self, name: str) -> list[str]:
        """The names in `reports/` of what the job with this id last published."""
        record = Record.of(self.plan.jobs[name], self.folder)
        return in_reports(record.made if record else ())

    @property
    def outdated(self) -> list[str]:
        """The names in `reports/` that we published and that are no longer current."""
        current = (
            x for name, reason in self.reasons.items() if not reason for x in self.made(name)
        )
        return sorted(published_files(self.folder).difference(self._inputs, current))

    def newer_inputs(self, job: Job) -> set[str]:
        """Those that a copy or a wrong clock has dated after the outputs of a current job."""
        oldest = min(_dates([*job.outputs, _benchmark(job)]).values(), default=0)
        return {file for file, date in _dates(job.inputs).items() if date > oldest}

    def begin(self) -> None:
        """In the folder: take down what is out of date, and write the plan for the jobs."""
        withdraw(self.outdated, self._inputs)
        due = (self.plan.jobs[name] for name, reason in self.reasons.items() if reason)
        files = [Path(file) for job in due for file in job.outputs if not in_reports([file])]
        left_over = Path("results").glob("*/*-*/*-*/*.pickle")
        for file in (*files, *(x for x in left_over if x.stem.endswith(("samples", "-fits")))):
            file.unlink(missing_ok=True)
        self.write_plan()
        self.places.checksums.save()
        # Snakemake would take a current file for out of date, if it were older than its inputs.
        now = Path(PLAN).stat().st_mtime  # by the file server's clock
        for job in (job for job in self.plan.jobs.values() if self.reasons.get(job.id) == ""):
            dates = _dates([*job.outputs, _benchmark(job)])
            for name in dates if self.newer_inputs(job) or max(dates.values()) > now else ():
                os.utime(name)

    def write_plan(self) -> None:
        write_text(PLAN, self.plan.as_json())

    def _judge(self) -> None:
        due = dict[str, str]()
        for job in self.plan.jobs.values():
            if "batch" in job.task:
                cause = self._planner.store.causes.get(job.task["batch"]["label"], NOT_RUN)
                self.reasons[job.id] = "" if (self.folder / job.outputs[0]).exists() else cause
            elif job.has_record:
                record, earlier = (
                    Record.of(job, self.folder),
                    filter(None, map(due.get, job.inputs)),
                )
                own = record.change(job, self.places) if record else NOT_RUN
                self.reasons[job.id] = next(earlier, own)
            due |= dict.fromkeys(job.outputs, self.reasons.get(job.id, ""))

    @cached_property
    def _inputs(self) -> list[str]:
        """The names of the files in `reports/` that the config reads."""
        reports = (self.folder / REPORTS).resolve()
        paths = [Path(self.plan.home, name).resolve() for name in self.plan.source["named"]]
        return [path.relative_to(reports).as_posix() for path in paths if reports in path.parents]


def _dates(files: list[str]) -> dict[str, float]:
    return {file: Path(file).stat().st_mtime for file in files if Path(file).exists()}


def _benchmark(job: Job) -> str:
    """Snakemake counts it among the job's outputs."""
    return f"{LOGS}/{job.id}.tsv"


def _config_change(before: Plan, now: Plan, scenario: str) -> str:
    old, new = (
        next((each.run.fields for each in plan.entries if each.scenario == scenario), None)
        for plan in (before, now)
    )
    if not (old and new):
        return ""
    files = old.get("files", {})
    if edited := [name for name, state in new["files"].items() if files.get(name, state) != state]:
        return f"{edited[0]} has changed"
    old, new = (fields | fields["scenario"] for fields in (old, new))
    ignored = {*DESCRIPTIVE, "scenario", "values_per_row", "examples", "first"}
    keys = [key for key in new if old.get(key) != new[key] and key not in ignored]
    return f"the config's {', '.join(keys)} changed" if keys else ""
