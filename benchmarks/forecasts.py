"""The default model on shocks, seasons, many series, mixed frequencies and short tables.

    python -m benchmarks.forecasts FOLDER [PART ...]

docs/nowcast-accuracy.md lists the files that FOLDER must hold.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from click.testing import CliRunner
from statsmodels.datasets import copper

from benchmarks import forecast_peers as peers
from depbayes import backtest, nowcast
from depbayes.cli import main
from depbayes.series.scores import interval_scores

SUMMARY = ["mean", "lower", "upper"]
BEFORE_2020 = [f"{year}Q1" for year in range(2000, 2019)]
AFTER_2020 = [str(quarter) for quarter in pd.period_range("2021Q1", "2022Q3", freq="Q")]
NOTHING_LEARNED = {"log": False, "season": 1, "keep_shocks": True}
PUBLISHED_LATER = ["DPCERA3M086SBEA", "W875RX1", "AMDMNOx"]


def load(folder, name):
    frame = pd.read_csv(folder / f"{name}.csv", index_col=0)
    return frame.set_axis(pd.PeriodIndex(frame.index, freq="Q" if "Q" in frame.index[0] else "M"))


def ours(**options):
    return lambda past, steps: nowcast(past, horizon=steps, **options).predictions[SUMMARY]


def year_ahead(frame, origins, forecast, later=0):
    """Every step of the year that starts ``later`` rows after each origin, and its actual value."""
    steps, tables = 12 if frame.index.freqstr == "M" else 4, []
    for origin in origins:
        row = frame.index.get_loc(pd.Period(origin).asfreq(frame.index.freq, "start")) + later
        table = pd.DataFrame(np.asarray(forecast(frame[:row], steps)), columns=SUMMARY)
        tables.append(table.assign(actual=frame.iloc[row : row + steps, -1].to_numpy()))
    return pd.concat(tables, ignore_index=True)


def rmse(rows):
    return np.sqrt(np.mean((rows["actual"] - rows["mean"]) ** 2))


def score(rows):
    return interval_scores(rows, 0.9).mean()


def coverage(rows):
    return rows["actual"].between(rows["lower"], rows["upper"]).mean()


def show(rows):
    table = pd.DataFrame(rows)
    print(table.to_string(index=False, float_format="{:.4g}".format))
    return table


def at_most(label, ratios, limit):
    mean = np.exp(np.mean(np.log(ratios)))
    print(f"{label}: {mean:.3f} (at most {limit})")
    return mean <= limit


def covers(tables):
    share = coverage(pd.concat(tables))
    print(f"Pooled coverage of the 90% intervals: {share:.1%} (85% to 95%)")
    return 0.85 <= share <= 0.95


def shocks(folder):
    rows, tables = [], []
    for name in ("gdp-growth", "gdp-level", "unemployment"):
        frame = load(folder, name)

        def arima(past, steps, is_growth=name == "gdp-growth"):
            return peers.arima(past.iloc[:, -1], steps, is_growth)

        for period, origins, later in (
            ("before", BEFORE_2020, 0),
            ("after", AFTER_2020, 0),
            ("after, a row later", AFTER_2020, 1),
        ):
            default, kept, peer = (
                year_ahead(frame, origins, forecast, later)
                for forecast in (ours(), ours(**NOTHING_LEARNED), arima)
            )
            scores = {"score": score(default), "plain": score(kept), "arima": score(peer)}
            rows.append({"file": name, "2020": period, **scores, "coverage": coverage(default)})
            if not later:  # The later origins predict nearly the same values again.
                tables.append(default)
    before, after, shifted = (part for _, part in show(rows).groupby("2020", sort=False))
    return [
        at_most("Interval score after 2020, over ARIMA's", after["score"] / after["arima"], 1.15),
        at_most("The same, a row later", shifted["score"] / shifted["arima"], 1.15),
        at_most("Before 2020, over the plain model's", before["score"] / before["plain"], 1.03),
        covers(tables),
    ]


def seasons(folder):
    rows, tables = [], []
    for name, start, season in (("arrivals", 40, 4), ("departures", 120, 12)):
        frame = load(folder, name)
        default = backtest(frame, start, methods=["depbayes"])
        peer = default.assign(
            **dict(zip(SUMMARY, peers.airline(frame, start, season).T, strict=True))
        )
        errors = {"rmse": rmse(default), "sarimax": rmse(peer)}
        rows.append({"file": name, **errors, "coverage": coverage(default)})
        tables.append(default)
    table = show(rows)
    return [at_most("RMSE over SARIMAX's", table["rmse"] / table["sarimax"], 1.12), covers(tables)]


def many_series(folder):
    frame, rows, tables = load(folder, "gdp-wide"), [], []
    for period, origins in (("2010 to 2018", BEFORE_2020[10:]), ("after 2020", AFTER_2020)):
        default = year_ahead(frame, origins, ours())
        mean = year_ahead(
            frame, origins, lambda x, steps: peers.historical_mean(x.iloc[:, -1], steps)
        )
        errors = {"rmse": rmse(default), "mean": rmse(mean)}
        rows.append({"origins": period, **errors, "coverage": coverage(default)})
        tables.append(default)
    worst = (lambda table: table["rmse"] / table["mean"])(show(rows)).max()
    return [at_most("RMSE over the historical mean's, at worst", [worst], 1.2), covers(tables)]


def mixed_frequencies(folder):
    frame, quarters = load(folder, "gdp-monthly"), pd.period_range("2005Q1", "2019Q4", freq="Q")
    x, start = frame.columns[:-1], frame.index.get_loc("2005-01")
    published = [{name: months - (name in PUBLISHED_LATER) for name in x} for months in (1, 2, 3)]
    factors = peers.dynamic_factors(frame, quarters, published, rates=["UNRATE"])
    previous, rows, tables = frame.iloc[start - 1 : -1 : 3, -1].to_numpy(), [], []
    for months, (pattern, peer) in enumerate(zip(published, factors, strict=True), start=1):
        # The backtest replays the frame's ragged edge, so give it one. Its values are never used.
        edge = pd.DataFrame(index=frame.index[-3:] + 3, columns=frame.columns, dtype=float)
        for name, count in pattern.items():
            edge.loc[edge.index[:count], name] = frame[name].iloc[-1]
        levels = backtest(pd.concat([frame, edge]), start, methods=["depbayes"])
        growth = 400 * np.log(levels[["actual", *SUMMARY]].div(previous, axis=0))
        errors = {"rmse": rmse(growth), "factors": rmse(growth.assign(mean=peer))}
        rows.append({"months": months, **errors, "coverage": coverage(growth)})
        tables.append(growth)
    worst = (lambda table: table["rmse"] / table["factors"])(show(rows)).max()
    return [at_most("RMSE over DynamicFactorMQ's, at worst", [worst], 1.04), covers(tables)]


def short_tables(folder):
    """Annual tables of about 25 rows in levels, each predicted after its first 12."""
    frames = {"copper": copper.load_pandas().data.iloc[:, [1, 2, 3, 4, 0]]}
    for name in ("gdp-level", "unemployment", "arrivals", "departures"):
        frame = load(folder, name)
        annual = frame.groupby(frame.index.year).mean()[:-1].loc[:2019]
        for first in range(0, len(annual) - 19, 20):
            frames[f"{name} from {annual.index[first]}"] = annual.iloc[first : first + 25]
    tables = {name: backtest(frame, 12, methods=["depbayes"]) for name, frame in frames.items()}
    show([{"table": k, "rows": len(t), "coverage": coverage(t)} for k, t in tables.items()])
    return [covers(list(tables.values()))]


def vintages(folder):
    old, new = (str(folder / f"vintage-2016-12-{day}.csv") for day in (16, 23))
    began = time.process_time()
    with TemporaryDirectory() as out:
        arguments = ["nowcast", new, "--target", "GDPC1", "--previous", old, "--out", out]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    seconds = time.process_time() - began
    print(f"A nowcast of the later vintage, with --previous: {seconds:.1f} s (at most 10)")
    return [result.exit_code == 0, seconds <= 10]


def run_parts(parts, usage):
    """Those named on the command line, or all, on the folder that it gives."""
    if len(sys.argv) < 2:
        sys.exit(usage)
    met = []
    for part in parts:
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"\n## {part.__name__}", flush=True)
            met += part(Path(sys.argv[1]))
    if not all(met):
        sys.exit("A target is missed.")


if __name__ == "__main__":
    run_parts([shocks, seasons, many_series, mixed_frequencies, short_tables, vintages], __doc__)
