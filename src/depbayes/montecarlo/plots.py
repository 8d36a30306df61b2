"""Methods compared by a loss or a measure, from the tables that every study has."""

from typing import Any

import pandas as pd

from depbayes.plotting.methods import (
    draw_methods,
    list_methods,
    reference_line,
    setting_titles,
    share_vertical_axis,
)
from depbayes.plotting.sheet import Sheet

_METHOD = ["setting", "design", "sigma_mode", "method"]


def average_loss(sheet: Sheet, table: pd.DataFrame, measure: str, over: str) -> None:
    """From a study's table of averages."""
    label = sheet.names.measures[measure] + (f", averaged over {over}" if over else "")
    _by_setting(sheet, table, "loss", label)


def measure_plot(
    sheet: Sheet, averages: pd.DataFrame, by_size: pd.DataFrame, ideal: float | None
) -> None:
    """Against the swept key or the design; if there is neither, against the training size."""
    label = sheet.names.measures[averages["measure"].iloc[0]]
    if (averages[["swept", "design"]] != "").any(axis=None):
        _by_setting(sheet, averages, "mean", label, ideal)
        return
    rows = by_size.merge(averages[[*_METHOD, "handed", "unreliable"]], on=_METHOD)
    (axes,) = sheet.panels()
    draw_methods(sheet, axes, rows, "n", "value", bands=True)
    axes.set(xlabel="Training size n", ylabel=label)
    list_methods(sheet, rows)
    _mark_ideal(sheet, axes, ideal)


def _by_setting(
    sheet: Sheet, table: pd.DataFrame, column: str, label: str, ideal: float | None = None
) -> None:
    """The first swept key along the axis, and a panel for each design and setting of the rest.

    Keys that move together all go along the axis.
    """
    names, designs = sheet.names, table.get("design", pd.Series("", table.index))
    if not (swept := table["swept"].iloc[0]):
        along, table = "Design", table.assign(value=designs, design="")
    elif table["setting"].nunique() == table["rest"].nunique():
        along = names.keys_label(names.values(table["setting"].iloc[0]))
        values = [", ".join(names.values(setting).values()) for setting in table["setting"]]
        table = table.assign(value=values, rest="", design=designs)
    else:
        along, table = names.swept[swept], table.assign(design=designs)
    titles = setting_titles(sheet, table["rest"])
    groups = table.groupby(["design", "rest"], sort=False)
    grid = sheet.panels(groups.ngroups)
    list_methods(sheet, table)
    for axes, ((design, rest), rows) in zip(grid, groups, strict=True):
        draw_methods(sheet, axes, rows, "value", column)
        _mark_ideal(sheet, axes, ideal)
        named = str(design) if table["design"].nunique() > 1 else ""
        title = ", ".join(filter(None, (named, titles[str(rest)])))
        axes.set(title=title, xlabel=along, ylabel=label)
    share_vertical_axis(grid)


def _mark_ideal(sheet: Sheet, axes: Any, ideal: float | None) -> None:
    if ideal is not None:
        reference_line(sheet, axes, ideal, f"Ideal: {ideal:g}")
