"""The progress of a run, which its jobs append to a file and `depbayes reproduce` shows."""

import json
import os
from contextlib import suppress
from pathlib import Path

from depbayes.jobs.plan import Job
from depbayes.montecarlo.blocks import Block

VARIABLE = "DEPBAYES_PROGRESS"  # names the file, if a bar is being shown


def expect(jobs: list[Job]) -> None:
    """All that are to run: their expected time, and the replicates that they draw."""
    blocks = {
        (cell[0], x.task["block"]) for x in jobs if x.rule == "simulate" for cell in x.task["cells"]
    }
    _append([sum(job.seconds for job in jobs), sum(len(Block.parse(x)) for _, x in blocks)])


def advance(seconds: float) -> None:
    """By so much of the expected time."""
    _append([seconds])


def read_progress(lines: list[bytes]) -> tuple[int, int]:
    """The replicates that are done, and their total."""
    spent, expected, total = 0.0, 1.0, 0
    for line in lines:
        with suppress(ValueError):  # Two nodes of a cluster may have written at once.
            seconds, *replicates = json.loads(line)
            if replicates:
                expected, total = seconds or 1, replicates[0]
            else:
                spent += seconds
    return min(round(total * spent / expected), total), total


def _append(event: list[float]) -> None:
    if name := os.environ.get(VARIABLE):
        with suppress(OSError), Path(name).open("ab", buffering=0) as file:
            file.write(json.dumps(event).encode() + b"\n")
