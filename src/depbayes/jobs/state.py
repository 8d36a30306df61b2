"""A plan beside what its folder holds: which jobs are due, and which published files are not."""

import json
import sys
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO
from uuid import uuid4

from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.jobs.plan import WORK, Job, Plan
from depbayes.jobs.provenance.receipts import Inspector
from depbayes.jobs.publishing import PARTS, REPORTS, first_format_files, ledger


@dataclass(frozen=True)
class State:
    """Looking at a folder writes nothing to it."""

    plan: Plan
    folder: Path = Path()

    @classmethod
    def planned(cls, project: Path, files: Sequence[Path], overrides: Sequence[str]) -> "State":
        """For a run in the current folder. With no file, its own config.yaml, or the papers'."""
        from depbayes.jobs.config import Source
        from depbayes.jobs.planner import make_plan

        own = Path("config.yaml")
        is_a_study = own.is_file() and not project.samefile(Path())
        default = own if is_a_study else project / "config" / "config.yaml"
        return cls(make_plan(Source(files or [default], overrides), project, Path()))

    @classmethod
    def recalled(cls, folder: Path) -> "State":
        """For the config files, as they are now, and the overrides that last ran in ``folder``."""
        from depbayes.jobs.config import Source
        from depbayes.jobs.planner import make_plan
        from depbayes.jobs.project import project_folder

        last, where = Plan.read(folder).moved_to(folder), folder.resolve()
        source = Source([Path(name) for name in last.source["files"]], last.source["overrides"])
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

    def publishing(self, part: str) -> Job | None:
        """The last job of the ``studies`` or the ``cases``, if the config has any."""
        return self.plan.jobs.get(f"{WORK}/publish/{part}.json")

    def published(self, part: str) -> list[str]:
        """The files in `reports/` that are known before any job runs."""
        job = self.publishing(part)
        return [(REPORTS / name).as_posix() for name in job.publishes] if job else []

    def current_files(self, part: str) -> dict[str, str]:
        """The checksum of each name in `reports/` whose job is current."""
        found: dict[str, str] = {}
        publishing = self.publishing(part)
        for name in publishing.after if publishing else ():
            if not self.inspector.reason(name) and (receipt := self.inspector.receipt(name)):
                scratch = self.plan.job(name).scratch
                found |= {
                    Path(path).relative_to(scratch).as_posix(): digest
                    for path, digest in receipt.made.items()
                }
        return found

    def check_free(self, part: str) -> None:
        """Refuse, before any job starts, to replace a file that is not as we wrote it."""
        job = self.publishing(part)
        names = {*(job.publishes if job else ()), *self.current_files(part)}
        ledger(part, self.folder).check_free(sorted(names - first_format_files(self.folder)))

    @cached_property
    def stale(self) -> list[str]:
        """The receipts that are out of date, and the temporary files of a run that was killed."""
        scores = (
            path.relative_to(self.folder).as_posix()
            for key in self.plan.batches
            for path in (self.folder / WORK / "evaluate" / key).glob("*/[!.]*.json")
        )
        receipts = (name for name in (*self.plan.jobs, *scores) if (self.folder / name).exists())
        left = (
            path.relative_to(self.folder) for path in (self.folder / WORK).glob("*/*/*/*.pickle")
        )
        return [*filter(self.inspector.reason, receipts), *map(str, left)]

    @cached_property
    def outdated(self) -> dict[str, list[str]]:
        """For each part, the files that we published and that are no longer current."""
        found = {}
        for part in PARTS:
            current, owned = self.current_files(part), ledger(part, self.folder).owned()
            found[part] = [
                name
                for name in sorted(owned.difference(self._inputs))
                if current.get(name) != checksum(self.folder / REPORTS / name)
            ]
        return found

    @cached_property
    def draft(self) -> IO[str] | None:
        """The orders of the job `plan` in a temporary file; None if it has nothing to do."""
        try:
            is_new = Plan.read(self.folder).model_dump() | {"nonce": ""} != self.plan.model_dump()
        except InputError:
            is_new = True
        if not (is_new or self.stale or any(self.outdated.values())):
            return None
        # Snakemake would skip a stale job if the plan, which is its input, came out the same.
        plan = self.plan.model_dump() | {"nonce": uuid4().hex}
        orders = {
            "plan": plan,
            "stale": self.stale,
            "outdated": self.outdated,
            "inputs": self._inputs,
        }
        file = NamedTemporaryFile("w", prefix="depbayes-", suffix=".json")  # noqa: SIM115
        json.dump(orders, file)
        file.flush()
        return file

    @cached_property
    def _inputs(self) -> list[str]:
        """The names of the files in `reports/` that a case reads."""
        job, reports = self.publishing("cases"), (self.folder / REPORTS).resolve()
        paths = [Path(self.plan.home, name).resolve() for name in job.task["inputs"]] if job else []
        return [path.relative_to(reports).as_posix() for path in paths if reports in path.parents]
