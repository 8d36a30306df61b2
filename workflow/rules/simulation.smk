# plan → simulate → fit → evaluate → aggregate, for any study.
#
# A batch is a scenario's built-in methods, or one method of the user's, at some or all of its
# settings. Later steps have priority, so a block's bulky, temporary files are gone before many more
# are made. On a cluster, the steps of a block travel as one job.

SAMPLES = samples_file("{batch}", "{block}")
FITS = fits_file("{batch}", "{block}", "{mode}")


if DRAFT:

    rule plan:
        """Take down what is out of date, and write the plan that the other jobs read."""
        input:
            DRAFT.name,
        output:
            update(PLAN),
        log:
            f"{LOGS}/plan.log",
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            '"$DEPBAYES_PYTHON" -P -m depbayes.jobs.begin {input:q} {output:q}'


rule simulate:
    input:
        inputs_of_scores,
    output:
        temp(SAMPLES),
    log:
        f"{LOGS}/simulate/{{batch}}/{{block}}.log",
    priority: 10
    group:
        "block"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_of("simulate"),
        runtime=minutes_of("simulate"),
    params:
        job=receipt("simulate"),
    shell:
        WORKER


rule fit:
    input:
        inputs_of_scores,
        SAMPLES,
    output:
        temp(FITS),
    log:
        f"{LOGS}/fit/{{batch}}/{{block}}-{{mode}}.log",
    priority: 20
    group:
        "block"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_of("fit"),
        runtime=minutes_of("fit"),
    params:
        job=receipt("fit"),
    shell:
        WORKER


rule evaluate:
    input:
        inputs_of_scores,
        SAMPLES,
        lambda wildcards: [FITS] if STATE.plan.batches[wildcards.batch].stores_fits else [],
    output:
        f"{WORK}/evaluate/{{batch}}/{{block}}/{{mode}}.json",
    log:
        f"{LOGS}/evaluate/{{batch}}/{{block}}-{{mode}}.log",
    priority: 30
    group:
        "block"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_of("evaluate"),
        runtime=minutes_of("evaluate"),
    params:
        job=receipt("evaluate"),
    shell:
        WORKER


rule formulas:
    """What needs no replicates, such as the maps of the error rates."""
    input:
        inputs_of("formulas"),
    output:
        f"{WORK}/formulas/{{name}}.json",
    log:
        f"{LOGS}/formulas/{{name}}.log",
    priority: 15
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_of("formulas"),
        runtime=minutes_of("formulas"),
    params:
        job=receipt("formulas"),
    shell:
        WORKER


checkpoint allocate:
    """For `target_se`: how many replicates the pilot calls for."""
    input:
        inputs_of("allocate"),
    output:
        f"{WORK}/allocate/{{name}}.json",
    log:
        f"{LOGS}/allocate/{{name}}.log",
    priority: 40
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=receipt("allocate"),
    shell:
        WORKER


rule aggregate:
    input:
        inputs_of_aggregate,
    output:
        f"{WORK}/aggregate/{{name}}.json",
    log:
        f"{LOGS}/aggregate/{{name}}.log",
    priority: 40
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=receipt("aggregate"),
    shell:
        WORKER
