# plan → simulate → fit → evaluate, for any study.
#
# A batch is some or all of a scenario's settings. One batch draws their samples, and others score
# those samples: one with the built-in methods, and one with each method of the user's. A block is a
# range of replicates, and `mode` says whether Σ is known. Later steps have priority, so that a
# block's bulky samples are gone before many more are made.


rule plan:
    """Take down what is out of date, and write the plan that the other jobs read."""
    input:
        lambda wildcards: JOBS.prepare(),
    output:
        temp("results/.workflow/plan.{run}.json"),
    log:
        "logs/workflow/plan/{run}.log",
    localrule: True
    conda:
        JOBS.environment
    shell:
        '"$DEPBAYES_PYTHON" -P -m depbayes.jobs.begin "$DEPBAYES_DRAFT" {output:q} {wildcards.run}'


rule simulate:
    """Draw the training data of a block of replicates."""
    input:
        inputs("simulate"),
    output:
        temp("results/{study}/{batch}/{block}/samples.{run}.pickle"),
    log:
        "logs/workflow/simulate/{study}/{batch}/{block}.{run}.log",
    benchmark:
        "logs/workflow/simulate/{study}/{batch}/{block}.{run}.tsv"
    priority: 10
    group:
        cluster_group("simulate")
    conda:
        JOBS.environment
    resources:
        mem_mb=megabytes("simulate"),
        runtime=minutes("simulate"),
    shell:
        call("depbayes.jobs.simulation:simulate")


rule fit:
    """Fit the built-in methods to the samples."""
    input:
        inputs("fit"),
    output:
        temp("results/{study}/{batch}/{block}/{mode}-fits.{run}.pickle"),
    log:
        "logs/workflow/fit/{study}/{batch}/{block}-{mode}.{run}.log",
    benchmark:
        "logs/workflow/fit/{study}/{batch}/{block}-{mode}.{run}.tsv"
    priority: 20
    group:
        cluster_group("fit")
    conda:
        JOBS.environment
    resources:
        mem_mb=megabytes("fit"),
        runtime=minutes("fit"),
    shell:
        call("depbayes.jobs.simulation:fit")


rule evaluate:
    """Score each method's rule on the test points. A user's method is fitted here too."""
    input:
        inputs("evaluate"),
    output:
        "results/{study}/{batch}/{block}/{mode}-scores.npz",
    log:
        "logs/workflow/evaluate/{study}/{batch}/{block}-{mode}.log",
    benchmark:
        "logs/workflow/evaluate/{study}/{batch}/{block}-{mode}.tsv"
    priority: 30
    group:
        cluster_group("evaluate")
    conda:
        JOBS.environment
    resources:
        mem_mb=megabytes("evaluate"),
        runtime=minutes("evaluate"),
    shell:
        call("depbayes.jobs.simulation:evaluate")


rule formulas:
    """Compute what needs no replicates, such as the maps of the error rates."""
    input:
        inputs("formulas"),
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
        mem_mb=megabytes("formulas"),
        runtime=minutes("formulas"),
    shell:
        call("depbayes.jobs.simulation:formulas")


checkpoint allocate:
    """For `target_se`: decide from the pilot's scores how many replicates are needed."""
    input:
        inputs("allocate"),
    output:
        "results/{study}/{scenario}.replicates.json",
    log:
        "logs/workflow/allocate/{study}/{scenario}.log",
    benchmark:
        "logs/workflow/allocate/{study}/{scenario}.tsv"
    priority: 40
    localrule: True
    conda:
        JOBS.environment
    shell:
        call("depbayes.jobs.pilot:allocate")
