# aggregate → figures and LaTeX → report and manuscript; and the notebooks and case studies.
#
# The config decides which tables and figures there are, so these rules take their outputs from the
# plan. With several studies, each has rules of its own, such as `aggregate_regression` and
# `figures_regression`, and `aggregate` and `latex` make the files that the studies share.


for job in JOBS.plan.jobs_of("aggregate"):

    rule:
        """Summarise a study's scores in reports/tables/*.csv, with Monte Carlo errors and verdicts."""
        name:
            JOBS.rule_name(job)
        input:
            **inputs_after_pilots(job),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/aggregate/{job.name}.log",
        benchmark:
            f"logs/workflow/aggregate/{job.name}.tsv"
        priority: 40
        localrule: True
        conda:
            JOBS.environment
        shell:
            call("depbayes.publish.tables:aggregate")


for job in JOBS.plan.jobs_of("join"):

    rule:
        """Join the studies' rows of the tables that they share, such as reports/tables/measures.csv."""
        name:
            JOBS.rule_name(job)
        input:
            unpack(lambda wildcards, job=job: JOBS.inputs(job)),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/join/{job.name}.log",
        benchmark:
            f"logs/workflow/join/{job.name}.tsv"
        priority: 40
        localrule: True
        conda:
            JOBS.environment
        shell:
            call("depbayes.publish.joining:join_tables")


for job in JOBS.plan.jobs_of("figures"):

    rule:
        """Draw a study's reports/figures/* from its tables."""
        name:
            JOBS.rule_name(job)
        input:
            unpack(lambda wildcards, job=job: JOBS.inputs(job)),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/figures/{job.name}.log",
        benchmark:
            f"logs/workflow/figures/{job.name}.tsv"
        priority: 40
        localrule: True
        conda:
            JOBS.environment
        shell:
            call("depbayes.publish.figures:draw_figures")


if len(JOBS.plan.jobs_of("figures")) > 1:

    rule figures:
        """Every figure."""
        input:
            [file for job in JOBS.plan.jobs_of("figures") for file in job.outputs],
        localrule: True


for job in JOBS.plan.jobs_of("latex"):

    rule:
        """Typeset reports/paper/*.tex: tables, and the numbers that a manuscript can quote."""
        name:
            JOBS.rule_name(job)
        input:
            unpack(lambda wildcards, job=job: JOBS.inputs(job)),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/latex/{job.name}.log",
        benchmark:
            f"logs/workflow/latex/{job.name}.tsv"
        priority: 40
        localrule: True
        conda:
            JOBS.environment
        shell:
            call("depbayes.publish.paper:write_latex")


rule latex_page:
    """A long table goes on in further files, which the job that typesets its first file writes."""
    input:
        "reports/paper/{table}.tex",
    output:
        update("reports/paper/{table}.{page}.tex"),
    log:
        "logs/workflow/latex/{table}.{page}.log",
    wildcard_constraints:
        page=r"\d+",
    localrule: True
    conda:
        JOBS.environment
    shell:
        "ls {output:q} > {log:q}"


for job in JOBS.plan.jobs_of("figure"):

    rule:
        """Draw reports/figures/NAME.* with a function of the user's."""
        name:
            JOBS.rule_name(job)
        input:
            **inputs_after_pilots(job),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/figure/{job.name}.log",
        benchmark:
            f"logs/workflow/figure/{job.name}.tsv"
        priority: 35
        localrule: True
        conda:
            JOBS.environment
        shell:
            call("depbayes.publish.own_figures:draw")


for job in JOBS.plan.jobs_of("table"):

    rule:
        """Write reports/tables/NAME.csv and reports/paper/NAME.tex with a function of the user's."""
        name:
            JOBS.rule_name(job)
        input:
            **inputs_after_pilots(job),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/table/{job.name}.log",
        benchmark:
            f"logs/workflow/table/{job.name}.tsv"
        priority: 35
        localrule: True
        conda:
            JOBS.environment
        shell:
            call("depbayes.publish.own_tables:tabulate")


for job in JOBS.plan.jobs_of("report"):

    rule:
        """Write reports/report.html, with the verdicts, the figures and the config."""
        name:
            JOBS.rule_name(job)
        input:
            unpack(lambda wildcards, job=job: JOBS.inputs(job)),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/report/{job.name}.log",
        benchmark:
            f"logs/workflow/report/{job.name}.tsv"
        priority: 40
        localrule: True
        conda:
            JOBS.environment
        shell:
            call("depbayes.publish.page:write_report")


for job in JOBS.plan.jobs_of("manuscript"):

    rule:
        """Compile the user's manuscript into reports/manuscript.pdf."""
        name:
            JOBS.rule_name(job)
        input:
            unpack(lambda wildcards, job=job: JOBS.inputs(job)),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/manuscript/{job.name}.log",
        benchmark:
            f"logs/workflow/manuscript/{job.name}.tsv"
        priority: 5
        localrule: True
        conda:
            JOBS.environment
        shell:
            call("depbayes.publish.manuscript:compile_manuscript")


rule notebook:
    """Execute a tutorial."""
    input:
        inputs("notebook"),
    output:
        update("reports/notebooks/{name}.html"),
    log:
        "logs/workflow/notebook/{name}.log",
    benchmark:
        "logs/workflow/notebook/{name}.tsv"
    wildcard_constraints:
        name=names_of("notebook"),
    conda:
        JOBS.environment
    resources:
        mem_mb=megabytes("notebook"),
        runtime=minutes("notebook"),
    shell:
        call("depbayes.publish.tutorials:write_tutorial")


rule case:
    """Run a case study on real data. Its tables and figures lie beside its report."""
    input:
        inputs("case"),
    output:
        update("reports/cases/{name}/report.html"),
    log:
        "logs/workflow/case/{name}.log",
    benchmark:
        "logs/workflow/case/{name}.tsv"
    wildcard_constraints:
        name=names_of("case"),
    conda:
        JOBS.environment
    resources:
        mem_mb=megabytes("case"),
        runtime=minutes("case"),
    shell:
        call("depbayes.publish.cases:run_case")


rule case_file:
    """A table or a figure of a case, which the job that makes its report writes."""
    input:
        "reports/cases/{name}/report.html",
    output:
        update("reports/cases/{name}/{file}"),
    log:
        "logs/workflow/case/{name}/{file}.log",
    wildcard_constraints:
        name=names_of("case"),
        file=r"[\w.-]+\.(csv|pdf|png)",
    localrule: True
    conda:
        JOBS.environment
    shell:
        "ls {output:q} > {log:q}"
