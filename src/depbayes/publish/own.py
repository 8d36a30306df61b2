"""Calling the user's function for an own figure or table.

Each has a process to itself, so whatever the function changes there reaches no other output.
"""

import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from depbayes.errors import InputError, describe
from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.tasks import OwnTask
from depbayes.jobs.worker import Context
from depbayes.montecarlo import loading
from depbayes.montecarlo.isolation import Crash, Exhausted, TimedOut, reply
from depbayes.montecarlo.own import sessions
from depbayes.publish.results import StudyResults, planned_results

# By rule. They are named, since Matplotlib is slow to load.
OWN_WRITERS = {
    "figure": "depbayes.publish.own_figures:write_figure",
    "table": "depbayes.publish.own_tables:write_table",
}

# Calls the user's function with the results, and with any further arguments that it is given.
Caller = Callable[..., Any]


@dataclass(frozen=True)
class OwnStep:
    """Its files go below ``staging``."""

    job: Job
    home: Path
    staging: Path

    @property
    def task(self) -> OwnTask:
        return OwnTask(**self.job.task)

    @property
    def title(self) -> str:
        return f"paper.{self.job.rule}s.{self.job.name}"

    def write(self, plan: Plan, folder: Path) -> None:
        """From the results in ``folder``. The time limit starts once the function is imported."""
        own, session = self.task.own, sessions[-1]
        session.end_child()
        try:
            session.child.send(self._write_in_child, plan, folder)
            failure = session.child.receive() or session.child.receive(own.time_limit)
        except (Crash, Exhausted) as crash:
            failure = f"{own.call} {crash}"
            if isinstance(crash, TimedOut):
                failure = failure.replace("limit", f"limit of {own.time_limit:g} s", 1)
        finally:
            session.end_child()
        if failure:
            raise InputError(f"{self.title}: {failure}")

    def untracked(self) -> AbstractContextManager[None]:
        """What is read within it is not the user's."""
        return loading.watchers[-1].paused()

    def run(self, results: StudyResults, make: Callable[[Caller], None]) -> None:
        """For a writer: import the function, and let ``make`` call it."""
        own = self.task.own
        function = loading.load_callable(own.call)
        reply("")
        os.chdir(loading.working_folder(own.call))
        loading.seed_global_generators(0)
        try:
            with loading.running_own_code():
                make(lambda *more: function(results, *more, **own.options))
        except (Exception, SystemExit) as error:
            logging.exception(f"{self.title} failed")
            place = loading.place_of(error) or loading.describe_callable(own.call).place
            raise InputError(f"{place}: {describe(error)}") from None

    def _write_in_child(self, plan: Plan, folder: Path) -> None:
        try:
            resolve_name(OWN_WRITERS[self.job.rule])(self, planned_results(plan, folder))
        except InputError as error:
            reply(str(error))
        else:
            reply("")


def perform(context: Context) -> None:
    """As a job of the workflow."""
    OwnStep(context.job, Path(context.plan.home), context.staging).write(context.plan, Path.cwd())
