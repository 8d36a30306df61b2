"""The classifier on real networks: near and far, on patches, with gaps, and its flag of novelty.

    python -m benchmarks.station_networks [TASK ...] [--patches TRAIN TEST]

A task is a file, or a simulation such as `zones:10`; see `station_tasks.py`. The rival is 300
extra trees on the coordinates and the series, with gaps interpolated.
"""

import time

import click
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks.station_tasks import KINDS, Task, load

GAPS = 0.14


def interpolated(X: pd.DataFrame) -> pd.DataFrame:
    return X.iloc[:, :2].join(X.iloc[:, 2:].interpolate(axis=1, limit_direction="both"))


def totals(known: Task, X: pd.DataFrame, y: pd.Series) -> pd.Series:
    """Sums over the hidden stations. The Brier score is summed over the classes too."""
    trees = ExtraTreesClassifier(300, random_state=0).fit(interpolated(known.X), known.y)
    found = {"stations": len(y), "trees": np.sum(trees.predict(interpolated(X)) != y)}
    classes = pd.DataFrame({"class": known.y.iloc[0], "probability": 1.0, "novel": False}, X.index)
    classes[f"p_{known.y.iloc[0]}"] = 1.0
    if known.y.nunique() > 1:  # A block may hold all of one class in two.
        classes = known.classifier.fit(known.X, known.y).classify(X)
    truth = pd.get_dummies(y, prefix="p", dtype=float)
    return pd.Series(
        found
        | {
            "errors": np.sum(classes["class"] != y),
            "implied": np.sum(1 - classes["probability"]),
            "brier": (classes.filter(like="p_").sub(truth, fill_value=0) ** 2).sum(axis=None),
            "novel": classes["novel"].sum(),
        }
    )


def hidden(task: Task, folds: str | int) -> pd.Series:
    splits = task.splits(folds)
    return sum(totals(Task("", *task.rows(train)), *task.rows(test)) for train, test in splits)


def missing_classes(task: Task) -> list[float]:
    """The share that is flagged of each class, when it and 30% of the others have no labels."""
    rng, shares = np.random.default_rng(0), []
    for name in task.y.unique():
        hidden = (task.y == name).to_numpy() | (rng.random(len(task.y)) < 0.3)
        novel = task.classifier.fit(*task.rows(~hidden)).classify(task.X[hidden])["novel"]
        shares.append(novel[task.y[hidden] == name].mean())
    return shares


def cost_of_gaps(task: Task) -> float:
    """The time to fit and classify with gaps, over that without. A whole task is given some."""
    gappy, whole = task.X.astype(float), interpolated(task.X)
    if gappy.isna().mean(axis=None) < GAPS / 2:
        holes = np.random.default_rng(0).random(gappy.iloc[:, 2:].shape) < GAPS
        gappy.iloc[:, 2:] = gappy.iloc[:, 2:].mask(holes)
    seconds, (train, test) = np.zeros(2), task.splits(2)[0]
    for turn, X in enumerate([gappy, whole] * 2):
        started = time.process_time()
        task.classifier.fit(X.iloc[train], task.y.iloc[train]).predict(X.iloc[test])
        seconds[turn % 2] += time.process_time() - started
    return seconds[0] / seconds[1]


@click.command(help=__doc__)
@click.argument("sources", nargs=-1)
@click.option("--patches", nargs=2, help="Labelled pixels in fields, and pixels of other fields.")
def main(sources: tuple[str, ...], patches: tuple[str, str] | None) -> None:
    tasks = [load(source) for source in sources or [f"{kind}:10" for kind in KINDS]]
    for name, folds in (("5 random folds", 5), ("5 spatial blocks", "blocks")):
        table = pd.DataFrame({task.name: hidden(task, folds) for task in tasks}).T
        table.loc["all"] = table.sum()
        print(f"\nHidden in {name}:\n{table.round(1).to_string()}")
    shares = [share for task in tasks if task.y.nunique() > 2 for share in missing_classes(task)]
    if shares:
        print(f"\nFlagged, of {len(shares)} classes with no labels:", end=" ")
        print(f"{np.mean(shares):.0%} on average, and at most {max(shares):.0%}")
    ratios = pd.Series({task.name: cost_of_gaps(task) for task in tasks})
    print(f"\nTime with gaps over time without (at most 2):\n{ratios.round(2).to_string()}")
    if patches:
        known, other = map(load, patches)
        print(f"\nPatches:\n{(totals(known, other.X, other.y) / len(other.y)).round(3)}")


if __name__ == "__main__":
    main(standalone_mode=False)  # `python -m benchmarks` may have more to run.
