# snakemake --profile workflow/profiles/slurm. It needs the extra depbayes[slurm].
executor: slurm
jobs: 100 # at most this many in the queue
local-cores: 2 # for the small steps, which run beside Snakemake
retries: 2 # each asks for more memory and time
latency-wait: 60 # seconds for a shared file system to show a new file
# The jobs are followed with squeue, in depbayes.jobs.slurm, so no accounting is needed.
slurm-status-command: squeue
seconds-between-status-checks: 30
