from pathlib import Path

from depbayes.report.notebooks import execute_notebook
from depbayes.studies.jobs import start, write_text

start(snakemake)
write_text(snakemake.output[0], execute_notebook(Path(snakemake.params.source)))
