"""The default model on single series, counts, second seasons, curves and the period after a shock.

    python -m benchmarks.forecast_defaults FOLDER [PART ...]

docs/nowcast-accuracy.md lists the files that FOLDER must hold.
"""

import json
import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from uv import find_uv_bin

from benchmarks.forecasts import SUMMARY, coverage, rmse, run_parts, score, show
from depbayes import backtest, nowcast
from depbayes.series.calendar import season_of
from depbayes.series.model.annual import fit_annual_cycle
from depbayes.series.timeline import as_times

# The rows ahead, the number of origins, and the rows between them.
TABLES = {
    "hourly-bikes": (24, 14, 24),
    "daily-load": (7, 26, 14),
    "daily-births": (28, 13, 28),
    "weekly-mortality": (13, 12, 13),
    "weekly-promo": (13, 5, 13),
    "monthly-inflow": (12, 12, 12),
    "counts-polio": (12, 8, 12),
    "annual-measles": (5, 7, 5),
    "annual-households": (1, 10, 1),
}
TEMPERATURE_ORIGINS = ("2012-01-15", "2013-04-15", "2014-07-15", "2015-06-15")
GREATEST_RMSE = {"hourly-bikes": 53, "daily-load": 230, "daily-temperature": 9.5}
WITH_SHOCKS = (
    *("gdp-growth", "gdp-level", "unemployment", "spending", "hours", "exports", "arrivals"),
    *("departures", "cement", "drugs", "seatbelts", "daily-load", "daily-births"),
)


@dataclass(frozen=True)
class Task:
    """The target's last ``steps`` values are to be predicted, with the predictors known."""

    group: str
    frame: pd.DataFrame
    steps: int

    @property
    def history(self):
        return self.frame.iloc[: -self.steps, -1].to_numpy(float)

    def ours(self):
        hidden = self.frame.astype(float)
        hidden.iloc[-self.steps :, -1] = np.nan
        return nowcast(hidden).predictions[SUMMARY].to_numpy()

    def rows(self, forecast):
        table = pd.DataFrame(forecast, columns=SUMMARY)
        return table.assign(actual=self.frame.iloc[-self.steps :, -1].to_numpy())


def load(folder, name):
    frame = pd.read_csv(folder / f"{name}.csv", index_col=0)
    return frame.set_axis(as_times(frame.index))


def forecasts(tasks):
    """By method, the rows of each task. It prints the time that each method took."""
    began = time.process_time()
    results = {"depbayes": ([task.ours() for task in tasks], time.process_time() - began)}
    asked = [(task.history.tolist(), task.steps, season_of(task.frame.index)) for task in tasks]
    script = Path(__file__).with_name("forecast_statsforecast.py")
    command = [find_uv_bin(), "run", "--quiet", "--script", script]
    results |= json.loads(subprocess.check_output(command, input=json.dumps(asked), text=True))
    print("Seconds:", ", ".join(f"{name} {seconds:.1f}" for name, (_, seconds) in results.items()))
    return {name: list(map(Task.rows, tasks, found)) for name, (found, _) in results.items()}


def competition_tasks(folder):
    """With the scale of each one's MASE."""
    tasks, scales = [], []
    for row in pd.read_csv(folder / "competitions.csv").to_dict("records"):
        y = np.array(row["values"].split(), dtype=float)
        times = pd.period_range("1900", periods=len(y), freq=row["group"].split()[1][0].upper())
        tasks.append(task := Task(row["group"], pd.DataFrame({"y": y}, times), row["horizon"]))
        season = season_of(times)
        scales.append(np.abs(task.history[season:] - task.history[:-season]).mean())
    return tasks, scales


def competitions(folder):
    (tasks, scales), rows = competition_tasks(folder), []
    for method, tables in forecasts(tasks).items():
        for task, scale, table in zip(tasks, scales, tables, strict=True):
            mase = (table["actual"] - table["mean"]).abs().mean() / scale
            rows.append((task.group, method, mase, score(table) / scale, coverage(table)))
    scores = pd.DataFrame(rows, columns=["group", "method", "MASE", "MSIS", "coverage"])
    show(scores.groupby(["group", "method"], as_index=False).mean())
    means = scores.drop(columns="group").groupby("method").mean()
    show(means.reset_index())
    mase, msis, held = means.loc["depbayes"]
    print("Asked for: MASE at most 1.82, MSIS at most 12.5, and coverage of 86% to 94%")
    return [mase <= 1.82, msis <= 12.5, 0.86 <= held <= 0.94]


def noise_column(folder):
    rng, errors = np.random.default_rng(0), []
    for task, scale in zip(*competition_tasks(folder), strict=True):
        beside = replace(
            task, frame=task.frame.assign(x=rng.normal(size=len(task.frame)))[["x", "y"]]
        )
        actual = task.frame["y"].to_numpy()[-task.steps :]
        errors.append([np.abs(t.ours()[:, 0] - actual).mean() / scale for t in (task, beside)])
    alone, beside = np.mean(errors, axis=0)
    print(f"MASE alone {alone:.3f}, and beside a column of noise {beside:.3f} (at most 3% more)")
    return [beside <= 1.03 * alone]


