"""`python -m benchmarks [NAME ...]` runs these benchmarks, in this process and on one thread."""

import os
import runpy
import sys
from importlib.util import find_spec

# In this order: `stations` reports the whole process's peak memory, and `scaling` imports others.
NAMES = ("stations", "regression", "error_rates", "scaling", "verdicts", "serial", "nowcast")

# Set before NumPy and the peers load.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

chosen, sys.argv[1:] = sys.argv[1:] or NAMES, []
if not set(chosen) <= set(NAMES):
    sys.exit(f"Choose among: {', '.join(NAMES)}.")
if {"error_rates", "nowcast"} & set(chosen) and not all(map(find_spec, ("bvar", "gstools"))):
    sys.exit("The peers are in the extra depbayes[bench]; `make bench` installs it.")
for name in sorted(chosen, key=NAMES.index):
    print(f"\n# {name}", flush=True)
    runpy.run_module(f"benchmarks.{name}", run_name="__main__")
