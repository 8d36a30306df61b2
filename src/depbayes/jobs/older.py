"""Reading what earlier versions left in a folder. No other module knows their formats."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from depbayes.files.ledger import checksum
from depbayes.jobs.paths import WORK
from depbayes.montecarlo.blocks import Block, split
from depbayes.montecarlo.scores import Scores

FIRST_LISTS = ("reports/.studies.json", "reports/.cases.json")  # of what format 1 published


def is_rounding(versions: Mapping[str, str], place: str, old: str, new: str) -> bool:
    """Version 0.2.0 lost all but four decimals of the theorem's ratios."""
    with suppress(ValueError):
        if versions.get("depbayes") == "0.2.0" and re.search(r"sgts_theorem\.csv|/theorem/", place):
            return abs(float(old) - float(new)) < 1e-4
    return False


def plan_fields(old: dict[str, Any], folder: Path) -> dict[str, Any]:
    """From format 2 or 3, a plan that says where the scores are. No job can be run from it."""
    if old.get("format", 2) not in (2, 3):
        raise ValueError("a later format")
    entries, pieces, totals = [], {}, {}
    for pilot in (job for job in old["jobs"].values() if job["rule"] == "allocate"):
        if (decision := folder / (pilot["task"].get("file") or pilot["outputs"][0])).exists():
            totals[pilot["task"]["scenario"]] = json.loads(decision.read_bytes())["replicates"]
    for number, entry in enumerate(old["entries"]):
        scenario, run, cells = entry["scenario"], entry["run"], []
        for method, place, prefix, batch in _batches(old, entry):
            blocks = [Block(0, max(batch["replicates"], totals.get(scenario, 0)))]
            for first, largest in batch["splits"]:
                blocks = [part for whole in blocks for part in split(whole, first, largest)]
            for mode in batch["modes"]:
                key = f"{prefix} {method} {number} {mode}"
                cells.append((number, method, mode, None, "", key, ""))
                pieces[key] = [
                    (f"{place}/{x}/{mode or 'all'}-scores.npz", x.start, x.stop) for x in blocks
                ]
        fields = {k: x for k, x in run["fields"].items() if k not in ("stored", "has_true_null")}
        if "values" in fields:
            fields["first"] = fields["scenario"]["sizes"][-1]
        kind = run.get("kind") or re.sub(r"^depbayes\..*", r"\g<0>.run", run["module"]) + ":Run"
        searched, *formulas = (
            (each, "") if isinstance(each, str) and each else each or None
            for each in (run["searched"], *entry["formulas"].values())
        )
        entries.append(
            {"run": {"kind": kind, "fields": fields, "searched": searched}, "scenario": scenario}
            | {"cells": cells, "formulas": dict(zip(entry["formulas"], formulas, strict=True))}
        )
    kept = {key: old[key] for key in ("versions", "home", "project", "search_path", "source")}
    return dict(kept, format=old.get("format", 2), entries=entries, pieces=pieces, totals=totals)


def _batches(old: dict[str, Any], entry: dict[str, Any]) -> Iterator[tuple[str, str, str, Any]]:
    """Each method, with its folder of scores, the prefix of its arrays there, and its batch."""
    for method, (name, position) in entry.get("scores", {}).items():
        batch = old["scores"][name]
        yield method, f"results/{name}", f"{position}/" * (len(batch["runs"]) > 1), batch
    for method, place in entry.get("folders", {}).items():
        batch = old["batches"][entry["batches"][method]]
        yield (
            method,
            place,
            "",
            batch | {"splits": [(batch["first_block"], batch["largest_block"])]},
        )


def read_cell(path: Path, key: str, block: Block) -> Scores:
    """Their files have all of a run's methods in each array, and its measures too."""
    prefix, method, *_ = key.split(" ")
    stored = _arrays(path, prefix)
    column, first = list(stored["methods"]).index(method), Block.parse(path.parent.name).start
    arrays = {name: values[:, column] for name, values in stored.items() if values.ndim == 3}
    shape, messages = next(iter(arrays.values())).shape, {}
    for name, values in stored.items():
        if name.endswith(("errors", "warnings")) and values[column]:
            messages[name[:-1]] = str(values[column])
        elif name.endswith("warned"):
            arrays[name] = np.broadcast_to(values[:, column, None], shape)
        elif name.endswith(".applies"):
            marks = stored.get(name.removesuffix("applies") + "points", values)
            arrays[name] = np.broadcast_to(marks[column], shape)
    return Scores(arrays, messages)[block.start - first : block.stop - first]


@lru_cache(maxsize=4)
def _arrays(path: Path, prefix: str) -> dict[str, Any]:
    with np.load(path) as file:
        return {name.removeprefix(prefix): file[name] for name in file if name.startswith(prefix)}


def used_files(folder: Path) -> Iterator[tuple[str, str, str, str]]:
    """From the receipts: each file's anchor, name, checksum if it counted whole, and full path."""
    for receipt in folder.glob(f"{WORK}/*/**/*.json"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            for anchor, name, state, functions, absolute in json.loads(receipt.read_bytes())[
                "used"
            ]:
                yield anchor, name, state if functions is None else "", absolute


def first_format_runs(folder: Path) -> list[Path]:
    """The folders of format 1's scores, which are never deleted."""
    files = folder.glob("results/*/*/run.json")
    return [path.parent for path in files if b'\n "home": ' in path.read_bytes()]


def first_format_files(folder: Path) -> set[str]:
    """What format 1 published, by the names below `reports/`. It kept no checksums."""
    found, reports = set(), folder / "reports"
    names: list[str] = []
    for file in FIRST_LISTS:
        with suppress(OSError, ValueError):  # Without its list, an old file counts as the user's.
            names += json.loads((folder / file).read_bytes())
    for path in (folder / name for name in names):
        # Of a case's folder, only the copies of its results; the rest is the user's.
        copies = (
            path / original.name
            for original in folder.glob(f"results/cases/{path.name}-*/*")
            if (path / original.name).is_file()
            and checksum(path / original.name) == checksum(original)
        )
        found |= set(copies) if path.is_dir() else {path}
    inside = (x for x in found if x.is_file() and reports.resolve() in x.resolve().parents)
    return {path.relative_to(reports).as_posix() for path in inside}
