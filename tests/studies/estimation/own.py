"""Processes and methods for the tests, and a way to run them without the workflow."""

import os
import time
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd

from depbayes.montecarlo.findings import findings_table
from depbayes.montecarlo.summaries import measures
from depbayes.studies.estimation.verdicts import findings
from tests.planned import results_of

Pair = namedtuple("Pair", "x y")


def call(name, vectorised=False, **options):
    return {"call": f"{__name__}:{name}", "options": options, "vectorised": vectorised}


def scenario(process, methods, **keys):
    calls = {name: call(each) if isinstance(each, str) else each for name, each in methods.items()}
    process = call(process) if isinstance(process, str) else process
    return {"process": process, "own_methods": calls, "sizes": [8], "replicates": 100} | keys


def studied(folder, *arguments, **keys):
    """The results, and the rows of `measures.csv` and of `findings.csv`."""
    everything = results_of("estimation", scenario(*arguments, **keys), folder)
    table = measures(everything).infer_objects()
    verdicts = findings_table(everything, findings(everything)).set_index("statement")
    return SimpleNamespace(
        results=everything[0],
        table=table.set_index(["method", "measure", "estimand", "n"]).sort_index(),
        findings=verdicts,
    )


def output(study, method, name):
    return np.vstack(list(study.results.stream(method, "", f"output.{name}")))


def normal(rng, n, centre=0.0):
    return rng.normal(centre, size=n), centre


def moving(rng, n):
    """Skewed data, whose mean differs between replicates."""
    mean = rng.normal(0, 10)
    return mean + rng.exponential(size=n) - 1, mean


def two(rng, n, slab=0.0):
    b = 1.0 if rng.random() > slab else 0.0
    return {"a": rng.normal(size=n), "b": b + rng.normal(size=n)}, {"a": 0, "b": b}


def mean(x, factor=1.0, student=True):
    n = x.shape[-1]
    result = {"estimate": x.mean(axis=-1), "se": factor * x.std(axis=-1, ddof=1) / n**0.5}
    return result | ({"df": n - 1} if student else {})


def each(data, only="ab", noisy="", **options):
    """An estimand that is ``noisy`` is estimated from two values."""
    return {key: mean(data[key][: 2 if key in noisy else None], **options) for key in only}


def median(x, fails_above=np.inf):
    if x[0] - x.mean() > fails_above:
        raise ValueError("no convergence")
    return np.median(x)


def sometimes_without_se(x):
    return mean(x) | ({"se": None} if x[0] > 1 else {})


def masked(x):
    """The mean of the values above 1, of which there may be none."""
    return np.ma.masked_less(x, 1).mean(axis=-1)


def without_axis(x):
    return x.mean()


def z_test(x, null):
    from scipy.special import ndtr

    return {"p_value": 2 * ndtr(-abs(x.mean() - null) * len(x) ** 0.5)}


def z_bounds(x, level, open_above=False):
    from scipy.special import ndtri

    half = ndtri((1 + level) / 2) / len(x) ** 0.5
    return {"lower": x.mean() - half, "upper": np.inf if open_above else x.mean() + half}


def returning(data, value):
    return value


def spoiling(data, rng):
    data["a"][:] = rng.random()
    return {"a": {"estimate": data["a"][0], "steps": 7}}


def steps(result, truth):
    return result.get("steps", 0) + truth


def dying(x):
    if x[0] > 2:
        os.abort()
    if x[0] < -2.2:
        time.sleep(60)
    return x.mean()


class Slotted:
    __slots__ = ("itself", "values")


def wrapped(rng, n, kind):
    """The data of `normal`, as another kind of object."""
    x, truth = normal(rng, n)
    slotted = Slotted()
    slotted.values, slotted.itself = x, slotted
    kinds = {"frame": pd.DataFrame({"x": x, "group": "a"}), "closure": lambda: x}
    kinds |= {"slots": slotted, "text": repr(x.tolist()), "bytes": x.tobytes()}
    kinds |= {"tiny": (1e-12 * x, 10**15), "generator": (each for each in x)}
    return kinds[kind], truth


def unwrapping(data, kind):
    kinds = {"frame": lambda: data["x"], "closure": data, "slots": lambda: data.values}
    kinds |= {"text": lambda: eval(data), "bytes": lambda: np.frombuffer(data)}
    kinds |= {"tiny": lambda: 1e12 * data[0]}
    return np.mean(kinds[kind]())


def pairs(rng, n, replicates=None):
    """Vectorised or not. A tenth of the replicates fail."""
    x = rng.normal(size=(replicates, n) if replicates else n)
    truth = np.where(x[..., 0] > 1.3, np.nan, x[..., 1])
    return {"pair": Pair(x, 2 * x), "count": n}, {"a": truth, "b": 0}


def of_pairs(data):
    result = {"a": mean(data["pair"].x), "b": data["pair"].y.sum(axis=-1) / data["count"]}
    data["pair"].x[:] = 0
    return result


def many(rng, n, replicates, skewed):
    """Each size and estimand is a study of its own."""
    rng = rng.spawn(n)[-1]
    shape = replicates, 50, 4
    x = rng.exponential(size=shape) - 1 if skewed else rng.normal(size=shape)
    return x, {str(index): 0.0 for index in range(50)}


def of_many(x, weights):
    weights = np.array(weights)
    estimates, errors = x @ weights, x.std(axis=-1, ddof=1) * np.linalg.norm(weights)
    return {str(i): {"estimate": estimates[:, i], "se": errors[:, i]} for i in range(50)}


def giving(rng, n, value):
    return value


def growing(rng, n):
    return rng.normal(size=n), dict.fromkeys(map(str, range(n)), 0)


def fixed(rng, n):
    return {"x": np.arange(n)}, 0
