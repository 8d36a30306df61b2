"""The first job of a run: `python -m depbayes.jobs.begin DRAFT PLAN`.

It clears away what is out of date, and puts the plan where the other jobs read it.
"""

import json
import sys
from pathlib import Path

from depbayes.files.atomic import write_text
from depbayes.jobs.publishing import withdraw


def begin(draft: str, target: str) -> None:
    orders = json.loads(Path(draft).read_bytes())
    withdraw(orders["outdated"], orders["inputs"])
    for name in orders["stale"]:
        Path(name).unlink(missing_ok=True)
    write_text(target, json.dumps(orders["plan"]))


if __name__ == "__main__":
    begin(*sys.argv[1:])