def false_years(folder):
    """Daily autoregressions with these roots, and so with no annual cycle."""
    rng, rows = np.random.default_rng(0), []
    for roots in ([0], [0.98], [1], [1, 0.9], [1, 0.97], [1, 1], [0.985, 0.985]):
        for days in (588, 730, 1096, 1826):
            series = lfilter([1], np.poly(roots), rng.normal(size=(200, days)))
            found = np.mean([fit_annual_cycle(y[:, None], 7) is not None for y in series])
            rows.append({"roots": str(roots), "days": days, "found": found})
    return [show(rows)["found"].max() <= 0.05]


def solar(folder):
    """From the eight weeks before: every third day from its midnight, and single hours."""
    frame, weeks, met = load(folder, "hourly-solar"), 8 * 168, []
    days = [Task("", frame[end - weeks - 24 : end], 24) for end in range(61 * 24, 363 * 24, 72)]
    hours = [frame[end - weeks : end + 8 * 24] for end in range(60 * 24, 355 * 24, 30 * 24)]
    for name, parts in {
        "a day ahead": [t.rows(t.ours()).assign(time=t.frame.index[-24:]) for t in days],
        "an hour ahead": [backtest(part, weeks, methods=["depbayes"]) for part in hours],
    }.items():
        rows = pd.concat(parts, ignore_index=True)
        held = rows.groupby(rows["time"].dt.hour).apply(coverage)
        night = rows.loc[rows["time"].dt.hour < 4, "upper"].max()
        print(f"{name}: the worst hour held {held.min():.0%} (82%); at night at most {night:g}")
        met += [held.min() >= 0.82, night == 0]
    return met


def tables(folder):
    tasks = []
    for name, (steps, count, stride) in TABLES.items():
        frame = load(folder, name)
        tasks += [Task(name, frame[: len(frame) - back * stride], steps) for back in range(count)]
    frame = load(folder, "daily-temperature")
    for day in TEMPERATURE_ORIGINS:
        tasks.append(Task("daily-temperature", frame[: frame.index.get_loc(day) + 180], 180))
    found, rows = forecasts(tasks), []
    for name in dict.fromkeys(task.group for task in tasks):
        for method, parts in found.items():
            table = pd.concat(p for p, task in zip(parts, tasks, strict=True) if task.group == name)
            scores = {"rmse": rmse(table), "score": score(table), "coverage": coverage(table)}
            rows.append({"file": name, "method": method, **scores, "lowest": table["lower"].min()})
    ours = show(rows).query("method == 'depbayes'").set_index("file")
    print(f"Asked for: RMSE at most {GREATEST_RMSE}; on counts-polio, a score of at most 6.8")
    return [
        *(ours.loc[name, "rmse"] <= limit for name, limit in GREATEST_RMSE.items()),
        ours.loc["counts-polio", "score"] <= 6.8,
        ours.loc[["counts-polio", "annual-measles"], "lowest"].min() >= 0,
    ]


def after_shocks(folder):
    """The period after each shock that a fit to the whole table names, with and without x."""
    rows = {"with predictors": [], "alone": []}
    for name in WITH_SHOCKS:
        frame = load(folder, name)
        shocks = frame.index.get_indexer(nowcast(frame, horizon=1).fit.shocks.index)
        for row in shocks[(shocks > 24) & (shocks < len(frame) - 1)]:
            for columns in {1, frame.shape[1]}:
                task = Task(name, frame.iloc[: row + 2, -columns:], 1)
                rows["alone" if columns == 1 else "with predictors"].append(task.rows(task.ours()))
    rows["all"] = [*rows["alone"], *rows["with predictors"]]
    held = {kind: coverage(pd.concat(parts)) for kind, parts in rows.items()}
    show([{"target": kind, "rows": len(rows[kind]), "coverage": held[kind]} for kind in rows])
    print("Asked for: at least 82%")
    return [min(held.values()) >= 0.82]


def growth_and_zeros(folder):
    growth, measles = load(folder, "short-growth"), load(folder, "annual-measles")
    rows = []
    for name, frame, steps in (
        ("short-growth", growth, 6),
        ("annual-measles", measles, 1),
        ("annual-measles, without its last value, a zero", measles[:-1], 1),
    ):
        last = nowcast(frame, horizon=steps).predictions.iloc[-1]
        rows.append(
            {"file": name, "last value": frame.iloc[-1, -1], "steps": steps, **last[SUMMARY]}
        )
    table = show(rows)
    return [table["lower"].min() >= 0, table["upper"].iloc[0] < 10 * table["last value"].iloc[0]]


if __name__ == "__main__":
    parts = [competitions, noise_column, false_years, solar, tables, after_shocks, growth_and_zeros]
    run_parts(parts, __doc__)
