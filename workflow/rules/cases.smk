# Case studies on real data: `snakemake cases --cores 8`.


rule cases:
    input:
        case_results,
    localrule: True


rule case:
    output:
        directory("results/cases/{run}"),
    log:
        "logs/cases/{run}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    params:
        case=lambda wildcards: json.dumps(EDITION.cases[wildcards.run]),
        templates=str(EDITION.templates),
    script:
        "../scripts/case.py"


rule publish_case:
    input:
        plan="results/cases.plan",
        pages=lambda wildcards: [
            f"results/cases/{key}"
            for key, case in EDITION.cases.items()
            if case["name"] == wildcards.name
        ],
    output:
        directory("reports/cases/{name}"),
    log:
        "logs/cases/{name}-publish.log",
    wildcard_constraints:
        name=r"[\w-]+",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/publish.py"
