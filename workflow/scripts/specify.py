from depbayes.studies.jobs import chain_of, start, write_text

start(snakemake)
chain = chain_of(snakemake)
write_text(snakemake.output[0], chain.specify(chain.load(snakemake.params.run)).specification())
