"""Plans and scores without the workflow."""

import json
import os
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import Mock, patch

import numpy as np

from depbayes.jobs import simulation
from depbayes.jobs.config import Source
from depbayes.jobs.results import Reader
from depbayes.jobs.state import State
from depbayes.jobs.store.places import Usage
from depbayes.jobs.worker import Context
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import Block

ROOT = Path(__file__).parents[1]
PROCESS = {"lags": [[[0.5, 0], [0.2, 0.4]]], "noise_cov": [[1, 0.5], [0.5, 1]]}
LATTICE = {"layout": {"lattice": 4}, "correlation": {"range": 1}, "times": 3, "delta": 1}


# Each rule's step, as the rules themselves name it.
_RULES = "".join(file.read_text() for file in (ROOT / "workflow" / "rules").glob("*.smk"))
STEPS = dict(re.findall(r'step_of\("(\w+)", "(\S+)"', _RULES))
STEPS |= {rule: f"depbayes.publish.{x}" for rule, x in re.findall(r'"(\w+)": "(\w+:\w+)"', _RULES)}
# Each job gets a fork of its own, which saves it the slow imports.
_WORK = """
import json, os, sys
from depbayes.jobs.worker import main
for step, job in json.load(sys.stdin):
    if "publish" in step:
        import pandas
    if not os.fork():
        main(step, job, os.devnull)
        os._exit(0)
    if os.wait()[1]:
        sys.exit(1)
"""


def state_of(folder, *files, overrides=()):
    with chdir(folder):
        source = Source([Path(folder, file) for file in files or ["config.yaml"]], overrides)
        return State(source, ROOT, folder)


def plan_in(folder, *files, overrides=()):
    return State(Source(files, overrides), ROOT, folder).plan


def due(state):
    """The jobs that must run, but for those whose files are temporary. There may be no pilot."""
    return [job for job in state.plan.jobs.values() if state.reasons.get(job.id)]


def with_temporary(plan, jobs):
    """With those that make their samples and fits, in an order that they can run in."""
    files = {file for job in jobs for file in job.inputs if file.endswith(".pickle")}
    return [job for job in plan.jobs.values() if job in jobs or job.outputs[0] in files]


def run_jobs(state, only=None):
    """Those that are due, or those of the rules ``only``, without Snakemake. Returns them all."""
    jobs = due(state)
    chosen = with_temporary(state.plan, [job for job in jobs if only is None or job.rule in only])
    with chdir(state.folder):
        state.begin()
        done = subprocess.run(
            [sys.executable, "-P", "-c", _WORK],
            input=json.dumps([(STEPS[job.rule], job.id) for job in chosen]),
            env=os.environ | {"PYTHONHASHSEED": "0"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr[-3000:]
    return jobs


def plan_of(study, scenario, folder=None, name="s"):
    with TemporaryDirectory() as scratch:
        config = Path(folder or scratch, "config.yaml")
        config.write_text(json.dumps({study: {"scenarios": {name: scenario}}}))
        return plan_in(config.parent, config)


def run_of(study, scenario, folder=None):
    stored = plan_of(study, scenario, folder).entries[0].run
    return stored.model_copy(update={"searched": None}).load()


def score_block(run, mode, block):
    """Each array of scores, as (replicates, methods, points); and what went wrong, by method."""
    found = chain.score_block(run, mode, block).values()
    keys = dict.fromkeys(key for each in found for key in each.arrays)
    blank = np.full((len(block), len(run.points)), np.nan)
    arrays = {key: np.stack([x.arrays.get(key, blank) for x in found], axis=1) for key in keys}
    for prefix in ("", *(f"measure.{name}." for name in run.measure_labels)):
        for kind in ("error", "warning"):
            arrays[f"{prefix}{kind}s"] = np.array(
                [x.messages.get(prefix + kind, "") for x in found]
            )
        for kind, axes in (("warned", 2), ("applies", (0, 2))):
            marks = [x.arrays.get(prefix + kind, blank == 0) for x in found]
            arrays[prefix + kind] = np.stack(marks, axis=1).any(axis=axes)
    return arrays | {"methods": np.array(run.methods_in(mode))}


def scores_of(run, mode):
    return score_block(run, mode, Block(0, run.scenario.replicates))


def losses(run, mode, key="exact"):
    """By method, (replicates, points)."""
    return dict(zip(run.methods_in(mode), scores_of(run, mode)[key].swapaxes(0, 1), strict=True))


def results_of(study, scenario, folder):
    """Each run's stored results, from its jobs' steps, which run in this process."""
    plan = plan_of(study, scenario, folder)
    tracker = Mock(**{"usage.return_value": Usage(calls=[], used=[])})
    with chdir(folder), patch.object(sys, "path", plan.search_path):
        jobs = plan.jobs_of("formulas", "evaluate", "measure")
        for job in with_temporary(plan, [x for x in jobs if not Path(x.outputs[0]).exists()]):
            getattr(simulation, job.rule)(Context(plan, job, folder, tracker))
    return Reader(plan, folder).results()
