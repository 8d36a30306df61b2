"""The job `notebook`: executing a tutorial into HTML."""

from pathlib import Path

import depbayes
from depbayes.files.atomic import write_text
from depbayes.jobs.provenance.receipts import Context
from depbayes.publish.notebooks import execute_notebook


def write_tutorial(context: Context, name: str, versions: dict[str, str]) -> None:
    notebook = Path(context.plan.project, "notebooks", f"{name}.ipynb")
    # The kernel is another process, whose imports we do not hear, so the whole library counts.
    context.recorder.note(notebook, *Path(depbayes.__file__).parent.rglob("*.py"))
    write_text(context.scratch / "notebooks" / f"{name}.html", execute_notebook(notebook))
