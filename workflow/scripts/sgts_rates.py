from depbayes.studies.blocks import save_arrays
from depbayes.studies.jobs import read_text, start
from depbayes.studies.sgts.rates import run_rates
from depbayes.studies.sgts.run import SgtsRun

start(snakemake)
run = SgtsRun.model_validate_json(read_text(snakemake.input.run))
save_arrays(snakemake.output[0], run_rates(run, snakemake.wildcards.mode))
