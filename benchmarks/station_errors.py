"""The default rule's mapped and expected errors, against the mistakes at hidden stations.

    python -m benchmarks.station_errors [TASK ...]

A task is a file, `us_states`, or a simulation such as `zones:10`; see `station_tasks.py`. Each
station is hidden from the whole fit twice: in a random fold, and in a spatial block.
"""

import click
import numpy as np
import pandas as pd
from scipy.stats import sem
from sklearn.metrics import roc_auc_score

from benchmarks.station_tasks import KINDS, Task, load
from depbayes import EmpiricalErrorModel, error_map

HIDING = {"random": 4, "blocks": "blocks"}
INNER_FOLDS = 5  # fewer than the default, for speed


def fit(task: Task, rows: np.ndarray) -> EmpiricalErrorModel:
    return EmpiricalErrorModel.fit(task.classifier, *task.rows(rows), folds=INNER_FOLDS)


def hide(task: Task, train: np.ndarray, test: np.ndarray) -> pd.DataFrame:
    """A row for each hidden station, with what a model of the others said of it."""
    model, (X, y) = fit(task, train), task.rows(test)
    classes, table = model.classifier.classify(X), error_map(model, X).table
    wrong, expected = (classes["class"] != y).to_numpy(), model.expected_error(X)
    return pd.DataFrame(
        {
            "wrong": wrong,
            "doubt": 1 - classes["probability"].to_numpy(),
            "mapped": table["error"].to_numpy(),
            "eer": table["eer"].to_numpy() if model.plugin else np.nan,
            "constant": model.comparison.mistakes("depbayes").mean(),
            "expected": expected.value,
            "covered": expected.lower <= wrong.mean() <= expected.upper,
            "map_covered": map_covers(model, X, wrong.sum()),
        }
    )


def map_covers(model: EmpiricalErrorModel, X: pd.DataFrame, errors: int) -> bool:
    """Whether the map's uncertainty, with the luck of these stations added, covers the errors."""
    lower, upper = model.errors_at(X).share_interval(len(X))
    return bool(lower <= errors / len(X) <= upper)


def report(hidden: pd.DataFrame) -> None:
    def totals(rows: pd.DataFrame) -> pd.Series:
        auc = roc_auc_score(rows.wrong, rows.mapped) if rows.wrong.any() else np.nan
        sums = rows[["wrong", "doubt", "expected", "mapped", "constant"]].sum()
        return pd.Series({"stations": len(rows), **sums, "auc": auc})

    table = hidden.groupby("task").apply(totals)
    table.loc["all"] = totals(hidden)
    print(table.round(2).to_string())
    folds = hidden.groupby(["task", "fold"])
    # A fold's stations share a fit, and a block's a region, so the folds are the replicates.
    excess = folds.mapped.sum() - folds.wrong.sum()
    saved = ((hidden.constant - hidden.wrong) ** 2 - (hidden.mapped - hidden.wrong) ** 2).groupby(
        [hidden.task, hidden.fold]
    )
    squares = [np.mean((hidden[name] - hidden.wrong) ** 2) for name in ("mapped", "constant")]
    real, defined = hidden.wrong.mean(), hidden.dropna(subset="eer")
    print(
        f"Mapped less real errors: {excess.sum():+.0f} ± {len(excess) * sem(excess):.0f}.\n"
        f"Squared error: {squares[0]:.4f} mapped, {squares[1]:.4f} for the cross-validated"
        f" constant (difference ± {len(excess) * sem(saved.sum()) / len(hidden):.4f}),"
        f" {real * (1 - real):.4f} for the best constant in hindsight.\n"
        f"AUC for a mistake (aim 0.8): {table.auc['all']:.3f} pooled,"
        f" {np.average(table.auc.dropna()[:-1], weights=table.dropna().wrong[:-1]):.3f} within"
        " tasks.\n"
        f"Errors that the probabilities predict, over the real ones (within 10%):"
        f" {hidden.doubt.sum() / hidden.wrong.sum():.3f}.\n"
        f"90% intervals that held, of {len(excess)} folds: {folds.covered.first().sum()} of"
        f" classify, {folds.map_covered.first().sum()} of the map.\n"
        f"Where the paper's EER is defined it sums to {defined.eer.sum():.0f}, against"
        f" {defined.wrong.sum()} errors."
    )
    bands = hidden.groupby(pd.cut(hidden.mapped, [0, 0.01, 0.03, 0.1, 0.2, 1]), observed=True)
    print(bands.agg(stations=("wrong", "size"), mapped=("mapped", "mean"), real=("wrong", "mean")))


@click.command(help=__doc__)
@click.argument("sources", nargs=-1)
def main(sources: tuple[str, ...]) -> None:
    tasks = [load(source) for source in sources or [f"{kind}:10" for kind in KINDS]]
    for name, folds in HIDING.items():
        parts = [
            hide(task, train, test).assign(task=task.name, fold=fold)
            for task in tasks
            for fold, (train, test) in enumerate(task.splits(folds))
            if task.y.iloc[train].nunique() > 1  # Or there is nothing to classify with.
        ]
        print(f"\nHidden: {name}")
        report(pd.concat(parts, ignore_index=True))


if __name__ == "__main__":
    main(standalone_mode=False)  # `python -m benchmarks` may have more to run.
