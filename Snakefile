# `snakemake --cores 8` regenerates both papers' results. See docs/reproduce.md.

import os
import sys
from pathlib import Path

from depbayes.jobs.plan import PLAN, WORK, Plan
from depbayes.jobs.slurm import follow_slurm_jobs
from depbayes.jobs.steps import fits_file, samples_file
from depbayes.errors import InputError
from depbayes.jobs.cleaning import LOGS, sweep_drafts
from depbayes.jobs.ending import closing_lines
from depbayes.jobs.state import State

try:
    if workflow.is_main_process:
        settings = workflow.config_settings
        STATE = State.planned(
            Path(workflow.basedir), settings.configfiles, settings.config_args or []
        )
        DRAFT = STATE.draft
    else:  # On a cluster's node, the plan has been made already.
        STATE, DRAFT = State(Plan.read()), None
except (InputError, OSError) as error:
    sys.exit(f"Error in the config: {error}")

follow_slurm_jobs(WorkflowError)


include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        lambda wildcards: everything_in("studies" if STATE.publishing("studies") else "cases"),
    localrule: True


rule cases:
    input:
        lambda wildcards: everything_in("cases"),
    localrule: True


include: "workflow/rules/simulation.smk"
include: "workflow/rules/report.smk"


onstart:
    if STATE.plan.source["skips_notebooks"]:
        logger.warning("The notebooks are skipped; they need the extra depbayes[notebooks].")


onsuccess:
    sweep_drafts()
    for line in closing_lines():
        print(line, file=sys.stderr)
