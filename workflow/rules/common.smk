# What all rules share. depbayes/jobs/dag.py says how a job's inputs are found, and when it is due.


wildcard_constraints:
    study="|".join(JOBS.plan.studies) or "none",
    batch=r"[\w.-]+-[0-9a-f]{12}",
    scenario=r"[\w-]+",
    block=r"\d+-\d+",
    mode=r"\w+",
    run=r"\d+",


def call(step):
    """The command that calls one function of the library, `module:function`, for a job of the plan.

    The hash seed is fixed because it decides the order of a set of strings.
    """
    files = "{input.plan:q} {log:q} {output:q}"
    return f'PYTHONHASHSEED=0 "$DEPBAYES_PYTHON" -P -m depbayes.jobs {step} {files}'


def inputs(rule):
    return unpack(lambda wildcards: JOBS.inputs(JOBS.job(rule, wildcards), wildcards.get("run")))


def cluster_group(rule):
    return lambda wildcards: JOBS.group(JOBS.job(rule, wildcards))


def megabytes(rule):
    """Each retry asks for more."""
    return lambda wildcards, attempt: attempt * JOBS.job(rule, wildcards).megabytes


def minutes(rule):
    return lambda wildcards, attempt: attempt * JOBS.job(rule, wildcards).minutes


def inputs_after_pilots(job):
    """The scores are known only once each pilot has decided on its replicates."""

    def files(wildcards):
        for scenario in JOBS.plan.pilots:
            study, name = scenario.split("/")
            if study == job.task.get("study", study):
                checkpoints.allocate.get(study=study, scenario=name)
        return JOBS.inputs(job)["files"]

    return {"plan": lambda wildcards: JOBS.plan_file(job), "files": files}


def names_of(rule):
    return "|".join(job.name for job in JOBS.plan.jobs_of(rule)) or "(?!)"
