"""The default nowcast against the Bank of England's `bvar`: accuracy, speed and size."""

import sys
import time
from dataclasses import dataclass
from functools import partial

import bvar
import numpy as np
import pandas as pd
from statsmodels.datasets import macrodata

from benchmarks.timing import best_seconds, duration, peak_megabytes, show_ratio
from depbayes import InputError, VARRegressor, backtest, score_backtest
from tests.reference.lutkepohl import west_german_levels


@dataclass(frozen=True)
class Task:
    name: str
    frame: pd.DataFrame
    is_growth: bool
    start: int = 20
    window: int | None = None


def tasks():
    us = macrodata.load_pandas().data[["realinv", "realgdp", "realcons"]]
    us = 100 * np.log(us.set_axis(pd.period_range("1959Q1", periods=len(us), freq="Q")))
    german = 100 * np.log(west_german_levels())
    return [
        Task("US growth", us.diff()[1:], True),
        Task("US growth, 20 rows", us.diff()[1:], True, start=80, window=20),
        Task("US level", us, False),
        Task("E1 growth", german.diff()[1:], True),
        Task("E1 level", german, False),
    ]


def bvar_nowcast(task, row):
    """Two lags, optimised hyperparameters and no draws. It is told which series are levels."""
    past = task.frame[row - task.window if task.window else 0 : row]
    prior = bvar.NaturalConjugate(soc=not task.is_growth, sur=not task.is_growth)
    model = bvar.BVAR(2, prior, stationary=task.is_growth, random_state=0)
    model.optimise_hyperparameters(past)
    model.sample(past, N_draws=1, point_only=True, progressbar=False)
    mean = model.beta_point.reshape(3, -1) @ np.append(1, past.to_numpy()[:-3:-1])
    cov, x = model.sigma_point.reshape(3, 3), task.frame.to_numpy()[row, :-1]
    return mean[-1] + cov[-1, :-1] @ np.linalg.solve(cov[:-1, :-1], x - mean[:-1])


def compare(task):
    """Our times include the intervals; `whole` also includes the four baselines."""
    bvar_nowcast(task, task.start)  # compiles
    began = time.process_time()
    theirs = [bvar_nowcast(task, row) for row in range(task.start, len(task.frame))]
    their_seconds = time.process_time() - began
    whole = partial(backtest, task.frame, task.start, window=task.window)
    our_seconds, alone_seconds = best_seconds(whole, partial(whole, methods=["depbayes"]))
    ours = score_backtest(whole()).iloc[0]
    their_rmse = np.sqrt(np.mean((task.frame.iloc[task.start :, -1] - theirs) ** 2))
    return {
        "task": task.name,
        "rows": ours["rows"],
        "rmse": ours["rmse"],
        "bvar": their_rmse,
        "ratio": ours["rmse"] / their_rmse,
        "coverage": ours["coverage"],
        "seconds": our_seconds,
        "bvar_seconds": their_seconds,
        "speed_up_whole": their_seconds / our_seconds,
        "speed_up_alone": their_seconds / alone_seconds,
    }


def against_bvar():
    table = pd.DataFrame(map(compare, tasks()))
    print(table.to_string(index=False, float_format="{:.3f}".format))
    mean_ratio, worst = np.exp(np.log(table["ratio"]).mean()), table["ratio"].max()
    coverage = np.average(table["coverage"], weights=table["rows"])
    ours, theirs = table["seconds"].sum(), table["bvar_seconds"].sum()
    print(f"Geometric mean of the RMSE ratios: {mean_ratio:.3f} (at most 1.00, aiming at 0.95)")
    print(f"Greatest ratio: {worst:.3f} (at most 1.06)")
    print(f"Pooled coverage of the 90% intervals: {coverage:.1%} (85% to 95%)")
    show_ratio("The five whole backtests (at least 40×)", ours, theirs)
    return mean_ratio <= 1 and worst <= 1.06 and 0.85 <= coverage <= 0.95 and theirs >= 40 * ours


def walks(rows, series):
    return np.random.default_rng(0).standard_normal((rows, series)).cumsum(axis=0)


def fitting(rows, series=50):
    values = walks(rows, series)
    return lambda: VARRegressor(max_lags=4).fit(values[:, :-1], values[:, -1])


def refusal():
    try:
        fitting(1000, series=101)()
    except InputError:
        return
    raise AssertionError("101 series were accepted")


def at_size():
    (seconds,), megabytes = best_seconds(fitting(1000), rounds=3), peak_megabytes(fitting(1000))
    print(f"50 series, 4 lags, 1,000 rows: {duration(seconds)}, {megabytes:.0f} MB (5 s, 1 GB)")
    few, many = best_seconds(fitting(8000), fitting(64_000), rounds=2)
    print(f"A fit to 8 times the rows (64,000): {many / few:.1f} times as long")
    short, long = (pd.DataFrame(walks(rows, 3)) for rows in (500, 4000))
    few, many = best_seconds(lambda: backtest(short, 20), lambda: backtest(long, 20), rounds=2)
    print(f"A backtest of 8 times the rows (4,000): {many / few:.1f} times as long")
    print(f"Refusing 101 series: {duration(best_seconds(refusal)[0])}")
    return seconds <= 5 and megabytes <= 1000


if __name__ == "__main__" and not all([against_bvar(), at_size()]):
    sys.exit("A target is missed.")
