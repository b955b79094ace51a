rule split_dataset:
    """Draw the rows of one size, and mark those that are held out for validation."""
    input:
        inputs_of("split_dataset"),
    output:
        outputs_of("split_dataset"),
    log:
        f"{LOGS}/splits/{{dataset}}/{{size}}.log",
    # This runs early, since a dataset that cannot be studied fails here.
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("split_dataset")


rule subsample_variant:
    """Put one variant's texts into the rows of a split."""
    input:
        inputs_of("subsample_variant"),
    output:
        outputs_of("subsample_variant"),
    log:
        f"{LOGS}/samples/{{dataset}}/{{variant}}/{{size}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("subsample_variant")
