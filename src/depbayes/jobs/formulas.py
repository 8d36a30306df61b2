"""Planning the work that needs no replicates, such as maps, and the search for a design."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from depbayes.jobs.packing import filled
from depbayes.jobs.plan import Job, Location, StoredRun, fingerprint
from depbayes.jobs.store.cells import specification
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import Formula
from depbayes.studies.registry import load_study

_SECONDS_IN_A_JOB = 6


@dataclass
class Formulas:
    jobs: list[Job] = field(default_factory=list)
    _locations: dict[str, Location] = field(default_factory=dict)

    def add_scenario(self, runs: list[Run]) -> None:
        study, scenario = load_study(runs[0].study), f"{runs[0].study}/{runs[0].name}"
        self._add(scenario, filter(None, map(study.search, runs)))
        self._add(scenario, (each for run in runs for each in study.formulas(run).values()))

    def of(self, run: Run) -> dict[str, Location]:
        named = load_study(run.study).formulas(run)
        return {name: self._locations[_key(formula)] for name, formula in named.items()}

    def stored(self, run: Run, fields: dict[str, Any]) -> StoredRun:
        """A search itself is not listed yet, and so starts from the run as it was planned."""
        searched = self._locations.get(search_key(run))
        return StoredRun.model_construct(kind=_name(type(run)), fields=fields, searched=searched)

    def _add(self, scenario: str, formulas: Iterable[Formula]) -> None:
        by_key = {_key(formula): formula for formula in formulas}
        for keys in filled(sorted(by_key), lambda key: by_key[key].seconds / _SECONDS_IN_A_JOB):
            members, name = (
                [by_key[key] for key in keys],
                f"{scenario}.formulas-{fingerprint(keys)}",
            )
            runs = [self.stored(each.run, specification(each.run)) for each in members]
            task = [
                {"run": run.model_dump(), "function": _name(x.function), "arguments": x.arguments}
                for x, run in zip(members, runs, strict=True)
            ]
            job = Job(
                rule="formulas",
                name=name,
                task={"formulas": task},
                inputs=sorted({run.searched[0] for run in runs if run.searched}),
                outputs=[f"results/{name}/formulas.npz"],
                resources={
                    "mem_mb": 1200,
                    "runtime": 5 + int(sum(x.seconds for x in members) / 12),
                },
            )
            self.jobs.append(job)
            self._locations |= {key: (job.outputs[0], f"{i}/") for i, key in enumerate(keys)}


def search_key(run: Run) -> str:
    search = load_study(run.study).search(run)
    return _key(search) if search else ""


def _key(formula: Formula) -> str:
    return fingerprint(_name(formula.function), specification(formula.run), formula.arguments)


def _name(function: Any) -> str:
    return f"{function.__module__}:{function.__qualname__}"
