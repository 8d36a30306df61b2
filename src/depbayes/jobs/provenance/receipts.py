"""The one rule of staleness.

A job ends by writing a receipt: its task, the results it read, the code and files it used, and the
files it made. Its results are current exactly while all of these are as the receipt says. Neither
modification times nor Snakemake's own records decide anything.
"""

import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Literal

from depbayes.files.atomic import write_text
from depbayes.jobs.paths import WORK
from depbayes.jobs.plan import Job, Plan, fingerprint
from depbayes.jobs.provenance.dependencies import ENVIRONMENT, MODULE, Dependency, SearchRoots
from depbayes.jobs.provenance.folder import could_be_read_unheard, path_in_study, study_files
from depbayes.jobs.provenance.paper_files import PaperFiles
from depbayes.jobs.provenance.source import FORMAT_2
from depbayes.jobs.provenance.usage import Usage
from depbayes.montecarlo.loading import is_installed

NOT_RUN = "it has not run with this config"


@dataclass(frozen=True)
class Receipt:
    """``after`` has the digests of earlier jobs' receipts, and ``inputs`` the job's input files."""

    task: str
    after: dict[str, str]
    made: dict[str, str]
    usage: Usage
    inputs: list[str]

    @classmethod
    def read(cls, path: Path) -> "Receipt | None":
        try:
            given = json.loads(path.read_bytes())
            mark = [] if "inputs" in given else [FORMAT_2]
            given["used"] = [
                Dependency(anchor, name, state, names and (*names, *mark), absolute)
                for anchor, name, state, names, absolute in given["used"]
            ]
            usage = Usage(
                **{key.name: given[key.name] for key in fields(Usage) if key.name in given}
            )
            return cls(given["task"], given["after"], given["made"], usage, given.get("inputs", []))
        except (OSError, ValueError, TypeError, LookupError):
            return None

    def write(self, path: Path) -> None:
        own = {key: value for key, value in vars(self).items() if key != "usage"}
        write_text(path, json.dumps(own | vars(self.usage)))

    @property
    def digest(self) -> str:
        """What a later job depends on. A result that comes out the same changes nothing."""
        return fingerprint(self.made)


def task_digest(job: Job) -> str:
    """The order of a task's keys counts, as it is the order of methods in a legend."""
    return fingerprint(json.dumps(job.task), job.outputs)


@dataclass
class Inspector:
    """Says which jobs of a plan are out of date in ``folder``, and why.

    The ``scope`` "heard" leaves out the environment and the files that were not heard, which a
    run cannot be asked to hold still. "users" is for reading finished results: it leaves out the
    environment, new files, and every library.
    """

    plan: Plan
    folder: Path = Path()
    scope: Literal["all", "heard", "users"] = "all"
    _reasons: dict[str, str] = field(default_factory=dict)
    _receipts: dict[str, Receipt | None] = field(default_factory=dict)

    @cached_property
    def roots(self) -> SearchRoots:
        return SearchRoots.of(self.plan, self.folder)

    def receipt(self, name: str) -> Receipt | None:
        if name not in self._receipts:
            self._receipts[name] = Receipt.read(self.folder / name)
        return self._receipts[name]

    def reason(self, name: str) -> str:
        """Why the job of this receipt must run; "" if its results are current."""
        if name not in self._reasons:
            self._reasons[name] = self._find_reason(self.plan.job(name))
        return self._reasons[name]

    def change(self, name: str) -> str:
        """What has changed of all that a job used and made, whatever its task; "" if nothing."""
        if (receipt := self.receipt(name)) is None:
            return NOT_RUN
        if change := self.changed_usage(receipt.usage):
            return change
        for file, expected in receipt.made.items():
            if self.roots.state(self.folder / file) != expected:
                return f"{file} is missing or damaged"
        return ""

    def changed_usage(self, usage: Usage) -> str:
        for name, version in usage.versions.items() if self.scope != "users" else ():
            if self.plan.versions.get(name) != version:
                return f"the version of {name} has changed"
        for used in usage.used:
            if not self.roots.is_unchanged(used) and self._counts(used):
                return f"{self._shown(used)} has changed"
        return "" if usage.unheard is None or self.scope == "heard" else self._changed_folder(usage)

    def receipts_on_disk(self) -> list[str]:
        """Those of this plan's jobs, whatever the number of replicates that they were for."""
        scores = (
            path.relative_to(self.folder).as_posix()
            for name in self.plan.scores
            for path in (self.folder / WORK / "evaluate" / name).glob("*/[!.]*.json")
        )
        return [name for name in (*self.plan.jobs, *scores) if self.receipt(name)]

    def _find_reason(self, job: Job) -> str:
        if reason := next(filter(None, map(self.reason, job.after)), ""):
            return reason
        if (receipt := self.receipt(job.receipt)) is None:
            return NOT_RUN
        earlier = [each.receipt for each in self.plan.earlier_jobs(job, self.folder)]
        if reason := next(filter(None, map(self.reason, earlier)), ""):
            return reason
        if receipt.task != task_digest(job):
            return "the config has changed"
        if receipt.after != {
            name: found.digest for name in earlier if (found := self.receipt(name))
        }:
            return "the results that it reads have changed"
        return self.change(job.receipt)

    def _changed_folder(self, usage: Usage) -> str:
        before, now = usage.unheard or {}, self._study_files
        changed = [name for name in before if now.get(name) != before[name]]
        if self.scope == "all":
            known = before.keys() | usage.read
            changed += [name for name in now if name not in known and could_be_read_unheard(name)]
        for name in changed:
            read, written = self._accounted_for
            # A file in a folder that other code lists belongs to that code, if it is new.
            is_others = name in read or (name not in before and name.rpartition("/")[0] in read)
            is_others = is_others or name in self._paper_files
            if name not in written and (not is_others or name in usage.suspected):
                event = "has changed" if name in before else "is new"
                return (
                    f"{path_in_study(name, self.roots)} {event}, and your code might read it (the"
                    " key `inputs` says what it does read)"
                )
        return ""

    @cached_property
    def _paper_files(self) -> PaperFiles:
        return PaperFiles.of(self.plan, self.roots)

    @cached_property
    def _study_files(self) -> dict[str, str]:
        return study_files(self.plan, self.roots)

    @cached_property
    def _accounted_for(self) -> tuple[set[str], set[str]]:
        """The files that the config names or some job was heard to read; and those it wrote."""
        usages = [found.usage for name in self.receipts_on_disk() if (found := self.receipt(name))]
        read = {*self.plan.source.get("named", ()), *(name for u in usages for name in u.read)}
        return read, {name for usage in usages for name in usage.written}

    def _counts(self, used: Dependency) -> bool:
        if self.scope == "all" or used.anchor == ENVIRONMENT:
            return self.scope == "all"
        if self.scope == "heard":
            return True
        is_ours = used.anchor == "project" or used.path.startswith("depbayes/")
        return not is_ours and not all(map(is_installed, self.roots.locate(used)))

    def _shown(self, used: Dependency) -> str:
        if used.anchor == ENVIRONMENT:
            return f"the environment variable {used.path}"
        paths = self.roots.locate(used)
        return str(paths[0]) if paths and used.anchor == MODULE else used.absolute or used.path
