"""The figure of a slice: a grid of panels, in which the methods are the lines."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, MaxNLocator

from depbayes.errors import InputError
from depbayes.plotting.methods import (
    band,
    bars,
    cross_out,
    half_widths,
    marked,
    method_look,
    say_if_empty,
    short_names,
)
from depbayes.plotting.names import NOTES, SAMPLING, UNRELIABLE, USES_TRUTH, with_mode
from depbayes.plotting.sheet import MOST_ROWS, Sheet
from depbayes.plotting.slices import Selection
from depbayes.plotting.style import GREY

_ARROW = np.array([[0, -1], [0, 0], [-0.3, -0.4], [0, 0], [0.3, -0.4]])
_FEW = 5  # With more points on a line, a band replaces the bars.
_WIDE = 5  # times the median interval, from which one may be wild
_OFF_SCALE = 1e4  # times the median value, and at least this large
_WIDEST_LINEAR = 50  # the largest ratio of values that a linear axis can show


def draw_slice(sheet: Sheet, chosen: Selection) -> None:
    sheet.names, frame, labels = chosen.names, chosen.frame, chosen.labels
    grid, panels = _panels(sheet, chosen)
    places, values = chosen.places([chosen.x])
    names = list(values[chosen.x])
    is_ordered = len(names) > 1 and all(isinstance(name, int | float) for name in names)
    # Panels share a scale if they have the same units. Real series each have their own.
    is_apart = (frame.get("errors") == SAMPLING) | (frame["column"] != "value")
    rows = frame.assign(
        panel=panels,
        at=np.array(names)[places] if is_ordered else places,
        # A sampling error has fewer degrees of freedom than its rows suggest.
        half=half_widths(
            frame["value_se"].astype(float), (frame["value_df"] + 1).fillna(frame["replicates"])
        ),
        unreliable=frame["marks"] == UNRELIABLE,
        handed=chosen.looked_up(sheet.names.handed, "sigma_mode", "method"),
        line=chosen.looked_up(sheet.names.lines, "measure").where(frame["column"] != "difference"),
        label=labels["measure"].to_numpy(),
        units=frame["scenario"].where(is_apart, ""),
    )
    rows = rows[(panels >= 0) & (panels < len(grid))]
    curves = rows.groupby(["method", "sigma_mode"], sort=False)
    rows = rows.assign(curve=curves.ngroup())
    for (method, mode), curve in curves:
        label = with_mode(sheet.names.method(str(method)), mode, rows["sigma_mode"])
        if curve["handed"].notna().any():
            label += f" {USES_TRUTH}"
            sheet.notes.insert(0, NOTES[USES_TRUTH])
        sheet.key(marked(sheet, label, curve), **method_look(sheet, str(method), str(mode)))
    scales = rows.groupby("panel")[["label", "estimand", "units"]].transform("first")
    for _, alike in rows.groupby([scales[key] for key in scales], observed=True):
        limits, is_log = _scale(alike, chosen.view.limits)
        for panel, own in alike.groupby("panel"):
            axes = grid[panel]
            _draw_panel(sheet, axes, own, limits, 0 if is_ordered else curves.ngroups)
            if is_log:
                axes.set_yscale("log")
                axes.yaxis.set(major_locator=LogLocator(numticks=6), major_formatter="{x:g}")
            axes.set(ylim=limits, ylabel=" or ".join(own["label"].unique()))
            say_if_empty(axes, own["value"])
    for axes in grid:
        label = chosen.headings[chosen.x]
        axes.set_xlabel("Sample size n" if label == "n" else label)
        if is_ordered:
            _number_axis(axes, np.array(names, dtype=float))
        else:
            sheet.categories(axes, short_names(list(map(str, names))))


def _panels(sheet: Sheet, chosen: Selection) -> tuple[list[Any], Any]:
    """The axes, labelled at the margins, and each row's number among them.

    Without rows, the columns wrap. A built-in figure leaves out the panels that do not fit a page.
    """
    (row, downs), (column, acrosses) = map(chosen.places, (chosen.rows, chosen.columns))
    most = sheet.most_columns
    if len(downs) == 1:
        grid = sheet.panels(
            width := min(len(acrosses), most * MOST_ROWS), columns=2 if len(acrosses) == 4 else 4
        )
    else:
        width, height = min(len(acrosses), most), min(len(downs), MOST_ROWS)
        grid = sheet.panels(width * height, columns=width, narrowest=0.1)
    if len(grid) < (count := len(downs) * len(acrosses)):
        if not chosen.view.matches:
            raise InputError(
                f"its {len(downs)} by {len(acrosses)} panels do not fit a page, which holds"
                f" {MOST_ROWS} by {most}. Choose fewer values under where."
            )
        sheet.notes.append(f"These are the first {len(grid)} of {count} panels.")
    # The vertical axis names the measure.
    sides, titles = (
        short_names(chosen.named(x.drop(columns="measure", errors="ignore")), 80)
        for x in (downs, acrosses)
    )
    for axes, title in zip(grid[:width], titles, strict=False):
        axes.set_title(title)
    for axes, side in zip(grid[width - 1 :: width], sides, strict=False):
        sheet.label_row(axes, side)
    return grid, np.where(column < width, row * width + column, -1)


def _scale(rows: pd.DataFrame, limits: Any) -> tuple[Any, bool]:
    """The limits of the vertical axis, and whether it is logarithmic.

    A value is wild if a few replicates make most of it. Its interval is then far wider than most,
    and about as wide as the value is far out. It counts only if it lies near the others.
    """
    value, half = rows["value"].astype(float), rows["half"].fillna(0)
    levels = [level for _, level in rows["line"].dropna()] + [0] * any(
        rows["column"] == "difference"
    )
    usual, size = (x[x > 0].quantile(interpolation="lower") for x in (half, value.abs()))
    is_wild = (half > _WIDE * usual) & (half > 0.8 * (value - value.median()).abs())
    is_tame = ~is_wild & (value.abs() < _OFF_SCALE * np.fmax(size, 1))
    if limits or not is_tame.any():
        return limits or (-1, 1), False
    low, high = value[is_tame].min(), value[is_tame].max()
    if not levels and high > _WIDEST_LINEAR * low > 0:
        return (low / 2, 2 * max(high, *value[value < 30 * high])), True
    ends = np.r_[(value - half)[is_tame], (value + half)[is_tame], levels]
    near = value[(value - ends.mean()).abs() < 1.5 * np.ptp(ends)]
    low, high = min(ends.min(), near.min()), max(ends.max(), near.max())
    margin = 0.06 * (high - low) or 0.05 * abs(high) or 1
    return (low - margin, high + margin), False


def _draw_panel(sheet: Sheet, axes: Any, rows: Any, limits: Any, abreast: int) -> None:
    """Numbers are joined by lines. At a category, so many methods stand side by side."""
    for number, curve in rows.sort_values("at").groupby("curve"):
        look = method_look(sheet, *curve[["method", "sigma_mode"]].iloc[0])
        at, value = curve["at"].to_numpy(float), curve["value"].to_numpy(float)
        if abreast:
            at = at + 0.7 * ((number + 0.5) / abreast - 0.5)
            look |= {"linestyle": "none", "markersize": 4.5}
        shown = np.clip(value, *limits)
        inside = np.where(shown == value, value, np.nan)
        is_band = not abreast and len(at) > _FEW and curve["half"].notna().all()
        (band if is_band else bars)(axes, at, inside, curve["half"], look)
        cross_out(axes, at, shown, curve["unreliable"])
        for marker, beyond in ((_ARROW, value > shown), (-_ARROW, value < shown)):
            if beyond.any():
                style = {"color": look["color"], "markersize": 14, "fillstyle": "none"}
                edge = {"marker": marker, "linestyle": "none", "clip_on": False, "in_layout": False}
                axes.plot(at[beyond], shown[beyond], **style, **edge)
                sheet.notes.append("An arrow at the edge stands for a value beyond the axis.")
    for label, level in dict.fromkeys(rows["line"].dropna()):
        axes.axhline(level, color=GREY, linestyle=":", zorder=1)
        sheet.key(label, color=GREY, linestyle=":")
    if any(rows["column"] == "difference"):
        axes.axhline(0, color=GREY, linestyle=":", zorder=1)


def _number_axis(axes: Any, numbers: Any) -> None:
    """It spans all the numbers, even those at which every method failed."""
    axes.update_datalim(np.column_stack([numbers, numbers]), updatey=False)
    if is_log := numbers.max() >= 12 * numbers.min() > 0:
        axes.set_xscale("log")
    if is_log or len(numbers) <= _FEW:
        axes.set_xticks(sorted(numbers), [f"{x:g}".replace("-", "−") for x in sorted(numbers)])
    elif (numbers % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.autoscale(axis="x")
