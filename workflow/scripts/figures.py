from pathlib import Path

from depbayes.report.contents import exhibits
from depbayes.report.figures import draw_figures
from depbayes.studies.jobs import read_text, start
from depbayes.studies.plan import Plan
from depbayes.studies.results import read_tables

start(snakemake)
plan = Plan.model_validate_json(read_text(snakemake.input.plan))
draw_figures(
    exhibits(plan, snakemake.params.study),
    read_tables(snakemake.input.tables),
    Path(snakemake.output[0]).parent,
)
