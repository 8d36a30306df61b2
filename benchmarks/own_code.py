"""Whole runs of a researcher's own code, beside a plain loop that keeps no record.

python -m benchmarks.own_code [--earlier FOLDER] [--replicates 1000 10000] [STUDY ...]

The pipeline was tuned on the study `ridge`, and not on `robust` or `spatial`. SimDesign joins
if `Rscript` has it, and an earlier version if FOLDER is an installed checkout of it.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

from benchmarks import own_studies

HERE = Path(__file__).parent
SIZES, TEST_POINTS = [20, 50, 100], 100
CHECKS = [[1.5, 2.5], [2.5, 2.5], [3.5, 0.5], [0.5, 3.5]]
# The process, its swept option with the values, and each method's function and options.
STUDIES = {
    "ridge": (
        *("persistent", "phi", [0, 0.3, 0.6, 0.8, 0.9]),
        {name: ("ridge", {"penalty": size}) for name, size in {"a": 0, "b": 1, "c": 10}.items()},
    ),
    "robust": (
        *("outliers", "freedom", [5, 30]),
        {"a": ("huber", {"rounds": 1}), "b": ("huber", {"rounds": 8}), "c": ("subsampled", {})},
    ),
    "spatial": (
        *("field", "reach", [0.5, 1, 2, 4]),
        {name: ("discriminant", {"shrinkage": size}) for name, size in {"a": 0, "b": 0.5}.items()},
    ),
}


def config(study, replicates, vectorised=False):
    process, option, values, methods = STUDIES[study]
    fast = {"vectorised": True} if vectorised else {}
    own = {
        name: {"call": f"mine:{function}{'s' * vectorised}", "options": options, **fast}
        for name, (function, options) in methods.items()
    }
    scenario = {"process": {"call": f"mine:{process}", "options": {option: values[0]}, **fast}}
    scenario |= {"sweep": {f"process.options.{option}": values}, "own_methods": own}
    scenario |= {"replicates": replicates, "methods": [], "sigma_modes": ["estimated"]}
    scenario["test_points"] = TEST_POINTS
    if study == "spatial":
        network = {"layout": {"lattice": 6}, "times": 6, "checks": CHECKS, "prior": 0.5}
        return {"sgts": {"scenarios": {study: scenario | network}}}
    return {"regression": {"scenarios": {study: scenario | {"sizes": SIZES}}}}


def plain_loop(study, replicates):
    process, _, values, methods = STUDIES[study]
    process = getattr(own_studies, process)
    methods = [(getattr(own_studies, name), options) for name, options in methods.values()]
    places, prior = np.array([*product(range(6), repeat=2)], dtype=float), np.array([0.5, 0.5])
    labels, truth = 1 + (places[:, 0] > 2), np.repeat([1, 2], TEST_POINTS)
    for value, replicate in product(values, range(replicates)):
        for n in [0] if study == "spatial" else SIZES:
            rng = np.random.default_rng([1, replicate])
            if n:
                rows, test = process(rng, n, TEST_POINTS, value)
                training = SimpleNamespace(x=rows[:, :-1], y=rows[:, -1], rng=rng)
                for method, options in methods:
                    np.mean((method(training, **options)(test[:, :-1]) - test[:, -1]) ** 2)
                continue
            series, tests = process(rng, places, labels, CHECKS, 6, TEST_POINTS, value)
            for method, options in methods:
                classify = method(SimpleNamespace(series=series, labels=labels), **options)
                for location, test in zip(CHECKS, tests, strict=True):
                    np.mean(classify(location, test.reshape(-1, 6), prior) != truth)


def in_memory(study, replicates, vectorised=False):
    import depbayes  # Here, so that the plain loop does not pay for it.

    given = json.dumps(config(study, replicates, vectorised))
    ((kind, section),) = json.loads(given.replace("mine:", f"{own_studies.__name__}:")).items()
    results = depbayes.simulate(study=kind, scenario=study, **section["scenarios"][study])
    assert len(results.measures)


def measure(*call):
    """Processor seconds of all its processes, and wall seconds."""
    start, threads = time.perf_counter(), {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen(list(map(str, call)), cwd=HERE.parent, env=os.environ | threads)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start


def whole_run(project, given, edits=False):
    """Processor seconds; and wall seconds from an edit of one method to the new report."""
    with TemporaryDirectory() as folder:
        shutil.copy(own_studies.__file__, Path(folder, "mine.py"))
        Path(folder, "config.yaml").write_text(json.dumps(given))
        call = [project / ".venv/bin/depbayes", "reproduce", "--out", folder, "--quiet", "all"]
        seconds, _ = measure(*call)
        if not edits:
            return seconds, None
        (scenario,) = next(iter(given.values()))["scenarios"].values()
        method = scenario["own_methods"]["a"]
        method["options"] = {key: value + 0.01 for key, value in method["options"].items()}
        Path(folder, "config.yaml").write_text(json.dumps(given))
        return seconds, measure(*call)[1]


def has_simdesign():
    call = ["Rscript", "-e", "library(SimDesign)"]
    return shutil.which("Rscript") and not subprocess.run(call, capture_output=True).returncode


def in_new_python(function, *arguments):
    name = function.__name__
    code = f"from benchmarks.own_code import {name}; {name}{arguments}"
    return measure(sys.executable, "-c", code)[0]


def compare(study, replicates, earlier):
    edits = study == "ridge" and replicates <= 1000
    found = {"a plain loop": in_new_python(plain_loop, study, replicates)}
    found["simulate"] = in_new_python(in_memory, study, replicates)
    found["the workflow"], edit = whole_run(HERE.parent, config(study, replicates), edits)
    if study == "ridge":
        found["simulate, vectorised"] = in_new_python(in_memory, study, replicates, True)
        found["the workflow, vectorised"], _ = whole_run(
            HERE.parent, config(study, replicates, True)
        )
    if study == "ridge" and has_simdesign():
        found["SimDesign"], _ = measure("Rscript", HERE / "ridge.R", replicates)
    if earlier:
        found["earlier"], earlier_edit = whole_run(earlier, config(study, replicates), edits)
    print(f"{study}, {replicates:,} replicates")
    for name, seconds in found.items():
        print(f"  {name}: {seconds:.1f} s, {seconds / found['a plain loop']:.2f} times the loop")
    if edits:
        before = f", {edit / earlier_edit:.2f} of the earlier version's" if earlier else ""
        print(f"  from an edit to the report: {edit:.1f} s of wall time{before}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--replicates", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--earlier", type=Path)
    given = parser.parse_args()
    for study, replicates in product(given.studies, given.replicates):
        compare(study, replicates, given.earlier and given.earlier.resolve())
