"""Runs one job of a plan: `python -m depbayes.jobs PLAN RECEIPT LOG STEP`."""

import gc
import sys

if __name__ == "__main__":
    # Imports are most of a short job, and collecting garbage among them is a fifth of their time.
    gc.set_threshold(100_000)

    from depbayes.jobs.worker import main

    main(*sys.argv[1:])
