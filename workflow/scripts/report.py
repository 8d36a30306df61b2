from pathlib import Path

from depbayes.report.study_report import StudyReport
from depbayes.studies.jobs import read_text, start, write_text
from depbayes.studies.plan import Plan
from depbayes.studies.results import read_tables

start(snakemake)
report = StudyReport(
    Plan.model_validate_json(read_text(snakemake.input.plan)),
    read_tables(snakemake.input.tables),
    Path(snakemake.output[0]).with_name("figures"),
    Path(snakemake.params.templates),
)
write_text(snakemake.output[0], report.render())
