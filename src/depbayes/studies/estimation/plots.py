"""The zip plot of the estimation study."""

from typing import Any

import numpy as np
import pandas as pd

from depbayes.plotting.names import NOTES, UNRELIABLE, distinct_label
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import BLACK, GREY

_COVERS, _MISSES = "C0", "C1"


def zip_plot(sheet: Sheet, table: pd.DataFrame) -> None:
    """A column for each method, and a row for each setting and size."""
    names, table = sheet.names, table.astype({"lower": float, "upper": float})
    methods = list(table["method"].unique())
    if len(methods) > sheet.most_columns:
        methods = methods[: sheet.most_columns]
        sheet.notes.append(f"These are the first {len(methods)} methods.")
    rows: Any = table.groupby(["setting", "n"], sort=False)
    grid = iter(sheet.panels(rows.ngroups * len(methods), columns=len(methods), narrowest=0.1))
    estimand = distinct_label(names.estimands, table["estimand"].iloc[0])
    for (setting, n), beside in rows:
        for method, axes in zip(methods, grid, strict=False):
            own = beside[beside["method"] == method]
            _zip_panel(axes, own, min(_reach(beside), 10 * _reach(own)))
            axes.axhline(100 * beside["level"].iloc[0], color=BLACK, linestyle="--", linewidth=0.8)
            axes.set_xlabel(f"Interval minus the true {estimand or 'value'}")
        label = f"{names.factors['n']} = {n}, {names.setting(setting)}"
        sheet.label_row(axes, label.removesuffix(", "))
    for method, axes in zip(methods, sheet.figure.axes, strict=False):
        axes.set_title(names.method(method))
        if table.loc[table["method"] == method, "unreliable"].any():
            axes.set_title(f"{names.method(method)} {UNRELIABLE}")
            sheet.notes.append(f"{NOTES[UNRELIABLE]} Only the others are drawn.")
    sheet.key("Covers the truth", color=_COVERS, linewidth=4)
    sheet.key("Misses it", color=_MISSES, linewidth=4)
    sheet.key("Nominal coverage", color=BLACK, linestyle="--", linewidth=0.8)


def _zip_panel(axes: Any, rows: pd.DataFrame, reach: float) -> None:
    """The intervals are ranked from the bottom up."""
    lower, upper = (rows[end].to_numpy() for end in ("lower", "upper"))
    edges, misses = np.linspace(0, 100, len(rows) + 1), (lower > 0) | (upper < 0)
    for chosen, colour in ((~misses, _COVERS), (misses, _MISSES)):
        ends = (np.repeat(np.clip(end[chosen], -reach, reach), 2) for end in (lower, upper))
        steps = np.column_stack([edges[:-1], edges[1:]])[chosen].ravel()
        axes.fill_betweenx(steps, *ends, color=colour, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set(xlim=(-reach, reach), ylim=(0, 100), ylabel="Centile")
    axes.grid(False)


def _reach(rows: pd.DataFrame) -> float:
    """Of the axis, on each side of the truth. A few very long intervals are cut."""
    sizes = rows[["lower", "upper"]].abs().replace([0, np.inf], np.nan).stack().quantile(0.99)
    return float(np.nan_to_num(1.15 * sizes, nan=1))
