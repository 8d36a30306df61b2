"""Reading the stored results of a plan's runs, and refusing those that are not current."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from depbayes.errors import InputError
from depbayes.jobs import older
from depbayes.jobs.plan import FORMAT, Cell, Entry, Plan, read_arrays
from depbayes.jobs.store import batches
from depbayes.jobs.store.places import Places
from depbayes.montecarlo.blocks import Block, Chunk, pages
from depbayes.montecarlo.chain import with_measures
from depbayes.montecarlo.results import Results
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.scores import Scores
from depbayes.montecarlo.statements import Pair

RUN_AGAIN = (
    "since the run began. Run again: only what it affects is repeated. If another program writes"
    " that file, list what your code does read under its `inputs`."
)


@dataclass
class Reader:
    """A batch is checked when it is first read: for `all` it used, or the `users` files alone."""

    plan: Plan
    folder: Path = Path()
    checks: Literal["all", "users", "nothing"] = "users"

    def results(self, within: str = "") -> list[Results[Any]]:
        """Of every run, or of those ``within`` one `STUDY` or `STUDY/SCENARIO`."""
        entries = (
            x for x in self.plan.entries if within in ("", x.scenario, x.run.fields["study"])
        )
        return [self._results(entry, entry.run.load(self.folder)) for entry in entries]

    def finished(self) -> Iterator[tuple[bool, Results[Any]]]:
        """Each run whose scores are all there; and for any other, each cell that has some."""
        for entry in self.plan.entries:
            searched = entry.run.searched
            if searched and not (self.folder / searched[0]).exists():
                continue
            run, wanted = entry.run.load(self.folder), self._wanted(entry)
            blocks = {cell: self._finished(cell, wanted) for cell in entry.cells}
            has_formulas = all((self.folder / file).exists() for file, _ in entry.formulas.values())
            if has_formulas and all(sum(map(len, x)) == len(wanted) for x in blocks.values()):
                yield True, self._results(entry, run)
                continue
            for cell in filter(blocks.get, entry.cells):
                part = run.with_methods(cell.method).at_sizes(cell.size)
                modes = {"sigma_modes": [cell.mode]} if cell.mode else {}
                part = part.changed(measures=run.scenario.measures, **modes)
                found = [page for block in blocks[cell] for page in pages(block)]
                yield False, Results(part, found, partial(self._page, part, [cell]))

    def check(self, file: str) -> None:
        if file in self._checked or self.checks == "nothing" or self.plan.format != FORMAT:
            return
        if (batch := batches.describe(self.folder / file)) is None:
            raise out_of_date(self.folder, f"{file} is missing or damaged")
        for usage in batch.used:
            calls = self._makers[file].own + self._makers[batch.source].own
            if change := self._places.change(usage, calls, only_users=self.checks == "users"):
                in_run = InputError(f"{change} {RUN_AGAIN}")
                raise in_run if self.checks == "all" else out_of_date(self.folder, change)
        self._checked.add(file)

    def __post_init__(self) -> None:
        self._checked: set[str] = set()
        self._makers = {job.outputs[0]: job for job in self.plan.jobs.values()}

    @cached_property
    def _places(self) -> Places:
        return Places(self.plan, self.folder)

    def _wanted(self, entry: Entry) -> Block:
        replicates = entry.run.fields["scenario"]["replicates"]
        return Block(0, max(replicates, self.plan.totals.get(entry.scenario, 0)))

    def _finished(self, cell: Cell, wanted: Block) -> list[Block]:
        """Own measures are computed last, from finished scores."""
        pieces = self.plan.pieces[cell.measures or cell.key]
        there = (x for x in pieces if x.start < wanted.stop and (self.folder / x.file).exists())
        return [Block(each.start, min(each.stop, wanted.stop)) for each in there]

    def _results(self, entry: Entry, run: Run) -> Results[Any]:
        formulas = {
            name: partial(read_arrays, self.folder, at) for name, at in entry.formulas.items()
        }
        return Results(
            run, pages(self._wanted(entry)), partial(self._page, run, entry.cells), formulas
        )

    def _page(self, run: Run, cells: list[Cell], pair: Pair, page: Block) -> Scores:
        is_older, parts = self.plan.format != FORMAT, []
        for cell in (cell for cell in cells if (cell.method, cell.mode) == pair):
            for key in filter(None, (cell.key, cell.measures)):
                for file, start, stop in self.plan.pieces[key]:
                    if (start := max(start, page.start)) < (stop := min(stop, page.stop)):
                        self.check(file)
                        read = older.read_cell if is_older else batches.read_cell
                        place = (
                            slice(start - page.start, stop - page.start),
                            run.points_at(cell.size),
                        )
                        parts.append((place, read(self.folder / file, key, Block(start, stop))))
        scores = Scores.assembled((len(page), len(run.points)), parts)
        return scores if is_older else with_measures(run.changed(own_measures={}), scores, Chunk(0))


def out_of_date(folder: Path, reason: str) -> InputError:
    return InputError(f"The scores in {folder} are not current: {reason}. Run the workflow again.")
