"""The step `figures`: drawing the figures of a study, or of the config, from the tables."""

import gc
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from depbayes.jobs.tasks import FiguresTask, figure_files
from depbayes.jobs.worker import Context
from depbayes.montecarlo.study import FigureSpec
from depbayes.options import config_key
from depbayes.plotting.names import Names, one_draw_note
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.slice_plots import draw_slice
from depbayes.plotting.slices import Selection, View, matching
from depbayes.plotting.style import PAGE_WIDTH, journal_style, read_style, save_as
from depbayes.publish.reading import Tables


def draw_figures(context: Context) -> None:
    gc.set_threshold(100_000, 3)  # A figure is many objects, and none is garbage until it is saved.
    task, home = FiguresTask(**context.job.task), Path(context.plan.home)
    if task.style:
        context.uses(home / task.style)
    write_figures(task, Tables(context.job.inputs), home, context.staging)


def write_figures(
    task: FiguresTask, tables: Mapping[str, pd.DataFrame], home: Path, folder: Path
) -> None:
    """Each goes below ``folder``, under its `figure_files`."""
    with journal_style(task.width, read_style(home / task.style) if task.style else {}):
        for spec in task.figures:
            with config_key(f"paper.figures.{spec.name}"):
                figure = drawn(spec, tables, task.names, task.width)
            for suffix, file in figure_files(task.study, spec.name, task.formats).items():
                save_as(figure, (folder / file).with_suffix(""), [suffix])


def notebook_figure(
    view: View, tables: Mapping[str, pd.DataFrame], names: Mapping[str, Names]
) -> Figure:
    """Jupyter shows it whether or not pyplot has been loaded."""

    def as_png() -> bytes:
        figure.savefig(image := BytesIO(), format="png")
        return image.getvalue()

    with journal_style(PAGE_WIDTH, {"savefig.dpi": "figure"}):
        figure = drawn(FigureSpec("", view), tables, names, PAGE_WIDTH)
        figure.draw_without_rendering()  # Ticks and colours are fixed while the style holds.
    vars(figure)["_repr_png_"] = as_png
    return figure


def drawn(
    spec: FigureSpec, tables: Mapping[str, pd.DataFrame], names: Mapping[str, Names], width: float
) -> Figure:
    sheet = Sheet(width, next(iter(names.values())))
    arguments: list[Any]
    if isinstance(spec.plot, View):
        chosen = Selection(spec.plot, tables[spec.plot.table], names, is_plot=True)
        plot, shown, arguments = draw_slice, chosen.frame, [chosen]
    else:
        arguments = [matching(tables[name], spec.rows) for name in spec.tables]
        plot, shown = resolve_name(spec.plot), arguments[0]
    if shown.empty:  # A method that never succeeded could not show which measures it has.
        sheet.panels()[0].set(title="No method gave a result", xticks=[], yticks=[])
    else:
        plot(sheet, *arguments, **spec.options)
        sheet.notes += filter(None, [one_draw_note(shown)])
    return sheet.finish()
