# `snakemake --cores 8` regenerates both papers' results. See docs/reproduce.md.

import json
import shlex
import sys
from pathlib import Path

from depbayes.errors import InputError
from depbayes.report.edition import Edition
from depbayes.report.publishing import stamp, sweep_drafts
from depbayes.studies.blocks import Block

try:
    settings = workflow.config_settings
    EDITION = Edition.load(Path(workflow.basedir), settings.configfiles, settings.config or {})
    STAMPS = {
        part: stamp(Path("results", f"{part}.edition"), EDITION.fingerprint(part))
        for part in ("studies", "cases")
    }
except (InputError, OSError) as error:
    sys.exit(f"Error in the config: {error}")

# Snakemake puts this into shell commands unquoted, which fails on a path with a space.
sys.executable = shlex.quote(sys.executable)

PLAN = EDITION.plan
ENVIRONMENT = str(EDITION.project / "environment.yml")  # recorded with each result


rule all:
    input:
        EDITION.published("studies") or EDITION.published("cases"),
    localrule: True


include: "workflow/rules/common.smk"
include: "workflow/rules/chain.smk"
include: "workflow/rules/sgts.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/cases.smk"


onstart:
    if EDITION.lacks_notebook_extra:
        logger.warning("The notebooks are skipped; they need the extra depbayes[notebooks].")


onsuccess:
    sweep_drafts(Path("results"), Path("reports"))
