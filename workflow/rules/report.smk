# Tables, figures, notebooks and the report: all that lands in `reports/`.


rule withdraw:
    """Take the last edition down first, so that a failed run leaves nothing stale on show."""
    input:
        lambda wildcards: STAMPS[wildcards.part],
    output:
        "results/{part}.plan",
    log:
        "logs/{part}-withdraw.log",
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    params:
        content=lambda wildcards: EDITION.content(wildcards.part),
        coming=lambda wildcards: EDITION.published(wildcards.part),
    script:
        "../scripts/withdraw.py"


for study in PLAN.studies:

    rule:
        name:
            f"{study}_tables"
        input:
            plan="results/studies.plan",
            results=PLAN.results(study),
        output:
            EDITION.tables(study),
        log:
            f"logs/{study}-tables.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            study=study,
        script:
            "../scripts/tables.py"

    if EDITION.figures(study):

        rule:
            name:
                f"{study}_figures"
            input:
                plan="results/studies.plan",
                tables=EDITION.tables(study),
            output:
                EDITION.figures(study),
            log:
                f"logs/{study}-figures.log",
            localrule: True
            conda:
                ENVIRONMENT
            params:
                study=study,
            script:
                "../scripts/figures.py"


rule verdicts:
    input:
        plan="results/studies.plan",
        results=[PLAN.results(study) for study in PLAN.studies],
    output:
        EDITION.tables("verdicts"),
    log:
        "logs/verdicts.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/verdicts.py"


rule report:
    input:
        plan="results/studies.plan",
        tables=[EDITION.tables(study) for study in [*PLAN.studies, "verdicts"]],
        figures=[EDITION.figures(study) for study in PLAN.studies],
    output:
        "reports/report.html",
    log:
        "logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        templates=str(EDITION.templates),
    script:
        "../scripts/report.py"


rule notebook:
    output:
        "results/notebooks/{name}-{edition}.html",
    log:
        "logs/notebooks/{name}-{edition}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=growing(15),
    params:
        source=lambda wildcards: str(EDITION.project / "notebooks" / f"{wildcards.name}.ipynb"),
    script:
        "../scripts/execute_notebook.py"


for part in STAMPS:
    if pages := EDITION.notebooks(part):

        rule:
            name:
                f"publish_{part}_notebooks"
            input:
                plan=f"results/{part}.plan",
                pages=list(pages.values()),
            output:
                list(pages),
            log:
                f"logs/{part}-notebooks.log",
            localrule: True
            conda:
                ENVIRONMENT
            script:
                "../scripts/publish.py"
