"""A plan beside what its folder holds: which jobs are due, and which published files are stale."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.jobs.config import Source
from depbayes.jobs.paths import KEPT_SAMPLES, project_folder
from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.planner import make_plan
from depbayes.jobs.provenance.receipts import NOT_RUN, Inspector
from depbayes.jobs.publishing import REPORTS, check_free, in_reports, published_files
from depbayes.jobs.storing import DESCRIPTIVE


@dataclass(frozen=True)
class State:
    """Looking at a folder writes nothing to it."""

    plan: Plan
    folder: Path = Path()

    @classmethod
    def planned(
        cls,
        project: Path,
        files: Sequence[Path] = (),
        overrides: Sequence[str] = (),
        given: Mapping[str, Any] | None = None,
    ) -> "State":
        """For a run in the current folder. With no config, its own config.yaml, or the papers'."""
        own = Path("config.yaml")
        is_a_study = own.is_file() and not project.samefile(Path())
        default = own if is_a_study else project / "config" / "config.yaml"
        source = Source([], given=given) if given else Source(files or [default], overrides)
        return cls(make_plan(source, project, Path()))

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
                return cls(make_plan(source, project_folder(), where), folder)
        finally:
            sys.path[:] = usual

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.plan, self.folder)

    @cached_property
    def last_plan(self) -> Plan | None:
        with suppress(InputError):
            return Plan.read(self.folder)
        return None

    @property
    def is_new(self) -> bool:
        """Whether the folder has another plan, or shows a file that is out of date."""
        same = self.last_plan and self.last_plan.model_copy(update={"number": self.plan.number})
        return (
            not same or same.model_dump_json() != self.plan.model_dump_json() or bool(self.outdated)
        )

    def cause(self, job: Job) -> str:
        """For the user: why scores are computed again. It is "" the first time."""
        reason = self.inspector.reason(job.receipt)
        if reason != NOT_RUN or not self.last_plan:
            return "" if reason == NOT_RUN else reason
        scenario = self.plan.scores[job.task["batch"]].scenario
        old, new = (
            next((e.run.fields for e in plan.entries if e.scenario == scenario), None)
            for plan in (self.last_plan, self.plan)
        )
        if not (old and new):
            return ""
        before = old.get("files", {})
        if edited := [name for name, now in new["files"].items() if before.get(name, now) != now]:
            return f"{edited[0]} has changed"
        old, new = (fields | fields["scenario"] | {"scenario": None} for fields in (old, new))
        keys = [key for key in new if old.get(key) != new[key] and key not in DESCRIPTIVE]
        return f"the config's {', '.join(keys)} changed" if keys else ""

    @cached_property
    def current_files(self) -> dict[str, str]:
        """The checksum of each file that a current job has made."""
        names = (
            name for name in self.inspector.receipts_on_disk() if not self.inspector.reason(name)
        )
        receipts = filter(None, map(self.inspector.receipt, names))
        return {file: digest for receipt in receipts for file, digest in receipt.made.items()}

    def check_free(self, job: Job) -> None:
        """Refuse, before any job starts, to replace a file that is not as we wrote it."""
        receipt = self.inspector.receipt(job.receipt)
        if names := in_reports([*job.outputs, *(receipt.made if receipt else ())]):
            check_free(set(names).difference(self._inputs) if receipt else names, self.folder)

    @cached_property
    def outdated(self) -> list[str]:
        """The names in `reports/` that we published and that are no longer current."""
        return [
            name
            for name in sorted(published_files(self.folder).difference(self._inputs))
            if self.current_files.get(f"{REPORTS}/{name}") != checksum(self.folder / REPORTS / name)
        ]

    def orders(self, *, redraw: bool = False) -> dict[str, Any]:
        """For the first job: see `begin`. To ``redraw``, the samples that were kept are deleted."""
        batches, kept = [*self.plan.samples, *self.plan.scores], self.folder / KEPT_SAMPLES
        left = [file for name in batches for file in self.folder.glob(f"results/{name}/*/*.pickle")]
        for file in kept.glob("*/*/*"):
            if redraw or file.parent.relative_to(kept).as_posix() not in self.plan.samples:
                left.append(file)
        return {
            "plan": self.plan.as_json(),
            "outdated": self.outdated,
            "inputs": self._inputs,
            "left_over": [str(file.relative_to(self.folder)) for file in left],
            "kept": list(self.current_files),
        }

    @cached_property
    def _inputs(self) -> list[str]:
        """The names of the files in `reports/` that the config reads."""
        reports = (self.folder / REPORTS).resolve()
        paths = [Path(self.plan.home, name).resolve() for name in self.plan.source["named"]]
        return [path.relative_to(reports).as_posix() for path in paths if reports in path.parents]
