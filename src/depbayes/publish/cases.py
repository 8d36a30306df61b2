"""The step `case`: running one case of the config into a folder with its report."""

from pathlib import Path

from depbayes.cases.series_config import SeriesCase
from depbayes.cases.station_config import StationCase
from depbayes.files.atomic import write_text
from depbayes.jobs.tasks import CaseTask
from depbayes.jobs.worker import Context
from depbayes.options import config_key
from depbayes.plotting.page import render_page


def run_case(context: Context) -> None:
    task, name = CaseTask(**context.job.task), context.job.name
    kind, options = task.kind, task.options
    paths = {key: Path(context.plan.home, file) for key, file in task.files.items()}
    context.uses(*paths.values())
    given = options | {key: str(path) for key, path in paths.items()}
    out = (context.staging / context.job.outputs[0]).parent
    out.mkdir(parents=True)
    with config_key(f"cases.{kind}.{name}"):
        if kind == "series":
            from depbayes.cases.series import run_series_case

            sections = run_series_case(SeriesCase(**given), out)
        else:
            from depbayes.cases.stations import run_station_case

            sections = run_station_case(StationCase(**given), out)
    template = Path(context.plan.project, "reports", "templates", "page.html")
    context.uses(template)
    write_text(out / "report.html", render_page(template.parent, f"Case study: {name}", sections))
