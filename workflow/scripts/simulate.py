from depbayes.studies.blocks import Block, save_arrays
from depbayes.studies.jobs import chain_of, read_text, start

start(snakemake)
chain = chain_of(snakemake)
run = chain.load(read_text(snakemake.input.run))
save_arrays(snakemake.output[0], chain.simulate(run, Block.parse(snakemake.wildcards.block)))
