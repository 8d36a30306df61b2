"""Plans and scores without the workflow."""

import json
import os
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from depbayes.jobs.begin import begin
from depbayes.jobs.config import Source
from depbayes.jobs.plan import StoredRun, key_prefix
from depbayes.jobs.planner import make_plan
from depbayes.jobs.results import load_results
from depbayes.jobs.state import State
from depbayes.jobs.trying import try_each
from depbayes.montecarlo.blocks import Block
from depbayes.montecarlo.chain import score_block
from depbayes.montecarlo.loading import forget_users_modules
from depbayes.montecarlo.own import start_afresh

ROOT = Path(__file__).parents[1]
PROCESS = {"lags": [[[0.5, 0], [0.2, 0.4]]], "noise_cov": [[1, 0.5], [0.5, 1]]}
LATTICE = {"layout": {"lattice": 4}, "correlation": {"range": 1}, "times": 3, "delta": 1}


# Each rule's step, as the rules themselves name it.
_RULES = "".join(file.read_text() for file in (ROOT / "workflow" / "rules").glob("*.smk"))
STEPS = dict(re.findall(r'"logs/workflow/(\w+)/\S+\.tsv".*?call\("(\S+)"', _RULES, re.DOTALL))
# Each job gets a fork of its own, which saves it the slow imports.
_WORK = """
import json, os, sys
from depbayes.jobs.worker import main
for step, plan, output in json.load(sys.stdin):
    if "publish" in step:
        import pandas
    if not os.fork():
        main(step, plan, "jobs.log", output)
        os._exit(0)
    if os.wait()[1]:
        sys.exit(1)
"""


def plan_in(folder, *files, overrides=()):
    """Users' code is tried in this process, which is quicker, and forgotten afterwards."""

    def try_here(wanted, known, search_path):
        with patch.object(sys, "path", search_path):
            return try_each(wanted, known)

    def forget():
        forget_users_modules([folder])

    try:
        with (
            patch("depbayes.jobs.planner.try_in_subprocess", try_here),
            patch("depbayes.montecarlo.trials.forget_users_modules", forget),
        ):
            return make_plan(Source(files, overrides), ROOT, folder)
    finally:
        start_afresh()
        forget()


def state_of(folder, config="config.yaml"):
    with chdir(folder):
        return State(plan_in(folder, Path(folder, config)), folder)


def due(state):
    """The jobs that must run, in an order that they can run in. There may be no pilot."""
    plan = state.plan
    scores = [job for name in plan.scores for job in plan.evaluations(name, {})]
    jobs = [*plan.jobs_of("formulas"), *scores, *plan.jobs.values()]
    return list({job.receipt: job for job in jobs if state.inspector.reason(job.receipt)}.values())


def run_jobs(state, only=None):
    """Those that are due, or those of the rules ``only``, without Snakemake. Returns them all."""
    plan, jobs = state.plan, due(state)
    chosen = [job for job in jobs if only is None or job.rule in only]
    ordered = {each.receipt: each for job in chosen for each in (*plan.temporary_inputs(job), job)}
    with chdir(state.folder), TemporaryDirectory() as scratch:
        Path(scratch, "draft").write_text(json.dumps(state.orders()))
        begin(f"{scratch}/draft", plan.file, str(plan.number))
        done = subprocess.run(
            [sys.executable, "-P", "-c", _WORK],
            input=json.dumps([(STEPS[j.rule], plan.file, j.outputs[0]) for j in ordered.values()]),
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


def scores_of(run, mode):
    return score_block(run, mode, Block(0, run.scenario.replicates))


def losses(run, mode, key="exact"):
    """By method, (replicates, points)."""
    return dict(zip(run.methods_in(mode), scores_of(run, mode)[key].swapaxes(0, 1), strict=True))


def results_of(study, scenario, folder):
    """Each run's stored results, as the jobs would leave them in ``folder``."""
    plan = plan_of(study, scenario, folder)

    def save(path, parts):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        prefixes = [key_prefix(position, len(parts)) for position in range(len(parts))]
        np.savez(
            path,
            **{p + k: v for p, part in zip(prefixes, parts, strict=True) for k, v in part.items()},
        )

    def formula(run, function, arguments):
        return resolve_name(function)(StoredRun(**run).load(), **arguments)

    with chdir(folder):
        for job in plan.jobs_of("formulas"):
            save(job.outputs[0], [formula(**each) for each in job.task["formulas"]])
        for name, batch in plan.scores.items():
            for job in plan.evaluations(name, {}):
                mode, block = job.task["mode"], Block.parse(job.task["block"])
                save(job.outputs[0], [score_block(run.load(), mode, block) for run in batch.runs])
    return load_results(plan, folder)
