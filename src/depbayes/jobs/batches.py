"""Dealing a scenario's runs into batches and blocks, so that each job has a sensible size.

A batch of samples is sized by its process alone. The batches that score it split it further, each
by its own methods' time, so a change to one method moves no other method's files.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from depbayes.errors import InputError
from depbayes.jobs.plan import Batch, Entry, Job, Location, ScoreBatch, fingerprint, key_prefix
from depbayes.jobs.storing import fingerprint_of, name_of, stored
from depbayes.montecarlo.blocks import CHUNK
from depbayes.montecarlo.config import OwnCall
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import Formula, Study

MOST_GIGABYTES = 20
MOST_BLOCKS = 5_000

# A job holds its libraries, one chunk's workings, and its scores. Samples stay on disk.
_BASE_MB, _SCORES_MB, _SAMPLES_MB = 300, 160, 320
_KEPT_MB = 200  # of a scenario's samples from a user's process
# Starting a job takes a second, so light work travels together, for about this many seconds.
_FIRST_BLOCK_SECONDS, _JOB_SECONDS, _LARGEST_BLOCK_SECONDS, _FORMULA_SECONDS = 20, 90, 600, 6
_MOST_SPLITS = 500  # Past this many blocks of a batch, slow code gets longer jobs.
_SECONDS_PER_CALL = 1e-5  # beside users' code itself

T = TypeVar("T")


class Timed(NamedTuple):
    """A run or a part of one, with the seconds that one replicate takes."""

    run: Run
    seconds: float


class PlannedRun(NamedTuple):
    """A run, with the measured seconds of its own process, and of its parts' own code by name."""

    run: Run
    process_seconds: float
    part_seconds: Mapping[str, float]


def check_total_size(runs: Sequence[Run]) -> None:
    """It needs no trial, so a study that is too large is refused at once."""
    gigabytes = 1e-9 * sum(_kept_bytes(run) * len(run.modes) * _most(run) for run in runs)
    if gigabytes > MOST_GIGABYTES:
        raise _too_large(
            runs, f"the scores would fill {gigabytes:,.0f} GB", gigabytes, MOST_GIGABYTES
        )
    blocks = sum(_most(run) / _fitting(_SAMPLES_MB * 1e6 / 8 / run.cost.stored) for run in runs)
    if blocks > MOST_BLOCKS:
        raise _too_large(runs, f"this takes {blocks:,.0f} blocks", blocks, MOST_BLOCKS)


