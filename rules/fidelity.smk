rule preview_variant:
    """Rewrite a few texts of a dataset with one variant."""
    input:
        inputs_of("preview_variant"),
    output:
        outputs_of("preview_variant"),
    log:
        f"{LOGS}/preview/{{dataset}}/{{variant}}.log",
    wildcard_constraints:
        variant=UNREPEATED_REWRITER,
    conda:
        ENVIRONMENT
    threads: threads_of("preview_variant")
    resources:
        **gpu_resources(
            gpus_of("preview_variant"), allowance("dp_prompt", lambda w: study.config.preview_texts)
        ),
    params:
        order=order_of,
    shell:
        job_command("preview_variant")


rule preview:
    """Show a few rewrites of each variant beside their originals, before a long run."""
    input:
        inputs_of("preview"),
    output:
        outputs_of("preview"),
    log:
        f"{LOGS}/preview.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("preview")


rule measure_fidelity:
    """Measure what one variant of a dataset keeps of its originals."""
    input:
        inputs_of("measure_fidelity"),
    output:
        outputs_of("measure_fidelity"),
    log:
        f"{LOGS}/fidelity/{{dataset}}/{{variant}}.log",
    wildcard_constraints:
        variant=REWRITTEN_VARIANT,
    conda:
        ENVIRONMENT
    resources:
        **allowance("embed"),
    params:
        order=order_of,
    shell:
        job_command("measure_fidelity")


rule tabulate_fidelity:
    """Tabulate the fidelity of all variants."""
    input:
        inputs_of("tabulate_fidelity"),
    output:
        outputs_of("tabulate_fidelity"),
    log:
        f"{LOGS}/fidelity.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("tabulate_fidelity")


rule list_truncation:
    """Tabulate how many texts each stage cut."""
    input:
        inputs_of("list_truncation"),
    output:
        outputs_of("list_truncation"),
    log:
        f"{LOGS}/truncation.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("list_truncation")
