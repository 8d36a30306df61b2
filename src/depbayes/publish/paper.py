"""The step `latex`: typeset tables, and the numbers that a manuscript can quote."""

from depbayes.files.atomic import write_text
from depbayes.jobs.tasks import LatexTask
from depbayes.jobs.worker import Context
from depbayes.publish.estimates import estimates
from depbayes.publish.reading import Tables
from depbayes.publish.typesetting import first_page, typeset
from depbayes.studies.registry import load_study


def write_latex(context: Context) -> None:
    """Write the files that the plan names, and any further pages of those tables."""
    task = LatexTask(**context.job.task)
    quoted = {name: load_study(name).quoted for name in task.names}
    texts = dict.fromkeys(context.job.outputs, "% This table has no rows.\n")
    found = estimates(Tables(context.job.inputs), task.names, quoted)
    for name, text in typeset(found, task.width).items():
        file = f"reports/paper/{name}"
        if file in texts or first_page(file) in texts:
            texts[file] = text
    for file, text in texts.items():
        write_text(context.staging / file, text)
