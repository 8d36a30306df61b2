"""Calling the user's function for an own figure or table.

Each has a process to itself, so whatever the function changes there reaches no other output.
"""

import logging
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depbayes.errors import InputError, describe
from depbayes.jobs.plan import Job
from depbayes.jobs.tasks import OwnTask
from depbayes.jobs.worker import Context
from depbayes.montecarlo.isolation import Child, Crash, Killed
from depbayes.montecarlo.loading import (
    is_installed,
    load_callable,
    running_own_code,
    seed_global_generators,
    working_folder,
)
from depbayes.publish.results import StudyResults, planned_results

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # Outside a job there is no log, and no traceback is shown.

# By rule. They are named, since Matplotlib is slow to load.
OWN_WRITERS = {
    "figure": "depbayes.publish.own_figures:write_figure",
    "table": "depbayes.publish.own_tables:write_table",
}

# Calls the user's function with the results, and with any further arguments that it is given.
Caller = Callable[..., Any]


@dataclass(frozen=True)
class OwnStep:
    """Its files go below ``staging``. What is read within ``untracked()`` is not the user's."""

    job: Job
    home: Path
    staging: Path
    untracked: Callable[[], AbstractContextManager[None]] = nullcontext

    @property
    def task(self) -> OwnTask:
        return OwnTask(**self.job.task)

    def run(self, results: StudyResults, make: Callable[[Caller], None]) -> None:
        """Load the function here, and let ``make`` call it in a child process."""
        own, title = self.task.own, f"paper.{self.job.rule}s.{self.job.name}"
        try:
            function = load_callable(own.call)
        except InputError as error:
            place = _place(error.__context__) if error.__context__ else ""
            cause = f"{place}: {describe(error.__context__ or error)}" if place else error
            raise InputError(f"{title}: {cause}") from None

        def serve(_: object) -> Iterator[str]:
            os.chdir(working_folder(own.call))
            seed_global_generators(0)
            try:
                with running_own_code():
                    make(lambda *more: function(results, *more, **own.options))
            except (Exception, SystemExit) as error:
                _log.exception(f"{title} failed")
                yield f"{_place(error) or _definition(function) or own.call}: {describe(error)}"
            else:
                yield ""

        child = Child(serve)
        try:
            child.send(True)
            failure = child.receive(own.time_limit)
        except (Crash, Killed) as crash:
            failure = f"{own.call} {crash}"
        finally:
            child.close()
        if failure:
            raise InputError(f"{title}: {failure}")


def perform(context: Context, write: Callable[[OwnStep, StudyResults], None]) -> None:
    """As a job of the workflow."""
    home, recorder = Path(context.plan.home), context.tracker.recorder
    step = OwnStep(context.job, home, context.staging, recorder.paused)
    write(step, planned_results(context.plan, Path.cwd()))


def _place(error: BaseException) -> str:
    """The last line of the user's code on the way to the error."""
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno))
    own = [(file, line) for file, line in lines if Path(file).is_file() and not is_installed(file)]
    return f"{Path(own[-1][0]).name}, line {own[-1][1]}" if own else ""


def _definition(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"{Path(code.co_filename).name}, line {code.co_firstlineno}" if code else ""
