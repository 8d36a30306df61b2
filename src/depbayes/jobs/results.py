"""Finding the stored results of a plan's runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from depbayes.jobs.plan import Entry, Job, Plan, key_prefix
from depbayes.montecarlo.scores import Results, Stored


def load_results(
    plan: Plan,
    folder: Path = Path(),
    wanted: Callable[[Entry], bool] = bool,
    *,
    pilot: bool = False,
) -> list[Results[Any]]:
    """Of the ``wanted`` runs. With ``pilot``, only the replicates that the config itself names."""
    entries = list(filter(wanted, plan.entries))
    batches = [name for entry in entries for name, _ in entry.scores.values()]
    totals = {} if pilot else plan.totals(batches, folder)
    return [_results(plan, entry, totals, folder) for entry in entries]


def scoring_jobs(
    plan: Plan, entry: Entry, method: str, mode: str, totals: dict[str, int]
) -> list[Job]:
    jobs = plan.evaluations(entry.scores[method][0], totals)
    return [job for job in jobs if job.task["mode"] == mode]


def _results(plan: Plan, entry: Entry, totals: dict[str, int], folder: Path) -> Results[Any]:
    run, files = entry.run.load(folder), {}
    for mode in run.modes:
        for method in run.methods_in(mode):
            batch, position = entry.scores[method]
            prefix = key_prefix(position, len(plan.scores[batch].runs))
            jobs = scoring_jobs(plan, entry, method, mode, totals)
            files[method, mode] = [Stored(folder / job.outputs[0], prefix) for job in jobs]
    formulas = {name: Stored(folder / file, key) for name, (file, key) in entry.formulas.items()}
    return Results(run, files, formulas)
