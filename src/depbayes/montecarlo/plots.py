"""Methods compared by a loss or a measure, from the tables that every study has."""

import pandas as pd

from depbayes.plotting.methods import draw_methods, list_methods, reference_line, short_names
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
        _by_setting(sheet, averages, "mean", label)
    else:
        rows = by_size.merge(averages[[*_METHOD, "handed", "unreliable"]], on=_METHOD)
        (axes,) = sheet.panels()
        draw_methods(sheet, axes, rows, "n", "value", bands=True)
        axes.set(xlabel="Training size n", ylabel=label)
        list_methods(sheet, rows)
    if ideal is not None:
        for axes in sheet.figure.axes:
            reference_line(sheet, axes, ideal, f"Ideal: {ideal:g}")


def _by_setting(sheet: Sheet, table: pd.DataFrame, column: str, label: str) -> None:
    """The first swept key along the axis, and a panel for each design and setting of the rest."""
    designs = table.get("design", pd.Series("", table.index))
    if swept := table["swept"].iloc[0]:
        along, table = sheet.names.swept[swept], table.assign(design=designs)
    else:
        along, table = "Design", table.assign(value=designs, design="")
    rests = list(table["rest"].unique())
    values = [", ".join(text for _, text in sheet.names.pairs(rest)) for rest in rests]
    short = short_names(values)
    titles = dict(
        zip(rests, map(sheet.names.setting, rests) if short == values else short, strict=True)
    )
    groups = table.groupby(["design", "rest"], sort=False)
    for axes, ((design, rest), rows) in zip(sheet.panels(groups.ngroups), groups, strict=True):
        draw_methods(sheet, axes, rows, "value", column)
        title = ", ".join(filter(None, (str(design), titles[rest])))
        axes.set(title=title, xlabel=along, ylabel=label)
    list_methods(sheet, table)
