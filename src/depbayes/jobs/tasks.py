"""What the planner tells the steps that publish. A change to a job's task makes it run again."""

from collections.abc import Sequence
from typing import Any

from depbayes.jobs.paper_config import Labels, OwnOutput
from depbayes.montecarlo.study import FigureSpec
from depbayes.options import Model
from depbayes.plotting.names import Names
from depbayes.plotting.slices import View


class TablesTask(Model):
    study: str
    entries: str
    """A fingerprint of its runs. Tables follow the config's order, which scores do not."""


class FiguresTask(Model):
    study: str
    figures: list[FigureSpec]
    names: dict[str, Names]
    width: float
    style: str | None
    formats: list[str]


class LatexTask(Model):
    names: dict[str, Names]
    width: float
    tables: dict[str, View]
    """By the names of their files."""
    quoted: list[tuple[str, View]]


class OwnTask(Model):
    """For a figure or a table of the user's."""

    own: OwnOutput
    width: float
    style: str | None = None
    labels: Labels = Labels()


class ReportTask(Model):
    entries: str
    config: dict[str, Any]
    versions: dict[str, str]
    links: dict[str, str]
    """The captions of further files in `reports/`, by their names."""


class CaseTask(Model):
    kind: str
    options: dict[str, Any]
    files: dict[str, str]


def figure_files(study: str, name: str, formats: Sequence[str]) -> dict[str, str]:
    """By format. The report needs a PNG, which stays in `results/` if none is asked for."""
    published = {suffix: f"reports/figures/{name}.{suffix}" for suffix in formats}
    return {"png": f"results/{study}/figures/{name}.png"} | published
