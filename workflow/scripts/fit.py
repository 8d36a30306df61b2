from depbayes.studies.blocks import Block, load_arrays, save_arrays
from depbayes.studies.jobs import chain_of, read_text, start

start(snakemake)
chain = chain_of(snakemake)
fits = chain.fit(
    chain.load(read_text(snakemake.input.run)),
    snakemake.wildcards.mode,
    Block.parse(snakemake.wildcards.block),
    load_arrays(snakemake.input.samples),
)
save_arrays(snakemake.output[0], fits)
