"""Figures for a nowcast and a backtest."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from depbayes.plotting.style import (
    BLACK,
    BLUE,
    GREY,
    MARKERS,
    ORANGE,
    PAGE_WIDTH,
    VERMILION,
    panels,
    styled,
)

FEWEST_SHOWN = 24
MOST_BARS = 15


@styled
def fan_chart(history: pd.DataFrame, fan: pd.DataFrame, target: str) -> Figure:
    """Draw the latest values, and the predictions with their intervals.

    Parameters
    ----------
    history, fan : DataFrame
        These attributes of what `nowcast` returned.
    target : str
        The label of the vertical axis.

    Returns
    -------
    Figure
    """
    figure, (axes,) = panels(height=3.2)
    shown = history.tail(max(FEWEST_SHOWN, 3 * fan["time"].nunique()))
    axes.plot(_times(shown), shown["actual"], color=BLACK, marker=".", label="published")
    last = shown.tail(1)
    opening = last.assign(mean=last["actual"], lower=last["actual"], upper=last["actual"])
    bands = [band for _, band in fan.groupby("level")][::-1]  # the widest first
    for shade, band in zip(np.linspace(0.2, 0.55, len(bands)), bands, strict=True):
        path, label = pd.concat([opening, band]), f"{100 * band['level'].iloc[0]:g}% interval"
        axes.fill_between(_times(path), path["lower"], path["upper"], fc=_tint(shade), label=label)
    axes.plot(
        _times(path), path["mean"], color=BLUE, marker="o", markevery=slice(1, None), label="mean"
    )
    axes.set_ylabel(target)
    _time_axis(axes, shown)
    figure.legend(loc="outside upper center", ncols=2 + len(bands))
    return figure


@styled
def changes_chart(changes: pd.DataFrame, target: str) -> Figure:
    """Draw what moved the first period's nowcast, with a bar for each series.

    Parameters
    ----------
    changes : DataFrame
        This attribute of what `nowcast` returned.
    target : str
        The target's name.

    Returns
    -------
    Figure
    """
    first = changes[changes["time"] == changes["time"].iloc[0]]
    parts = first.pivot(index="series", columns="kind", values="change")
    refit = parts.pop("refit").sum()
    parts = parts.reindex(columns=["release", "revision"]).dropna(how="all").fillna(0)
    parts = parts.loc[parts.abs().sum(axis=1).sort_values(ascending=False).index]
    if len(parts) > MOST_BARS:
        parts, others = parts.head(MOST_BARS - 1), parts.iloc[MOST_BARS - 1 :]
        parts.loc[f"{len(others)} others"] = others.sum()
    figure, (axes,) = panels(height=0.9 + 0.22 * (len(parts) + 2))
    places, releases, revisions = np.arange(len(parts)), parts["release"], parts["revision"]
    axes.barh(places, releases, color=BLUE, label="new releases")
    start = releases.where(releases * revisions > 0, 0)
    axes.barh(places, revisions, left=start, color=ORANGE, label="revisions")
    axes.barh([len(parts), len(parts) + 1], [refit, first["change"].sum()], color=[GREY, BLACK])
    axes.set_yticks(range(len(parts) + 2), [*parts.index, "Refitting the model", "In all"])
    axes.axvline(0, color=BLACK, lw=0.8)
    axes.use_sticky_edges = False
    axes.invert_yaxis()
    axes.set_xlabel(f"Change in the nowcast of {target} for {first['time'].astype(str).iloc[0]}")
    if len(parts):
        figure.legend(loc="outside upper center", ncols=2)
    return figure


@styled
def backtest_chart(
    predictions: pd.DataFrame, scores: pd.DataFrame, target: str, level: float = 0.9
) -> Figure:
    """Draw the first method's predictions and errors over time, and the scores of all methods.

    Parameters
    ----------
    predictions, scores : DataFrame
        What `backtest` and `score_backtest` returned. Of several steps, the last is drawn over
        time, and the scores of all.
    target : str
        The label of the vertical axis.
    level : float, default 0.9
        The level that the backtest's intervals were given.

    Returns
    -------
    Figure
    """
    steps = scores["step"].max() if "step" in scores else 1
    figure = Figure(figsize=(PAGE_WIDTH, 7), layout="constrained")
    layout = [["path", "path"], ["errors", "errors"], ["rmse", "coverage"]]
    axes: dict[str, Any] = figure.subplot_mosaic(layout, height_ratios=[3, 3, 2.4])  # type: ignore[arg-type]
    method = label = scores["method"].iloc[0]
    rows = predictions[predictions["method"] == method]
    if steps > 1:
        rows, label = rows[rows["step"] == steps], f"{method}, {steps} steps ahead"
    axes["path"].plot(_times(rows), rows["actual"], color=BLACK, lw=1, label="actual")
    axes["path"].plot(_times(rows), rows["mean"], color=BLUE, lw=1, label=label)
    axes["path"].set_ylabel(target)
    _draw_errors(axes["errors"], rows, level)
    for name in ("path", "errors"):
        _time_axis(axes[name], rows)
        axes[name].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    if steps > 1:
        _draw_steps(axes["rmse"], scores, "rmse_ratio", 1.0, f"RMSE relative to {method}")
        _draw_steps(axes["coverage"], scores, "coverage", level, "Share inside the interval")
        axes["coverage"].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        handles, labels = axes["rmse"].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))
        return figure
    _draw_bars(axes["rmse"], scores, "rmse_ratio", "{:.2f}", 1.0)
    axes["rmse"].set_xlabel(f"RMSE relative to {method}")
    _draw_bars(axes["coverage"], scores, "coverage", "{:.0%}", level)
    axes["coverage"].set_xlabel(f"Share of values inside the {100 * level:g}% interval")
    axes["coverage"].set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    return figure


def _draw_errors(axes: Any, rows: pd.DataFrame, level: float) -> None:
    times = _times(rows)
    lower, upper, error = (rows[name] - rows["mean"] for name in ("lower", "upper", "actual"))
    held = error.between(lower, upper).to_numpy()
    axes.fill_between(times, lower, upper, fc=_tint(0.2), label=f"{100 * level:g}% interval")
    axes.axhline(0, color=BLUE, lw=0.8)
    axes.plot(times[held], error[held], ".", color=BLACK, label="inside")
    axes.plot(times[~held], error[~held], "x", color=VERMILION, label="outside")
    axes.set_ylabel("Actual − predicted")


def _draw_bars(axes: Any, scores: pd.DataFrame, column: str, form: str, mark: float) -> None:
    colours = [BLUE] + [GREY] * (len(scores) - 1)
    counts = scores["rows"]
    partial = scores["method"] + " (n = " + counts.astype(str) + ")"
    labels = scores["method"].where(counts == counts.iloc[0], partial)
    bars = axes.barh(labels, scores[column], color=colours, height=0.6)
    axes.bar_label(bars, fmt=form, padding=3, bbox={"color": "white", "pad": 0.5})
    axes.axvline(mark, color=BLACK, lw=0.8, ls=":")
    axes.margins(x=0.15)
    axes.invert_yaxis()


def _draw_steps(axes: Any, scores: pd.DataFrame, column: str, mark: float, label: str) -> None:
    for marker, (method, rows) in zip(MARKERS, scores.groupby("method", sort=False), strict=False):
        axes.plot(rows["step"], rows[column], marker=marker, label=method)
    axes.axhline(mark, color=BLACK, lw=0.8, ls=":")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Steps ahead", ylabel=label)


def _tint(strength: float) -> tuple[float, ...]:
    """Our blue, mixed with white."""
    return tuple(1 - strength * (1 - channel) for channel in to_rgb(BLUE))


def _times(table: pd.DataFrame) -> pd.Index:
    times = pd.Index(table["time"])
    if isinstance(times, pd.DatetimeIndex):
        return times.tz_localize(None)  # matplotlib would label the hours in UTC
    return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times


def _time_axis(axes: Any, table: pd.DataFrame) -> None:
    if isinstance(_times(table), pd.DatetimeIndex):
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.ticklabel_format(axis="x", useOffset=False)
    axes.ticklabel_format(axis="y", useOffset=False)
