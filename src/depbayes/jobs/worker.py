"""What every job does around its step: track what it uses, publish its files, leave a record."""

import logging
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from depbayes.errors import InputError
from depbayes.files.atomic import write_text
from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.publishing import publish
from depbayes.jobs.store.folder import normal, with_contents
from depbayes.jobs.store.places import Places, Usage
from depbayes.jobs.store.steps import Record, record_file, task_digest
from depbayes.jobs.store.usage import Tracker
from depbayes.montecarlo.isolation import Exhausted
from depbayes.montecarlo.own import sessions


@dataclass
class Context:
    """What a step is given.

    A step writes what it publishes below ``staging``, under the name that it is to have. Those
    files take their places only if the whole step succeeds.
    """

    plan: Plan
    job: Job
    staging: Path
    tracker: Tracker

    def uses(self, *paths: Path) -> None:
        """Make the job's results depend on these files."""
        self.tracker.recorder.see(*(each for path in paths for each in with_contents(normal(path))))

    def usage(self) -> Usage:
        """What this job used. Call it last."""
        sessions[-1].close()
        trials = (trial for entry in self.plan.entries for trial in entry.trials.values())
        return self.tracker.usage({name for trial in trials for name in trial["written"]})


def work(step: str, name: str) -> None:
    plan = Plan.read()
    job, places = plan.jobs[name], Places(plan)
    sys.path[:] = plan.search_path
    inputs = {file: places.state(Path(file)) for file in job.inputs if job.has_record}
    with TemporaryDirectory(prefix="depbayes-") as staging:
        function = resolve_name(step)
        context = Context(plan, job, Path(staging), Tracker(places, job.own))
        context.uses()
        function(context)
        if not job.has_record:  # A batch describes itself.
            return
        usage = context.usage()
        with context.tracker.recorder.paused():
            if change := places.change(usage, job.own):
                raise InputError(f"{change} since the run began. Run again.")
            files = {*job.outputs, *publish(plan, job, Path(staging))}
    made = {file: places.state(Path(file)) for file in sorted(files)}
    record = Record(task=task_digest(job), inputs=inputs, made=made, usage=usage)
    write_text(record_file(job), record.model_dump_json())


def main(step: str, name: str, log: str) -> None:
    """Warnings and errors go to the job's log, and errors to the console as well."""
    Path(log).write_bytes(b"")
    logging.basicConfig(filename=log, encoding="utf-8")
    sessions[-1].log = os.path.abspath(log)  # noqa: PTH100
    logging.captureWarnings(True)
    try:
        work(step, name)
    except InputError as error:
        logging.error(error)
        sys.exit(f"Error: {error}")
    except (Exhausted, MemoryError, OSError) as error:
        logging.exception("The job failed")
        advice = (
            " Run on fewer cores or, on a cluster, raise `resources: {mem_mb: …}` of the method."
        )
        is_memory = isinstance(error, MemoryError) or "memory" in str(error)
        sys.exit(f"Error: {error or 'The memory ran out'}. Nothing was stored.{advice * is_memory}")
    except Exception:
        logging.exception("The job failed")
        raise
