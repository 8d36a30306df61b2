"""The step `notebook`: executing a tutorial into HTML."""

from pathlib import Path

from depbayes.files.atomic import write_text
from depbayes.jobs.worker import Context
from depbayes.montecarlo.loading import LIBRARY
from depbayes.publish.notebooks import execute_notebook


def write_tutorial(context: Context) -> None:
    notebook = Path(context.plan.project, "notebooks", f"{context.job.name}.ipynb")
    # The kernel is another process, whose imports we do not hear, so the whole library counts.
    context.uses(notebook, *LIBRARY.rglob("*.py"))
    write_text(context.staging / context.job.outputs[0], execute_notebook(notebook))
