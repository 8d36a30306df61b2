"""Making the plan: expand each study's config, check each run, and deal the runs into jobs."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from depbayes.errors import InputError
from depbayes.jobs.plan import WORK, Batch, Entry, Job, StoredRun, fingerprint, load_study
from depbayes.montecarlo.blocks import CHUNK
from depbayes.montecarlo.config import StudyConfig
from depbayes.montecarlo.contracts import Formula
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.sweeps import setting_label, settings
from depbayes.options import config_key

MOST_BLOCKS = 5_000
MOST_GIGABYTES = 20

# A job holds its libraries, one chunk's workings, and one run's scores.
_BASE_MB, _BLOCK_MB, _BLOCK_SECONDS = 300, 160, 600
# Starting a job takes a second, so light work travels together, up to about this long.
_BATCH_SECONDS, _FORMULA_SECONDS = 60, 6

T = TypeVar("T")


def checked_runs(
    name: str, module: str, config: StudyConfig, seed: int, home: Path
) -> list[list[Run]]:
    """The runs of each scenario of the study ``name``: one for each setting and design."""
    if len({scenario.lower() for scenario in config.scenarios}) < len(config.scenarios):
        raise InputError(f"{name}.scenarios: two names differ only in case; rename one")
    scenarios = []
    for title, scenario in config.scenarios.items():
        key = f"{name}.scenarios.{title}"
        with config_key(key, "."):
            variants = list(settings(config, scenario))
        runs = []
        for setting, varied in variants:
            common = {"study": name, "seed": seed, "name": title, "scenario": varied}
            with config_key(key, ".", f" (at {setting_label(setting)})" if setting else ""):
                for run in load_study(module).Run.expand(common | {"setting": setting}, home):
                    run.check()
                    runs.append(run)
        scenarios.append(runs)
    load_study(module).Run.check_together([run for runs in scenarios for run in runs])
    return scenarios


@dataclass
class Planner:
    """Gathers the entries, batches and jobs of one scenario after another."""

    entries: list[Entry] = field(default_factory=list)
    batches: dict[str, Batch] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    most_replicates: dict[str, int] = field(default_factory=dict)
    _producers: dict[str, str] = field(default_factory=dict)

    def add_scenario(self, module: str, runs: Sequence[Run]) -> None:
        scenario, protocol = f"{runs[0].study}.{runs[0].name}", runs[0].scenario
        self._add_formulas(module, scenario, [{"search": run.search} for run in runs if run.search])
        self._add_formulas(module, scenario, (run.formulas() for run in runs))
        batch_of = self._add_batches(module, scenario, runs)
        for run in runs:
            parts = {name: part for part in run.parts().values() for name in part.methods}
            self.entries.append(
                Entry(
                    run=_stored(module, run, whole=True),
                    scenario=scenario,
                    batches={name: batch_of[_extent(part)] for name, part in parts.items()},
                    folders={name: _folder(part) for name, part in parts.items()},
                    formulas={name: _file(name, each) for name, each in run.formulas().items()},
                )
            )
        if protocol.target_se:
            self._add_pilot(scenario, protocol.target_se, protocol.max_replicates)

    def check_limits(self) -> None:
        gigabytes, blocks = 0.0, 0
        for batch in self.batches.values():
            most = max(batch.replicates, self.most_replicates.get(batch.scenario, 0))
            gigabytes += 1e-9 * batch.kept_bytes * len(batch.modes) * most
            blocks += len(batch.blocks(most))
        key = "replicates, max_replicates" if self.most_replicates else "replicates"
        fix = "lower it, or split the scenarios over several configs"
        if gigabytes > MOST_GIGABYTES:
            raise InputError(
                f"{key}: the scores would fill {gigabytes:,.0f} GB, past {MOST_GIGABYTES}; {fix}"
            )
        if blocks > MOST_BLOCKS:
            raise InputError(f"{key}: this takes {blocks:,} blocks, past {MOST_BLOCKS:,}; {fix}")

    def _add_formulas(
        self, module: str, scenario: str, formulas: Iterable[dict[str, Formula]]
    ) -> None:
        files = {_file(name, each): each for named in formulas for name, each in named.items()}
        ordered = sorted(files, key=lambda file: (files[file].function, file))
        for group in _groups([(file, files[file].seconds / _FORMULA_SECONDS) for file in ordered]):
            task = {file: _formula_task(module, files[file]) for file in group}
            job = Job(
                rule="formulas",
                name=f"{scenario}-{fingerprint(group)}",
                step="depbayes.jobs.steps:formulas",
                task={"files": task},
                after=self._searches(each["run"]["searched"] for each in task.values()),
                minutes=5 + int(5 * sum(files[file].seconds for file in group) / 60),
            )
            self.jobs[job.receipt] = job
            self._producers |= dict.fromkeys(group, job.receipt)

    def _add_batches(self, module: str, scenario: str, runs: Sequence[Run]) -> dict[str, str]:
        """Returns the key of each part's batch."""
        parts = {_extent(part): (name, part) for run in runs for name, part in run.parts().items()}

        def kind(extent: str) -> tuple[str, int, int, list[str]]:
            name, part = parts[extent]
            return name, part.scenario.replicates, part.scenario.block_size, sorted(part.modes)

        batch_of: dict[str, str] = {}
        for (name, *_), alike in groupby(sorted(sorted(parts), key=kind), key=kind):
            for group in _groups([(extent, _share(parts[extent][1])) for extent in alike]):
                members = [parts[extent][1] for extent in group]
                label = f"{scenario}.{name}" if name else scenario
                protocol = members[0].scenario
                key = f"{label}-{fingerprint([_folder(part) for part in members])}"
                if key in self.batches:  # A sweep of the replicates themselves.
                    key += f"-{protocol.replicates}-{protocol.block_size}"
                self.batches[key] = self._batch(module, scenario, members)
                batch_of |= dict.fromkeys(group, key)
        return batch_of

    def _batch(self, module: str, scenario: str, parts: Sequence[Run]) -> Batch:
        runs = {_folder(part): _stored(module, part) for part in parts}
        calls = {own.model_dump_json(): own for part in parts for own in part.own_calls}
        stored, seconds = sum(8 * part.cost.stored for part in parts), sum(map(_seconds, parts))
        largest_chunk = max(part.cost.working + 2 * part.cost.stored for part in parts)
        return Batch(
            scenario=scenario,
            runs=runs,
            modes=sorted(parts[0].modes),
            stores_fits=any(each.closed_form for part in parts for each in part.methods.values()),
            own=[(own.call, own.options) for own in calls.values()],
            after=self._searches(run.searched for run in runs.values()),
            replicates=parts[0].scenario.replicates,
            first_block=parts[0].scenario.block_size,
            largest_block=int(min(_BLOCK_MB * 1e6 / stored, _BLOCK_SECONDS / seconds)),
            seconds=seconds,
            kept_bytes=sum(8 * _kept(part) for part in parts),
            base_megabytes=_BASE_MB + 8 * CHUNK * largest_chunk // 10**6,
        )

    def _add_pilot(self, scenario: str, target: float, most: int) -> None:
        batches = {key: each for key, each in self.batches.items() if each.scenario == scenario}
        job = Job(
            rule="allocate",
            name=scenario,
            step="depbayes.montecarlo.precision:allocate",
            task={
                "scenario": scenario,
                "target_se": target,
                "most": most,
                "file": f"{WORK}/allocate/{scenario}.replicates",
            },
            after=[name for key, batch in batches.items() for name in batch.evaluations(key)],
        )
        self.jobs[job.receipt] = job
        self.most_replicates[scenario] = most

    def _searches(self, files: Iterable[str]) -> list[str]:
        return sorted({self._producers[file] for file in files if file})