@dataclass
class Simulations:
    """Gathers the entries, batches and jobs of one scenario after another."""

    entries: list[Entry] = field(default_factory=list)
    samples: dict[str, Batch] = field(default_factory=dict)
    scores: dict[str, ScoreBatch] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    _formulas: dict[str, tuple[Location, str]] = field(default_factory=dict)

    def add_scenario(self, study: Study, planned: Sequence[PlannedRun]) -> None:
        runs = [each.run for each in planned]
        scenario = f"{runs[0].study}/{runs[0].name}"
        self._add_formulas(study, scenario, filter(None, map(study.search, runs)))
        formulas = [study.formulas(run) for run in runs]
        self._add_formulas(study, scenario, (each for named in formulas for each in named.values()))
        places = self._add_batches(study, scenario, planned)
        for run, named in zip(runs, formulas, strict=True):
            parts = run.parts().values()
            self.entries.append(
                Entry(
                    run=stored(run, self._searched(study, run)[0], whole=True),
                    scenario=scenario,
                    scores={name: places[_extent(part)] for part in parts for name in part.methods},
                    formulas={name: self._formulas[_key(each)][0] for name, each in named.items()},
                )
            )

    def _add_formulas(self, study: Study, scenario: str, formulas: Iterable[Formula]) -> None:
        by_key = {_key(formula): formula for formula in formulas}
        for keys in _groups(sorted(by_key), lambda key: by_key[key].seconds / _FORMULA_SECONDS):
            members = [by_key[key] for key in keys]
            # A search itself is not listed yet, and so starts from the run as it was planned.
            searches = [self._searched(study, each.run) for each in members]
            task = [
                {"run": stored(each.run, searched).model_dump(), "arguments": each.arguments}
                | {"function": name_of(each.function)}
                for each, (searched, _) in zip(members, searches, strict=True)
            ]
            name = f"{scenario}.formulas-{fingerprint(keys)}"
            job = Job(
                rule="formulas",
                name=name,
                task={"formulas": task},
                outputs=[f"results/{name}/formulas.npz"],
                after=sorted({receipt for _, receipts in searches for receipt in receipts}),
                minutes=5 + int(5 * sum(each.seconds for each in members) / 60),
            )
            self.jobs.append(job)
            for position, key in enumerate(keys):
                self._formulas[key] = (job.outputs[0], key_prefix(position, len(keys))), job.receipt

    def _searched(self, study: Study, run: Run) -> tuple[Location | None, list[str]]:
        """Where the arrays of a run's search are, and the receipt of its job."""
        search = study.search(run)
        if not search or _key(search) not in self._formulas:
            return None, []
        location, receipt = self._formulas[_key(search)]
        return location, [receipt]

    def _add_batches(
        self, study: Study, scenario: str, planned: Sequence[PlannedRun]
    ) -> dict[str, tuple[str, int]]:
        """Returns each part's batch, and its position there, by its `_extent`."""
        processes: dict[str, Timed] = {}
        parts: dict[str, dict[str, Timed]] = {}
        for run, process_seconds, part_seconds in planned:
            bare = run.without_methods()
            processes[key := _extent(bare)] = Timed(bare, bare.cost.seconds + process_seconds)
            for name, part in run.parts().items():
                seconds = _built_in_seconds(part) + part_seconds.get(name, 0)
                parts.setdefault(key, {})[_extent(part)] = Timed(part, seconds)
        places: dict[str, tuple[str, int]] = {}
        megabytes = sum(8e-6 * run.cost.stored * _most(run) for run, _ in processes.values())
        keeps_samples = bool(planned[0].run.scenario.process) and megabytes <= _KEPT_MB
        for keys in _batches(processes, _share_of_samples):
            samples = self._add_samples(
                study, scenario, [processes[key] for key in keys], keeps_samples
            )
            scored = {part: timed for key in keys for part, timed in parts[key].items()}
            position = {part: index for index, key in enumerate(keys) for part in parts[key]}
            batches = list(_batches(scored, _share_of_scores))
            for members in batches:
                name = self._add_scores(
                    study,
                    samples,
                    [scored[key] for key in members],
                    [position[key] for key in members],
                    is_alone=len(batches) == 1,
                )
                places |= {key: (name, index) for index, key in enumerate(members)}
        return places

    def _add_samples(
        self, study: Study, scenario: str, members: Sequence[Timed], keeps_samples: bool
    ) -> str:
        run, seconds = members[0].run, sum(each.seconds for each in members)
        on_disk = sum(8 * each.run.cost.stored for each in members)
        longest = max(_LARGEST_BLOCK_SECONDS / seconds, _most(run) / _MOST_SPLITS)
        usual = _fitting(_FIRST_BLOCK_SECONDS / seconds) if run.scenario.process else run.BLOCK_SIZE
        largest = _fitting(min(_block_megabytes(run) * 1e6 / on_disk, longest))
        name = _batch_name(f"{scenario}.samples", members, self.samples)
        self.samples[name] = Batch(
            scenario=scenario,
            splits=[(run.scenario.block_size or usual, largest)],
            keeps_samples=keeps_samples,
            own=_distinct(each.run.scenario.process for each in members),
            **self._shared_fields(study, members),
        )
        return name

    def _add_scores(
        self,
        study: Study,
        samples: str,
        members: Sequence[Timed],
        positions: list[int],
        *,
        is_alone: bool,
    ) -> str:
        run, whole = members[0].run, self.samples[samples]
        kept, seconds = sum(_kept_bytes(m.run) for m in members), sum(m.seconds for m in members)
        longest = max(_JOB_SECONDS / seconds, _most(run) / _MOST_SPLITS)
        size = _fitting(min(longest, _SCORES_MB * 1e6 / kept))
        calls = (own for m in members for key, own in m.run.own_calls.items() if key != "process")
        label = ".".join([whole.scenario, *run.scenario.own_methods])
        name = _batch_name(label, members, self.scores)
        batch = ScoreBatch(
            scenario=whole.scenario,
            splits=[*whole.splits, (size, size)],
            own=_distinct(calls),
            kept_bytes=kept,
            modes=sorted(run.modes),
            samples=samples,
            positions=positions,
            stores_fits=any(
                each.fitted_in_batch for m in members for each in m.run.methods.values()
            ),
            **self._shared_fields(study, members),
        )
        is_grouped = is_alone and batch.blocks(_most(run)) == whole.blocks(_most(run))
        self.scores[name] = batch.model_copy(update={"is_grouped": is_grouped})
        return name

    def _shared_fields(self, study: Study, members: Sequence[Timed]) -> dict[str, Any]:
        runs = [each.run for each in members]
        searches = [self._searched(study, run) for run in runs]
        largest_chunk = max(run.cost.working + 2 * run.cost.stored for run in runs)
        return {
            "runs": [stored(run, at) for run, (at, _) in zip(runs, searches, strict=True)],
            "after": sorted({receipt for _, receipts in searches for receipt in receipts}),
            "replicates": runs[0].scenario.replicates,
            "seconds": sum(each.seconds for each in members),
            "base_megabytes": _BASE_MB + 8 * CHUNK * largest_chunk // 10**6,
        }


