"""The default rule's designs, against the gains that hidden stations really bring.

    python -m benchmarks.station_design [--trials N] [--stations N] [TASK ...]

A task is a file, or a simulation such as `zones:10`; see `station_tasks.py`. Each trial deals the
stations into a network, candidates and a test set, whose places are the region. The network grows
or shrinks by a quarter, and is then fitted afresh.
"""

import click
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from benchmarks.station_tasks import KINDS, Task, load
from depbayes import EmpiricalErrorModel, add_stations, remove_stations
from depbayes.stations.error.results import MeanError

CANDIDATES = 100
RIVALS = {
    "design": ("random", "coverage"),
    "design with series": ("random", "coverage"),
    "removal": ("random removal",),
}


def plain_coverage(stations: np.ndarray, sites: np.ndarray, region: np.ndarray, count: int) -> list:
    """The least mean distance from the region to a station: greedily, then by exchange."""
    distances, nearest, chosen = cdist(sites, region), KDTree(stations).query(region)[0], []
    for _ in range(3 * count):
        chosen = chosen[1:] if len(chosen) == count else chosen
        totals = np.minimum(distances, np.vstack([nearest, distances[chosen]]).min(axis=0)).sum(1)
        totals[chosen] = np.inf
        chosen.append(totals.argmin())
    return chosen


def trial(task: Task, size: int, rng: np.random.Generator) -> dict[tuple[str, str], float]:
    network, hidden, test = np.split(rng.permutation(len(task.y)), [size, size + CANDIDATES])
    model = EmpiricalErrorModel.fit(task.classifier, *task.rows(network), folds=5)
    before, count = 1 - model.classifier.score(*task.rows(test)), size // 4
    measured, region = task.X.iloc[hidden], task.X.iloc[test]
    found = {}

    def score(name: str, rows: np.ndarray, printed: MeanError | None = None) -> None:
        gain = before - 1 + task.classifier.fit(*task.rows(rows)).score(*task.rows(test))
        found["real", name] = gain
        if printed:
            found["printed", name] = printed.value
            found["covered", name] = float(printed.lower <= gain <= printed.upper)

    for name, sites in (("design", measured.iloc[:, :2]), ("design with series", measured)):
        design = add_stations(model, count, sites, region=region)
        score(name, [*network, *task.X.index.get_indexer(design.sites.index)], design.gain)
    places = map(model.columns.coordinates, (model.stations, measured, region))
    score("coverage", [*network, *hidden[plain_coverage(*places, count)]])
    score("random", [*network, *hidden[:count]])
    design = remove_stations(model, count, region=region)
    score("removal", network[~model.stations.index.isin(design.sites.index)], design.gain)
    score("random removal", network[count:])
    return found | {("error", "before"): before}


def points(values: pd.Series) -> str:
    return f"{100 * values.mean():+.2f} ± {100 * values.sem():.2f}"


@click.command(help=__doc__)
@click.argument("sources", nargs=-1)
@click.option("--trials", default=10, help="For each task.")
@click.option("--stations", default=40, help="In the network at the start.")
def main(sources: tuple[str, ...], trials: int, stations: int) -> None:
    tasks = [load(source) for source in sources or [f"{kind}:10" for kind in KINDS]]
    rng = np.random.default_rng(0)
    found = pd.DataFrame(trial(task, stations, rng) for task in tasks for _ in range(trials))
    found.columns = pd.MultiIndex.from_tuples(found.columns)
    print(f"{len(found)} trials; the error starts at {found['error', 'before'].mean():.2%}.")
    print("Gains in points, with their standard errors:")
    for name, real in found["real"].items():
        print(f"{name}: {points(real)}")
        for rival in RIVALS.get(name, ()):
            print(f"  over {rival}: {points(real - found['real', rival])}")
        if name in RIVALS:
            printed, covered = found["printed", name], found["covered", name].mean()
            print(f"  printed {100 * printed.mean():+.2f}, less real {points(printed - real)};")
            print(f"  its 90% interval held in {covered:.0%}")


if __name__ == "__main__":
    main(standalone_mode=False)  # `python -m benchmarks` may have more to run.