def _stored(module: str, run: Run, *, whole: bool = False) -> StoredRun:
    """Unless ``whole``, without the keys that change no replicate."""
    fields = run.model_dump(mode="json") if whole else json.loads(run.specification())
    searched = _file("search", run.search) if run.search else ""
    return StoredRun(module=module, fields=fields, searched=searched)


def _formula_task(module: str, formula: Formula) -> dict[str, Any]:
    run, search = _stored(module, formula.run).model_dump(), formula.run.search
    if search and search.function == formula.function:
        run["searched"] = ""  # The search itself starts from the run as it was planned.
    return {"run": run, "function": formula.function, "arguments": formula.arguments}


def _folder(run: Run, *more: object) -> str:
    """Named for people, and by a fingerprint of all that can change a replicate."""
    name = ".".join([run.name, *run.scenario.own_methods])
    words = filter(None, [name, run.design, fingerprint(run.specification(), *more)])
    return f"results/{run.study}/{'-'.join(words)}"


def _file(name: str, formula: Formula) -> str:
    return f"{_folder(formula.run, formula.function, formula.arguments)}/{name}.npz"


def _extent(part: Run) -> str:
    return f"{_folder(part)} {part.scenario.replicates} {part.scenario.block_size}"


def _seconds(part: Run) -> float:
    fits = len(set(part.points)) * sum(method.seconds for method in part.methods.values())
    own_measures = len(part.points) * len(part.methods) * len(part.scenario.own_measures)
    return part.cost.seconds + fits + 1e-3 * own_measures


def _kept(part: Run) -> int:
    return (2 + len(part.measure_labels)) * len(part.points) * len(part.methods)


def _share(part: Run) -> float:
    """How much of a batch a run's first block fills, in time or on disk."""
    block = part.scenario.block_size
    return float(block * max(_seconds(part) / _BATCH_SECONDS, 8e-6 * part.cost.stored / _BLOCK_MB))


def _groups(shares: Sequence[tuple[T, float]]) -> Iterator[list[T]]:
    """Neighbours together, for as long as their shares add up to at most 1."""
    group: list[T] = []
    filled = 0.0
    for item, share in shares:
        if group and filled + share > 1:
            yield group
            group, filled = [], 0.0
        group.append(item)
        filled += share
    if group:
        yield group
