rule preview_variant:
    """Rewrite a few texts of a dataset with one variant."""
    input:
        study.dataset_file("{dataset}"),
        rewriting_files,
    output:
        study.pattern("preview"),
    log:
        f"{LOGS}/preview/{{dataset}}/{{variant}}.log",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
    conda:
        ENVIRONMENT
    threads: model_threads()
    resources:
        **allowance("dp_prompt", lambda w: study.config.preview_texts),
        gpu=model_gpus(),
    params:
        settings=lambda w: study.preview_settings(w.dataset, w.variant),
    shell:
        job_command("preview_variant")


rule preview:
    """Show a few rewrites of each variant beside their originals, before a long run."""
    input:
        study.per_variant("preview"),
    output:
        multiext(f"{RESULTS}/preview", ".html", ".md"),
    log:
        f"{LOGS}/preview.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report"),
    shell:
        job_command("preview")


rule measure_fidelity:
    """Measure what one variant of a dataset keeps of its originals."""
    input:
        lambda w: study.fidelity_inputs(w.dataset, w.variant),
    output:
        study.pattern("fidelity"),
    log:
        f"{LOGS}/fidelity/{{dataset}}/{{variant}}.log",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
    conda:
        ENVIRONMENT
    resources:
        **allowance("embed"),
    params:
        settings=lambda w: job_settings("fidelity", dataset=w.dataset, variant=w.variant),
    shell:
        job_command("measure_fidelity")


rule tabulate_fidelity:
    """Tabulate the fidelity of all variants."""
    input:
        study.per_variant("fidelity"),
    output:
        table_files(study.table_name("fidelity")),
    log:
        f"{LOGS}/fidelity.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report"),
    shell:
        job_command("tabulate_fidelity")


rule list_truncation:
    """Tabulate how many texts each stage cut."""
    input:
        [study.truncation_inputs(dataset) for dataset in study.selected],
    output:
        table_files(study.table_name("truncation")),
    log:
        f"{LOGS}/truncation.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report"),
    shell:
        job_command("list_truncation")
