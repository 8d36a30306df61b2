"""Plans and scores without the workflow."""

import json
import sys
from contextlib import chdir
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import numpy as np

from depbayes.jobs.config import Source
from depbayes.jobs.plan import StoredRun
from depbayes.jobs.planner import make_plan
from depbayes.montecarlo.blocks import Block
from depbayes.montecarlo.chain import score_block
from depbayes.montecarlo.scores import load_results

ROOT = Path(__file__).parents[1]
PROCESS = {"lags": [[[0.5, 0], [0.2, 0.4]]], "noise_cov": [[1, 0.5], [0.5, 1]]}
LATTICE = {"layout": {"lattice": 4}, "correlation": {"range": 1}, "times": 3, "delta": 1}


def plan_in(folder, *files, overrides=()):
    """Users' modules are forgotten afterwards, as the next test may reuse their names."""
    try:
        return make_plan(Source(files, overrides), ROOT, folder)
    finally:
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(folder)):
                del sys.modules[name]


def plan_of(study, scenario, folder=None, name="s"):
    with TemporaryDirectory() as scratch:
        config = Path(folder or scratch, "config.yaml")
        config.write_text(json.dumps({study: {"scenarios": {name: scenario}}}))
        return plan_in(config.parent, config)


def run_of(study, scenario, folder=None):
    stored = plan_of(study, scenario, folder).entries[0].run
    return stored.model_copy(update={"searched": ""}).load()


def scores_of(run, mode):
    return score_block(run, mode, Block(0, run.scenario.replicates))


def losses(run, mode, key="exact"):
    """By method, (replicates, points)."""
    return dict(zip(run.methods_in(mode), scores_of(run, mode)[key].swapaxes(0, 1), strict=True))


def results_of(study, scenario, folder):
    """Each run's stored results, as the jobs would leave them in ``folder``."""
    plan = plan_of(study, scenario, folder)

    def save(path, arrays):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **arrays)

    with chdir(folder):
        for job in plan.jobs.values():
            for file, formula in job.task["files"].items() if job.rule == "formulas" else ():
                run = StoredRun(**formula["run"]).load()
                save(file, resolve_name(formula["function"])(run, **formula["arguments"]))
        for batch in plan.batches.values():
            for name, stored in batch.runs.items():
                run = stored.load()
                for block in batch.blocks():
                    for mode in batch.modes:
                        save(f"{name}/{block}/{mode}-scores.npz", score_block(run, mode, block))
    return load_results(plan, folder)
