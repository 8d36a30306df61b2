"""Runs one job of a plan: `python -m depbayes.jobs STEP JOB LOG`."""

import ctypes
import gc
import os
import sys

_TOP_PAD, _MMAP_THRESHOLD = -2, -3  # settings of glibc's `mallopt`

if __name__ == "__main__":
    # Imports are most of a short job, and collecting garbage among them is a fifth of their time.
    gc.set_threshold(100_000)
    # A job makes many short-lived arrays, and asking the system anew for each one's memory is slow.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_TOP_PAD, 2**24)
        mallopt(_MMAP_THRESHOLD, 2**25)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from depbayes.options import skip_help_texts

    skip_help_texts()
    from depbayes.jobs.worker import main

    main(*sys.argv[1:])
    gc.freeze()  # There is no need to collect garbage at exit.
