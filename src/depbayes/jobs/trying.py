"""Calling users' code for the planner, in a process of its own that is set up as a job is."""

import faulthandler
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from depbayes.errors import InputError
from depbayes.jobs.plan import Plan
from depbayes.jobs.store.places import Places
from depbayes.jobs.store.usage import Tracker
from depbayes.montecarlo.own import start_afresh
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.trials import Probe, Trial, first_that_agrees, try_runs
from depbayes.studies.registry import load_study

# The order of a set of strings, and the threads of BLAS, can both change a result.
JOB_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

T = TypeVar("T")


def check_stored(plan: Plan, probes: Mapping[T, list[list[Probe]]]) -> dict[T, int | None]:
    found = {group: first_that_agrees(versions) for group, versions in probes.items()}
    start_afresh()
    return found


def try_new(plan: Plan, runs: Sequence[Run]) -> list[dict[str, Trial]]:
    tracker = Tracker(Places(plan), [own for run in runs for own in run.own_calls.values()])
    studies = groupby(runs, key=lambda run: run.study)
    found = [each for name, its in studies for each in try_runs([*its], load_study(name).check)]
    written = {"written": tracker.written()}
    return [{name: each[name].model_copy(update=written) for name in each} for each in found]


def in_subprocess(function: Callable[[Plan, Any], T], plan: Plan, argument: Any) -> T:
    """Raises InputError to refuse code."""
    with TemporaryDirectory(prefix="depbayes-") as scratch:
        file = Path(scratch, "request.pickle")
        file.write_bytes(pickle.dumps(plan.search_path) + pickle.dumps((function, plan, argument)))
        with Path(scratch, "log").open("w+", errors="replace") as log:
            call = [sys.executable, "-P", "-m", "depbayes.jobs", "try", file]
            environment = os.environ | JOB_ENVIRONMENT
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            if subprocess.run(call, env=environment, **streams).returncode:  # type: ignore[call-overload]
                log.seek(0)
                printed = "".join(log.readlines()[-15:])
                raise InputError(f"Python ended while it was importing your code:\n{printed}")
        answer: T | str = pickle.loads(file.read_bytes())
    if isinstance(answer, str):
        raise InputError(answer)
    return answer


def answer_request(name: str) -> None:
    """The file has the request, and then gets the answer."""
    faulthandler.enable()
    logging.disable()  # The jobs will log the same failures.
    with Path(name).open("rb") as request:
        sys.path[:] = pickle.load(request)
        function, plan, argument = pickle.load(request)
    try:
        answer = function(plan, argument)
    except (InputError, MemoryError) as error:
        answer = str(error) or "There is too little memory to try your code."
    Path(name).write_bytes(pickle.dumps(answer))
