"""Choosing the stored batches that serve a config, and finding the cells that are missing.

A batch is current if nothing that its job used has changed, and if own code still gives the answers
that it holds. Batches are never replaced, so one that an edit put out of date serves again when the
edit is undone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from depbayes.jobs.plan import Batch, Cell, Piece
from depbayes.jobs.store.batches import StoredBatch, damage, describe, read_cell
from depbayes.jobs.store.cells import stem, with_taken
from depbayes.jobs.store.places import Places
from depbayes.montecarlo.blocks import CHUNK, Block
from depbayes.montecarlo.own import SLOW_SECONDS
from depbayes.montecarlo.probes import Probe
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.trials import CALLS_TO_CHECK, Trial

Group = tuple[str, str]  # a rule and a label, whose batches are checked together
Gaps = dict[tuple[Block, str], list[Cell]]  # with the batch that is to be measured, or ""

_OTHER_ANSWERS = "its code gives other answers than those stored, so something unseen has changed"


def label_of(run: Run, method: str) -> str:
    return f"{run.study}/{run.name}" + f".{method}" * (method in run.scenario.own_methods)


def resources_of(run: Run, method: str) -> dict[str, Any]:
    own = run.scenario.own_methods.get(method)
    return dict(own.resources) if own else {}


class Store:
    """The wanted ``cells`` of the ``runs``, beside the batches that a folder holds.

    Attributes
    ----------
    batches
        By group, those that are used, oldest first. The planner adds the new ones.
    causes
        By label, why stored results are not used.
    """

    def __init__(self, runs: Sequence[Run], cells: list[Cell], places: Places) -> None:
        self.runs, self.cells, self.folder = runs, cells, places.folders["folder"]
        self.causes: dict[str, str] = {}
        self._wanted = {key: cell for cell in cells for key in (cell.key, cell.measures)}
        files = (
            x
            for study in {run.study for run in runs}
            for x in self.folder.glob(f"results/{study}/*/*/*.npz")
        )
        stored = sorted(
            filter(None, map(describe, files)), key=lambda each: (each.number, each.file)
        )
        self.number = 1 + max((each.number for each in stored), default=0)
        versions: dict[Group, dict[int, list[StoredBatch]]] = defaultdict(dict)
        takes: dict[str, list[str]] = {}
        for batch in stored:
            if change := self._change(batch, places):
                self.causes |= {batch.label: change} if self._cells_in(batch) else {}
                continue
            known = versions[batch.rule, batch.label]
            known[batch.version] = [*known.pop(batch.version, ()), batch]
            takes |= {stem(key): cell.trial.takes for key, cell in batch.cells.items()}
        self.cells = [
            with_taken(x, runs[x.entry], takes.get(x.measures) or takes.get(x.key, []))
            for x in cells
        ]
        # Newest first. One that holds no wanted cell cannot be checked, and comes last.
        self._versions = {
            group: sorted(known.values(), key=lambda x: any(map(self._cells_in, x)))[::-1]
            for group, known in versions.items()
        }
        self.batches: dict[Group, list[Batch]] = defaultdict(list)
        self.batches |= {group: [*each[0]] for group, each in self._versions.items()}

    def probes(self) -> dict[Group, list[list[Probe]]]:
        """For each version of a group that runs own code, and is quick or has work to do."""
        gaps = self.cover({})[1]
        busy = {label_of(self.runs[x.entry], x.method) for cells in gaps.values() for x in cells}
        calls = {
            group: {
                own.call for cell in cells for own in self._run(cell, group[0]).own_calls.values()
            }
            for group, versions in self._versions.items()
            for cells in [[cell for batch in versions[0] for cell in self._cells_in(batch)[:1]]]
        }
        uses = Counter(call for each in calls.values() for call in each)
        found = {}
        for group, versions in self._versions.items():
            trials = [cell.trial for cell in versions[0][-1].cells.values()]
            seconds = max(each.seconds + each.process_seconds for each in trials)
            cells = (cell for batch in versions[0] for cell in self._cells_in(batch)[:1])
            elsewhere = any(
                resources_of(self.runs[x.entry], x.method) for x in cells if group[0] == "evaluate"
            )
            if calls[group] and not elsewhere and (seconds < SLOW_SECONDS or group[1] in busy):
                affordable = 1 / max(seconds * len(calls), 1e-9)  # in about a second
                most = min(affordable, CALLS_TO_CHECK / max(map(uses.__getitem__, calls[group])))
                found[group] = [[*self._probes(each, max(1, int(most)))] for each in versions]
        return found

    def choose(self, agreeing: Mapping[Group, int | None]) -> None:
        """``agreeing`` has the first version of each group whose probes all agreed."""
        for group, index in agreeing.items():
            self.batches[group] = [] if index is None else [*self._versions[group][index]]
            if index != 0:
                self.causes[group[1]] = _OTHER_ANSWERS

    def cover(self, totals: Mapping[str, int]) -> tuple[dict[str, list[Piece]], Gaps]:
        """The pieces of each cell that the batches hold, and what is missing."""
        holders: dict[str, list[Batch]] = defaultdict(list)
        for batch in (batch for each in self.batches.values() for batch in each):
            for key in batch.keys:
                holders[key].append(batch)
        pieces: dict[str, list[Piece]] = defaultdict(list)
        gaps: Gaps = defaultdict(list)

        def add(cell: Cell, key: str, wanted: Block, source: str = "") -> list[Piece]:
            run, found = self.runs[cell.entry], []
            stored = [each for each in holders[key] if source in ("", each.source)]
            for piece in _cover(
                wanted, [_usable(each, key, run, cell.method, wanted) for each in stored]
            ):
                if piece.file:
                    found.append(piece)
                else:
                    gaps[Block(*piece[1:]), source].append(cell)
            pieces[key] += found
            return found

        # Entries may share a cell, and then the one with the most replicates counts.
        for cell in sorted(self.cells, key=lambda cell: -self.runs[cell.entry].scenario.replicates):
            run = self.runs[cell.entry]
            wanted = Block(0, max(run.scenario.replicates, totals.get(label_of(run, ""), 0)))
            found = pieces[cell.key] if cell.key in pieces else add(cell, cell.key, wanted)
            for piece in found if cell.measures and cell.measures not in pieces else ():
                add(cell, cell.measures, Block(*piece[1:]), piece.file)
        return dict(pieces), dict(gaps)

    def trials(self) -> dict[tuple[int, str], Trial]:
        """By entry and method, the trial that its newest batch was planned with."""
        pieces, found = self.cover({})[0], {}
        stored = {
            x.file: x for each in self.batches.values() for x in each if isinstance(x, StoredBatch)
        }
        held = [
            (stored[piece.file], key, cell)
            for cell in self.cells
            for key in (cell.key, cell.measures)
            for piece in pieces.get(key, ())
        ]
        for batch, key, cell in sorted(held, key=lambda each: each[0].number):
            found[cell.entry, cell.method] = batch.cells[key].trial
        return found

    def _cells_in(self, batch: Batch) -> list[Cell]:
        return [self._wanted[stem(key)] for key in batch.keys if stem(key) in self._wanted]

    def _run(self, cell: Cell, rule: str, **fields: Any) -> Run:
        whole = self.runs[cell.entry].updated(**fields)
        return cell.measured_run(whole) if rule == "measure" else cell.run(whole)

    def _change(self, batch: StoredBatch, places: Places) -> str:
        cells, path = self._cells_in(batch), self.folder / batch.file
        if cells and (not path.is_file() or places.checksums.of(path, damage)):
            return f"{batch.file} is damaged"
        calls = [*self._run(cells[0], batch.rule).own_calls.values()] if cells else []
        if any(batch.time_limits.get(own.call, own.time_limit) != own.time_limit for own in calls):
            return "its time_limit has changed"
        return next(filter(None, (places.change(usage, calls) for usage in batch.used)), "")

    def _probes(self, batches: Sequence[StoredBatch], count: int) -> Iterator[Probe]:
        """Replicates that failed, for up to half of them, and then others from across the cells."""
        cells = {key: cell for cell in self.cells for key in (cell.key, cell.measures)}
        held = [(batch, key) for batch in batches for key in batch.keys if key in cells]
        sources = {x.file: x.keys for each in self.batches.values() for x in each}
        held = [
            (x, k)
            for x, k in held
            if k == cells[k].key or cells[k].key in sources.get(x.source, ())
        ]
        failed = [(*each, number) for each in held for number in each[0].cells[each[1]].failed]
        chosen = failed[:: 1 + 2 * len(failed) // (count + 1)][: (count + 1) // 2]
        for share in np.linspace(0, 1, count - len(chosen) if held else 0).tolist():
            batch, key = held[round(share * (len(held) - 1))]
            chosen.append((batch, key, batch.block.start + round(share * (len(batch.block) - 1))))
        for batch, key, number in chosen:
            cell, first = cells[key], number - number % CHUNK
            block = Block(max(first, batch.block.start), min(first + CHUNK, batch.block.stop))
            run = self._run(cell, batch.rule, **batch.cells[key].trial.fields)
            source = self.folder / batch.source
            results = read_cell(source, cell.key, block) if batch.rule == "measure" else None
            stored = read_cell(self.folder / batch.file, key, block)
            yield Probe(run, cell.mode, block, number, stored, results)


def _usable(batch: Batch, key: str, run: Run, method: str, wanted: Block) -> Piece:
    """The replicates of a batch that a new run would compute alike."""
    own, stop = run.scenario.own_methods.get(method), batch.block.stop
    if own and own.vectorised and stop != wanted.stop and batch.rule == "evaluate":
        stop = min(stop, wanted.stop) // CHUNK * CHUNK  # Its draws may depend on a chunk's size.
    if isinstance(batch, StoredBatch) and not run.STORES_RESULTS:
        stop *= {*run.scenario.measures} <= {*batch.cells[key].measures}
    return Piece(batch.file, batch.block.start, stop)


def _cover(wanted: Block, stored: Sequence[Piece]) -> Iterator[Piece]:
    """At each replicate, the first of the ``stored`` that holds it. A gap has no file."""
    start, stored = wanted.start, [each for each in stored if each.start < each.stop]
    while start < wanted.stop:
        following = min((each.start for each in stored if each.start > start), default=wanted.stop)
        holding = (each for each in stored if each.start <= start < each.stop)
        file, _, stop = next(holding, ("", start, following))
        yield Piece(file, start, start := min(stop, wanted.stop))
