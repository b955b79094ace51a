rule list_guarantees:
    """Tabulate what each variant guarantees. Needs no corpus."""
    input:
        lambda w: mechanism_files(study.variants_of(study.selected)),
    output:
        table_files("guarantees"),
    log:
        f"{LOGS}/tables/guarantees.log",
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.guarantee_settings(),
    shell:
        job_command("list_guarantees")


rule list_exposure:
    """Tabulate what each guarantee comes to on each dataset. Needs no rewrite."""
    input:
        [study.dataset_file(name) for name in study.selected],
        lambda w: mechanism_files(study.variants_of(study.selected)),
    output:
        table_files(study.table_name("exposure")),
    log:
        f"{LOGS}/exposure.log",
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        **allowance("table", lambda w: max(map(sizing.rows, study.selected))),
    params:
        settings=lambda w: study.exposure_settings(),
    shell:
        job_command("list_exposure")


rule audit_variant:
    """Try to refute one variant's guarantee. Needs no corpus."""
    input:
        rewriting_files,
    output:
        study.pattern("audit"),
    log:
        f"{LOGS}/audits/{{variant}}.log",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        **allowance(rows=lambda w: 6 * (study.config.audit.trials or 1000)),
        gpu=job_gpus,
    params:
        settings=lambda w: study.audit_settings(w.variant),
    shell:
        job_command("audit_variant")


rule audit:
    """Tabulate the audits of all variants."""
    input:
        list(map(study.audit_file, study.auditable())),
    output:
        table_files(study.table_name("audit")),
    log:
        f"{LOGS}/audit.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report"),
    shell:
        job_command("audit")
