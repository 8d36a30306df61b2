"""Figures of the regression study, from the table `regression_mse`."""

import pandas as pd

from depbayes.plotting.methods import draw_methods, list_methods, marked, reference_line
from depbayes.plotting.names import mode_label
from depbayes.plotting.sheet import Sheet

_SIZE = "Training size n"


def mse_by_size(sheet: Sheet, table: pd.DataFrame, shown: dict[str, list[str]]) -> None:
    """The paper's Figure 1, with the methods ``shown`` in each scenario."""
    pairs = zip(table["scenario"], table["method"], strict=True)
    table = table.loc[[method in shown[scenario] for scenario, method in pairs]]
    scenarios = table.groupby("scenario", sort=False)
    grid = sheet.panels(scenarios.ngroups, columns=2)
    list_methods(sheet, table)
    for axes, (name, rows) in zip(grid, scenarios, strict=True):
        draw_methods(sheet, axes, rows, "n", "mse", bands=True)
        if pd.notna(floor := rows["floor"].iloc[0]):
            reference_line(sheet, axes, floor, "Floor: Var(y | x)")
        title = sheet.names.scenarios[str(name)]
        axes.set(title=title, xlabel=_SIZE, ylabel=sheet.names.measures["mse"])
    if table["floor"].notna().all() and table["floor"].nunique() == 1:
        lows, highs = zip(*(axes.get_ylim() for axes in grid), strict=True)
        for axes in grid:
            axes.set_ylim(min(lows), max(highs))


def paired_differences(sheet: Sheet, table: pd.DataFrame) -> None:
    """A difference is spoilt by the failures of either method."""
    is_first = table["method"] == table["against"]
    firsts = dict(list(table[is_first].groupby(["scenario", "sigma_mode"])))
    groups = table[~is_first].groupby(["scenario", "sigma_mode"], sort=False)
    grid = sheet.panels(groups.ngroups, columns=2)
    list_methods(sheet, table[~is_first])
    for axes, ((name, mode), rows) in zip(grid, groups, strict=True):
        first = firsts[name, mode]
        spoilt = rows["unreliable"] | bool(first["unreliable"].any())
        rows = rows.assign(unreliable=spoilt, replicates=rows["pairs"])
        draw_methods(sheet, axes, rows, "n", "difference", bands=True)
        reference_line(sheet, axes, 0)
        against = marked(sheet, sheet.names.methods[first["method"].iloc[0]], first)
        axes.set(
            title=f"{sheet.names.scenarios[str(name)]}, {mode_label(mode)}",
            xlabel=_SIZE,
            ylabel=f"{sheet.names.measures['risk']} minus that of {against}",
        )
