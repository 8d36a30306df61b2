"""Runs one job of the plan: `python -m depbayes.jobs.worker RECEIPT LOG`."""

import gc
import logging
import sys
from pathlib import Path
from pkgutil import resolve_name

from depbayes.errors import InputError
from depbayes.files.atomic import remove
from depbayes.jobs.plan import Plan
from depbayes.jobs.provenance.receipts import VERSIONED, Context, places_of
from depbayes.jobs.provenance.recorder import Recorder

# Their files are temporary, and the job that reads them signs for them.
_UNSIGNED = ("simulate", "fit")


def work(receipt: str) -> None:
    plan = Plan.read()
    job = plan.job(receipt)
    sys.path[:] = plan.search_path
    studies = {module.partition(".")[0] for module in plan.studies.values()}
    packages = None if job.own else {"depbayes", *studies}
    context = Context(plan, job, Recorder(places_of(plan, Path()), packages, VERSIONED))
    with context.recorder.not_listening():
        after = context.check_inputs()
    remove(job.scratch)
    resolve_name(job.step)(context, **job.task)
    if job.rule not in _UNSIGNED:
        context.sign(after)


def main(receipt: str, log: str) -> None:
    """Warnings and errors go to the job's log, and errors to the console as well."""
    logging.basicConfig(filename=log, filemode="w", encoding="utf-8")
    logging.captureWarnings(True)
    # Imports are most of a short job, and collecting garbage among them is a fifth of their time.
    gc.set_threshold(100_000)
    try:
        work(receipt)
        gc.freeze()  # Nor is there any need to collect at exit.
    except InputError as error:
        logging.error(error)
        sys.exit(f"Error: {error}")
    except Exception:
        logging.exception("The job failed")
        raise


if __name__ == "__main__":
    main(*sys.argv[1:])
