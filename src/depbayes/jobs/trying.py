"""Trying users' code for the planner, in a process of its own that is set up as a job is."""

import faulthandler
import logging
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from depbayes.errors import InputError
from depbayes.jobs.storing import fingerprint_of
from depbayes.montecarlo.checks import check_signatures
from depbayes.montecarlo.own import start_afresh
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.sweeps import naming_the_key
from depbayes.montecarlo.trials import Trial, try_methods, try_process
from depbayes.studies.registry import load_study

# The order of a set of strings, and the threads of BLAS, can both change a result.
JOB_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

_SECONDS_FOR_A_SWEEP = 1.5  # Then a function's other settings are taken to be like those tried.
_SAME_TIME = 3  # A new time within this factor keeps the old one, and so the old blocks.


class Subject(NamedTuple):
    """Some of a run's own code: its process, or else a part of it with its methods."""

    run: Run
    is_process: bool
    process_key: str


def subjects(run: Run) -> Iterator[tuple[str, Subject]]:
    """What to try for a run, each with the key of its trial."""
    bare = run.without_methods()
    process_key = fingerprint_of(bare) if run.scenario.process else ""
    if process_key:
        yield process_key, Subject(bare, True, process_key)
    for part in run.parts().values():
        if part.scenario.own_methods or part.scenario.own_measures:
            yield fingerprint_of(part), Subject(part, False, process_key)


def try_in_subprocess(
    wanted: Mapping[str, Subject], known: Mapping[str, Trial], search_path: list[str]
) -> dict[str, Trial]:
    """The ``known`` trials, with new ones of the ``wanted``. Raises InputError to refuse code."""
    with TemporaryDirectory(prefix="depbayes-") as scratch:
        file = Path(scratch, "trials.pickle")
        file.write_bytes(pickle.dumps(search_path) + pickle.dumps((wanted, known)))
        with Path(scratch, "log").open("w+", errors="replace") as log:
            call = [sys.executable, "-P", "-m", "depbayes.jobs", "try", file]
            environment = os.environ | JOB_ENVIRONMENT
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            if subprocess.run(call, env=environment, **streams).returncode:  # type: ignore[call-overload]
                log.seek(0)
                printed = "".join(log.readlines()[-15:])
                raise InputError(f"Python ended while it was importing your code:\n{printed}")
        answer: dict[str, Trial] | str = pickle.loads(file.read_bytes())
    if isinstance(answer, str):
        raise InputError(answer)
    return answer


def try_each(wanted: Mapping[str, Subject], known: Mapping[str, Trial]) -> dict[str, Trial]:
    trials, alike = dict(known), dict[tuple[object, ...], list[str]]()
    for key, (run, is_process, _) in wanted.items():
        calls = [(name, own.call) for name, own in run.own_calls.items()]
        alike.setdefault((not is_process, run.study, run.name, *calls), []).append(key)
    for group in sorted(alike, key=lambda group: bool(group[0])):  # Processes come first.
        for key, trial in _try_settings(alike[group], wanted, trials):
            old = known.get(key)
            if old and old.seconds / _SAME_TIME <= trial.seconds <= old.seconds * _SAME_TIME:
                trial = trial.model_copy(update={"seconds": old.seconds})
            trials[key] = trial
    start_afresh()
    return trials


def _try_settings(
    keys: Sequence[str], wanted: Mapping[str, Subject], trials: Mapping[str, Trial]
) -> Iterator[tuple[str, Trial]]:
    """The first and last settings of a sweep are repeated. Others are timed while that is quick."""
    start, tried = time.monotonic(), list[Trial]()
    for key in dict.fromkeys([keys[0], keys[-1], *keys]):
        run, is_process, process_key = wanted[key]
        with naming_the_key(run):
            check_signatures(run)
            if len(tried) >= 2 and time.monotonic() - start > _SECONDS_FOR_A_SWEEP:
                slowest = max(tried, key=lambda trial: trial.seconds)
                fields = run.learn_from_process() if is_process else {}
                yield key, slowest.model_copy(update={"fields": fields})
                continue
            if is_process:
                tried.append(try_process(run, load_study(run.study).check, repeat=len(tried) < 2))
            else:
                run = run.updated(**trials[process_key].fields) if process_key else run
                load_study(run.study).check(run)
                tried.append(try_methods(run, repeat=len(tried) < 2))
        yield key, tried[-1]


def answer_request(name: str) -> None:
    """The file has the request, and then gets the answer."""
    file = Path(name)
    faulthandler.enable()
    logging.disable()  # The jobs will log the same failures.
    with file.open("rb") as request:
        sys.path[:] = pickle.load(request)
        wanted, known = pickle.load(request)
    try:
        answer: Collection[str] = try_each(wanted, known)
    except (InputError, MemoryError) as error:
        answer = str(error) or "There is too little memory to try your code."
    file.write_bytes(pickle.dumps(answer))
