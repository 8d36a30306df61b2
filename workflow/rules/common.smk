# What all rules share. depbayes/jobs/dag.py answers their questions from the plan.

# Calls one function of the library for a job. The hash seed decides the order of a set of strings.
CALL = 'DEPBAYES_THREADS={threads} PYTHONHASHSEED=0 "$DEPBAYES_PYTHON" -P -m depbayes.jobs {params.step[0]} {params.step[1]:q} {log:q}'


wildcard_constraints:
    study=r"\w+",
    batch=r"[\w.-]+-[0-9a-f]{12}",
    scenario=r"[\w-]+",
    block=r"\d+-\d+",
    mode=r"\w+",
    page="|".join(job.name for job in JOBS.plan.jobs_of("notebook", "case")) or "none",


def step_of(rule, function):
    return lambda wildcards: (function, JOBS.job(rule, wildcards).id)


def files_of(rule, name):
    return lambda wildcards: JOBS.inputs(JOBS.job(rule, wildcards), name)


def group_of(rule):
    return lambda wildcards: "block" if JOBS.job(rule, wildcards).is_grouped else None


def inputs_after_pilots(rule):
    """A study's scores are known only once its pilots have decided on their replicates."""

    def named(wildcards):
        files = JOBS.job(rule, wildcards).inputs
        pilots = [each for each in JOBS.plan.jobs_of("allocate") if each.outputs[0] in files]
        for study, scenario in (pilot.name.split("/") for pilot in pilots):
            checkpoints.allocate.get(study=study, scenario=scenario)
        JOBS.follow_pilots(pilots)
        return JOBS.inputs(JOBS.job(rule, wildcards))

    return named
