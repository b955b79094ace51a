rule subsample_variant:
    """Draw one size of one variant, and mark its validation rows."""
    input:
        sample_sources,
    output:
        f"{RESULTS}/samples/{{dataset}}/{{variant}}/{{size}}.parquet",
    log:
        f"{LOGS}/samples/{{dataset}}/{{variant}}/{{size}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.subsample_settings(w),
    shell:
        job_command("subsample_variant")
