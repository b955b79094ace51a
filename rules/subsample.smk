rule subsample_variant:
    """Draw one size of one variant, and mark its validation rows."""
    input:
        sample_sources,
    output:
        study.pattern("sample"),
    log:
        f"{LOGS}/samples/{{dataset}}/{{variant}}/{{size}}.log",
    # Original text early, since a dataset that cannot be studied fails here.
    priority: lambda wildcards: 2 * (wildcards.variant == ORIGINAL)
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.subsample_settings(w),
    shell:
        job_command("subsample_variant")
