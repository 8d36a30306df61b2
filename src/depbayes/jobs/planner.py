"""The planner: from a config to its runs, through the store and the trials, to the plan."""

import os
import sys
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.jobs import output_jobs
from depbayes.jobs.config import Config, Source
from depbayes.jobs.formulas import Formulas, search_key
from depbayes.jobs.manuscripts import manuscript_jobs, sources
from depbayes.jobs.own_output_jobs import check_calls
from depbayes.jobs.packing import Work, add_batches, batch_jobs, check_total_size, grouped
from depbayes.jobs.plan import Entry, Job, Piece, Plan
from depbayes.jobs.store.cells import cells_of, with_taken
from depbayes.jobs.store.places import Places
from depbayes.jobs.store.recorder import VERSIONED
from depbayes.jobs.store.selection import Store, label_of
from depbayes.jobs.store.usage import Tracker
from depbayes.montecarlo.isolation import Exhausted
from depbayes.montecarlo.own import running, sessions
from depbayes.montecarlo.preparation import runs_of, with_trials
from depbayes.montecarlo.probes import first_that_agrees
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.trials import Trial, check_errors, try_runs
from depbayes.studies.registry import load_study


class Planner:
    """``project`` holds the Snakefile, and the workflow runs in ``folder``. It writes nothing."""

    def __init__(self, source: Source, project: Path, folder: Path) -> None:
        self.config = config = source.read()
        config.paper.check(source.home, has_studies=bool(config.studies))
        self.runs = runs = [
            run
            for name, section in config.studies.items()
            for run in runs_of(load_study(name), name, section, config.seed, source.home)
        ]
        check_total_size(runs)
        self.places = Places(_empty_plan(config, source, project, folder), folder)
        check_calls(config.paper, self.places)
        cells = [cell for i, run in enumerate(runs) for cell in cells_of(i, run, search_key(run))]
        self.store = store = Store(runs, cells, self.places)
        try:
            with running(search_path=self.places.plan.search_path, is_trial=True):
                probes = store.probes()
                store.choose({group: first_that_agrees(probes[group]) for group in probes})
                self._trials = self._tried()
        except Exhausted as error:
            raise InputError(f"{error}, in the trial of your code") from None
        check_errors(runs, self._trials)
        store.cells = [
            with_taken(x, runs[x.entry], self._trials[x.entry][x.method].takes) for x in store.cells
        ]
        first: dict[tuple[str, str], Trial] = {}  # Entries that share a cell share its trial too.
        for cell in store.cells:
            trials = self._trials[cell.entry]
            trials[cell.method] = first.setdefault((cell.key, cell.measures), trials[cell.method])
        for index, trials in enumerate(self._trials):
            runs[index] = with_trials(load_study(runs[index].study), runs[index], trials)
        self._works = {
            x: Work(x, runs[x.entry], self._trials[x.entry][x.method]) for x in store.cells
        }
        self._formulas = Formulas()
        for scenario in grouped(runs, lambda run: label_of(run, "")):
            self._formulas.add_scenario(scenario)
        self._entries = [
            Entry(
                run=self._formulas.stored(run, run.model_dump(mode="json")),
                scenario=label_of(run, ""),
                cells=its_cells,
                formulas=self._formulas.of(run),
                trials={name: trial.model_dump() for name, trial in trials.items()},
            )
            for run, trials, its_cells in zip(
                runs, self._trials, grouped(store.cells, lambda cell: cell.entry), strict=True
            )
        ]

    def plan(self, totals: Mapping[str, int]) -> Plan:
        """With the replicates that these scenarios' pilots have called for."""
        pilots, pieces = self._pieces({}), self._pieces(totals)
        files = {piece.file for each in (*pilots.values(), *pieces.values()) for piece in each}
        batches = (x for each in self.store.batches.values() for x in each if x.file in files)
        works = {key: x for x in self._works.values() for key in (x.cell.key, x.cell.measures)}
        searches = {i: x.run.searched[0] for i, x in enumerate(self._entries) if x.run.searched}
        jobs = [*self._formulas.jobs, *batch_jobs(batches, works, searches), *self._pilots(pilots)]
        fields = {"entries": self._entries, "pieces": pieces, "totals": dict(totals)}
        plan = self.places.plan.model_copy(update=fields | {"jobs": {job.id: job for job in jobs}})
        targets = self._targets(plan)
        jobs += [job for each in targets.values() for job in each]
        ids = {part: [job.id for job in each] for part, each in targets.items()}
        return plan.model_copy(update={"jobs": {job.id: job for job in jobs}, "targets": ids})

    def _tried(self) -> list[dict[str, Trial]]:
        """For each run, by method. Own code is tried only if it has work to do."""
        known, busy = self.store.trials(), dict[int, set[str]]()
        missing = {cell.key for cells in self.store.cover({})[1].values() for cell in cells}
        for cell in (cell for cell in self.store.cells if cell.key in missing):
            if self.runs[cell.entry].with_methods(cell.method).own_calls:
                busy.setdefault(cell.entry, set()).add(cell.method)
        runs = {i: self.runs[i] for i in sorted(busy)}
        parts = {
            i: x.with_methods(*(m for m in x.methods if m in busy[i])) for i, x in runs.items()
        }
        if parts:
            sessions[-1].calls.clear()  # The check has had its own share of the calls.
            tracker = Tracker(
                self.places, [x for y in parts.values() for x in y.own_calls.values()]
            )
            try:
                tried = self._try(parts, known)
            finally:  # What a refused trial wrote is a cache too.
                written = {"written": tracker.written()}
            known |= {(i, m): x[m].model_copy(update=written) for i, x in tried.items() for m in x}
        return [
            {name: known.get((index, name), Trial()) for name in run.methods}
            for index, run in enumerate(self.runs)
        ]

    def _try(
        self, parts: Mapping[int, Run], known: Mapping[tuple[int, str], Trial]
    ) -> dict[int, dict[str, Trial]]:
        tried: dict[int, dict[str, Trial]] = {}
        for entries in grouped(parts, lambda index: parts[index].study):
            study = parts[entries[0]].study
            earlier = {
                self.runs[i].name: x for (i, _), x in known.items() if self.runs[i].study == study
            }
            found = try_runs([parts[i] for i in entries], load_study(study).check, earlier)
            tried |= dict(zip(entries, found, strict=True))
        return tried

    def _pieces(self, totals: Mapping[str, int]) -> dict[str, list[Piece]]:
        """Own measures are missing only once the batches that they measure are planned."""
        while (found := self.store.cover(totals))[1]:
            add_batches(self.store, found[1], self._works)
        return found[0]

    def _pilots(self, pieces: Mapping[str, list[Piece]]) -> Iterator[Job]:
        for entries in grouped(self._entries, lambda entry: entry.scenario):
            scenario, run = entries[0].scenario, self.runs[entries[0].cells[0].entry]
            if run.scenario.target_se:
                own = output_jobs.pieces_of(entries, pieces)
                task = {"pieces": own, "entries": output_jobs.entries_key(entries)}
                files = sorted({piece.file for each in own.values() for piece in each})
                decision = f"results/{scenario}.replicates.json"
                yield Job(
                    rule="allocate", name=scenario, task=task, inputs=files, outputs=[decision]
                )

    def _targets(self, plan: Plan) -> dict[str, list[Job]]:
        config, targets = self.config, {}
        if studies := {its[0].study: its for its in grouped(self.runs, lambda run: run.study)}:
            targets["studies"] = output_jobs.study_jobs(config, studies, plan)
        if cases := list(output_jobs.case_jobs(config, Path(plan.home))):
            targets["cases"] = [
                *cases,
                *output_jobs.notebook_jobs(config, config.cases.tutorials, plan),
            ]
        main_part = next(iter(targets.values()))
        main_part += list(manuscript_jobs(config.paper.manuscript, main_part))
        return targets


def _empty_plan(config: Config, source: Source, project: Path, folder: Path) -> Plan:
    libraries = ("depbayes", *VERSIONED.values(), "snakemake")
    module_folders = source.module_folders()
    search_path = [*map(str, module_folders), *(str(Path(each).absolute()) for each in sys.path)]
    return Plan(
        versions={"python": python_version()} | {name: version(name) for name in libraries},
        home=str(source.home),
        project=str(project),
        search_path=list(dict.fromkeys(search_path)),
        source={
            "folder": str(folder.resolve()),
            "files": {str(file.resolve()): checksum(file) for file in source.files},
            "overrides": list(source.overrides),
            "given": source.given,
            "named": source.named_files(),
            "module_folders": [os.path.relpath(each, source.home) for each in module_folders],
            "manuscript": sources(config.paper.manuscript, source.home),
            "skips_notebooks": config.notebooks and not output_jobs.has_notebook_extra(),
        },
    )
