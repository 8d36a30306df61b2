# aggregate → figures and LaTeX → report and manuscript; and the notebooks and case studies.
# The config decides which files there are, so each job of the plan gets a rule of its own.

STEPS = {
    "aggregate": "tables:aggregate",  # reports/tables/*.csv, with Monte Carlo errors and verdicts
    "join": "joining:join_tables",  # the tables that several studies share
    "figures": "figures:draw_figures",  # reports/figures/*
    "latex": "latex_files:write_latex",  # reports/paper/*.tex
    "figure": "own_figures:draw",  # a figure of the user's
    "table": "own_tables:tabulate",  # a table of the user's
    "report": "page:write_report",  # reports/report.html
    "manuscript": "manuscript:compile_manuscript",  # reports/manuscript.pdf
    "notebook": "tutorials:write_tutorial",  # reports/notebooks/*.html
    "case": "cases:run_case",  # reports/cases/NAME/
}


for name, job in JOBS.rules(*STEPS).items():

    rule:
        name:
            name
        input:
            unpack(inputs_after_pilots(job.id)),
        output:
            JOBS.outputs(job, update, report),
        log:
            f"logs/workflow/{job.id}.log",
        benchmark:
            f"logs/workflow/{job.id}.tsv"
        priority: 0 if job.rule in ("notebook", "case") else 40
        localrule: job.rule not in ("notebook", "case")
        conda:
            JOBS.environment
        resources:
            **JOBS.resources(job.id),
        params:
            step=step_of(job.id, f"depbayes.publish.{STEPS[job.rule]}"),
        shell:
            CALL


if len(JOBS.plan.jobs_of("figures")) > 1:

    rule figures:
        input:
            [file for job in JOBS.plan.jobs_of("figures") for file in job.outputs],
        localrule: True
