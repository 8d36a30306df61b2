"""The plan of a workflow run: every job, and the files that it reads and makes.

It is plain data, which the first job writes. Other jobs read the plan and never the config, so an
edit to the config cannot reach a run that is under way.
"""

import hashlib
import json
import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from depbayes.errors import InputError
from depbayes.jobs.migration import from_format_2
from depbayes.jobs.paths import PLAN, WORK
from depbayes.montecarlo.blocks import Block, split
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.contracts import NO_MODE
from depbayes.montecarlo.run import Run
from depbayes.options import Model

ALL = "studies"  # the name of a job that serves them all

_NO_MODE_WORD = "all"  # in the names of files
_BLOCK_FILE = re.compile(r"results/(.+)/(\d+-\d+)/(?:(\w+)-)?(samples|fits|scores)\.")
_RULE_OF = {"samples": "simulate", "fits": "fit", "scores": "evaluate"}

Location = tuple[str, str]  # an .npz file, and the prefix of some keys in it


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def key_prefix(position: int, count: int) -> str:
    """Of the arrays of one of the ``count`` runs or formulas that share a file."""
    return f"{position}/" if count > 1 else ""


class Job(Model):
    """One job of a rule. It ends by writing a receipt, unless its output is temporary."""

    rule: str
    name: str
    task: dict[str, Any]
    """All that its step is told."""
    outputs: list[str]
    after: list[str] = []
    """The receipts of the jobs whose outputs it reads."""
    scores: list[str] = []
    """The batches whose scores it reads as well, however many a pilot calls for."""
    own: list[OwnCall] = []
    """The user's code that it runs."""
    captions: dict[str, str] = {}
    """Of the outputs that Snakemake's own report shows."""
    megabytes: int = 1000
    minutes: int = 15

    @property
    def receipt(self) -> str:
        return f"{WORK}/{self.rule}/{self.name}.json"


class StoredRun(Model):
    """A run as JSON. ``kind`` names its class, and ``searched`` arrays that replace some fields."""

    kind: str
    fields: dict[str, Any]
    searched: Location | None = None

    def load(self, folder: Path = Path()) -> Run:
        fields = self.fields
        if self.searched:
            from depbayes.montecarlo.scores import Stored

            found = Stored(folder / self.searched[0], self.searched[1]).load()
            fields = fields | {name: array.tolist() for name, array in found.items()}
        run: Run = resolve_name(self.kind).model_validate(fields)
        return run


class Batch(Model):
    """Runs of one scenario that share their jobs and files. Sizes are for one replicate of all."""

    scenario: str
    runs: list[StoredRun]
    replicates: int
    splits: list[tuple[int, int]]
    """A first and a largest block size. Each pair splits the blocks of the one before."""
    own: list[OwnCall] = []
    after: list[str] = []
    seconds: float = 0.0
    kept_bytes: int = 0
    base_megabytes: int = 0
    keeps_samples: bool = False
    """Whether a copy of its samples stays, so that an edited method needs no new simulation."""

    def blocks(self, total: int = 0) -> list[Block]:
        """``total`` is what a pilot called for."""
        return _blocks(max(total, self.replicates), tuple(self.splits))


class ScoreBatch(Batch):
    """With the built-in methods, or with one of the user's."""

    modes: list[str]
    samples: str = ""
    """The batch that simulates its data."""
    positions: list[int] = []
    """Of each run's data in that batch."""
    stores_fits: bool = False
    is_grouped: bool = False
    """Whether a cluster runs a block's simulate, fit and evaluate as one job."""
    receipts: str = ""
    """The folder of its receipts, if that is not named as the batch is."""


class Entry(Model):
    """A run of the config, with where its results are."""

    run: StoredRun
    scenario: str
    scores: dict[str, tuple[str, int]]
    """By method: the batch, and the run's position in it."""
    formulas: dict[str, Location]


