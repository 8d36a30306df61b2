# Snakemake reads this unless told otherwise. Its usual scheduler starts a solver for each choice.
scheduler: greedy
