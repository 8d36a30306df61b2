# `snakemake --cores 8` regenerates both papers' results. See docs/reproduce.md.

from depbayes.jobs.cleaning import sweep_drafts
from depbayes.jobs.dag import Jobs
from depbayes.jobs.ending import print_at_exit, print_if_idle
from depbayes.jobs.slurm import follow_slurm_jobs

JOBS = Jobs(workflow, config)

follow_slurm_jobs(WorkflowError)

if JOBS.call.is_main_process and JOBS.call.runs_jobs and not JOBS.call.is_module:
    logger.addFilter(print_if_idle)


rule all:
    """Every table, figure and page of the studies."""
    default_target: not JOBS.call.is_module
    input:
        JOBS.targets("studies" if JOBS.plan.entries else "cases"),
    localrule: True


rule cases:
    """The case studies on real data."""
    input:
        lambda wildcards: JOBS.targets("cases"),
    localrule: True


include: "workflow/rules/common.smk"
include: "workflow/rules/simulation.smk"
include: "workflow/rules/publish.smk"


onsuccess:
    sweep_drafts()
    print_at_exit()
