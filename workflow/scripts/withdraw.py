from pathlib import Path

from depbayes.report.publishing import withdraw
from depbayes.studies.jobs import start, write_text

start(snakemake)
withdraw(Path("reports", f".{snakemake.wildcards.part}.json"), snakemake.params.coming)
write_text(snakemake.output[0], snakemake.params.content)
