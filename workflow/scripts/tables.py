from pathlib import Path

from depbayes.studies.jobs import read_text, start
from depbayes.studies.plan import Plan
from depbayes.studies.results import study_tables, write_tables

start(snakemake)
plan = Plan.model_validate_json(read_text(snakemake.input.plan))
write_tables(study_tables(plan, snakemake.params.study), Path(snakemake.output[0]).parent)