def _batches(timed: Mapping[str, Timed], share: Callable[[Timed], float]) -> Iterator[list[str]]:
    """The keys of runs that can share their jobs."""
    alike: dict[Hashable, list[str]] = {}
    for key in sorted(timed):
        run = timed[key].run
        kind = key.partition(" ")[2], *sorted(run.modes), "", *run.scenario.own_methods
        alike.setdefault(kind, []).append(key)
    for keys in alike.values():
        yield from _groups(keys, lambda key: share(timed[key]))


def _groups(items: Sequence[T], share: Callable[[T], float]) -> Iterator[list[T]]:
    """Neighbours together, for as long as their shares add up to at most 1."""
    group: list[T] = []
    filled = 0.0
    for item in items:
        if group and filled + share(item) > 1:
            yield group
            group, filled = [], 0.0
        group.append(item)
        filled += share(item)
    if group:
        yield group


def _share_of_samples(timed: Timed) -> float:
    """How much of a batch a run's first block fills, in time or on disk."""
    block = timed.run.scenario.block_size or timed.run.BLOCK_SIZE
    on_disk = 8e-6 * timed.run.cost.stored / _block_megabytes(timed.run)
    return float(block * max(timed.seconds / _JOB_SECONDS, on_disk))


def _block_megabytes(run: Run) -> int:
    """Of samples. Each of the user's methods starts a job for each block, so theirs are larger."""
    return _SAMPLES_MB * (2 if run.scenario.process else 1)


def _share_of_scores(timed: Timed) -> float:
    return CHUNK * max(timed.seconds / _JOB_SECONDS, 1e-6 * _kept_bytes(timed.run) / _SCORES_MB)


def _fitting(replicates: float) -> int:
    """A chunk times a power of two, so that a slightly different time gives the same blocks."""
    return int(CHUNK * 2 ** max(0, math.floor(math.log2(replicates / CHUNK))))


def _batch_name(label: str, members: Sequence[Timed], taken: Mapping[str, Batch]) -> str:
    """Named for people, and by a fingerprint of all that can change a replicate."""
    name = f"{label}-{fingerprint([fingerprint_of(each.run) for each in members])}"
    if name in taken:  # A sweep of the replicates themselves.
        name = f"{label}-{fingerprint([_extent(each.run) for each in members])}"
    return name


def _extent(run: Run) -> str:
    return f"{fingerprint_of(run)} {run.scenario.replicates} {run.scenario.block_size}"


def _key(formula: Formula) -> str:
    return f"{name_of(formula.function)} {fingerprint_of(formula.run)} {formula.arguments}"


def _distinct(calls: Iterable[OwnCall | None]) -> list[OwnCall]:
    """With only the keys that say what the code depends on."""
    plain = (OwnCall(call=c.call, options=c.options, inputs=c.inputs) for c in calls if c)
    return list({call.model_dump_json(): call for call in plain}.values())


def _built_in_seconds(part: Run) -> float:
    fits = len(set(part.points)) * sum(method.seconds for method in part.methods.values())
    return part.cost.seconds + fits + _SECONDS_PER_CALL * len(part.points) * len(part.own_calls)


def _kept_bytes(run: Run) -> int:
    return 8 * len(run.replicate_keys) * len(run.points) * len(run.methods)


def _most(run: Run) -> int:
    scenario = run.scenario
    return int(max(scenario.replicates, scenario.max_replicates if scenario.target_se else 0))


def _too_large(runs: Sequence[Run], finding: str, size: float, limit: int) -> InputError:
    key = "replicates" + ", max_replicates" * any(run.scenario.target_se for run in runs)
    return InputError(
        f"{key}: {finding}, past {limit:,}; divide it by {math.ceil(size / limit):,}, or split"
        " the scenarios and their sweeps over several configs"
    )
