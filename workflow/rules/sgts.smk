# The error rates of the spatial study that come from formulas.


rule sgts_rates:
    input:
        run="results/sgts/{run}/run.json",
    output:
        "results/sgts/{run}/{mode}-rates.npz",
    log:
        "logs/sgts/{run}/{mode}-rates.log",
    group:
        "rates"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=lambda wildcards, attempt: attempt
        * (5 + run_of(wildcards).scenario.grid**2 // 3000),
    script:
        "../scripts/sgts_rates.py"


rule sgts_curves:
    output:
        "results/sgts/{run}/curves.parquet",
    log:
        "logs/sgts/{run}/curves.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=growing(15),
    params:
        run=lambda wildcards: run_of(wildcards).specification(),
        curves=lambda wildcards: run_of(wildcards).scenario.curves.model_dump_json(),
    script:
        "../scripts/sgts_curves.py"
