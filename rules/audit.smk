rule list_guarantees:
    """Tabulate what each variant guarantees. Needs no corpus."""
    input:
        inputs_of("list_guarantees"),
    output:
        outputs_of("list_guarantees"),
    log:
        f"{LOGS}/tables/guarantees.log",
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("list_guarantees")


rule list_exposure:
    """Tabulate what each guarantee comes to on each dataset. Needs no rewrite."""
    input:
        inputs_of("list_exposure"),
    output:
        outputs_of("list_exposure"),
    log:
        f"{LOGS}/exposure.log",
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        **allowance("table", lambda w: max(map(sizing.rows, study.selected))),
    params:
        order=order_of,
    shell:
        job_command("list_exposure")


rule audit_variant:
    """Try to refute one variant's guarantee. Needs no corpus."""
    input:
        inputs_of("audit_variant"),
    output:
        outputs_of("audit_variant"),
    log:
        f"{LOGS}/audits/{{variant}}.log",
    wildcard_constraints:
        variant=any_of(study.variants),
    conda:
        ENVIRONMENT
    threads: threads_of("audit_variant")
    resources:
        **gpu_resources(
            gpus_of("audit_variant"), allowance(rows=lambda w: 6 * (study.config.audit.trials or 1000))
        ),
    params:
        order=order_of,
    shell:
        job_command("audit_variant")


rule audit:
    """Tabulate the audits of all variants."""
    input:
        inputs_of("audit"),
    output:
        outputs_of("audit"),
    log:
        f"{LOGS}/audit.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("audit")
