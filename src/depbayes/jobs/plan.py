"""The plan of a workflow run: every job, and where each result goes.

It is plain data, written to `PLAN` before any other job starts. So jobs never read the config, and
an edit to it cannot reach a run that is under way.
"""

import hashlib
import json
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from depbayes.errors import InputError
from depbayes.montecarlo.blocks import Block, schedule
from depbayes.options import Model

if TYPE_CHECKING:
    from depbayes.montecarlo.contracts import Study
    from depbayes.montecarlo.run import Run

WORK = "results/.workflow"
PLAN = f"{WORK}/plan.json"


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


@cache
def load_study(module: str) -> "Study":
    return cast("Study", import_module(module))


class Job(Model):
    """A call of ``step``, given as `module:name`, that ends by writing a receipt.

    ``task`` is all that the step is told, and ``after`` lists the receipts of the jobs whose
    results it reads. If it runs a user's code, ``own`` has the calls and their options.
    ``publishes`` has the names in `reports/` that are known beforehand.
    """

    rule: str
    name: str
    step: str
    task: dict[str, Any]
    after: list[str] = []
    own: list[tuple[str, dict[str, Any]]] = []
    publishes: list[str] = []
    megabytes: int = 1000
    minutes: int = 15

    @property
    def receipt(self) -> str:
        return f"{WORK}/{self.rule}/{self.name}.json"

    @property
    def scratch(self) -> Path:
        """A folder of the job's own, emptied before it starts. All that it leaves there counts."""
        return Path(WORK, self.rule, self.name)


class StoredRun(Model):
    """A run as JSON, with the module of its study and any file that its search fills."""

    module: str
    fields: dict[str, Any]
    searched: str = ""

    def load(self, folder: Path = Path()) -> "Run":
        import numpy as np

        fields = self.fields
        if self.searched:
            with np.load(folder / self.searched) as found:
                fields = fields | {name: found[name].tolist() for name in found}
        return load_study(self.module).Run.model_validate(fields)


class Batch(Model):
    """Runs of one scenario that share their jobs, with the same methods stored in each.

    ``runs`` are by their folders. The sizes are those of one replicate of them all.
    """

    scenario: str
    runs: dict[str, StoredRun]
    modes: list[str]
    stores_fits: bool
    own: list[tuple[str, dict[str, Any]]]
    after: list[str]
    replicates: int
    first_block: int
    largest_block: int
    seconds: float
    kept_bytes: int
    base_megabytes: int

    def blocks(self, replicates: int = 0) -> list[Block]:
        return list(
            schedule(max(replicates, self.replicates), self.first_block, self.largest_block)
        )

    def evaluations(self, key: str, replicates: int = 0) -> list[str]:
        """The receipts of its scores, under its ``key`` in the plan."""
        blocks = self.blocks(replicates)
        return [
            f"{WORK}/evaluate/{key}/{block}/{mode}.json" for block in blocks for mode in self.modes
        ]


class Entry(Model):
    """A run of the config, with where its results are: folders by method, and formulas' files."""

    run: StoredRun
    scenario: str
    batches: dict[str, str]
    folders: dict[str, str]
    formulas: dict[str, str]


class Plan(Model):
    """``home`` is the config's folder, and ``search_path`` where users' modules are looked for."""

    entries: list[Entry]
    batches: dict[str, Batch]
    jobs: dict[str, Job]
    versions: dict[str, str]
    home: str
    project: str
    search_path: list[str]
    source: dict[str, Any] = {}
    """Where the config came from, for the commands that read a finished study."""
    nonce: str = ""

    @classmethod
    def read(cls, folder: Path = Path()) -> "Plan":
        try:
            return cls.model_validate(json.loads((folder / PLAN).read_bytes()))
        except (OSError, ValueError):
            raise InputError(
                f"{folder.resolve()} holds no run of this version's workflow. Run"
                " `depbayes reproduce` there first."
            ) from None

    def moved_to(self, folder: Path) -> "Plan":
        """With the paths that lay in the folder of the run now in ``folder``, after a move."""
        old = Path(self.source["folder"])

        def moved(name: str) -> str:
            path = Path(name)
            return (
                str(folder.resolve() / path.relative_to(old)) if path.is_relative_to(old) else name
            )

        files = {moved(name): digest for name, digest in self.source["files"].items()}
        places = {"home": moved(self.home), "project": moved(self.project)}
        source = self.source | {"folder": moved(str(old)), "files": files}
        search_path = list(map(moved, self.search_path))
        return self.model_copy(update=places | {"source": source, "search_path": search_path})

    @property
    def studies(self) -> dict[str, str]:
        """The module of each study that runs, by its name."""
        return {entry.run.fields["study"]: entry.run.module for entry in self.entries}

    def job(self, receipt: str) -> Job:
        """Those of the chain are not listed, since a pilot may call for more blocks."""
        if receipt in self.jobs:
            return self.jobs[receipt]
        rule, key, block, *mode = receipt.removeprefix(f"{WORK}/").removesuffix(".json").split("/")
        return self.chain_job(rule, key, Block.parse(block), *mode)

    def chain_job(self, rule: str, key: str, block: Block, mode: str = "") -> Job:
        batch = self.batches[key]
        return Job(
            rule=rule,
            name=f"{key}/{block}/{mode}".rstrip("/"),
            step=f"depbayes.jobs.steps:{rule}",
            task={"batch": key, "block": str(block), "mode": mode},
            after=batch.after,
            own=batch.own,
            megabytes=batch.base_megabytes + 2 * len(block) * batch.kept_bytes // 10**6,
            minutes=2 + int(5 * len(block) * batch.seconds / 60),
        )

    def evaluations(self, totals: dict[str, int]) -> list[str]:
        """The receipts of all the scores, with the ``totals`` that pilots have set."""
        return [
            receipt
            for key, batch in self.batches.items()
            for receipt in batch.evaluations(key, totals.get(batch.scenario, 0))
        ]

    @property
    def pilots(self) -> dict[str, Job]:
        """The job that decides a scenario's replicates, for each that has a `target_se`."""
        return {job.task["scenario"]: job for job in self.jobs.values() if job.rule == "allocate"}

    def totals(self, folder: Path = Path()) -> dict[str, int]:
        """What those jobs decided."""
        files = {name: folder / job.task["file"] for name, job in self.pilots.items()}
        return {name: json.loads(file.read_bytes())["replicates"] for name, file in files.items()}

    def inputs(self, job: Job, folder: Path = Path()) -> list[str]:
        """The receipts that a job waits for. Its pilots must have run."""
        return job.after + (
            self.evaluations(self.totals(folder)) if job.rule == "aggregate" else []
        )
