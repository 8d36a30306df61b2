"""Finished studies for the tests of figures and LaTeX, made without Snakemake."""

import json
import subprocess
import sys
from contextlib import chdir

from depbayes.jobs.begin import begin
from depbayes.jobs.plan import PLAN, WORK, load_study
from depbayes.jobs.state import State
from depbayes.plotting.names import Names
from depbayes.publish.estimates import estimates
from depbayes.publish.reading import TABLES, Tables
from tests.planned import LATTICE, PROCESS, ROOT

OWN_CODE = """
def flaky(training):
    if training.y[0] > training.y[1] + 0.5:
        raise ValueError("too hard")
    return lambda x: 0 * x[:, 0] + training.y.mean()

def broken(training):
    raise ValueError("never works")

def shrunk(training, weight=1, shift=0):
    return lambda x: 0 * x[:, 0] + weight * training.y.mean() + shift

def noise(rng, n, m, name):
    return rng.normal(size=(n, 2)), rng.normal(size=(m, 2))
"""
ODD_LABEL = r'50% of $x_1$ & {a} #1 ~ ^ \input{x} <b> "q" -- é Σ², in a label that goes on and on'
ODD_VALUES = ["=1+1", "50%_{x}", "(a), b=c", "Ünïcode-in-one-long-word"]
WEIGHT, SHIFT = (f"own_methods.shrunk.options.{key}" for key in ("weight", "shift"))
OWN = {"flaky": "awkward:flaky", "broken": "awkward:broken"}
# Every kind of figure, with long labels, failing methods, one size, and two swept keys.
AWKWARD = {
    "paper": {
        "labels": {
            "methods": {"flaky": ODD_LABEL, "broken": "[_broken_]", "iid": 45 * "W"},
            "scenarios": {"one-size": "A scenario whose name is longer than a narrow panel"},
            "measures": {"bias": "The bias of the predictions, over all the test points"},
            "swept": {"prior.cov": "Prior variance λ"},
        }
    },
    "regression": {
        "replicates": 50,
        "sizes": [15, 30],
        "test_points": 5,
        "sigma_modes": ["estimated"],
        "scenarios": {
            "one-size": PROCESS | {"sizes": [20], "own_methods": OWN, "measures": ["bias"]},
            "first-fails": PROCESS
            | {"methods": [], "own_methods": {**OWN, "same": "awkward:flaky"}},
            "own": {"process": {"call": "awkward:noise", "options": {"name": ""}}}
            | {"methods": ["iid"]},
            "two-keys": PROCESS
            | {"methods": ["obr"], "measures": ["coverage"]}
            | {"sweep": {"prior.shift": [-1e-5, 0.1], "prior.cov": [0.1, 1, 2, 5, 10]}},
            "odd-values": {"process": {"call": "awkward:noise", "options": {"name": ""}}}
            | {"methods": ["iid"], "sweep": {"process.options.name": ODD_VALUES}},
            "listed": PROCESS
            | {"methods": ["obr", "iid"], "own_methods": {"shrunk": {"call": "awkward:shrunk"}}}
            | {"sweep": [{WEIGHT: 0, SHIFT: 0}, {WEIGHT: 1, SHIFT: 30}]}
            | {"compare": ["obr < iid at n=15", "shrunk < iid"]},
        },
    },
    "sgts": {
        "replicates": 50,
        "test_points": 5,
        "scenarios": {
            "net": LATTICE
            | {"designs": ["halves", "checkerboard"], "grid": 3, "ar": [0.3]}
            | {"sigma_modes": ["ar"], "methods": ["plugin", "independent"], "measures": ["brier"]}
            | {"curves": {"sides": [4, 6], "times": [3], "deltas": [1], "ranges": [1], "ar": [0]}}
        },
    },
}
_WORK = "import sys; from depbayes.jobs.worker import work; list(map(work, sys.argv[1:]))"


def write_config(folder, config):
    (folder / "config.yaml").write_text(json.dumps(config))


def due(folder):
    """The state of the folder's config.yaml, and the receipts of its jobs that must run."""
    with chdir(folder):
        state = State.planned(ROOT, [], [])
        plan = state.plan
        receipts = [*plan.evaluations({}), *plan.jobs]
        return state, [name for name in receipts if state.inspector.reason(name)]


def run_jobs(folder, skipping=()):
    """Those that are due, in one process. Returns their rules."""
    state, receipts = due(folder)
    jobs = [state.plan.job(name) for name in receipts]
    ordered = []
    for job in (job for job in jobs if job.rule not in skipping):
        if job.rule == "evaluate":
            ordered.append(f"{WORK}/simulate/{job.name.rpartition('/')[0]}.json")
            ordered.append(f"{WORK}/fit/{job.name}.json")
        ordered.append(job.receipt)
    with chdir(folder):
        begin(state.draft.name, PLAN)
        subprocess.run([sys.executable, "-c", _WORK, *ordered], check=True)
    return {job.rule for job in jobs}


class Awkward:
    """`AWKWARD`, run as far as its tables."""

    def __init__(self, folder):
        (folder / "awkward.py").write_text(OWN_CODE)
        write_config(folder, AWKWARD)
        run_jobs(folder, skipping=("figures", "report", "publish"))
        plan = due(folder)[0].plan
        self.task = plan.job(f"{WORK}/report/studies.json").task
        self.tables = Tables(folder / TABLES)
        self.names = {study: Names(**fields) for study, fields in self.task["names"].items()}
        quoted = {study: load_study(module).QUOTED for study, module in plan.studies.items()}
        self.estimates = list(estimates(self.tables, self.names, quoted))
