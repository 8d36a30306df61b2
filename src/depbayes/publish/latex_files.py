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
    blocks, files = {}, {}
    for name, view in task.tables.items():
        with config_key(f"paper.tables.{name}"):
            blocks[name] = [slice_table(view, tables, task.names)]
    for study, scenarios in task.findings.items():
        findings = worded_findings(tables, study, task.names[study])
        for scenario in scenarios:
            rows = matching(findings, {"scenario": scenario})
            blocks[f"findings.{study}.{scenario}"] = [*findings_tables(rows, task.names[study])]
    if task.quoted:
        claims = tables["claims"]
        blocks["claims"] = [verdict_table(claims, claims["statement"].to_frame("Claim"))]
        files = quoting_files(keyed(tables, task.names, task.quoted))
    for name, frames in blocks.items():
        # A built-in table, whose name has a dot, would otherwise fill hundreds of files.
        most = 120 if "." in name else 1000
        files |= typeset([frame for frame in frames if len(frame)], name, task.width, most)
    return files
