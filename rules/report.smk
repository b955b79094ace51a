rule tabulate_dataset:
    """Lay out one dataset's scores like the paper's Table 2."""
    input:
        inputs_of("tabulate_dataset"),
    output:
        outputs_of("tabulate_dataset"),
    log:
        f"{LOGS}/tables/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("tabulate_dataset")


rule plot_gamma:
    """Plot mean gamma per size."""
    input:
        inputs_of("plot_gamma"),
    output:
        outputs_of("plot_gamma"),
    log:
        f"{LOGS}/figures/gamma.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("plot_gamma")


rule compare_mechanisms:
    """Set utility, cosine and linkage against each variant's true epsilon per document."""
    input:
        inputs_of("compare_mechanisms"),
    output:
        outputs_of("compare_mechanisms"),
    log:
        f"{LOGS}/figures/by_epsilon.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("compare_mechanisms")


rule judge_dataset:
    """Say whether one dataset can be released, as soon as its own jobs are done."""
    input:
        inputs_of("judge_dataset"),
    output:
        outputs_of("judge_dataset"),
    log:
        f"{LOGS}/verdicts/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("judge_dataset")


rule write_report:
    """Gather findings, charts, tables, guarantees, warnings and provenance on one page."""
    input:
        inputs_of("write_report"),
    output:
        outputs_of("write_report"),
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("write_report")


rule write_manifest:
    """Record versions, model revisions, input hashes, seeds, hardware and time per stage."""
    input:
        inputs_of("write_manifest"),
    output:
        outputs_of("write_manifest"),
    log:
        f"{LOGS}/manifest.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("dataset"),
    params:
        order=order_of,
    shell:
        job_command("write_manifest")
