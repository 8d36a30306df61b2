"""The step `figures`: drawing a study's figures from its tables."""

import gc
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
from matplotlib.figure import Figure

from depbayes.jobs.tasks import FiguresTask, figure_files
from depbayes.jobs.worker import Context
from depbayes.montecarlo.study import FigureSpec
from depbayes.plotting.names import one_draw_note
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import journal_style, read_style, save_as
from depbayes.publish.reading import Tables, matching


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
            figure = drawn(spec, tables, Sheet(task.width, task.names))
            for suffix, file in figure_files(task.study, spec.name, task.formats).items():
                save_as(figure, (folder / file).with_suffix(""), [suffix])


def drawn(spec: FigureSpec, tables: Mapping[str, pd.DataFrame], sheet: Sheet) -> Figure:
    shown = [matching(tables[name], spec.rows) for name in spec.tables]
    if shown[0].empty:  # A method that never succeeded could not show which measures it has.
        (axes,) = sheet.panels()
        axes.set(title="No method gave a result", xticks=[], yticks=[])
    else:
        resolve_name(spec.plot)(sheet, *shown, **spec.options)
        sheet.notes += filter(None, [one_draw_note(shown[0])])
    return sheet.finish()
