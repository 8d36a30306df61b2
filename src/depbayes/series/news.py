"""Why a nowcast moved between two versions of a table: revisions, new releases and refitting.

A release counts by how far it is from what the model expected, as in Bańbura and Modugno.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.series.checks import check_cells
from depbayes.series.fit import SeriesFit
from depbayes.series.panel import Panel
from depbayes.series.timeline import is_dated, on_even_grid

REFIT = "refit"
MOST_NAMED = 3


def explain_changes(fit: SeriesFit, previous: pd.DataFrame) -> pd.DataFrame:
    """``time, series, kind, change, actual, expected``, for each period that ``fit`` predicts.

    ``kind`` is release, revision or refit. The last two columns are of a series' latest release.
    """
    panel, known = fit.panel, fit.panel.known
    earlier = _aligned(previous, panel)
    try:
        check_cells(earlier, fit.choices.logged)
        old = SeriesFit.of(earlier, fit.choices).predict(earlier, draws=0).point
    except InputError as error:
        raise InputError(f"The previous table: {error}") from None

    def nowcast(values: Floats) -> Floats:
        return fit.model.predict(values, known, draws=0).point

    new, seen = panel.values, ~np.isnan(earlier.values)
    released = ~np.isnan(new) & ~np.logical_or.accumulate(seen[::-1])[::-1] & seen.any(axis=0)
    revised = np.where(released, np.nan, new)
    # A cell that only one version has, before a series' end, is history that the refit takes in.
    comparable = seen & ~np.isnan(new) & ~((earlier.values <= 0) & ~(new <= 0).any(axis=0))
    unrevised = np.where(comparable, earlier.values, revised)
    expected = np.where(released, fit.model.expected(revised), new)

    times, parts = panel.zoned_times[known:], []
    for kind, start, base, end in (
        ("release", revised, expected, new),
        ("revision", unrevised, unrevised, revised),
    ):
        effects = _effects(nowcast, base, end, nowcast(end) - nowcast(start), fit.model.slow.used)
        for column, change in effects.items():
            part = {"time": times, "series": panel.names[column], "kind": kind, "change": change}
            if kind == "release":
                row = np.flatnonzero(released[:, column])[-1]
                part |= {"actual": new[row, column], "expected": expected[row, column]}
            parts.append(pd.DataFrame(part))
    refit = nowcast(unrevised) - old[-len(times) :]
    parts.append(pd.DataFrame({"time": times, "series": "", "kind": REFIT, "change": refit}))
    table = pd.concat(parts).dropna(subset="time").sort_index(kind="stable", ignore_index=True)
    return table.reindex(columns=["time", "series", "kind", "change", "actual", "expected"])


def describe_changes(changes: pd.DataFrame, current: float) -> list[str]:
    """For the first period, whose mean is now ``current``."""
    first = changes[changes["time"] == changes["time"].iloc[0]]
    total, sums = first["change"].sum(), first.groupby("kind")["change"].sum()
    sentences = [
        f"The nowcast of {first['time'].astype(str).iloc[0]} moved by {total:+.4g}, from "
        f"{current - total:.6g} to {current:.6g}: {sums.get('release', 0):+.4g} from new "
        f"releases, {sums.get('revision', 0):+.4g} from revisions and {sums[REFIT]:+.4g} from "
        "refitting the model."
    ]
    by_series = first[first["kind"] != REFIT].groupby("series")["change"].sum()
    largest = by_series.loc[by_series.abs().nlargest(MOST_NAMED).index]
    if len(largest):
        listed = ", ".join(f"'{name}' {change:+.4g}" for name, change in largest.items())
        sentences.append(f"The largest parts: {listed}.")
    return sentences


def _aligned(previous: pd.DataFrame, panel: Panel) -> Panel:
    """The previous table in the rows and columns of the current one."""
    frame, target = previous.rename(columns=str), panel.names[-1]
    if target not in frame:
        raise InputError(f"The previous table has no column '{target}'.")
    frame = on_even_grid(frame) if is_dated(frame.index) else frame
    if not frame.index.is_unique or not frame.index.isin(panel.frame.index).any():
        raise InputError("The previous table's times do not match those of the current one.")
    aligned = frame.reindex(index=panel.frame.index, columns=panel.names)
    earlier = Panel.of(aligned, spans=panel.spans)
    if earlier.known > panel.known or frame[target].last_valid_index() not in aligned.index:
        raise InputError(
            f"The previous table has later values of '{target}' than the current one. "
            "Are the two the wrong way round?"
        )
    earlier = earlier.extended(len(panel.times) - len(earlier.times))
    return replace(earlier, times=panel.times)


def _effects(
    nowcast: Callable[[Floats], Floats], base: Floats, end: Floats, total: Floats, used: np.ndarray
) -> dict[int, Floats]:
    """The share of ``total`` of each column in which ``end`` differs from ``base``.

    It is the effect of changing that column alone. What logarithms leave over is shared in
    proportion.
    """
    differs = ((base != end) & ~np.isnan(end)).any(axis=0) & used
    before, columns = nowcast(base), np.arange(len(used))
    effects = {j: nowcast(np.where(columns == j, end, base)) - before for j in columns[differs]}
    sizes = sum(map(np.abs, effects.values()))
    rest = (total - sum(effects.values())) / np.where(sizes > 0, sizes, 1)
    return {column: effect + rest * np.abs(effect) for column, effect in effects.items()}
