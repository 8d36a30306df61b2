# specify → simulate → fit → evaluate → aggregate, for every run of either study.
#
# Later steps have priority, so a block's bulky, temporary files are gone before many more are made.
# On a cluster, the steps of a block travel as one job.


rule specify:
    output:
        f"{RUN}/run.json",
    log:
        f"{LOG}/specify.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        run=lambda wildcards: run_of(wildcards).specification(),
    script:
        "../scripts/specify.py"


rule simulate:
    input:
        run=f"{RUN}/run.json",
    output:
        temp(f"{RUN}/{{block}}/samples.npz"),
    log:
        f"{LOG}/{{block}}-simulate.log",
    group:
        "block"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=block_memory,
        runtime=block_minutes,
    script:
        "../scripts/simulate.py"


rule fit:
    input:
        run=f"{RUN}/run.json",
        samples=f"{RUN}/{{block}}/samples.npz",
    output:
        temp(f"{RUN}/{{block}}/{{mode}}-fits.npz"),
    log:
        f"{LOG}/{{block}}-{{mode}}-fit.log",
    priority: 10
    group:
        "block"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=block_memory,
        runtime=block_minutes,
    script:
        "../scripts/fit.py"


rule evaluate:
    input:
        run=f"{RUN}/run.json",
        samples=f"{RUN}/{{block}}/samples.npz",
        fits=f"{RUN}/{{block}}/{{mode}}-fits.npz",
    output:
        f"{RUN}/{{block}}/{{mode}}-scores.npz",
    log:
        f"{LOG}/{{block}}-{{mode}}-evaluate.log",
    priority: 20
    group:
        "block"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=block_memory,
        runtime=block_minutes,
    script:
        "../scripts/evaluate.py"


rule aggregate:
    input:
        lambda wildcards: PLAN.entry(wildcards.run, wildcards.extent).scores(wildcards.mode),
    output:
        f"{RUN}/{{mode}}-summary-{{extent}}.parquet",
    log:
        f"{LOG}/{{mode}}-aggregate-{{extent}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/aggregate.py"
