"""The plan of a workflow run: the wanted cells, where each is or will be stored, and every job.

It is plain data, which is written before any job starts. Jobs read the plan and never the config,
so an edit to the config cannot reach a run that is under way.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from depbayes.errors import InputError
from depbayes.jobs import older
from depbayes.jobs.paths import PLAN
from depbayes.montecarlo.blocks import Arrays, Block
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.run import Run
from depbayes.options import Model

FORMAT = 4
ALL = "studies"  # the name of a job that serves them all

Location = tuple[str, str]  # an .npz file, and the prefix of some keys in it


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def read_arrays(folder: Path, location: Location) -> Arrays:
    with np.load(folder / location[0]) as file:
        keys = (key for key in file if key.startswith(location[1]))
        return {key.removeprefix(location[1]): file[key] for key in keys}


class Cell(NamedTuple):
    """A method of an entry, in one mode and at one ``size``, or with None at all its points.

    The other fields are keys: of its data, of its scores, and of any own measures that are computed
    from those afterwards.
    """

    entry: int
    method: str
    mode: str
    size: int | None
    samples: str
    key: str
    measures: str

    def run(self, whole: Run, *methods: str) -> Run:
        """What its scores are computed from, together with those of any other ``methods``."""
        run = whole.with_methods(*methods or [self.method]).at_sizes(self.size)
        return run.changed(measures=[], own_measures={}) if run.STORES_RESULTS else run

    def measured_run(self, whole: Run) -> Run:
        return self.run(whole).changed(own_measures=whole.scenario.own_measures)


class Piece(NamedTuple):
    """Some replicates of a cell, and the file of the batch that holds them."""

    file: str
    start: int
    stop: int


class Batch(Model):
    """The cells of one job: `evaluate`, or `measure` for own measures of a stored batch."""

    rule: str
    file: str
    label: str
    """`STUDY/SCENARIO`, and then `.METHOD` for a method of the user's."""
    block: Block
    keys: list[str]
    source: str
    """The file of its samples, or of the batch that it measures."""
    number: int
    """A later batch has a greater one."""
    version: int
    """Batches share it if own code gave the same answers when they were computed."""


class Job(Model):
    rule: str
    name: str
    """Its wildcards, or what it publishes."""
    task: dict[str, Any] = {}
    """All that its step is told."""
    inputs: list[str] = []
    outputs: list[str]
    own: list[OwnCall] = []
    """The user's code that it runs."""
    captions: dict[str, str] = {}
    """Of the outputs that Snakemake's own report shows."""
    resources: dict[str, Any] = {"mem_mb": 1000, "runtime": 15}
    """What it asks of a cluster, by Snakemake's names."""
    seconds: float = 0
    """That it is expected to take."""
    is_grouped: bool = False
    """Whether a cluster runs a block's simulate, fit and evaluate as one job."""

    @property
    def has_record(self) -> bool:
        """Its outputs have fixed names. The others are temporary, or batches."""
        return "block" not in self.task

    @property
    def id(self) -> str:
        return f"{self.rule}/{self.name}"


class StoredRun(Model):
    """A run as JSON. ``kind`` names its class, and ``searched`` arrays that replace some fields."""

    kind: str
    fields: dict[str, Any]
    searched: Location | None = None

    def load(self, folder: Path = Path()) -> Run:
        found = read_arrays(folder, self.searched) if self.searched else {}
        fields = self.fields | {name: array.tolist() for name, array in found.items()}
        run: Run = resolve_name(self.kind).model_validate(fields)
        return run


class Entry(Model):
    """A run of the config. ``trials`` has what the trial of each method showed."""

    run: StoredRun
    scenario: str
    cells: list[Cell]
    formulas: dict[str, Location]
    trials: dict[str, dict[str, Any]] = {}


class Plan(Model):
    format: int = FORMAT
    entries: list[Entry] = []
    pieces: dict[str, list[Piece]] = {}
    """By the key of a cell, in the order of its replicates."""
    totals: dict[str, int] = {}
    """The replicates that each scenario's pilot has called for."""
    jobs: dict[str, Job] = {}
    """By their ids, each after those whose outputs it reads."""
    targets: dict[str, list[str]] = {}
    """The jobs that publish, for `studies` and for `cases`."""
    versions: dict[str, str]
    home: str
    """The config's folder."""
    project: str
    search_path: list[str]
    """Where modules are looked for."""
    source: dict[str, Any] = {}
    """Where the config came from, for the commands that read a finished study."""

    @classmethod
    def read(cls, folder: Path = Path()) -> "Plan":
        try:
            fields = json.loads((folder / PLAN).read_bytes())
            long_lists = fields.pop("long_lists", {})
            for run in _fields_of_runs(fields) if long_lists else ():
                run |= {key: long_lists[name] for key, name in run.pop("long_lists", {}).items()}
            is_older = fields.get("format") != FORMAT
            return cls.model_validate(older.plan_fields(fields, folder) if is_older else fields)
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(
                f"{folder.resolve()} holds no run that this version can read. Run"
                " `depbayes reproduce` there first."
            ) from None

    def as_json(self) -> str:
        """Every job reads this, so a long list that runs share, such as stations, stands once."""
        fields, long_lists = self.model_dump(mode="json"), {}
        for run in _fields_of_runs(fields):
            for key in [key for key in run if isinstance(run[key], list) and len(run[key]) > 100]:
                name = run.setdefault("long_lists", {})[key] = fingerprint(run[key])
                long_lists[name], run[key] = run[key], None
        return json.dumps(fields | {"long_lists": long_lists})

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

    def jobs_of(self, *rules: str) -> list[Job]:
        return [job for job in self.jobs.values() if job.rule in rules]


def _fields_of_runs(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Of the entries and the formulas in a plan's JSON."""
    formulas = [each for job in plan["jobs"].values() for each in job["task"].get("formulas", ())]
    return (each["run"]["fields"] for each in (*plan["entries"], *formulas))
