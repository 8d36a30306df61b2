"""Figures of the regression study, from the table `regression_mse`."""

from typing import Any

import pandas as pd

from depbayes.plotting.methods import (
    draw_methods,
    list_methods,
    marked,
    reference_line,
    setting_titles,
    share_vertical_axis,
)
from depbayes.plotting.names import SAMPLING, with_mode
from depbayes.plotting.sheet import Sheet

_SIZE = "Training size n"


def mse_by_size(sheet: Sheet, table: pd.DataFrame, shown: dict[str, list[str]]) -> None:
    """The paper's Figure 1, with the methods ``shown`` in each scenario."""
    pairs = zip(table["scenario"], table["method"], strict=True)
    table = table.loc[[method in shown[scenario] for scenario, method in pairs]]
    _mse_panels(sheet, table, "scenario", sheet.names.scenarios, columns=2)


def mse_by_setting(sheet: Sheet, table: pd.DataFrame) -> None:
    """The same for one swept scenario, with a panel for each setting."""
    _mse_panels(sheet, table, "setting", setting_titles(sheet, table["setting"]), columns=3)


def paired_differences(sheet: Sheet, table: pd.DataFrame) -> None:
    """A difference is unreliable if either method is."""
    is_first = table["method"] == table["against"]
    firsts = dict(list(table[is_first].groupby(["scenario", "sigma_mode"])))
    groups = table[~is_first].groupby(["scenario", "sigma_mode"], sort=False)
    grid = sheet.panels(groups.ngroups, columns=2)
    list_methods(sheet, table[~is_first])
    by_scenario: dict[object, list[Any]] = {}
    for axes, ((name, mode), rows) in zip(grid, groups, strict=True):
        by_scenario.setdefault(name, []).append(axes)
        first = firsts[name, mode]
        unreliable = rows["unreliable"] | bool(first["unreliable"].any())
        rows = rows.assign(unreliable=unreliable, replicates=rows["pairs"])
        draw_methods(sheet, axes, rows, "n", "difference", bands=True)
        reference_line(sheet, axes, 0)
        against = marked(sheet, sheet.names.methods[first["method"].iloc[0]], first)
        axes.set(
            title=with_mode(sheet.names.scenarios[str(name)], mode, table["sigma_mode"]),
            xlabel=_SIZE,
            ylabel=f"{sheet.names.measures['risk']} minus that of {against}",
        )
    for panels in by_scenario.values():
        share_vertical_axis(panels)


def _mse_panels(
    sheet: Sheet, table: pd.DataFrame, key: str, titles: dict[str, str], columns: int
) -> None:
    groups = table.groupby(key, sort=False)
    grid = sheet.panels(groups.ngroups, columns=columns)
    list_methods(sheet, table)
    by_units: dict[str, list[Any]] = {}
    for axes, (name, rows) in zip(grid, groups, strict=True):
        draw_methods(sheet, axes, rows, "n", "mse", bands=True)
        if pd.notna(floor := rows["floor"].iloc[0]):
            reference_line(sheet, axes, floor, "Floor: Var(y | x)")
        axes.set(title=titles[str(name)], xlabel=_SIZE, ylabel=sheet.names.measures["mse"])
        is_real = SAMPLING in set(rows.get("errors", ()))
        if is_real:  # Its wide bands may reach below zero.
            axes.set_ylim(bottom=max(axes.get_ylim()[0], 0))
        by_units.setdefault(rows["scenario"].iloc[0] if is_real else "", []).append(axes)
    for panels in by_units.values():
        share_vertical_axis(panels)
