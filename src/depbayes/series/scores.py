"""Scoring a backtest, and saying in words what the scores show."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from depbayes.errors import InputError
from depbayes.serial import FEWEST_ROWS, SIGNIFICANCE, serial_mean
from depbayes.series.backtesting import DEFAULT_METHOD, METHODS, SEASONAL_NAIVE, SMOOTHING

CLEARLY_BETTER = 0.8  # a baseline's interval score, as a share of the default's


def score_backtest(predictions: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
    """Score each method of a backtest, and each step if it has a horizon.

    Parameters
    ----------
    predictions : DataFrame
        What `backtest` returned.
    level : float, default 0.9
        The level that the backtest's intervals were given.

    Returns
    -------
    DataFrame
        ``method, rmse, coverage, interval_score, dm_p_value, rmse_ratio, rows``, and ``step`` if
        the backtest has it. The p-value and the ratio compare a method with "depbayes", on the
        rows that both predicted. The p-value is NaN where those are too few for a test.
    """
    if "step" not in predictions:
        return _score_step(predictions, level, 1)
    steps: Any = predictions.groupby("step")
    tables = [_score_step(rows, level, step).assign(step=step) for step, rows in steps]
    return pd.concat(tables, ignore_index=True)


def _score_step(predictions: pd.DataFrame, level: float, step: int) -> pd.DataFrame:
    default = _errors(predictions[predictions["method"] == DEFAULT_METHOD])
    scores = []
    for method, rows in predictions.groupby("method", sort=False):
        errors = _errors(rows)
        own, other = (side.to_numpy() for side in errors.align(default, join="inner"))
        test = serial_mean(own**2 - other**2, step)
        scores.append(
            {
                "method": method,
                "rmse": np.sqrt(np.mean(errors**2)),
                "coverage": rows["actual"].between(rows["lower"], rows["upper"]).mean(),
                "interval_score": interval_scores(rows, level).mean(),
                "dm_p_value": np.nan if method == DEFAULT_METHOD else test.p_value,
                "rmse_ratio": np.sqrt(own @ own / (other @ other)) if other.any() else np.nan,
                "rows": len(rows),
            }
        )
    return pd.DataFrame(scores)


def interval_scores(rows: pd.DataFrame, level: float) -> pd.Series:
    """Gneiting and Raftery's proper score: the width, plus a penalty for a miss."""
    miss = (rows["lower"] - rows["actual"]).clip(0) + (rows["actual"] - rows["upper"]).clip(0)
    return rows["upper"] - rows["lower"] + 2 / (1 - level) * miss


def verdicts(scores: pd.DataFrame, level: float = 0.9, rows_asked: int | None = None) -> list[str]:
    """Say who wins, whether the intervals hold, and which methods skipped rows.

    Parameters
    ----------
    scores : DataFrame
        What `score_backtest` returned. Of several steps, the first and the last are judged.
    level : float, default 0.9
        The level that the backtest's intervals were given.
    rows_asked : int, optional
        The rows that there were to predict. By default, the most that a method predicted, and a
        method that is not in ``scores`` is taken not to have been run.

    Returns
    -------
    list of str
        One sentence for each finding.
    """
    if DEFAULT_METHOD not in set(scores["method"]):
        raise InputError(f"The scores have no row for {DEFAULT_METHOD}, which is to be judged.")
    steps = scores["step"] if "step" in scores else pd.Series(1, scores.index)
    sentences = []
    for step in sorted({steps.min(), steps.max()}):
        prefix = f"Step {step}: " if steps.max() > 1 else ""
        sentences += [prefix + text for text in _judge(scores[steps == step], level, step)]
    counts = dict.fromkeys(METHODS if rows_asked else (), 0)
    counts |= dict(scores[steps == steps.min()][["method", "rows"]].to_numpy())
    rows_asked = rows_asked or max(counts.values())
    return sentences + [
        f"{method} predicted {count} of the {rows_asked} rows; too few rows or collinear columns "
        "stopped the rest. Compare it by rmse_ratio, which uses shared rows."
        for method, count in counts.items()
        if count < rows_asked and (count or method not in (SEASONAL_NAIVE, SMOOTHING))
    ]


def _judge(scores: pd.DataFrame, level: float, step: int) -> list[str]:
    default = scores[scores["method"] == DEFAULT_METHOD].iloc[0]
    baselines = scores[scores["method"] != DEFAULT_METHOD].sort_values("rmse_ratio")
    sentences = [
        f"The baseline {row['method']} wins: its RMSE is {row['rmse_ratio']:.3f} times that of "
        f"{DEFAULT_METHOD}, {_strength(row['dm_p_value'])}."
        for row in baselines[baselines["rmse_ratio"] < 1].to_dict("records")
    ] or [
        f"{DEFAULT_METHOD} has the lowest RMSE. That of {row['method']}, the best baseline, is "
        f"{row['rmse_ratio']:.3f} times as large, {_strength(row['dm_p_value'])}."
        for row in baselines.head(1).to_dict("records")
    ]
    sentences.append(_coverage_verdict(default["coverage"], default["rows"], level, step))
    alike = baselines[baselines["rows"] == default["rows"]]
    for row in alike.nsmallest(1, "interval_score").to_dict("records"):
        if (ratio := row["interval_score"] / default["interval_score"]) < CLEARLY_BETTER:
            sentences.append(
                f"The intervals of {row['method']} score better: {ratio:.3f} times the interval "
                f"score of {DEFAULT_METHOD}."
            )
    return sentences


def _errors(rows: pd.DataFrame) -> pd.Series:
    return (rows["actual"] - rows["mean"]).set_axis(pd.Index(rows["time"]))


def _strength(p_value: float) -> str:
    if np.isnan(p_value):
        return f"on too few rows for a test (it needs {FEWEST_ROWS}, or more if errors persist)"
    claim = "more than chance explains" if p_value < SIGNIFICANCE else "which could be chance"
    return f"{claim} (p = {p_value:.2g})"


def _coverage_verdict(coverage: float, rows: int, level: float, step: int) -> str:
    """Forecasts that overlap miss together, so only every ``step``-th counts as a trial."""
    held, trials = round(coverage * rows), max(rows // step, 1)
    verdict = f"The {100 * level:g}% intervals of {DEFAULT_METHOD} held {held} of {rows} values"
    if binomtest(round(coverage * trials), trials, level).pvalue >= SIGNIFICANCE:
        return f"{verdict} ({coverage:.0%}), which is within chance of their level."
    return f"{verdict} ({coverage:.0%}): they are too {'narrow' if coverage < level else 'wide'}."
