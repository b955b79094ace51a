rule embed_texts:
    """Embed all texts of one variant, once for all sizes."""
    input:
        inputs_of("embed_texts"),
    output:
        outputs_of("embed_texts"),
    log:
        f"{LOGS}/embeddings/{{dataset}}/{{variant}}.log",
        f"{LOGS}/embeddings/{{dataset}}/{{variant}}.time.tsv",
    conda:
        ENVIRONMENT
    threads: threads_of("embed_texts")
    resources:
        **gpu_resources(gpus_of("embed_texts"), allowance("embed")),
    params:
        order=order_of,
    shell:
        job_command("embed_texts")


rule rank_neighbors:
    """Rank each rewrite and its original within one sample, in both directions."""
    input:
        inputs_of("rank_neighbors"),
    output:
        outputs_of("rank_neighbors"),
    log:
        f"{LOGS}/ranks/{{dataset}}/{{variant}}/{{size}}.log",
    wildcard_constraints:
        variant=REWRITTEN_VARIANT,
    conda:
        ENVIRONMENT
    threads: threads_of("rank_neighbors")
    resources:
        **gpu_resources(gpus_of("rank_neighbors"), allowance("neighbors")),
    params:
        order=order_of,
    shell:
        job_command("rank_neighbors")
