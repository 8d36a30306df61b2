"""Figures of the estimation study."""

from typing import Any

import numpy as np
import pandas as pd

from depbayes.plotting.methods import (
    draw_methods,
    list_methods,
    reference_line,
    setting_titles,
    share_vertical_axis,
)
from depbayes.plotting.names import NOTES, UNRELIABLE
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import BLACK, GREY

_MOST_PANELS = 48
_FEW_SIZES = 3  # Their methods stand side by side, where none can hide another.
_UNITLESS = ("se_error", "coverage", "rejection", "relative_precision")
_COVERS, _MISSES = "C0", "C1"


def measure_plot(sheet: Sheet, table: pd.DataFrame) -> None:
    """Against the size or, in a sweep, its first key. Whatever else varies gets panels."""
    names, measure = sheet.names, table["measure"].iloc[0]
    along, table = _along_the_axis(sheet, table)
    groups: list[Any] = list(table.groupby(["estimand", "size", "rest"], sort=False))
    groups.sort(key=lambda group: list(names.estimands).index(group[0][0]) if group[0][0] else 0)
    if len(groups) > _MOST_PANELS:
        sheet.notes.append(f"These are the first {_MOST_PANELS} of {len(groups)} panels.")
    grid = sheet.panels(min(len(groups), _MOST_PANELS), columns=4 if len(groups) > 6 else 3)
    list_methods(sheet, table)
    titles, alike = setting_titles(sheet, table["rest"]), dict[str, list[Any]]()
    for axes, ((estimand, size, rest), rows) in zip(grid, groups, strict=False):
        draw_methods(sheet, axes, rows, "x", "value")
        _mark_ideal(sheet, axes, rows, measure)
        title = ", ".join(filter(None, (names.estimand(estimand), size, titles[rest])))
        axes.set(title=title, xlabel=along, ylabel=names.measures[measure])
        alike.setdefault("" if measure in _UNITLESS else estimand, []).append(axes)
    for panels in alike.values():
        share_vertical_axis(panels)


def zip_plot(sheet: Sheet, table: pd.DataFrame) -> None:
    """A panel for each method, size and setting, whose intervals are ranked from the bottom up."""
    names, table = sheet.names, table.astype({"lower": float, "upper": float})
    groups: Any = table.groupby(["setting", "n", "method"], sort=False)
    order = {each: index for index, each in enumerate(table["setting"].unique())}
    methods = list(table["method"].unique())
    keys = sorted(groups.groups, key=lambda key: (order[key[0]], key[1], methods.index(key[2])))
    titles = setting_titles(sheet, table["setting"])
    grid = sheet.panels(len(keys), columns=min(max(len(methods), 2), 4), narrowest=1.6)
    estimand = names.estimand(table["estimand"].iloc[0])
    for axes, (setting, n, method) in zip(grid, keys, strict=True):
        beside = table[(table["setting"] == setting) & (table["n"] == n)]
        _zip_panel(axes, rows := groups.get_group((setting, n, method)), _span(beside))
        label = names.method(method)
        if rows["unreliable"].any():
            label += f" {UNRELIABLE}"
            sheet.notes.append(f"{NOTES[UNRELIABLE]} Only the others are drawn.")
        axes.set(
            title=", ".join(filter(None, (label, f"n = {n}", titles[setting]))),
            xlabel=f"Interval minus the true {estimand}"
            if estimand
            else "Interval minus the truth",
            ylabel="Centile",
        )
    sheet.key("Covers the truth", color=_COVERS, linewidth=4)
    sheet.key("Misses it", color=_MISSES, linewidth=4)
    sheet.key("Nominal coverage", color=BLACK, linestyle="--", linewidth=0.8)


def _zip_panel(axes: Any, rows: pd.DataFrame, span: tuple[float, float]) -> None:
    lower, upper = (rows[end].to_numpy() for end in ("lower", "upper"))
    edges, misses = np.linspace(0, 100, len(rows) + 1), (lower > 0) | (upper < 0)
    for chosen, colour in ((~misses, _COVERS), (misses, _MISSES)):
        ends = (np.repeat(np.clip(end[chosen], *span), 2) for end in (lower, upper))
        steps = np.column_stack([edges[:-1], edges[1:]])[chosen].ravel()
        axes.fill_betweenx(steps, *ends, color=colour, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.axhline(100 * rows["level"].iloc[0], color=BLACK, linestyle="--", linewidth=0.8)
    axes.set(xlim=span, ylim=(0, 100))
    axes.grid(False)


def _span(rows: pd.DataFrame) -> tuple[float, float]:
    """Symmetric about the truth. A few very long intervals are cut, so that the rest show."""
    sizes = np.abs(rows[["lower", "upper"]].to_numpy())
    reach = 1.15 * np.quantile(sizes[np.isfinite(sizes)], 0.99) if np.isfinite(sizes).any() else 1
    return -(reach or 1), reach or 1


def _along_the_axis(sheet: Sheet, table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """The axis's label, and the columns `x` on it, and `size` and `rest` for the panels.

    Keys that move together all go along the axis.
    """
    values = {each: sheet.names.values(each) for each in table["setting"].unique()}
    if not (keys := list(next(iter(values.values())))):
        if table["n"].nunique() > _FEW_SIZES:
            return "Sample size n", table.assign(x=table["n"], size="", rest="")
        return "", table.assign(x="n = " + table["n"].astype(str), size="", rest="")
    rests = {tuple(each.values())[1:] for each in values.values()}
    along = keys if len(rests) == len(values) > 1 else keys[:1]
    x = {each: ", ".join(values[each][key] for key in along) for each in values}
    rest = {
        each: ", ".join(f"{key}={values[each][key]}" for key in keys[len(along) :])
        for each in values
    }
    size = "n = " + table["n"].astype(str) if table["n"].nunique() > 1 else ""
    settings = table["setting"]
    return sheet.names.keys_label(along), table.assign(
        x=settings.map(x), size=size, rest=settings.map(rest)
    )


def _mark_ideal(sheet: Sheet, axes: Any, rows: pd.DataFrame, measure: str) -> None:
    """A rejection rate has its nominal size marked only where it is a size."""
    ideals = rows["ideal"].dropna().unique()
    if measure != "rejection":
        for ideal in ideals:
            reference_line(sheet, axes, ideal, "Ideal" if len(ideals) > 1 else f"Ideal: {ideal:g}")
        return
    for size in ideals[ideals < 1]:
        reference_line(sheet, axes, size, "Nominal size")
    if (rows["ideal"] == 1).any():
        sheet.notes.append("Where the truth is not the null, the rate is a power.")
