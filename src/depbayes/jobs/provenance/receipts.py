"""The one rule of staleness.

A job ends by writing a receipt: its task, the results it read, the code and files it used, and the
files it made. Its results are current exactly while all of these are as the receipt says. Neither
modification times nor Snakemake's own records decide anything.
"""

import json
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from depbayes.errors import InputError
from depbayes.files.atomic import write_text
from depbayes.files.ledger import checksum
from depbayes.jobs.plan import Job, Plan, fingerprint
from depbayes.jobs.provenance.recorder import Recorder
from depbayes.jobs.provenance.usage import MODULE, Places, Use, is_installed

# Known by their versions, as hashing them for every job would be slow: module and distribution.
VERSIONED = {
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
    "matplotlib": "matplotlib",
    "sklearn": "scikit-learn",
    "statsmodels": "statsmodels",
}


@dataclass(frozen=True)
class Receipt:
    task: str
    after: dict[str, str]
    used: list[Use]
    versions: dict[str, str]
    made: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> "Receipt | None":
        try:
            fields = json.loads(path.read_bytes())
            used = [
                Use(anchor, name, state, None if functions is None else tuple(functions), absolute)
                for anchor, name, state, functions, absolute in fields["used"]
            ]
            return cls(**fields | {"used": used})
        except (OSError, ValueError, TypeError, LookupError):
            return None

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(vars(self)))

    @property
    def digest(self) -> str:
        """What a later job depends on. A result that comes out the same changes nothing."""
        return fingerprint(self.made)


def places_of(plan: Plan, folder: Path) -> Places:
    folders = {"config": Path(plan.home), "folder": folder.resolve(), "project": Path(plan.project)}
    return Places(folders, plan.search_path)


@dataclass
class Inspector:
    """Says which jobs of a plan are out of date in ``folder``, and why.

    Without ``libraries``, only a change of the user's own code and data counts.
    """

    plan: Plan
    folder: Path = Path()
    libraries: bool = True
    _reasons: dict[str, str] = field(default_factory=dict)
    _receipts: dict[str, Receipt | None] = field(default_factory=dict)

    @cached_property
    def places(self) -> Places:
        return places_of(self.plan, self.folder)

    def receipt(self, name: str) -> Receipt | None:
        if name not in self._receipts:
            self._receipts[name] = Receipt.read(self.folder / name)
        return self._receipts[name]

    def reason(self, name: str) -> str:
        """Why the job of this receipt must run; "" if its results are current."""
        if name not in self._reasons:
            self._reasons[name] = self._find_reason(self.plan.job(name))
        return self._reasons[name]

    def _find_reason(self, job: Job) -> str:
        receipt = self.receipt(job.receipt)
        if reason := next(filter(None, map(self.reason, job.after)), ""):
            return reason
        if receipt is None:
            return f"{job.rule} has not run for {job.name}"
        inputs = self.plan.inputs(job, self.folder)
        if reason := next(filter(None, map(self.reason, inputs)), ""):
            return reason
        digests = {name: found.digest for name in inputs if (found := self.receipt(name))}
        if receipt.task != fingerprint(job.task) or receipt.after != digests:
            return "the config has changed"
        for name, version in receipt.versions.items():
            if self.libraries and self.plan.versions.get(name) != version:
                return f"the version of {name} has changed"
        for use in receipt.used:
            if (self.libraries or self._is_the_users(use)) and not self.places.is_same(use):
                return f"{self._shown(use)} has changed"
        for name, expected in receipt.made.items():
            if not (self.folder / name).is_file() or checksum(self.folder / name) != expected:
                return f"{name} is missing or damaged"
        return ""

    def _is_the_users(self, use: Use) -> bool:
        paths = self.places.locate(use)
        return use.anchor != "project" and any(not is_installed(path) for path in paths)

    def _shown(self, use: Use) -> str:
        paths = self.places.locate(use)
        return str(paths[0]) if paths and use.anchor == MODULE else use.absolute or use.path


@dataclass
class Context:
    """What a step is handed, beside its task, and what its receipt is made from."""

    plan: Plan
    job: Job
    recorder: Recorder
    made: list[Path] = field(default_factory=list)
    inherited: list[tuple[list[Use], dict[str, str]]] = field(default_factory=list)

    @property
    def scratch(self) -> Path:
        return self.job.scratch

    def usage(self) -> tuple[list[Use], dict[str, str]]:
        """The files and library versions that this job used, with those that it inherited."""
        calls, options = [call for call, _ in self.job.own], [given for _, given in self.job.own]
        loaded = ["python", *(name for module, name in VERSIONED.items() if module in sys.modules)]
        used = self.recorder.finish(calls, options)
        versions = {name: self.plan.versions[name] for name in loaded}
        for more_used, more_versions in self.inherited:
            used, versions = used + more_used, versions | more_versions
        return list(dict.fromkeys(used)), versions

    def check_inputs(self) -> dict[str, str]:
        """The digests of the results that it reads, which must still be current."""
        inspector, digests = Inspector(self.plan), {}
        for name in self.plan.inputs(self.job):
            receipt = inspector.receipt(name)
            reason = inspector.reason(name) if self.job.rule in _GATES or not receipt else ""
            if reason or not receipt:
                raise InputError(
                    f"{reason} since the run began. Run again: only what it affects is repeated."
                )
            digests[name] = receipt.digest
        return digests

    def sign(self, after: dict[str, str]) -> None:
        used, versions = self.usage()
        files = {*self.made, *(path for path in self.scratch.rglob("*") if path.is_file())}
        made = {path.as_posix(): checksum(path) for path in sorted(files)}
        Receipt(fingerprint(self.job.task), after, used, versions, made).write(
            Path(self.job.receipt)
        )


# These look at everything before them again, so that no edit during the run reaches a report.
_GATES = ("aggregate", "publish")
