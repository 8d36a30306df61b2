"""What every job does around its step: check its inputs, publish its files, write its receipt."""

import logging
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.jobs.plan import Job, Plan
from depbayes.jobs.provenance.receipts import Inspector, Receipt, task_digest
from depbayes.jobs.provenance.usage import Tracker, Usage
from depbayes.jobs.publishing import publish
from depbayes.montecarlo.own import start_afresh

# These steps write no receipt, as their files are temporary. `evaluate` records what they used.
_TEMPORARY = ("simulate", "fit")
_RUN_AGAIN = "since the run began. Run again: only what it affects is repeated."


@dataclass
class Context:
    """What a step is given.

    A step writes what it publishes below ``staging``, under the name that it is to have. Those
    files take their places only if the whole step succeeds.
    """

    plan: Plan
    job: Job
    inputs: list[str]
    staging: Path
    tracker: Tracker
    inherited: list[Usage] = field(default_factory=list)

    def uses(self, *paths: Path) -> None:
        """Make the job's results depend on these files."""
        self.tracker.recorder.see(*paths)

    def usage(self) -> Usage:
        """What this job used, with what it inherited. Call it last."""
        start_afresh()
        usage = self.tracker.finish()
        for more in self.inherited:
            usage |= more
        return usage


def work(step: str, plan_file: str, output: str) -> None:
    plan = Plan.read(file=plan_file)
    job, inspector = plan.job_making(output), Inspector(plan, scope="heard")
    sys.path[:] = plan.search_path
    after = _digests_of_inputs(inspector, job)
    Path(job.receipt).unlink(missing_ok=True)
    with TemporaryDirectory(prefix="depbayes-") as staging:
        function: Callable[[Context], None] = resolve_name(step)
        inputs = plan.inputs(job)
        tracker = Tracker(plan, inspector.roots, job, inputs)
        context = Context(plan, job, inputs, Path(staging), tracker)
        function(context)
        if job.rule in _TEMPORARY:
            return
        usage = context.usage()
        if any(Path(staging).iterdir()) and (change := inspector.changed_usage(usage)):
            raise InputError(f"{change} {_RUN_AGAIN}")
        files = {*job.outputs, *publish(plan, job, Path(staging))}
    made = {name: checksum(Path(name)) for name in sorted(files)}
    Receipt(task_digest(job), after, made, usage, inputs).write(Path(job.receipt))


def _digests_of_inputs(inspector: Inspector, job: Job) -> dict[str, str]:
    """A job that makes tables checks all the scores again, so no edit in mid-run reaches them."""
    digests, deadline = {}, time.monotonic() + float(os.environ.get("DEPBAYES_LATENCY", 0))
    for name in (each.receipt for each in inspector.plan.earlier_jobs(job)):
        # Snakemake waits for outputs to show on a shared disk, but knows nothing of receipts.
        while not Path(name).exists() and time.monotonic() < deadline:
            time.sleep(0.5)
        receipt = inspector.receipt(name)
        if reason := inspector.reason(name) if job.scores or not receipt else "":
            raise InputError(f"{reason} {_RUN_AGAIN}")
        digests[name] = receipt.digest if receipt else ""
    if job.scores:
        inspector.roots.checksums.save()
    return digests


def main(step: str, plan_file: str, log: str, *outputs: str) -> None:
    """Warnings and errors go to the job's log, and errors to the console as well."""
    logging.basicConfig(filename=log, filemode="w", encoding="utf-8")
    logging.captureWarnings(True)
    try:
        work(step, plan_file, outputs[0])
    except InputError as error:
        logging.error(error)
        sys.exit(f"Error: {error}")
    except MemoryError as error:
        logging.exception("The job ran out of memory")
        sys.exit(
            f"Error: {error or 'The memory ran out'}. Run again with more memory or fewer cores."
        )
    except Exception:
        logging.exception("The job failed")
        raise
