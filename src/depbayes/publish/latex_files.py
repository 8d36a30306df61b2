"""The step `latex`: typeset tables, and the numbers that a manuscript can quote."""

from pathlib import Path

import pandas as pd

from depbayes.files.atomic import atomic, write_text
from depbayes.jobs.tasks import LatexTask
from depbayes.jobs.worker import Context
from depbayes.options import config_key
from depbayes.plotting.slices import Selection, matching
from depbayes.publish.estimates import keyed, quoting_files
from depbayes.publish.reading import Tables
from depbayes.publish.slice_tables import findings_tables, slice_table, verdict_table
from depbayes.publish.typesetting import typeset
from depbayes.publish.wording import worded_findings


def write_latex(context: Context) -> None:
    task, tables = LatexTask(**context.job.task), Tables(context.job.inputs)
    for name, text in latex_files(task, tables).items():
        write_text(context.staging / "reports/paper" / name, text)
    for file in (Path(name) for name in context.job.outputs if name.endswith(".csv")):
        # The rows of a table of the config, copied as text.
        chosen = Selection(task.tables[file.stem], tables["measures"], task.names, is_plot=False)
        rows = pd.read_csv(tables.files["measures"], dtype=str, keep_default_na=False)
        with atomic(context.staging / file) as draft:
            rows.loc[chosen.frame.index].to_csv(draft, index=False, lineterminator="\n")


def latex_files(task: LatexTask, tables: Tables) -> dict[str, str]:
    """The text of each, by its name."""
    claims, files = tables["claims"], quoting_files(keyed(tables, task.names, task.quoted))
    blocks = [verdict_table(claims, claims["statement"].to_frame("Claim"))] * bool(len(claims))
    files |= typeset(blocks, "claims", task.width)
    for name, view in task.tables.items():
        if view.table == "findings":
            study, own = (
                view.matches["study"],
                {x: matching(tables[x], view.matches) for x in ("findings", "measures")},
            )
            blocks = [
                *findings_tables(worded_findings(own, study, task.names[study]), task.names[study])
            ]
        else:
            with config_key(f"paper.tables.{name}"):
                blocks = [slice_table(view, tables, task.names)]
        # A built-in table of a large study would otherwise fill hundreds of files.
        files |= typeset(blocks, name, task.width, 120 if view.matches else 1000)
    return files
