"""Speed, memory and accuracy of the station tools, and the honesty of the paper's EER.

    python -m benchmarks.stations [--only PART] [TASK ...]

The parts use simulated networks. Given tasks (see `station_tasks.py`), it compares the classifiers
on them instead.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
from scipy.stats import sem

from benchmarks.station_tasks import Task, load
from depbayes import SGTSClassifier
from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import Field, simulate_field
from depbayes.spatial.network import Network
from depbayes.spatial.temporal import Autoregression
from depbayes.stations.comparison import compare_classifiers
from depbayes.stations.error.design import GRID_POINTS, add_stations
from depbayes.stations.error.mapping import error_map
from depbayes.stations.error.plugin.design_error import DesignError, DesignProblem
from depbayes.stations.error.plugin.model import ErrorModel
from depbayes.stations.error.plugin.moves import Moves

TIMES = 12
PLANAR = SGTSClassifier(coords=("x", "y"))


def simulated(network: Network, delta: float, rng: np.random.Generator) -> pd.DataFrame:
    cov = Autoregression.from_coefficients(np.array([0.6])).covariance(TIMES)
    step = delta * np.linalg.cholesky(cov).sum(axis=1) / np.sqrt(TIMES)
    series = simulate_field(network, Field(np.array([step, 0 * step]), cov), rng, 1)[0]
    names = ["x", "y", *(f"t{time}" for time in range(TIMES))]
    return pd.DataFrame(np.hstack([network.coordinates, series]), columns=names)


def patchy(size: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Scattered stations whose classes form ragged patches."""
    rng = np.random.default_rng(size)
    places = rng.random((size, 2))
    height = np.sin(7 * places[:, 0]) * np.cos(6 * places[:, 1]) + 0.4 * rng.normal(size=size)
    labels = (height > 0).astype(np.int64)
    return simulated(Network(places, labels, Matern(0.15, 0.8, 0.1)), 1.0, rng), labels


@contextmanager
def timed(what: str, target: int) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"{what}: {time.process_time() - started:.1f} CPU-seconds (target {target})")


def fit() -> None:
    X, y = patchy(2000)
    with timed("Fit of 2,000 stations", 60):
        correlation = SGTSClassifier(coords=("x", "y")).fit(X, y).correlation_
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"  peak memory {peak / (1e9 if sys.platform == 'darwin' else 1e6):.2f} GB (target 2)")
    print(f"  {correlation}, for the truth 0.15, 0.8 and 0.1")


def commands() -> None:
    """Each whole command, on land in Spain, for a small network and one ten times as large."""
    program = Path(sys.executable).with_name("depbayes")
    for size in (73, 730):
        X, y = patchy(size)
        table = X.assign(x=5 * X["x"] - 7, y=4 * X["y"] + 38.5, zone=pd.Series(y, dtype=str)[3:])
        with TemporaryDirectory() as folder:
            table.to_csv(Path(folder, "a.csv"), index_label="id")
            for command in ("classify", "compare", "error-map", "design --add 3"):
                options = f"{command} a.csv --label zone --lonlat x,y --jobs 1 --out out".split()
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                subprocess.run([program, *options], cwd=folder, check=True, capture_output=True)
                seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
                print(f"{command}, {size} stations: {seconds:.1f} CPU-seconds")


def design() -> None:
    rng = np.random.default_rng(0)
    candidates = pd.DataFrame(rng.random((1000, 2)), columns=["x", "y"])
    with timed("10 stations added to 100 for the plug-in rule, from 1,000 candidates", 60):
        model = ErrorModel.fit(PLANAR, *patchy(100))
        found = add_stations(model, 10, candidates)

    region = model.grid(GRID_POINTS)
    kriging, places = model.krige(region), (region.to_numpy(), candidates.to_numpy())
    moves = Moves.additions(kriging, model.krige(candidates), places, model.prior(candidates))
    delta = model.separation(kriging)[0]
    judge = DesignError(
        DesignProblem(moves, 10, delta, model.prior(region), TIMES, 100), rng, 128, 8
    )
    best = min(judge.mean(rng.choice(1000, 10, replace=False)) for _ in range(200))
    print(f"  mean EER {found.before.value:.4f} before; on the same fresh draws,", end=" ")
    print(f"{judge.mean(found.sites.index.to_numpy()):.4f} after, best of 200 random {best:.4f}")


def interval(replicates: int = 400) -> None:
    """On a 6 × 6 lattice cut into halves, at one place; the targets are for a known correlation."""
    places = np.array([(x, y) for x in range(6) for y in range(6)], dtype=float)
    network, at = Network(places, (places[:, 0] >= 3).astype(np.int64), Matern(1.0)), [[1.5, 2.5]]
    known = SGTSClassifier(coords=("x", "y"), range=1.0, smoothness=0.5, nugget=0.0)
    for delta in (1.0, 2.5):
        rng = np.random.default_rng(0)
        samples = [simulated(network, delta, rng) for _ in range(replicates)]
        plan = ErrorModel.plan(
            samples[0], network.labels, coords=("x", "y"), times=TIMES, delta=delta, range=1.0
        )
        truth = error_map(plan, at).mean.value
        for name, classifier in (("known", known), ("fitted", PLANAR)):
            means = [
                error_map(ErrorModel.fit(classifier, X, network.labels), at).mean for X in samples
            ]
            errors = np.array([mean.value - truth for mean in means])
            covered = np.array([mean.lower <= truth <= mean.upper for mean in means])
            print(
                f"EER {truth:.3f} at Δ = {delta}, correlation {name}:"
                f" bias {errors.mean():+.3f} ± {sem(errors):.3f} (target 0.05),"
                f" coverage {covered.mean():.3f} ± {sem(covered):.3f} (target 0.87)"
            )


def accuracy(tasks: list[Task]) -> None:
    tables = {
        task.name: compare_classifiers(task.classifier, task.X, task.y, folds=10).scores
        for task in tasks
    }
    scores = pd.concat(tables, names=["task"]).droplevel(1).set_index("method", append=True)
    print(scores["errors"].unstack().to_string())
    rates = ["brier", "predicted_error"]
    scores[rates] = scores[rates].mul(scores["stations"], axis=0)
    pooled = scores.groupby("method").sum()
    pooled[rates] = pooled[rates].div(pooled["stations"], axis=0)
    print(f"\nPooled:\n{pooled.to_string()}")


PARTS = {"fit": fit, "commands": commands, "design": design, "interval": interval}


@click.command(help=__doc__)
@click.argument("sources", nargs=-1)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True)
def main(sources: tuple[str, ...], only: tuple[str, ...]) -> None:
    for part in only or (() if sources else PARTS):
        PARTS[part]()
    if sources:
        accuracy([load(source) for source in sources])


if __name__ == "__main__":
    main(standalone_mode=False)  # `python -m benchmarks` may have more to run.
