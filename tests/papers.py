"""Finished studies for the tests of figures and LaTeX, made without Snakemake."""

import json
from functools import cache

from depbayes.jobs.tasks import FiguresTask, LatexTask
from depbayes.publish.estimates import keyed
from depbayes.publish.latex_files import latex_files
from depbayes.publish.reading import Tables
from tests.planned import LATTICE, PROCESS, run_jobs, state_of

OWN_CODE = """
def flaky(training):
    if training.y[0] > training.y[1] + 0.5:
        raise ValueError("too hard")
    return lambda x: 0 * x[:, 0] + training.y.mean()

def broken(training):
    assert len(training.y) == 30, "works at one size alone"
    return lambda x: 0 * x[:, 0]

def shrunk(training, weight=1, shift=0):
    return lambda x: 0 * x[:, 0] + weight * training.y.mean() + shift

def field(rng, coordinates, labels, locations, times, m):
    return rng.normal(size=(len(labels), times)), rng.normal(size=(len(locations), 2, m, times))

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
        "width": "2.5in",  # so that some tables need a second page
        "labels": {
            "methods": {"flaky": ODD_LABEL, "broken": "[_broken_]", "iid": 45 * "W"},
            "scenarios": {"one-size": "A scenario whose name is longer than a narrow panel"},
            "measures": {"bias": "The bias of the predictions, over all the test points"},
            "swept": {"prior.cov": "Prior variance λ"},
        },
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
            | {"designs": ["halves", "random"], "grid": 3, "ar": [0.3]}
            | {"sigma_modes": ["ar"], "methods": ["plugin", "independent"], "measures": ["brier"]}
            | {"curves": {"sides": [4, 6], "times": [3], "deltas": [1], "ranges": [1], "ar": [0]}},
            "own-field": {"process": "awkward:field", "layout": {"scatter": 12}, "times": 2}
            | {"correlation": {"range": 1}, "sigma_modes": ["estimated"], "methods": ["plugin"]},
        },
    },
}


def write_config(folder, config):
    (folder / "config.yaml").write_text(json.dumps(config))


class Awkward:
    """`AWKWARD`, run as far as its tables."""

    def __init__(self, folder):
        (folder / "awkward.py").write_text(OWN_CODE)
        write_config(folder, AWKWARD)
        state = state_of(folder)
        run_jobs(state, only=("formulas", "evaluate", "aggregate", "join"))
        self.folder, self.state, self.plan = folder, state, state.plan
        self.task = LatexTask(**self.plan.jobs["latex/studies"].task)
        self.tables = Tables([*folder.glob("results/*/tables/*"), *folder.glob("reports/tables/*")])
        self.names = self.task.names
        self.estimates = list(keyed(self.tables, self.names, self.task.quoted))
        tasks = (FiguresTask(**job.task) for job in self.plan.jobs_of("figures"))
        self.figures = {spec.name: (task.study, spec) for task in tasks for spec in task.figures}

    @cache  # noqa: B019
    def latex(self, width):
        return latex_files(self.task.model_copy(update={"width": width}), self.tables)
