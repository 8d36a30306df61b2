import json
from pathlib import Path

from depbayes.cases.running import run_case
from depbayes.studies.jobs import start

start(snakemake)
case = json.loads(snakemake.params.case)
run_case(**case, out=Path(snakemake.output[0]), templates=Path(snakemake.params.templates))
