"""Plans and scores without the workflow."""

import numpy as np

from depbayes.studies.config.root import Config, validated
from depbayes.studies.planning import make_plan
from depbayes.studies.regression import chain as regression_chain
from depbayes.studies.sgts import chain as sgts_chain
from tests.workflow.running import ROOT

LATTICE = {"layout": {"lattice": 4}, "correlation": {"range": 1}, "times": 3, "delta": 1}


def plan_of(study, scenario, home=ROOT, name="s"):
    config = validated(Config, {study: {"scenarios": {name: scenario}}})
    return make_plan(config, home, ROOT / "workflow" / "scripts")


def run_of(study, scenario, home=ROOT):
    return plan_of(study, scenario, home).entries[0].run


def block_scores(run, mode, block):
    chain = {"regression": regression_chain, "sgts": sgts_chain}[run.study]
    samples = chain.simulate(run, block)
    return chain.evaluate(run, mode, block, samples, chain.fit(run, mode, block, samples))


def losses(run, mode, kind="exact"):
    """By method, (replicates, points)."""
    joined = np.concatenate([block_scores(run, mode, block)[kind] for block in run.blocks()])
    return dict(zip(run.methods(mode), joined.swapaxes(0, 1), strict=True))
