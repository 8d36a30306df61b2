from pathlib import Path

from depbayes.studies.jobs import read_text, start
from depbayes.studies.plan import Plan
from depbayes.studies.results import verdict_tables, write_tables

start(snakemake)
plan = Plan.model_validate_json(read_text(snakemake.input.plan))
write_tables(verdict_tables(plan), Path(snakemake.output[0]).parent)
