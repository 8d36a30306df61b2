"""Time and peak memory at the usual size, and at ten times that on each axis."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.error_rates import error_map
from benchmarks.regression import paper_run, wide_problem
from benchmarks.timing import best_seconds, duration, peak_megabytes
from depbayes.montecarlo.blocks import Block
from depbayes.montecarlo.chain import score_block
from depbayes.series.model.learned import fit_learned
from depbayes.spatial.layouts import region_grid, scatter


def study(replicates):
    run, block = paper_run(), Block(0, replicates)
    return lambda: score_block(run, "estimated", block)


def nowcast(rows=200, series=3):
    values = wide_problem(series, 2, rows)[0]
    return lambda: fit_learned(values).next_distribution(values[-1:, :-1])


def mapping(stations=36, locations=2500):
    places = scatter(np.random.default_rng(0), stations)
    grid = region_grid(places, round(locations**0.5))
    return lambda: error_map(places, grid)


AXES = [
    ("Scenario b, simulated, fitted and evaluated", study, "replicates", 500),
    ("The nowcast model", nowcast, "rows", 200),
    ("The nowcast model", nowcast, "series", 3),
    ("An EER map", mapping, "stations", 36),
    ("An EER map", mapping, "locations", 2500),
]


def help_seconds():
    start = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("depbayes"), "--help"], capture_output=True, check=True
    )
    return time.perf_counter() - start


if __name__ == "__main__":
    for title, prepare, axis, usual in AXES:
        works = [prepare(**{axis: size}) for size in (usual, 10 * usual)]
        small, large = best_seconds(*works, rounds=3)
        memory = " → ".join(f"{peak_megabytes(work):.1f}" for work in works)
        print(
            f"{title}, {usual:,} → {10 * usual:,} {axis}: {duration(small)} → {duration(large)}"
            f" ({large / small:.1f}×), {memory} MB"
        )
    print(f"`depbayes --help`: {duration(min(help_seconds() for _ in range(5)))}")
