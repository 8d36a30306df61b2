"""Running one replicate of a study again, for a debugger."""

import os
import sys
from contextlib import chdir
from pathlib import Path
from typing import Any

from depbayes.errors import InputError
from depbayes.jobs.plan import Plan
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import CHUNK, Block
from depbayes.montecarlo.loading import forget_users_modules
from depbayes.montecarlo.own import running
from depbayes.montecarlo.summaries import key_columns, swept_columns


def replay(
    folder: str | os.PathLike[str] = ".", *, method: str, replicate: int, **wanted: Any
) -> dict[str, Any]:
    """Run one replicate of one method again, in this process, and let its errors through.

    Your code is imported afresh, so you can edit it and call this again. It gets the same data and
    the same random numbers as in the study, at each training size in turn.

    Parameters
    ----------
    folder : path
        Where the workflow ran.
    method : str
        The method's name in the config.
    replicate : int
        Its number, from 0, as in the job's log and in `depbayes.replicates`.
    **wanted
        Values of `study`, `scenario`, `setting`, `design`, `sigma_mode` or a swept key, if the
        method runs in more than one place.

    Returns
    -------
    dict
        If nothing raises, each loss, output and measure by its name, at each size, location, or
        estimand and size.

    Raises
    ------
    InputError
        If no run matches, or several do.
    """
    folder = Path(folder)
    plan = Plan.read(folder).moved_to(folder)
    runs = (entry.run.load(folder) for entry in plan.entries)
    matches = [
        (run, mode, row)
        for run in runs
        for mode in run.modes
        if method in run.methods_in(mode)
        for row in [key_columns(run, mode, method) | swept_columns(run)]
        if all(row.get(key) == value for key, value in wanted.items())
    ]
    if not matches or replicate < 0:
        raise InputError(f"No run in {folder} has replicate {replicate} of '{method}' at {wanted}.")
    (run, mode, first), *others = matches
    if others:
        varying = [key for key in first if any(row.get(key) != first[key] for *_, row in others)]
        choice = ", ".join(f"{key}={first[key]!r}" for key in varying if key.isidentifier())
        raise InputError(f"'{method}' runs in {len(matches)} places. Choose one, as in {choice}.")
    if run.IS_SERIAL and replicate >= (count := run.scenario.replicates):
        raise InputError(f"The data of {run.name} have replicates 0 to {count - 1} only.")
    start = replicate - replicate % CHUNK
    block = Block(start, max(replicate + 1, min(start + CHUNK, run.scenario.replicates)))
    usual, sys.path[:] = list(sys.path), [*plan.search_path, *sys.path]
    folders = [Path(plan.home, each) for each in plan.source.get("module_folders", ".")]
    # A module of the same name may have been imported from another study's folder.
    loaded = (sys.modules.get(own.call.split(":")[0]) for own in run.own_calls.values())
    folders += [Path(module.__file__).parent for module in loaded if module and module.__file__]
    forget_users_modules(folders)
    try:
        with chdir(folder), running(replayed=replicate):
            scores = chain.score_as_stored(run, method, mode, block).arrays
    finally:
        sys.path[:] = usual
        forget_users_modules(folders)
    keys = run.replicate_keys
    return {name: scores[key][replicate - start] for name, key in keys.items() if key in scores}
