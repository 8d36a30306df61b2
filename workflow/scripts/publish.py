from depbayes.report.publishing import publish
from depbayes.studies.jobs import start

start(snakemake)
for source, target in zip(snakemake.input.pages, snakemake.output, strict=True):
    publish(source, target)
