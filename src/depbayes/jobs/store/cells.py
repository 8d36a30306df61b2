"""Naming a result by what it is. A cell is one method at one setting, size and Σ mode."""

from collections.abc import Iterator
from typing import Any

from depbayes.jobs.plan import Cell, fingerprint
from depbayes.montecarlo.chain import MEASURES_RNG
from depbayes.montecarlo.run import Run

# The fields of a run that cannot change a replicate.
DESCRIPTIVE = ("setting", "inapplicable", "notes", "files", "replicate_times")
_REACH_A_CALL = ("call", "vectorised", "needs", "keep")


def cells_of(entry: int, run: Run, search: str = "") -> Iterator[Cell]:
    """``search`` is the key of the work that its jobs need first, if there is any."""
    samples = _key(run.without_methods(), search)
    for method in run.methods:
        part = run.with_methods(method)
        is_split = run.SPLITS_BY_SIZE and bool(part.own_calls)
        key = _key(part.changed(own_measures={}) if run.STORES_RESULTS else part, search)
        given = [getattr(run.scenario, name, None) for name in run.METHOD_ARGUMENTS]
        measures = (
            _key(part, repr(given)) if run.STORES_RESULTS and run.scenario.own_measures else ""
        )
        # The built-in methods keep all their sizes together, which is far quicker.
        sizes = run.scenario.sizes if is_split else [None]
        for mode, size in ((mode, size) for mode in part.modes for size in sizes):
            at = size or getattr(run.scenario, "sizes", None)
            keys = (each and fingerprint(each, mode, at) for each in (key, measures))
            yield Cell(entry, method, mode, size, fingerprint(samples, at), *keys)


def with_taken(cell: Cell, run: Run, takes: list[str]) -> Cell:
    """Its keys get an ending for what reaches own code only because that code takes it."""
    given = {name: getattr(run.scenario, name) for name in takes if name != MEASURES_RNG}
    # The generator of a measure follows from the number of its point.
    sizes = run.scenario.sizes if cell.size and MEASURES_RNG in takes else []
    seeded = sizes if run.STORES_RESULTS else [n for n in sizes if n < cell.size]
    key, measures = (given, seeded) if run.STORES_RESULTS else (len(seeded), None)
    return cell._replace(key=_ended(cell.key, key), measures=_ended(cell.measures, measures))


def _ended(key: str, ending: object) -> str:
    return f"{stem(key)}-{fingerprint(ending)}" if key and ending else stem(key)


def stem(key: str) -> str:
    return key.partition("-")[0]


def specification(run: Run) -> dict[str, Any]:
    """Its fields, without those that only describe or present it."""
    left_out: Any = dict.fromkeys(DESCRIPTIVE, True) | {"scenario": set(run.scenario.PRESENTATION)}
    return run.model_dump(mode="json", exclude=left_out)


def _key(run: Run, more: str) -> str:
    """Of all that can change a replicate, but for the code and what `Cell` holds."""
    fields = specification(run)
    for key in {"sizes", "sigma_modes", "measures", *run.unused_keys}:
        fields["scenario"].pop(key, None)
    calls = {key: own.model_dump(mode="json") for key, own in sorted(run.own_calls.items())}
    fields["scenario"] |= dict.fromkeys(("process", "own_methods", "own_measures")) | {
        key: (*map(own.get, _REACH_A_CALL), sorted(own["options"].items()))
        for key, own in calls.items()
    }
    # As text, since the order of the keys inside an option is the user's to rely on.
    return fingerprint(repr(fields), more)
