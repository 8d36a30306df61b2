"""The figure of a slice: a grid of panels, in which the methods are the lines."""

from typing import Any

import numpy as np
from matplotlib.ticker import NullLocator

from depbayes.errors import InputError
from depbayes.plotting.methods import (
    half_widths,
    marked,
    method_look,
    points,
    say_if_empty,
    short_names,
)
from depbayes.plotting.names import NOTES, SAMPLING, UNRELIABLE, USES_TRUTH, with_mode
from depbayes.plotting.sheet import MOST_ROWS, Sheet
from depbayes.plotting.slices import Selection
from depbayes.plotting.style import GREY

_ARROW = np.array([[0, -1], [0, 0], [-0.3, -0.4], [0, 0], [0.3, -0.4]])
_WIDE = 20  # times the median interval, from which one may be wild
_OFF_SCALE = 1e4  # times the median value, and at least this large
_WIDEST_LINEAR = 50  # the largest ratio of values that a linear axis can show


def draw_slice(sheet: Sheet, chosen: Selection) -> None:
    sheet.names = chosen.names
    grid, panels = _panels(sheet, chosen)
    places, values = chosen.places([chosen.x])
    names = values[chosen.x].tolist()
    is_ordered = len(names) > 1 and str not in map(type, names)
    rows: Any = chosen.frame.assign(
        panel=panels, at=np.take(names, places) if is_ordered else places
    )
    rows = rows[(panels >= 0) & (panels < len(grid))].assign(label=chosen.labels["measure"])
    # A sampling error has fewer degrees of freedom than its rows suggest.
    half = half_widths(
        rows["value_se"].astype(float), (rows["value_df"] + 1).fillna(rows["replicates"])
    )
    rows["down"] = (rows["value"] - rows.get("value_lower", np.nan)).fillna(half).clip(0)
    rows["up"] = (rows.get("value_upper", np.nan) - rows["value"]).fillna(half).clip(0)
    rows["unreliable"] = rows["marks"] == UNRELIABLE
    curves = rows.groupby(["method", "sigma_mode"], sort=False)
    for (method, mode), curve in curves:
        label = with_mode(sheet.names.method(method), mode, rows["sigma_mode"])
        if curve["handed"].any():
            label += f" {USES_TRUTH}"
            sheet.notes.insert(0, NOTES[USES_TRUTH])
        sheet.key(marked(sheet, label, curve), **method_look(sheet, method, mode))
    if not is_ordered:  # The methods stand side by side.
        rows["at"] = rows["at"] + 0.7 * ((curves.ngroup() + 0.5) / curves.ngroups - 0.5)

    # Panels share a scale if they have the same units. Each real series has its own.
    rows["units"] = rows["scenario"].where(rows.get("errors", rows["marks"]) == SAMPLING, "")
    units = rows.groupby("panel")[["measure", "estimand", "units"]].transform("first")
    for _, alike in rows.groupby(units.sum(axis=1)):
        limits, scale = (chosen.view.limits, "linear") if chosen.view.limits else _scale(alike)
        for panel, own in alike.groupby("panel"):
            _draw_panel(
                sheet, grid[panel], own, limits, {} if is_ordered else {"linestyle": "none"}
            )
            grid[panel].set(yscale=scale, ylim=limits, ylabel=" or ".join(own["label"].unique()))
    for axes in grid:
        axes.set_xlabel("Sample size n" if (label := chosen.headings[chosen.x]) == "n" else label)
        if is_ordered:
            _number_axis(axes, sorted(names))
        else:
            sheet.categories(axes, short_names(list(map(str, names))))
        for axis in (x for x in (axes.xaxis, axes.yaxis) if x.get_scale() == "log"):
            axis.set(major_formatter="{x:g}", minor_locator=NullLocator())


