# Lookups in the plan, and the resources that a cluster is asked for.

RUN = "results/{study}/{run}"
LOG = "logs/{study}/{run}"


wildcard_constraints:
    study="regression|sgts",
    run=r"[\w-]+",
    block=r"\d+-\d+",
    mode="known|estimated|ar",
    extent=r"\d+-by-\d+",
    part="studies|cases",


def run_of(wildcards):
    return PLAN.entry(wildcards.run).run


def block_memory(wildcards, attempt):
    return attempt * run_of(wildcards).megabytes(len(Block.parse(wildcards.block)))


def block_minutes(wildcards, attempt):
    return attempt * run_of(wildcards).minutes(len(Block.parse(wildcards.block)))


def growing(amount):
    """A resource that each retry asks more of."""
    return lambda wildcards, attempt: attempt * amount


def case_results(wildcards):
    if not EDITION.cases:
        sys.exit("Error in the config: cases: there are none; add one under series or stations")
    return EDITION.published("cases")
