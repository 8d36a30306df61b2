"""The step `allocate`: the replicates that a scenario's pilot calls for."""

import json

from depbayes.files.atomic import write_text
from depbayes.jobs.plan import Piece
from depbayes.jobs.results import Reader
from depbayes.jobs.worker import Context
from depbayes.montecarlo.precision import total_replicates


def allocate(context: Context) -> None:
    job = context.job
    pieces = {key: [Piece(*each) for each in its] for key, its in job.task["pieces"].items()}
    plan = context.plan.model_copy(update={"pieces": pieces, "totals": {}})
    pilots = Reader(plan, checks="all").results(job.name)
    write_text(job.outputs[0], json.dumps(total_replicates(pilots)))