def _panels(sheet: Sheet, chosen: Selection) -> tuple[list[Any], Any]:
    """The axes, labelled at the margins, and each row's number among them.

    Without rows, the columns wrap. A built-in figure leaves out the panels that do not fit a page.
    """
    (row, downs), (column, acrosses) = map(chosen.places, (chosen.rows, chosen.columns))
    if len(downs) == 1:
        width = min(len(acrosses), min(sheet.most_columns, 4) * MOST_ROWS)
        grid = sheet.panels(width, columns=2 if width == 4 else 4)
    else:
        width = min(len(acrosses), sheet.most_columns)
        grid = sheet.panels(width * min(len(downs), MOST_ROWS), columns=width, narrowest=0.1)
    if len(grid) < (count := len(downs) * len(acrosses)):
        if not chosen.view.fills:
            raise InputError(
                f"{len(downs)} by {len(acrosses)} panels do not fit a page, which holds"
                f" {len(grid)} of them. Choose fewer values under where."
            )
        sheet.notes.append(f"These are the first {len(grid)} of {count} panels.")
    # The vertical axis names the measure.
    sides, titles = (short_names(chosen.named(x, but="measure"), 80) for x in (downs, acrosses))
    for axes, title in zip(grid[:width], titles, strict=False):
        axes.set_title(title)
    for axes, side in zip(grid[width - 1 :: width], sides, strict=False):
        sheet.label_row(axes, side)
    return grid, np.where(column < width, row * width + column, -1)


def _scale(rows: Any) -> tuple[Any, str]:
    """The limits of the vertical axis, and whether it is linear.

    A value is wild if a few replicates make most of it. Its interval is then far wider than most,
    and about as wide as the value is far out. It counts only if it lies near the others.
    """
    value, half = rows["value"], rows["down"].fillna(0)
    usual, size = (x[x > 0].quantile(interpolation="lower") for x in (half, value.abs()))
    is_wild = (half > _WIDE * usual) & (half > 0.8 * (value - value.median()).abs())
    tame = rows[~is_wild & (value.abs() < _OFF_SCALE * np.fmax(size, 1))]
    levels, shown = [level for _, level in rows["line"].dropna()], tame["value"]
    if not levels and shown.max() > _WIDEST_LINEAR * shown.min() > 0:
        return (shown.min() / 2, 2 * value[value < 30 * shown.max()].max()), "log"
    ends = np.r_[shown, shown - tame["down"], shown + tame["up"], levels, [0] * tame.empty]
    ends = ends[np.isfinite(ends)]
    ends = np.r_[ends, value[(value - ends.mean()).abs() < 0.8 * np.ptp(ends)]]
    margin = 0.06 * (np.ptp(ends) or abs(ends[0]) or 1)
    return (ends.min() - margin, ends.max() + margin), "linear"


def _draw_panel(sheet: Sheet, axes: Any, rows: Any, limits: Any, style: dict[str, str]) -> None:
    for pair, curve in rows.sort_values("at").groupby(["method", "sigma_mode"], sort=False):
        look, at, value = method_look(sheet, *pair) | style, curve["at"], curve["value"]
        shown = value.clip(*limits)
        reach = curve[["down", "up"]].clip(upper=10 * np.ptp(limits)).T
        points(axes, at, value.where(shown == value), reach, curve["unreliable"], look)
        for marker, beyond in ((_ARROW, value > shown), (-_ARROW, value < shown)):
            if beyond.any():
                edge = {"color": look["color"], "clip_on": False, "in_layout": False}
                axes.plot(
                    at[beyond], shown[beyond], marker=marker, ms=14, ls="", mfc="none", **edge
                )
                sheet.notes.append("An arrow at the edge stands for a value beyond the axis.")
    for label, level in dict.fromkeys(rows["line"].dropna()):
        axes.axhline(level, color=GREY, linestyle=":", zorder=1)
        if label:
            sheet.key(label, color=GREY, linestyle=":")
    say_if_empty(axes, rows["value"])


def _number_axis(axes: Any, numbers: list[float]) -> None:
    """It spans all the numbers, even those at which every method failed."""
    axes.update_datalim(np.column_stack([numbers, numbers]), updatey=False)
    if is_log := numbers[-1] >= 12 * numbers[0] > 0:
        axes.set_xscale("log")
    if is_log or len(numbers) <= 10:
        axes.set_xticks(numbers, [f"{x:g}".replace("-", "−") for x in numbers])
    axes.autoscale(axis="x")
