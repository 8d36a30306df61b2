"""The step `allocate`: the replicates that a scenario's pilot calls for."""

import json

from depbayes.files.atomic import write_text
from depbayes.jobs.results import load_results
from depbayes.jobs.worker import Context
from depbayes.montecarlo.precision import total_replicates


def allocate(context: Context) -> None:
    scenario = context.job.task["scenario"]
    pilots = load_results(context.plan, wanted=lambda entry: entry.scenario == scenario, pilot=True)
    write_text(context.job.outputs[0], json.dumps(total_replicates(pilots)))