class Plan(Model):
    """A batch's name is its folder below `results/`."""

    format: Literal[3] = 3
    number: int = 1
    """Counts the runs in this folder. It is in the names of a run's temporary files."""
    entries: list[Entry]
    samples: dict[str, Batch] = {}
    scores: dict[str, ScoreBatch]
    jobs: dict[str, Job]
    """By their receipts. Those of simulate, fit and evaluate are made when they are asked for."""
    targets: dict[str, list[str]] = {}
    """The receipts of the jobs that publish, for `studies` and for `cases`."""
    trials: dict[str, dict[str, Any]] = {}
    """What trials of the user's code have shown in this folder, by the fingerprints of runs."""
    versions: dict[str, str]
    home: str
    """The config's folder."""
    project: str
    search_path: list[str]
    """Where modules are looked for."""
    source: dict[str, Any] = {}
    """Where the config came from, for the commands that read a finished study."""

    @classmethod
    def read(cls, folder: Path = Path(), file: str = PLAN) -> "Plan":
        try:
            fields = json.loads((folder / file).read_bytes())
            if "format" not in fields:
                return cls.model_validate(from_format_2(fields))
            long_lists = fields.pop("long_lists")
            for run in _fields_of_runs(fields):
                run |= {key: long_lists[name] for key, name in run.pop("long_lists", {}).items()}
            return cls.model_validate(fields)
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(
                f"{folder.resolve()} holds no run that this version can read. Run"
                " `depbayes reproduce` there first."
            ) from None

    def as_json(self) -> dict[str, Any]:
        """Every job reads this, so a long list that runs share, such as stations, stands once."""
        fields, long_lists = self.model_dump(mode="json"), {}
        for run in _fields_of_runs(fields):
            for key in [key for key in run if isinstance(run[key], list) and len(run[key]) > 100]:
                name = run.setdefault("long_lists", {})[key] = fingerprint(run[key])
                long_lists[name], run[key] = run[key], None
        return fields | {"long_lists": long_lists}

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
    def file(self) -> str:
        """This run's own copy of the plan, which is an input of each of its jobs."""
        return f"{WORK}/plan.{self.number}.json"

    @property
    def studies(self) -> list[str]:
        return list(dict.fromkeys(entry.run.fields["study"] for entry in self.entries))

    def jobs_of(self, rule: str) -> list[Job]:
        return [job for job in self.jobs.values() if job.rule == rule]

    @property
    def paper_calls(self) -> list[OwnCall]:
        """The functions of the user's own figures and tables."""
        return [own for job in self.jobs_of("figure") + self.jobs_of("table") for own in job.own]

    def job(self, receipt: str) -> Job:
        if receipt in self.jobs:
            return self.jobs[receipt]
        rule, study, batch, block, *mode = receipt[len(WORK) + 1 : -len(".json")].split("/")
        word = "".join(mode)
        mode_name = NO_MODE if word == _NO_MODE_WORD else word
        return self.block_job(rule, f"{study}/{batch}", Block.parse(block), mode_name)

    def job_making(self, file: str) -> Job:
        for job in self.jobs.values():
            if file in job.outputs:
                return job
        name, block, word, kind = _BLOCK_FILE.findall(file)[0]
        return self.job(f"{WORK}/{_RULE_OF[kind]}/{Path(name, block, word)}.json")

    def block_job(self, rule: str, name: str, block: Block, mode: str = NO_MODE) -> Job:
        """The job `simulate`, `fit` or `evaluate` for one block of the batch ``name``."""
        word, task = mode or _NO_MODE_WORD, {"batch": name, "block": str(block), "mode": mode}
        batch = self.samples[name] if rule == "simulate" else self.scores[name]
        file = {
            "simulate": f"samples.{self.number}.pickle",
            "fit": f"{word}-fits.{self.number}.pickle",
            "evaluate": f"{word}-scores.npz",
        }[rule]
        return Job.model_construct(
            rule=rule,
            name=f"{name}/{block}/{word}" if isinstance(batch, ScoreBatch) else f"{name}/{block}",
            task=task | ({"samples": batch.samples} if isinstance(batch, ScoreBatch) else {}),
            outputs=[f"results/{name}/{block}/{file}"],
            after=batch.after,
            own=batch.own,
            megabytes=batch.base_megabytes + 2 * len(block) * batch.kept_bytes // 10**6,
            minutes=2 + int(4 * len(block) * batch.seconds / 60),
        )

    def evaluations(self, name: str, totals: dict[str, int]) -> list[Job]:
        """The jobs that score the batch ``name``, with the ``totals`` that pilots have set."""
        batch = self.scores[name]
        blocks = batch.blocks(totals.get(batch.scenario, 0))
        return [self.block_job("evaluate", name, b, mode) for b in blocks for mode in batch.modes]

    @property
    def pilots(self) -> dict[str, Job]:
        """The job that decides a scenario's replicates, for each that has a `target_se`."""
        return {job.task["scenario"]: job for job in self.jobs_of("allocate")}

    def totals(self, batches: list[str], folder: Path = Path()) -> dict[str, int]:
        """The replicates that those jobs decided on, for the scenarios of these batches."""
        scenarios = {self.scores[name].scenario for name in batches}
        return {
            scenario: json.loads((folder / job.outputs[0]).read_bytes())["replicates"]
            for scenario, job in self.pilots.items()
            if scenario in scenarios
        }

    def earlier_jobs(self, job: Job, folder: Path = Path()) -> list[Job]:
        """Those whose results a job reads and its receipt names. Its pilots must have run."""
        totals = self.totals(job.scores, folder) if job.scores else {}
        scores = [each for name in job.scores for each in self.evaluations(name, totals)]
        return [*map(self.job, job.after), *scores]

    def temporary_inputs(self, job: Job) -> list[Job]:
        """The jobs that make the samples of `fit`, or the samples and fits of `evaluate`."""
        if "samples" not in job.task:
            return []
        name, block = job.task["batch"], Block.parse(job.task["block"])
        batch = self.scores[name]
        total = 0
        if block.stop > batch.replicates and (pilot := self.pilots.get(batch.scenario)):
            if not Path(decision := pilot.outputs[0]).exists():
                raise InputError(f"{job.outputs[0]} lies past the pilot. Ask for {decision} first.")
            total = self.totals([name])[batch.scenario]
        wholes = self.samples[batch.samples].blocks(total)
        whole = wholes[bisect(wholes, block.start, key=lambda each: each.start) - 1]
        if block.stop > whole.stop:
            raise InputError(f"{job.outputs[0]} holds more replicates than the config asks for.")
        jobs = [self.block_job("simulate", batch.samples, whole)]
        if job.rule == "evaluate" and batch.stores_fits:
            jobs.append(self.block_job("fit", name, block, job.task["mode"]))
        return jobs

    def inputs(self, job: Job) -> list[str]:
        """The files that a job reads if it runs now."""
        jobs = [*self.temporary_inputs(job), *self.earlier_jobs(job)]
        return [self.file, *(output for each in jobs for output in each.outputs)]


def _fields_of_runs(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Of each `StoredRun` in a plan's JSON."""
    batches = [*plan["samples"].values(), *plan["scores"].values()]
    formulas = [each for job in plan["jobs"].values() for each in job["task"].get("formulas", ())]
    yield from (run["fields"] for batch in batches for run in batch["runs"])
    yield from (each["run"]["fields"] for each in (*plan["entries"], *formulas))


@cache
def _blocks(replicates: int, splits: tuple[tuple[int, int], ...]) -> list[Block]:
    blocks = [Block(0, replicates)]
    for first, largest in splits:
        blocks = [part for whole in blocks for part in split(whole, first, largest)]
    return blocks
