"""The step of the first job: `python -m depbayes.jobs.begin DRAFT OUTPUT NUMBER`.

It takes down what is out of date, and puts the plan where the other jobs read it.
"""

import fcntl
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from depbayes.files.atomic import write_text
from depbayes.jobs.paths import PLAN
from depbayes.jobs.publishing import withdraw


def begin(draft: str, output: str, number: str) -> None:
    """``draft`` has the plan and the orders of `State.orders`."""
    with Path(draft).open("r+", encoding="utf-8") as file:
        # Snakemake may also ask for the plan of an earlier run, if it repeats one of its jobs.
        fcntl.flock(file, fcntl.LOCK_EX)
        orders, is_first = json.loads(file.readline()), not file.readline()
        if is_first:
            withdraw(orders["outdated"], orders["inputs"])
            for name in orders["left_over"]:
                Path(name).unlink(missing_ok=True)
            write_text(PLAN, json.dumps(orders["plan"]))
            _date_no_later_than_now(orders["kept"])
            file.write("\nbegun")
    write_text(output, json.dumps(orders["plan"] | {"number": int(number)}))


def _date_no_later_than_now(files: list[str]) -> None:
    """Snakemake fails a job whose input is dated after its output. Now is the file server's."""
    now = Path(PLAN).stat().st_mtime
    for file in map(Path, files):
        with suppress(OSError):
            if file.stat().st_mtime > now:
                os.utime(file)


if __name__ == "__main__":
    begin(*sys.argv[1:])
