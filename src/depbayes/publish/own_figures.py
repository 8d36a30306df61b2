"""The step `figure`: a figure that the user's own function draws."""

from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from depbayes.errors import InputError
from depbayes.jobs.worker import Context
from depbayes.plotting.style import FIXED, journal_style, read_style, round_positions, save_as
from depbayes.publish.own import Caller, OwnStep, perform
from depbayes.publish.results import StudyResults

_ASPECT, _TALLEST = 0.62, 3.5  # The height over the width, and in inches.


def draw(context: Context) -> None:
    perform(context)


def write_figure(step: OwnStep, results: StudyResults) -> None:
    task = step.task

    def make(call: Caller) -> None:
        with step.untracked():
            given = plt.figure()
        figure = _drawn(call(given), given)
        matplotlib.rcParams.update(FIXED | own_settings)
        with step.untracked():  # Fonts are read here.
            figure.draw_without_rendering()
            round_positions(figure)
            figure.set_layout_engine("none")  # Each format would lay it out again.
            for file in map(Path, step.job.outputs):
                save_as(figure, step.staging / file.with_suffix(""), [file.suffix[1:]])

    own_settings: Any = {
        "figure.figsize": (task.width, min(_ASPECT * task.width, _TALLEST)),
        "figure.constrained_layout.use": True,
        "text.parse_math": True,  # Matplotlib's users expect $\sigma$, and its log axes need it.
    }
    plt.switch_backend("agg")
    # The module is imported within the style, so that settings at its top stay in force.
    with journal_style(task.width, read_style(step.home / task.style) if task.style else {}):
        matplotlib.rcParams.update(own_settings)
        step.run(results, make)


def _drawn(returned: Any, given: Figure) -> Figure:
    """Code that makes a figure of its own may return it, or leave it as pyplot's current one."""
    others = map(plt.figure, reversed(plt.get_fignums()))
    for figure in (getattr(returned, "figure", None), given, *others):
        if isinstance(figure, Figure) and _has_content(figure):
            return figure
    raise InputError("it drew nothing. Draw on its second argument, as in `figure.subplots()`.")


def _has_content(figure: Figure) -> bool:
    """Axes, their labels and a title are none."""
    drawn = (
        x for axes in figure.axes for x in (axes.has_data(), axes.texts, axes.tables, axes.artists)
    )
    return any([*drawn, figure.images, figure.lines, figure.patches, figure.artists])
