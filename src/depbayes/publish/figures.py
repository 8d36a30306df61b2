"""The job `figures`: drawing figures from the tables."""

import gc
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from depbayes.jobs.provenance.receipts import Context
from depbayes.montecarlo.contracts import FigureSpec
from depbayes.plotting.names import Names, one_draw_note
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import journal_style, read_style, save_as
from depbayes.publish.reading import Tables, matching


def draw_figures(context: Context, **task: Any) -> None:
    gc.set_threshold(100_000, 3)  # A figure is many objects, and none is garbage until it is saved.
    home = Path(context.plan.home)
    if task["style"]:
        context.recorder.note(home / task["style"])
    write_figures(Tables(), home, context.scratch, **task)


def write_figures(
    tables: Mapping[str, pd.DataFrame],
    home: Path,
    folder: Path,
    *,
    figures: Sequence[tuple[str, dict[str, Any]]],
    names: Mapping[str, dict[str, Any]],
    width: float,
    style: str | None,
    formats: Sequence[str],
) -> None:
    """Write each of the ``figures``, a study and a `FigureSpec`, into ``folder``."""
    with journal_style(width, read_style(home / style) if style else {}):
        for study, fields in figures:
            spec = FigureSpec(**fields)
            if figure := drawn(spec, tables, Sheet(width, Names(**names[study]))):
                save_as(figure, folder / spec.name, formats)


def drawn(spec: FigureSpec, tables: Mapping[str, pd.DataFrame], sheet: Sheet) -> Figure | None:
    shown = [matching(tables[name], spec.rows) for name in spec.tables]
    if spec.optional and shown[0].empty:
        return None
    resolve_name(spec.plot)(sheet, *shown, **spec.options)
    sheet.notes += filter(None, [one_draw_note(shown[0])])
    return sheet.finish()
