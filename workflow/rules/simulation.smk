# simulate → fit → evaluate, for any study. A block is a range of replicates, and `mode` says whether
# Σ is known. Later steps have priority, so that bulky samples are gone before many more are made.


rule simulate:
    """Draw the training data of a block of replicates."""
    input:
        formulas=files_of("simulate", "formulas"),
    output:
        temp("results/{study}/{batch}/{block}/samples.pickle"),
    log:
        "logs/workflow/simulate/{study}/{batch}/{block}.log",
    benchmark:
        "logs/workflow/simulate/{study}/{batch}/{block}.tsv"
    priority: 10
    group:
        group_of("simulate")
    conda:
        JOBS.environment
    resources:
        **JOBS.resources("simulate"),
    params:
        step=step_of("simulate", "depbayes.jobs.simulation:simulate"),
    shell:
        CALL


rule fit:
    """Fit the built-in methods to the samples."""
    input:
        samples=files_of("fit", "samples"),
    output:
        temp("results/{study}/{batch}/{block}/{mode}-fits.pickle"),
    log:
        "logs/workflow/fit/{study}/{batch}/{block}/{mode}.log",
    benchmark:
        "logs/workflow/fit/{study}/{batch}/{block}/{mode}.tsv"
    priority: 20
    group:
        group_of("fit")
    conda:
        JOBS.environment
    resources:
        **JOBS.resources("fit"),
    params:
        step=step_of("fit", "depbayes.jobs.simulation:fit"),
    shell:
        CALL


rule evaluate:
    """Score each method's rule on the test points. A user's method is fitted here too."""
    input:
        samples=files_of("evaluate", "samples"),
        fits=files_of("evaluate", "fits"),
    output:
        "results/{study}/{batch}/{block}/{mode}-scores.npz",
    log:
        "logs/workflow/evaluate/{study}/{batch}/{block}/{mode}.log",
    benchmark:
        "logs/workflow/evaluate/{study}/{batch}/{block}/{mode}.tsv"
    priority: 30
    group:
        group_of("evaluate")
    conda:
        JOBS.environment
    threads: lambda wildcards: JOBS.job("evaluate", wildcards).resources.get("threads", 1)
    resources:
        **JOBS.resources("evaluate"),
    params:
        step=step_of("evaluate", "depbayes.jobs.simulation:evaluate"),
    shell:
        CALL


rule measure:
    """Compute the user's measures from what an estimator returned."""
    input:
        scores=files_of("measure", "scores"),
    output:
        "results/{study}/{batch}/{block}/{mode}-measures.npz",
    log:
        "logs/workflow/measure/{study}/{batch}/{block}/{mode}.log",
    benchmark:
        "logs/workflow/measure/{study}/{batch}/{block}/{mode}.tsv"
    conda:
        JOBS.environment
    resources:
        **JOBS.resources("measure"),
    params:
        step=step_of("measure", "depbayes.jobs.simulation:measure"),
    shell:
        CALL


rule formulas:
    """Compute what needs no replicates, such as the maps of the error rates."""
    input:
        formulas=files_of("formulas", "formulas"),
    output:
        "results/{study}/{batch}/formulas.npz",
    log:
        "logs/workflow/formulas/{study}/{batch}.log",
    benchmark:
        "logs/workflow/formulas/{study}/{batch}.tsv"
    priority: 15
    conda:
        JOBS.environment
    resources:
        **JOBS.resources("formulas"),
    params:
        step=step_of("formulas", "depbayes.jobs.simulation:formulas"),
    shell:
        CALL


checkpoint allocate:
    """For `target_se`: decide from the pilot's scores how many replicates are needed."""
    input:
        scores=files_of("allocate", "scores"),
    output:
        "results/{study}/{scenario}.replicates.json",
    log:
        "logs/workflow/allocate/{study}/{scenario}.log",
    benchmark:
        "logs/workflow/allocate/{study}/{scenario}.tsv"
    localrule: True
    conda:
        JOBS.environment
    params:
        step=step_of("allocate", "depbayes.jobs.pilot:allocate"),
    shell:
        CALL
