"""The step `latex`: typeset tables, and the numbers that a manuscript can quote."""

from depbayes.files.atomic import write_text
from depbayes.jobs.tasks import LatexTask
from depbayes.jobs.worker import Context
from depbayes.publish.estimates import estimates
from depbayes.publish.reading import Tables
from depbayes.publish.typesetting import typeset
from depbayes.studies.registry import load_study

_SHARED = ("numbers.", "keys.", "claims.")


def write_latex(context: Context) -> None:
    task = LatexTask(**context.job.task)
    quoted = {name: load_study(name).quoted for name in task.names}
    texts = dict.fromkeys(context.job.outputs, "% This table has no rows.\n")
    found = estimates(Tables(context.inputs), task.names, quoted)
    for name, text in typeset(found, task.width).items():
        if task.numbers if name.startswith(_SHARED) else task.tables:
            texts[f"reports/paper/{name}"] = text
    for file, text in texts.items():
        write_text(context.staging / file, text)
