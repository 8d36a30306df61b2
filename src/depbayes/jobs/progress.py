"""The progress of a run, which its jobs append to a file and `depbayes reproduce` shows."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from depbayes.jobs.plan import Job
from depbayes.montecarlo.blocks import Block

VARIABLE = "DEPBAYES_PROGRESS"  # names the file, if a bar is being shown


def announce(*jobs: Job) -> None:
    """Jobs that will run, with their expected times and the replicates that they draw or score."""
    for job in jobs:
        block, entries = Block.parse(job.task["block"]), {cell[0] for cell in job.task["cells"]}
        drawn = {f"{entry} {block}": len(block) for entry in entries if job.rule == "simulate"}
        _append({"job": job.id, "seconds": job.seconds, "scored": drawn})


def advance(job: str, share: float) -> None:
    _append({"job": job, "share": share})


@dataclass
class Progress:
    """Reads what has been appended so far. Jobs count by their expected time."""

    path: Path
    _position: int = 0
    _seconds: dict[str, float] = field(default_factory=dict)
    _shares: dict[str, float] = field(default_factory=dict)
    _scored: dict[str, int] = field(default_factory=dict)

    def read(self) -> tuple[int, int]:
        """The replicates that are done, and their total."""
        with self.path.open("rb") as file:
            file.seek(self._position)
            lines = file.read().rpartition(b"\n")[0].splitlines()
        for line in lines:
            self._position += len(line) + 1
            with suppress(ValueError):  # Two nodes of a cluster may have written at once.
                event = json.loads(line)
                if "share" in event:
                    self._shares[event["job"]] = self._shares.get(event["job"], 0) + event["share"]
                else:
                    self._seconds[event["job"]] = event["seconds"]
                    self._scored |= event["scored"]
        spent = sum(each * min(self._shares.get(job, 0), 1) for job, each in self._seconds.items())
        total = sum(self._scored.values())
        return round(total * spent / (sum(self._seconds.values()) or 1)), total


def _append(event: dict[str, object]) -> None:
    if name := os.environ.get(VARIABLE):
        with suppress(OSError), Path(name).open("ab", buffering=0) as file:
            file.write(json.dumps(event).encode() + b"\n")
